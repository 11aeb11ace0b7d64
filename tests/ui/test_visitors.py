"""Several visitors at one app, speaking to it as the page's JavaScript does."""

import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from gradio_client.exceptions import AppError

from physix.episode import Episode
from physix.players import Access
from physix.ui import driver
from tests.support.app import WRONG, right
from tests.support.endpoint import eventually, hang, status, when
from tests.support.laws import reply
from tests.support.visitor import Visitor

OWNERS_TOKEN = "hf_theOwnersSavedToken"


def last_page(visitor, values=None):
    *_, last = visitor.run(values)
    return "".join(last["output"]["data"])


@pytest.fixture
def background():
    pool = ThreadPoolExecutor()
    yield pool.submit
    pool.shutdown(wait=False)


def episodes_in_memory():
    gc.collect()
    return sum(type(thing) is Episode for thing in gc.get_objects())


def test_visitors_neither_see_nor_control_each_others_runs(app, background):
    gate = threading.Event()
    app.server.script(when(gate, reply("x'' = -x", rationale="Ann's idea")), model="PhysiX-3B")
    app.server.script(reply("x'' = -x", rationale="Bob's idea"), hang)
    with Visitor(app.url).tab() as ann, Visitor(app.url).tab() as bob:
        anns = background(last_page, ann, {"Turn budget": 2})
        bobs = background(last_page, bob, {"Player": "qwen-3b"})
        eventually(lambda: len(app.server.requests) == 3)
        bob.press("End")
        assert ("Bob" in bobs.result(), "Ann" in bobs.result()) == (True, False)
        gate.set()
        assert (anns.result().count("<article"), "Bob" in anns.result()) == (2, False)


def test_a_closed_tab_frees_its_place_and_its_memory(app, background):
    app.server.script(WRONG, status(402))
    before = episodes_in_memory()
    with Visitor(app.url).tab() as visitor:
        visitor.press("Start")
        background(last_page, visitor)
        eventually(lambda: len(app.server.requests) == 2)
        assert (app.site.runs, episodes_in_memory()) == (1, before + 2)
    eventually(lambda: app.site.runs == 0 and episodes_in_memory() <= before)


def test_an_abandoned_pause_ends_with_a_verdict_and_frees_its_place(app, monkeypatch):
    monkeypatch.setattr(driver, "PAUSE_LIMIT_S", 0.1)
    app.server.script(WRONG, status(402))
    page = last_page(Visitor(app.url))
    assert "without a move" in page
    assert "True law" in page
    assert app.site.runs == 0


def test_gradio_keeps_no_copy_of_the_page_and_no_log_of_calls_for_a_session(app):
    visitor = Visitor(app.url)
    for _ in range(3):
        visitor.call_api("systems")
    assert len(app.page.state_holder[visitor.session].config_values) <= 1
    assert len(app.page._queue.event_analytics) <= 1


def test_resume_takes_up_a_corrected_name_but_never_hands_played_turns_to_another_model(
    app, endpoint, background
):
    endpoint.script(status(404, {"error": "model 'lama' not found"}), model="lama")
    endpoint.script(WRONG, status(402), model="llama")
    visitor, seen = Visitor(app.url), []

    def naming(model):
        return {"Base URL": endpoint.url, "Model": model}

    stream = background(lambda: [seen.append(str(m)) for m in visitor.run(naming("lama"))])
    for message, model in (("does not serve", "llama"), ("credits", "mistral")):
        eventually(lambda message=message: message in "".join(seen))
        visitor.press("Resume", naming(model))
    eventually(lambda: "This episode belongs to llama" in "".join(seen))
    visitor.press("End")
    stream.result()
    assert [request.body["model"] for request in endpoint.requests] == ["lama", "llama", "llama"]


def test_past_the_limit_a_visitor_is_told_at_once_that_the_space_is_busy(app, client, monkeypatch):
    monkeypatch.setattr(app.site, "max_runs", 1)
    app.server.script(hang)
    job = client.submit(model="qwen-3b", api_name="/run")
    eventually(lambda: app.server.requests and job.communicator.event_id)
    assert "This Space is busy" in last_page(Visitor(app.url))
    with pytest.raises(AppError, match="This Space is busy"):
        client.predict(reply=WRONG, api_name="/score")
    job.cancel()
    eventually(lambda: app.site.runs == 0)


def test_slow_scoring_for_many_does_not_stall_another_visitor(app, client, monkeypatch):
    release, stuck, step = threading.Event(), [], Episode.step

    def slow_step(episode, text, **details):
        if text == "heavy":
            stuck.append(text)
            release.wait(60)
        return step(episode, text, **details)

    monkeypatch.setattr(Episode, "step", slow_step)
    app.server.script(right())
    jobs = [client.submit(reply="heavy", api_name="/score") for _ in range(12)]
    try:
        eventually(lambda: len(stuck) == len(jobs))
        assert "px-converged" in last_page(Visitor(app.url), {"Seed": "1"})
        assert not any(job.done() for job in jobs)
    finally:
        release.set()
    assert all(job.result()["error"] for job in jobs)


def test_a_bug_in_a_turn_is_logged_and_leaves_the_run_open(app, monkeypatch, background, caplog):
    monkeypatch.setattr(Episode, "step", lambda *_, **__: 1 / 0)
    visitor = Visitor(app.url)
    page = background(last_page, visitor)
    eventually(lambda: "ZeroDivisionError" in caplog.text)
    visitor.press("End")
    assert "px-done" in page.result()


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
    stranger = Visitor(app.url, headers=headers)
    own = {"Model": "m", "Base URL": endpoint.url}
    assert "calls no address" in last_page(stranger, own)
    assert "calls no address" in str(stranger.press("List its models", own))
    assert "needs a Hugging Face token" in last_page(stranger, {"Player": "qwen-7b"})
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
    visitor = Visitor(app.url)
    page = last_page(visitor, {"Player": "qwen-7b", "Turn budget": 1})
    assert [request.token for request in app.router.requests] == [OWNERS_TOKEN]
    assert OWNERS_TOKEN not in page + str(visitor.config)
