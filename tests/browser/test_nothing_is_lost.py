import threading

from playwright.sync_api import expect

from physix.ui import sessions
from tests.browser.steps import (
    button,
    card,
    download,
    download_record,
    expect_no_run,
    expect_phase,
    press,
    settle,
    turns,
)
from tests.support.app import WRONG, right
from tests.support.endpoint import eventually, hang, status, streamed, thought, when
from tests.support.line import Line


def test_a_run_outlasts_a_lost_network_a_reload_and_a_change_of_theme(app, visit):
    offline = threading.Event()
    reloaded = threading.Event()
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
    expect(page.locator(".px-activity")).to_contain_text("paused itself")
    expect(turns(page)).to_have_count(1)
    press(page, "Resume")
    expect_phase(page, "converged")
    assert download_record(page)["player"] == "PhysiX-3B, then Qwen/Qwen2.5-3B-Instruct from turn 2"


def test_what_is_chosen_with_the_network_down_outlasts_a_reload(app, visit):
    with Line(app.url) as line:
        page = visit(url=line.url)
        expect(button(page, "Run")).to_be_enabled()
        with line.cut():
            card(page, "Qwen2.5 3B").check()
            page.get_by_label("Seed").fill("77")
            settle(page)
            page.goto("about:blank")
        page.go_back()
        expect(card(page, "Qwen2.5 3B")).to_be_checked()
        expect(page.get_by_label("Seed")).to_have_value("77")


def test_the_search_takes_over_from_a_failed_endpoint_and_each_turn_names_its_player(app, visit):
    app.server.script(WRONG, WRONG, WRONG, status(402))
    page = visit("?seed=1")
    press(page, "Run")
    expect_phase(page, "error")
    card(page, "Built-in search").check()
    press(page, "Resume")
    expect_phase(page, "converged")
    players = [turn["player"] for turn in download_record(page)["turns"]]
    assert (players[:4], players[-1]) == (["PhysiX-3B"] * 3 + ["search"], "search")
    expect(turns(page).first.locator(".px-meta")).not_to_contain_text("search")


def test_pause_works_on_a_cold_model_and_a_double_click_on_end_only_ends(app, visit):
    app.server.script(WRONG, status(503, {"error": "The model is cold."}))
    page = visit("?seed=1")
    press(page, "Run")
    expect(page.locator(".px-activity")).to_contain_text("is cold")
    press(page, "Pause")
    expect_phase(page, "paused")
    asked = len(app.server.requests)
    button(page, "End").dblclick(delay=400)
    expect_phase(page, "done")
    expect(turns(page)).to_have_count(1)
    assert len(app.server.requests) == asked


def test_a_page_that_outlives_its_server_asks_for_a_reload_and_sends_nothing(
    app, visit, monkeypatch
):
    app.server.script(hang)
    with Line(app.url) as line:
        page = visit(url=line.url)
        press(page, "Run")
        press(page, "Pause")
        expect_phase(page, "paused")
        with line.cut():
            monkeypatch.setattr(app.page, "app_id", 1)
        expect(page.get_by_text("PhysiX has restarted")).to_be_visible()
        expect_phase(page, "stopped")
        sent = []
        page.on("request", lambda request: sent.append(request))
        expect(button(page, "Resume")).to_be_disabled()
        page.get_by_role("tab", name="Results").click()
        settle(page)
        assert not sent


def test_a_link_opens_on_the_tab_that_it_was_made_on(visit):
    page = visit(tab="Play it yourself")
    press(page, "Start")
    link = page.get_by_role("link", name="Link to this problem")
    link.hover()
    query = link.get_attribute("href").partition("?")[2]
    with page.context.new_page() as other:
        other.goto(f"{page.url}?{query}")
        expect(other.get_by_role("tab", name="Play it yourself")).to_have_attribute(
            "aria-selected", "true"
        )
    box = page.get_by_label("Your equation")
    box.focus()
    expect(box).to_have_attribute("autocapitalize", "off")


def test_what_is_pressed_and_typed_with_the_network_down_waits_and_reloads_nothing(app, visit):
    with Line(app.url) as line:
        page = visit("?seed=1", tab="Play it yourself", url=line.url)
        press(page, "Start")
        box = page.get_by_label("Your equation")
        box.fill("x'' = -b*x")
        expect(page.get_by_label("Value of b")).to_be_visible()
        page.evaluate("window.sameDocument = true")
        with line.cut():
            box.fill("x'' = -k*x; k = 3")
            press(page, "Submit")
            expect(page.locator("body.px-offline")).to_be_visible()
        expect(turns(page)).to_contain_text(["k = 3"])
        expect(box).to_have_value("x'' = -k*x; k = 3")
        assert page.evaluate("window.sameDocument")


def test_a_link_puts_a_paused_run_aside_and_is_followed_each_time(app, visit):
    app.server.script(WRONG, hang)
    page = visit("?seed=1")
    press(page, "Run")
    eventually(lambda: len(app.server.requests) == 2)
    press(page, "Pause")
    expect_phase(page, "paused")
    eventually(lambda: app.server.requests[1].abandoned)

    for _ in range(2):
        page.goto(f"{app.url}/?system=duffing&seed=7")
        expect(button(page, "Bring back the last run")).to_be_visible()
        expect_no_run(page)
        expect(page.get_by_label("Seed")).to_have_value("7")
        page.get_by_label("Seed").fill("8")
        settle(page)
    press(page, "Bring back the last run")
    expect(turns(page)).to_have_count(1)
