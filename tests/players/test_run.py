import asyncio
import json

from physix import Episode, PlayerError
from physix.episode import EpisodeRecord
from physix.players.comparison import compare, standing
from physix.players.factory import make_player
from physix.players.file_audit import audit_file
from physix.players.run import Run
from tests.support.endpoint import status
from tests.support.laws import ScriptedPlayer, play, true_reply

TRUE = true_reply(Episode(seed=1))
NEAR = true_reply(Episode(seed=1), k=1.1)


def run_of(*steps):
    return Run(Episode(seed=1), ScriptedPlayer(*steps))


async def collect(stream):
    return [item async for item in stream]


def test_a_run_streams_one_record_a_turn_and_closes_its_player():
    run = run_of("no idea", NEAR, TRUE, "never asked for")
    records = asyncio.run(collect(run.play()))
    assert [len(record["turns"]) for record in records] == [1, 2, 3]
    assert [record["status"] for record in records] == ["running", "running", "converged"]
    assert records[-1]["player"] == "scripted"
    assert run.player.closed


def test_an_endpoint_failure_costs_no_turn_and_can_be_resumed():
    async def scenario():
        run = run_of(NEAR, PlayerError("The server is down."), TRUE)
        await run.advance()
        assert await run.advance() is None
        assert run.status == "error"
        assert run.error == "The server is down."
        assert len(run.episode.turns) == 1
        await run.advance()
        assert (run.status, run.error, len(run.episode.turns)) == ("converged", None, 2)

    asyncio.run(scenario())


def test_a_player_with_nothing_better_ends_the_run_with_a_verdict():
    record = asyncio.run(run_of(NEAR).finish())
    assert (record["status"], record["verdict"]["label"]) == ("ended", "right_form")


def test_a_reply_that_arrives_after_the_end_is_dropped():
    async def scenario():
        arrives = asyncio.Event()
        run = run_of(arrives, TRUE)
        run.pause()
        assert run.status == "paused"
        turn = asyncio.create_task(run.advance())
        await asyncio.sleep(0)
        await run.end()
        arrives.set()
        assert await turn is None
        assert (run.status, run.to_dict()["turns"]) == ("ended", [])

    asyncio.run(scenario())


def test_neither_side_of_a_comparison_waits_for_or_stops_the_other():
    async def scenario():
        released = asyncio.Event()
        a = run_of(released, PlayerError("Down."))
        b = run_of(NEAR, TRUE)
        async for both in compare(a, b):
            if both["b"]["status"] == "converged":
                released.set()
        return both

    both = asyncio.run(asyncio.wait_for(scenario(), 60))
    assert both["a"]["status"] == "error"
    assert both["b"]["status"] == "converged"
    assert both["winner"] is None


def test_leaving_a_comparison_stops_both_players():
    async def scenario():
        a = run_of(asyncio.Event())
        b = run_of(NEAR, asyncio.Event())
        stream = compare(a, b)
        await anext(stream)
        await stream.aclose()
        assert a.player.closed
        assert b.player.closed

    asyncio.run(scenario())


def test_the_verdict_decides_before_turns_and_turns_before_match():
    def winner(a, b, system_id="damped_spring"):
        records = [play(Episode(system_id, seed=1), *side) for side in (a, b)]
        return standing(*map(EpisodeRecord.read, records))["winner"]

    pendulum = Episode("simple_pendulum", seed=1)
    line = pendulum.step("theta'' = -5*theta").fitted
    curve = str(line.equation.filled(line.params))
    assert winner([curve], [true_reply(pendulum)], "simple_pendulum") == "b"
    assert winner([true_reply(Episode(seed=1), k=1.001)], [NEAR, TRUE]) == "a"
    assert winner([true_reply(Episode(seed=1), k=1.02)], [TRUE]) == "b"
    assert winner([TRUE], [TRUE]) == "tie"


def test_a_right_form_that_does_not_follow_the_data_does_not_win():
    pendulum = Episode("simple_pendulum", seed=1)
    line = pendulum.step("theta'' = -5*theta").fitted
    replies = str(line.equation.filled(line.params)), true_reply(pendulum, k=2)
    records = [play(Episode("simple_pendulum", seed=1), reply) for reply in replies]
    assert records[1]["verdict"]["label"] == "right_form"
    both = standing(*map(EpisodeRecord.read, records))
    assert both["winner"] == "a"
    assert both["reason"].endswith("with the wrong law, and B did not match the data.")

    # Release 0.3.0 stored the other winner, and its files must still pass the audit.
    audit, _ = audit_file(json.dumps(both | {"winner": "b"}).encode())
    assert (audit.discrepancies, audit.record["winner"]) == ([], "a")
    assert "Earlier releases" in audit.notes[0]


def test_a_side_whose_endpoint_failed_is_not_beaten_even_after_the_end():
    async def scenario():
        a = run_of(TRUE)
        b = run_of(NEAR, PlayerError("Down."))
        await a.finish()
        await b.finish()
        await b.end()
        return standing(a.record, b.record)

    both = asyncio.run(scenario())
    assert (both["b"]["status"], both["b"]["error"], both["winner"]) == ("ended", "Down.", None)


def test_a_run_that_changes_hands_names_who_played_what():
    run = run_of(NEAR, PlayerError("Down."))
    other = ScriptedPlayer(NEAR, TRUE)
    other.name = "other"
    asyncio.run(run.finish())
    run.hand_over(other)
    record = asyncio.run(run.finish())
    assert (record["player"], record["error"]) == ("scripted, then other from turn 2", None)


def test_a_run_that_is_ended_between_tries_keeps_the_failure(endpoint):
    async def scenario():
        endpoint.script(status(503, Retry_After="20"))
        run = Run(Episode(seed=1), make_player("mine", base_url=endpoint.url))
        turn = asyncio.create_task(run.advance())
        while not (run.player.failure or turn.done()):
            await asyncio.sleep(0.01)
        turn.cancel()
        await asyncio.wait([turn])
        await run.end()
        return run.record.error

    assert "HTTP 503" in asyncio.run(scenario())
