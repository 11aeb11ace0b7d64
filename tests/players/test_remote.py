import asyncio
import logging
import socket
import time
import traceback

import pytest

from physix import PlayerError
from physix.players import make_player
from tests.players.asking import LAW, OBSERVATION, ask
from tests.support.endpoint import (
    ScriptedEndpoint,
    completion,
    drop,
    eventually,
    flood,
    hang,
    status,
    streamed,
    trickle,
    whole,
)

TOKEN = "hf_secretSECRETsecret0123"


def test_the_request_carries_the_model_temperature_and_a_length_limit(router):
    router.script(LAW)
    [reply] = ask(make_player("qwen-7b", token=f" {TOKEN}\n", temperature=1.5))
    [request] = router.requests
    assert (reply.text, reply.tokens, reply.fault) == (LAW, 42, None)
    assert (request.path, request.token) == ("/v1/chat/completions", TOKEN)
    assert request.body["model"] == "Qwen/Qwen2.5-7B-Instruct:featherless-ai"
    assert request.body["temperature"] == 1.5
    assert request.body["max_tokens"] == 512


UNSUPPORTED = {"error": {"message": "No provider has it.", "code": "model_not_supported"}}
# For each fault: what the server does, the requests made before giving up, and the message.
FAULTS = {
    "unknown model": (status(400, UNSUPPORTED), 1, "does not serve the model.*Check the id"),
    "401": (status(401, {"error": f"Bad key {TOKEN}"}), 1, "not accept the token.*settings/tokens"),
    "402": (status(402, {"error": "Pay up"}), 1, "credits.*Add credits.*Pay up"),
    "403": (status(403), 1, "Inference Providers permission"),
    "404": (status(404, "<html>Not here</html>"), 1, r"ends in /v1\.$"),
    "long prompt": (status(400, {"message": "Exceeds the context size"}), 3, "larger context"),
    "429": (status(429), 7, "rate of requests.*resume"),
    "429 for an hour": (status(429, retry_after=3600), 1, "pause of 3600 s"),
    "500": (status(500), 3, "failed.*Resume"),
    "503": (status(503), 7, "waking.*resume"),
    "no quota": (status(429, {"error": {"code": "insufficient_quota"}}), 1, "credits"),
    "a list": (status(400, [{"error": {"code": 400, "message": "Bad key"}}]), 1, "said: “Bad key"),
    "broken stream": (streamed("dx/dt", drop), 3, "dropped.*Resume"),
    "error in a stream": (streamed("dx", lambda e: e.event({"error": "No RAM"})), 1, "No RAM"),
    "endless stream": (streamed(*["x" * 100_000] * 11), 1, "more than 1 MB"),
    "dropped": (drop, 3, "dropped.*Resume"),
    "html": (status(200, "<html>Welcome</html>"), 1, "web page.*base URL"),
    "no choices": (status(200, {"choices": []}), 3, "no completion.*Resume"),
    "null choices": (status(200, {"choices": None}), 3, "no completion"),
    "error with 200": (status(200, {"error": "Out of memory"}), 1, "Out of memory"),
    "megabytes": (flood, 1, "more than 1 MB.*resume"),
}


@pytest.mark.parametrize(("step", "tries", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_explained_retried_only_if_worth_it_and_can_be_resumed(
    router, caplog, step, tries, message
):
    caplog.set_level(logging.DEBUG)
    router.script(*[step] * tries, LAW)
    error, reply = ask(make_player("qwen-7b", token=TOKEN), times=2)
    with pytest.raises(PlayerError, match=message):
        raise error
    assert (reply.text, len(router.requests)) == (LAW, tries + 1)
    assert TOKEN not in "".join(traceback.format_exception(error)) + caplog.text
    assert router.url not in str(error)


@pytest.mark.parametrize("step", [trickle, hang, streamed("dx/dt", hang)])
def test_a_reply_that_never_ends_meets_the_deadline(endpoint, monkeypatch, step):
    monkeypatch.setenv("PHYSIX_TIMEOUT_S", "0.3")
    endpoint.script(step)
    [error] = ask(make_player("m", base_url=endpoint.url))
    assert "within 0.3 s" in str(error)
    assert "PHYSIX" not in str(error)
    eventually(lambda: endpoint.requests[0].abandoned)


def test_a_server_that_is_down_is_named_as_such():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        [error] = ask(make_player("m", base_url=f"http://127.0.0.1:{unused.getsockname()[1]}"))
    assert "cannot be reached" in str(error)


def test_retry_after_is_obeyed_and_the_player_says_that_it_is_waiting(endpoint):
    player = make_player("m", base_url=endpoint.url)
    seen = []

    def noting(step):
        def note_and_play(exchange):
            seen.append((time.monotonic(), player.activity))
            step(exchange)

        return note_and_play

    endpoint.script(noting(status(429, retry_after=0.3)), noting(completion(LAW)))
    assert ask(player)[0].text == LAW
    (first, _), (second, activity) = seen
    assert second - first >= 0.3
    assert "rate of requests" in activity
    assert "Waiting" in activity
    assert player.activity == ""


@pytest.mark.parametrize(
    ("step", "text", "fault"),
    [
        (completion(None, reasoning="Hm."), "", "only reasoning"),
        (
            completion("", "length", reasoning_content="Hm."),
            "",
            "16,384 tokens, with only reasoning",
        ),
        (completion('{"equation": "dx/', "length"), '{"equation": "dx/', "cut off"),
        (completion(None), "", "empty"),
    ],
)
def test_a_reply_that_arrived_without_an_answer_names_the_cause(endpoint, step, text, fault):
    endpoint.script(step)
    [reply] = ask(make_player("m", base_url=endpoint.url))
    assert reply.text == text
    assert fault in reply.fault


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ([{"type": "text", "text": LAW}], LAW),
        (f"key {TOKEN}", "key [token]"),
        ("a\ud800", "a\ufffd"),
    ],
)
@pytest.mark.parametrize("sent", [completion, whole])
def test_a_reply_is_plain_text_that_can_be_stored(endpoint, sent, content, text):
    endpoint.script(sent(content))
    assert ask(make_player("m", base_url=endpoint.url, token=TOKEN))[0].text == text


def test_cancelling_drops_the_request(endpoint):
    endpoint.script(hang)
    player = make_player("m", base_url=endpoint.url)

    async def cancel():
        task = asyncio.create_task(player.propose(OBSERVATION))
        await asyncio.to_thread(eventually, lambda: endpoint.requests)
        task.cancel()
        return await asyncio.to_thread(eventually, lambda: endpoint.requests[0].abandoned)

    assert asyncio.run(cancel())


def test_a_redirect_is_not_followed(endpoint):
    with ScriptedEndpoint() as elsewhere:
        endpoint.script(status(307, location=f"{elsewhere.url}/chat/completions"))
        [error] = ask(make_player("m", base_url=endpoint.url, token=TOKEN))
        assert not elsewhere.requests
    assert "redirect" in str(error)


@pytest.mark.parametrize("token", ["", TOKEN])
def test_nothing_from_the_environment_reaches_a_typed_url(endpoint, monkeypatch, token):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "HF_TOKEN"):
        monkeypatch.setenv(name, "owners-own")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: owners-own\nX-Key: owners-own")
    ask(make_player("m", base_url=endpoint.url, token=token, use_saved_token=True))
    assert endpoint.requests[0].token == token
    assert "owners-own" not in str(endpoint.requests[0])


def test_the_saved_token_goes_to_the_router_only_and_a_typed_one_comes_first(
    router, endpoint, monkeypatch
):
    monkeypatch.setenv("HF_TOKEN", "hf_saved")
    monkeypatch.setenv("PHYSIX_INFER_URL", endpoint.url)
    for model in ("org/model", "qwen-3b"):
        for token in (None, TOKEN):
            ask(make_player(model, token=token, use_saved_token=True))
    assert [request.token for request in router.requests] == ["hf_saved", TOKEN]
    assert [request.token for request in endpoint.requests] == ["", ""]


def test_a_card_is_not_answered_by_the_model_of_another(endpoint, monkeypatch):
    monkeypatch.setenv("PHYSIX_INFER_URL", endpoint.url)
    endpoint.script(completion(LAW, model="qwen2.5-3b-instruct-q8_0.gguf"))
    assert "Qwen2.5 3B in place of 'PhysiX-3B'" in str(ask(make_player("physix-3b"))[0])
    assert ask(make_player("qwen-3b"))[0].text == LAW
