"""Several visitors at one app, speaking to it as the page's JavaScript does."""

import gc
import threading

import pytest
from gradio_client.exceptions import AppError

from physix.episode.episode import Episode
from physix.players.remote.access import Access
from physix.players.remote.player import LLMPlayer
from tests.support.app import WRONG, right
from tests.support.endpoint import eventually, hang, status, when
from tests.support.laws import reply
from tests.support.visitor import Visitor

OWNERS_TOKEN = "hf_theOwnersSavedToken"


def run_until(visitor, text, values=None):
    visitor.press("Run", values)
    return visitor.sees(text)


def in_memory(kind):
    gc.collect()
    return sum(type(thing) is kind for thing in gc.get_objects())


def test_visitors_neither_see_nor_control_each_others_runs(app):
    gate = threading.Event()
    app.server.script(when(gate, reply("x'' = -x", rationale="Ann's idea")), model="PhysiX-3B")
    app.server.script(reply("x'' = -x", rationale="Bob's idea"), hang)
    with Visitor(app.url).tab() as ann, Visitor(app.url).tab() as bob:
        ann.press("Run", {"Turn budget": 2})
        bob.press("Run", {"Player": "qwen-3b"})
        eventually(lambda: len(app.server.requests) == 3)
        bob.press("End")
        bobs = bob.sees("px-done")
        gate.set()
        anns = ann.sees("px-done")
    assert ("Bob" in bobs, "Ann" in bobs) == (True, False)
    assert (anns.count("<article"), "Bob" in anns) == (2, False)


def test_only_an_id_of_the_pages_kind_is_served_and_looking_takes_no_place(app):
    kept = len(app.site.sessions.kept)
    with Visitor(app.url).tab() as visitor:
        refused = visitor.http.post("/physix/view", headers={"x-physix-visitor": "1"})
    assert (refused.status_code, len(app.site.sessions.kept)) == (400, kept)


def test_forgotten_work_frees_its_place_and_memory_and_the_visitor_is_told(app):
    app.server.script(WRONG, hang)
    before = in_memory(Episode)
    with Visitor(app.url).tab() as visitor:
        visitor.press("Start")
        run_until(visitor, "<article")
        assert (app.site.runs, in_memory(Episode)) == (1, before + 2)
        assert app.site.sessions.kept.get(visitor.key).size > 100_000
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(app.site.sessions.kept, "max_bytes", 0)
            Visitor(app.url).press("End")
        eventually(lambda: app.site.runs == 0 and in_memory(Episode) <= before)
        visitor.press("Resume")
        visitor.sees("no longer on the server")


def test_a_run_that_is_over_keeps_no_player_and_so_no_token(app):
    app.router.script(right())
    before = in_memory(LLMPlayer)
    values = {"Player": "qwen-7b", "Hugging Face token": "hf_mine", "Seed": "1"}
    with Visitor(app.url).tab() as visitor:
        run_until(visitor, "px-converged", values)
    eventually(lambda: in_memory(LLMPlayer) <= before)


def test_gradio_keeps_no_copy_of_the_page_and_no_log_of_calls_for_a_session(app):
    visitor = Visitor(app.url)
    for _ in range(3):
        visitor.call_api("systems")
    assert len(app.page.state_holder[visitor.session].config_values) <= 1
    assert len(app.page._queue.event_analytics) <= 1


def test_a_run_that_cannot_be_set_up_leaves_the_last_one_on_show(app):
    app.server.script(WRONG)
    with Visitor(app.url).tab() as visitor:
        run_until(visitor, "px-done", {"Turn budget": 1})
        page = run_until(visitor, "Give Max tokens as a whole number", {"Max tokens": "many"})
    assert "<article" in page


def test_the_page_says_when_it_waits_for_the_compiler(app, monkeypatch):
    monkeypatch.setattr("physix.ui.runs.compiling", lambda: True)
    app.server.script(hang)
    with Visitor(app.url).tab() as visitor:
        run_until(visitor, "Waiting for the simulator to compile")
        eventually(lambda: app.server.requests)
        visitor.press("End")
        visitor.sees("px-done")


def test_past_the_limit_a_visitor_is_told_at_once_that_the_space_is_busy(app, client, monkeypatch):
    app.server.script(status(402), hang)
    with Visitor(app.url).tab() as paused, Visitor(app.url).tab() as late:
        run_until(paused, "credits")
        monkeypatch.setattr(app.site, "max_runs", 1)
        job = client.submit(model="qwen-3b", api_name="/run")
        eventually(lambda: len(app.server.requests) == 2 and job.communicator.event_id)
        run_until(late, "This Space is busy")
        paused.press("Resume")
        paused.sees("This Space is busy")
    with pytest.raises(AppError, match="This Space is busy"):
        client.predict(reply=WRONG, api_name="/score")
    job.cancel()
    eventually(lambda: app.site.runs == 0)


def test_a_callers_slow_calls_run_in_turn_and_do_not_stall_another_visitor(
    app, client, monkeypatch
):
    release = threading.Event()
    stuck = []
    step = Episode.step

    def slow_step(episode, text, **details):
        if text == "heavy":
            stuck.append(text)
            release.wait(60)
        return step(episode, text, **details)

    monkeypatch.setattr(Episode, "step", slow_step)
    app.server.script(right())
    jobs = [client.submit(reply="heavy", api_name="/score") for _ in range(12)]
    try:
        eventually(lambda: stuck)
        with Visitor(app.url).tab() as visitor:
            run_until(visitor, "px-converged", {"Seed": "1"})
        assert len(stuck) == 1
        assert not any(job.done() for job in jobs)
    finally:
        release.set()
    assert all(job.result()["error"] for job in jobs)


@pytest.mark.parametrize("broken", ["physix.Episode.step", "physix.ui.views.transcript"])
def test_a_bug_is_logged_and_leaves_the_run_open(app, monkeypatch, caplog, broken):
    monkeypatch.setattr(broken, lambda *_, **__: 1 / 0)
    app.server.script(WRONG, hang)
    with Visitor(app.url).tab() as visitor:
        run_until(visitor, "Something went wrong inside PhysiX")
        assert "ZeroDivisionError" in caplog.text
        visitor.press("End")
        assert "Download record" in visitor.sees("px-done")


@pytest.mark.parametrize(
    ("private", "headers"),
    [(False, {}), (True, {"x-forwarded-for": "203.0.113.9"}), (True, {"host": "tunnel.example"})],
    ids=["public launch", "through a proxy", "under another name"],
)
def test_a_stranger_gets_neither_a_url_called_nor_the_owners_token(
    app, endpoint, monkeypatch, private, headers
):
    monkeypatch.setattr(app.site, "access", Access(private))
    monkeypatch.setenv("HF_TOKEN", OWNERS_TOKEN)
    own = {"Model": "m", "Base URL": endpoint.url}
    with Visitor(app.url, headers=headers).tab() as stranger:
        run_until(stranger, "calls no address", own)
        assert "calls no address" in str(stranger.press("List its models", own))
        run_until(stranger, "needs a Hugging Face token", {"Player": "qwen-7b"})
        with pytest.raises(RuntimeError, match="needs a Hugging Face token"):
            stranger.call_api("run", "damped_spring", "qwen-7b")
    assert not (endpoint.requests or endpoint.lookups or app.router.requests)


@pytest.mark.parametrize(("private", "shared"), [(True, ""), (False, "1")])
def test_the_saved_token_serves_a_private_launch_or_an_owner_who_shares_it(
    app, monkeypatch, private, shared
):
    monkeypatch.setattr(app.site, "access", Access(private))
    monkeypatch.setenv("PHYSIX_SHARE_TOKEN", shared)
    monkeypatch.setenv("HF_TOKEN", OWNERS_TOKEN)
    with Visitor(app.url).tab() as visitor:
        page = run_until(visitor, "px-done", {"Player": "qwen-7b", "Turn budget": 1})
    assert [request.token for request in app.router.requests] == [OWNERS_TOKEN]
    assert OWNERS_TOKEN not in page + str(visitor.config)
