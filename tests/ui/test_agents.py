import asyncio
import json

import pytest
from gradio_client.exceptions import AppError
from mcp import ClientSession
from mcp.client.streamable_http import streamable_http_client

from physix import Episode, replay
from physix.episode import write_reply
from physix.ui.api.agents import LIFETIME_S, MAX_EPISODES
from tests.support.app import WRONG, right

LINEAR = "theta'' = -k*theta"
TRUE = "theta'' = -k*sin(theta)"


@pytest.mark.parametrize("rules", ["classic", "discovery", "experiment"])
def test_an_agent_plays_the_episode_that_the_library_plays(client, rules):
    episode = Episode(seed=1, max_turns=2, rules=rules, show_fitted=False)
    begun = client.predict(seed=1, max_turns=2, rules=rules, api_name="/start")
    assert begun["observation"] == episode.observation.to_dict()
    for reply in (WRONG, right()):
        result = client.predict(begun["id"], reply, api_name="/step")
        assert result["turn"] == episode.step(reply).to_dict()
        assert (result["record"] is not None) == result["done"] == episode.done
    assert result["record"]["verdict"]["label"] == "recovered"
    with pytest.raises(AppError, match="is over"):
        client.predict(begun["id"], WRONG, api_name="/step")


def test_the_truth_and_a_drawn_seed_come_out_only_at_the_end(client, monkeypatch):
    monkeypatch.setattr("secrets.randbelow", lambda _: 987654)
    begun = client.predict("simple_pendulum", rules="experiment", api_name="/start")
    wide = write_reply(LINEAR, {}, experiment={"theta": 2, "dtheta": 0})
    middle = client.predict(begun["id"], wide, api_name="/step")
    assert len(middle["observation"]["experiments"]) == 2
    for secret in (": 987654", '"seed"', "sin(", '"truth"', "held_out"):
        assert secret not in json.dumps([begun, middle])
    last = client.predict(begun["id"], write_reply(TRUE, {}, final=True), api_name="/step")
    assert (last["record"]["seed"], last["record"]["status"]) == (987654, "converged")
    assert replay(last["record"]).discrepancies == []


@pytest.mark.parametrize(("limit", "value"), [("lifetime_s", 0), ("max_items", 1)])
def test_an_episode_goes_when_it_expires_or_is_crowded_out(app, client, monkeypatch, limit, value):
    [store] = [store for store in app.site.stores if store is not app.site.sessions.kept]
    assert (store.lifetime_s, store.max_items) == (LIFETIME_S, MAX_EPISODES)
    monkeypatch.setattr(store, limit, value)
    first, second = (client.predict(seed=1, api_name="/start")["id"] for _ in range(2))
    assert first != second
    with pytest.raises(AppError, match="No episode has that id"):
        client.predict(first, WRONG, api_name="/step")


def test_an_assistant_plays_through_the_real_mcp_client(app):
    async def play(session):
        async def call(tool, **arguments):
            (content,) = (await session.call_tool(tool, arguments)).content
            assert len(content.text) < 6000
            return json.loads(content.text)

        await session.initialize()
        assert {t.name for t in (await session.list_tools()).tools} == {
            "systems",
            "start",
            "step",
            "data",
        }
        assert "simple_pendulum" in [system["system_id"] for system in await call("systems")]
        begun = await call("start", system_id="simple_pendulum", rules="experiment", seed=1)
        assert "t,theta,dtheta" in begun["observation"]
        wide = write_reply(LINEAR, {}, experiment={"theta": 2, "dtheta": 0})
        middle = await call("step", id=begun["id"], reply=wide)
        assert "theta = 2," in " ".join(middle["observation"])
        assert not middle.keys() & {"seed", "true_law"}
        last = await call("step", id=begun["id"], reply={"equation": TRUE, "final": True})
        assert (last["verdict"], "sin(theta)" in last["true_law"]) == ("recovered", True)
        lost = await session.call_tool("step", {"id": "guess", "reply": TRUE})
        assert lost.isError
        assert "No episode has that id" in lost.content[0].text
        assert (await session.call_tool("run", {})).isError

    async def connect():
        async with (
            streamable_http_client(f"{app.url}/gradio_api/mcp/") as (read, write, _),
            ClientSession(read, write) as session,
        ):
            await play(session)

    asyncio.run(connect())
