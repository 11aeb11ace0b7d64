import threading

from playwright.sync_api import expect

from physix.ui import sessions
from tests.browser.steps import card, download, download_record, expect_phase, press, turns
from tests.support.app import WRONG, right
from tests.support.endpoint import eventually, hang, status, streamed, thought, when
from tests.support.line import Line


def test_a_run_outlasts_a_lost_network_a_reload_and_a_change_of_theme(app, visit):
    offline, reloaded = threading.Event(), threading.Event()
    thinking = streamed(thought("Still here."), reloaded, WRONG)
    app.server.script(when(offline, WRONG), thinking, hang, right())
    with Line(app.url) as line:
        page = visit("?seed=1", url=line.url)
        page.get_by_label("Seed").fill("01")
        press(page, "Run")
        expect_phase(page, "running")
        names = {download(page).suggested_filename}
        with line.cut():
            expect(page.locator("body.px-offline")).to_be_visible()
            offline.set()
            eventually(lambda: len(app.server.requests) == 2)
        expect(turns(page)).to_have_count(1)
        expect(page.locator("body.px-offline")).to_have_count(0)

        page.reload()
        expect(page.locator(".px-live p")).to_have_text("Still here.")
        expect(page.get_by_label("Seed")).to_have_value("01")
        expect(page.get_by_label("Seed")).to_be_disabled()
        press(page, "Pause")
        expect(page.get_by_text("Pausing after this turn")).to_be_visible()
        reloaded.set()
        expect_phase(page, "paused")
        names.add(download(page).suggested_filename)

        page.get_by_role("button", name="Settings").click()
        with page.expect_event("load"):
            page.get_by_text("Dark").click()
        expect(page.locator("body.dark")).to_be_visible()
        expect(turns(page)).to_have_count(2)
    assert len(names) == 2
    assert not any(request.abandoned for request in app.server.requests)


def test_a_failed_run_goes_on_with_another_card_and_one_left_alone_pauses(app, visit, monkeypatch):
    monkeypatch.setattr(sessions, "GRACE_S", 0.2)
    app.server.script(WRONG, status(402), hang, right())
    page = visit("?seed=1")
    press(page, "Run")
    expect_phase(page, "error")
    card(page, "Qwen2.5 3B").check()
    press(page, "Resume")
    eventually(lambda: len(app.server.requests) == 3)

    page.goto("about:blank")
    eventually(lambda: app.server.requests[2].abandoned and app.site.runs == 0)
    page.go_back()
    expect_phase(page, "paused")
    expect(turns(page)).to_have_count(1)
    press(page, "Resume")
    expect_phase(page, "converged")
    assert download_record(page)["player"] == "PhysiX-3B, then Qwen/Qwen2.5-3B-Instruct from turn 2"
