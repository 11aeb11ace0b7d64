import asyncio
import threading

import pytest

from physix.players import Writing, make_player
from physix.players.player import writing_of
from physix.players.remote import player as llm
from tests.players.asking import LAW, OBSERVATION, ask
from tests.support.endpoint import completion, drop, eventually, status, streamed, thought


def test_a_model_that_thinks_for_3000_tokens_gets_to_answer(endpoint):
    def thinker(exchange):
        room = exchange.seen.body["max_tokens"]
        pieces = [*[thought("hm ")] * 3000, LAW]
        exchange.play(streamed(*pieces[:room], finish_reason="stop" if room > 3000 else "length"))

    endpoint.script(thinker)
    [reply] = ask(make_player("m", base_url=endpoint.url))
    assert (reply.text, reply.cut_off, len(reply.reasoning.split())) == (LAW, False, 3000)
    assert reply.usage == {"input": 30, "output": 12}
    [short] = ask(make_player("m", base_url=endpoint.url, max_tokens=100))
    assert (short.text, short.cut_off, len(short.reasoning.split())) == ("", True, 100)
    assert "limit of 100 tokens" in short.fault


def test_the_writing_can_be_read_while_it_grows_and_never_shows_the_token(endpoint):
    token = "hf_secretSECRET0123"
    gates = [threading.Event(), threading.Event()]
    pieces = [thought("It decays."), gates[0], f"With {token[:12]}", gates[1], token[12:]]
    endpoint.script(streamed(*pieces))
    player = make_player("m", base_url=endpoint.url, token=token)

    async def watch():
        turn = asyncio.create_task(player.propose(OBSERVATION))
        for gate, text in zip(gates, ["", "With "], strict=True):
            wanted = Writing("It decays.", text)
            await asyncio.to_thread(eventually, lambda w=wanted: writing_of(player) == w)
            gate.set()
        return await turn

    assert asyncio.run(watch()).text == "With [token]"
    assert not writing_of(make_player("search"))


@pytest.mark.parametrize(
    ("pieces", "text"),
    [
        (["<th", "ink>Hm.</thi", "nk>\n", LAW], LAW),
        (["Hm.\n</think>\n\n", LAW], LAW),
        (["[THINK]Hm.[/THINK]", LAW], LAW),
        (["<think>", "Hm."], ""),
        ([{"reasoning_content": "Hm."}, LAW], LAW),
        ([{"content": [{"type": "thinking", "thinking": [{"text": "Hm."}]}]}, LAW], LAW),
    ],
)
def test_thinking_is_kept_apart_from_the_answer_however_it_is_sent(endpoint, pieces, text):
    endpoint.script(streamed(*pieces))
    [reply] = ask(make_player("m", base_url=endpoint.url))
    assert (reply.reasoning, reply.text) == ("Hm.", text)


def test_a_character_may_be_split_over_two_chunks(endpoint):
    endpoint.script(streamed("\ud835", "\udf14"))
    assert ask(make_player("m", base_url=endpoint.url))[0].text == "𝜔"


def test_the_deadline_is_on_silence_and_keep_alives_stretch_it_only_so_far(endpoint, monkeypatch):
    def keep_alive(exchange):
        exchange.chunk(": still here\n\n")

    monkeypatch.setenv("PHYSIX_TIMEOUT_S", "0.5")
    monkeypatch.setattr(llm, "KEEP_ALIVE_TIMEOUTS", 2)
    endpoint.script(streamed(*["a", 0.1] * 12), streamed(*[keep_alive, 0.1] * 100))
    slow, idle = ask(make_player("m", base_url=endpoint.url), times=2)
    assert slow.text == "a" * 12
    assert "no word came within 1 s" in str(idle)


def test_a_reply_that_goes_on_for_ever_is_given_up(endpoint, monkeypatch):
    monkeypatch.setenv("PHYSIX_TIMEOUT_S", "0.4")
    monkeypatch.setattr(llm, "WHOLE_REPLY_S", 0.4)
    endpoint.script(streamed(*["a", 0.01] * 1000))
    assert "not finished" in str(ask(make_player("m", base_url=endpoint.url))[0])


def test_half_of_a_broken_stream_is_never_scored(endpoint):
    endpoint.script(streamed(thought("Old."), "dx/dt = -2", drop), LAW)
    [reply] = ask(make_player("m", base_url=endpoint.url))
    assert (reply.reasoning, reply.text) == ("", LAW)


def test_a_stream_that_breaks_after_its_last_word_is_whole(endpoint):
    def finish(exchange):
        exchange.event({"choices": [{"delta": {}, "finish_reason": "stop"}]})

    endpoint.script(streamed(LAW, finish, drop))
    [reply] = ask(make_player("m", base_url=endpoint.url))
    assert (reply.text, reply.usage, len(endpoint.requests)) == (LAW, None, 1)


@pytest.mark.parametrize("code", [400, 503])
def test_a_cold_model_is_waited_for_and_the_player_says_so(endpoint, monkeypatch, code):
    monkeypatch.setattr(llm, "LONGEST_RETRY_S", 0.002)
    player = make_player("m", base_url=endpoint.url)
    activities = []
    cold = status(code, {"error": "This model is cold"})

    def warm(exchange):
        activities.append(player.activity)
        completion(LAW)(exchange)

    endpoint.script(*[cold] * 25, warm)
    assert ask(player)[0].text == LAW
    assert "five minutes" in activities[0]

    monkeypatch.setattr(llm, "COLD_START_S", 0.1)
    endpoint.script(cold)
    assert "waking" in str(ask(make_player("m", base_url=endpoint.url))[0])
