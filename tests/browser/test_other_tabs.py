import json
import re
import threading

from playwright.sync_api import expect

from physix.episode import write_reply
from physix.episode.episode import Episode
from tests.browser.steps import (
    button,
    card,
    download_record,
    expect_buttons,
    expect_no_run,
    expect_phase,
    press,
    top_of,
    turns,
)
from tests.support.app import WRONG, right
from tests.support.endpoint import eventually, hang, status, streamed, thought

A = "PhysiX-3B"
B = "Qwen/Qwen2.5-3B-Instruct"


def test_two_players_run_at_once_and_neither_stops_the_other(app, visit):
    gate = threading.Event()
    app.server.script(
        streamed(thought("Hm"), gate, WRONG),
        WRONG,
        right(),
        streamed(thought("Of A"), hang),
        model=A,
    )
    app.server.script(WRONG, status(402), hang, streamed(thought("Of B"), hang), model=B)
    page = visit("?seed=1", tab="Compare")
    a = page.locator("#compare .px-side-a")
    b = page.locator("#compare .px-side-b")
    press(page, "Run both")
    expect(b.get_by_role("alert")).to_contain_text("credits")
    expect(a.locator(".px-live p")).to_have_text("Hm")

    press(a, "Pause")
    expect(a.get_by_text("Pausing after this turn")).to_be_visible()
    gate.set()
    press(a, "Step")
    expect(turns(a)).to_have_count(2)
    press(a, "Resume")
    expect_phase(a, "converged")
    press(b, "Resume")
    expect_phase(b, "running")
    press(b, "End")
    expect(page.locator(".px-outcome")).to_contain_text("No winner: the endpoint of B failed")
    expect(turns(b)).to_have_count(1)
    expect(page.get_by_role("img", name="Match by turn")).to_be_visible()
    expect(page.locator(".px-both figure:visible").first).to_contain_text(f"A, {A}B, {B}")

    asked = len(app.server.requests)
    press(page, "Run both")
    expect(a.locator(".px-live p")).to_have_text("Of A")
    expect(b.locator(".px-live p")).to_have_text("Of B")
    press(page, "End both and reset")
    expect_no_run(page)
    expect_buttons(page, "Run both")
    eventually(lambda: all(request.abandoned for request in app.server.requests[asked:]))
    press(page, "Bring back the last comparison")
    expect(turns(a)).to_have_count(3)


def test_on_a_phone_a_failure_stays_on_its_side_wipes_nothing_and_is_no_defeat(app, visit):
    app.server.script(right(), model=A)
    app.server.script(WRONG, status(402), model=B)
    page = visit("?seed=1", tab="Compare", viewport={"width": 360, "height": 740})
    a = page.locator("#compare .px-side-a")
    b = page.locator("#compare .px-side-b")
    b.get_by_role("button", name="Your own endpoint").click()
    b.get_by_label("Base URL").fill(app.server.url)
    press(page, "Run both")
    expect(b.get_by_role("alert")).to_contain_text("Give the model's name")
    card(b, "Qwen2.5 3B").check()
    press(page, "Run both")
    expect(b.get_by_role("alert")).to_contain_text("credits")
    expect(b.get_by_role("alert")).to_be_in_viewport()
    expect_phase(a, "converged")

    card(b, "Built-in search").check()
    press(b, "End")
    expect_phase(b, "done")
    expect(page.locator(".px-outcome")).to_contain_text("No winner: the endpoint of B failed")
    expect(page.locator("#compare").get_by_role("alert")).to_have_count(1)
    expect(b.get_by_role("alert")).to_contain_text("credits")
    for side, name in ((a, f"A {A}"), (b, f"B {B}")):
        expect(turns(side)).to_have_count(1)
        expect(side.locator(".px-side-name")).to_have_text([name, name])


def test_a_visitor_plays_with_sliders_and_then_sets_a_model_on_the_episode(app, visit):
    app.server.script(right())
    page = visit("?seed=1", tab="Play it yourself")
    press(page, "Start")
    box = page.get_by_label("Your equation")
    expect(box).to_be_focused()
    box.fill("x'' = -k*x - (")
    expect(page.locator("#play .px-notice.px-warn")).to_be_visible()
    press(page, "Submit")
    expect(page.get_by_role("alert")).to_contain_text("No turn was spent")

    box.fill("x'' = -b*x")
    page.get_by_label("Value of b").fill("")
    box.fill("x'' = -k*x - c*vx; k = 2")
    expect(page.locator("#play .px-side .px-equation math").first).to_be_visible()
    expect(page.get_by_label("Value of k")).to_have_value("2")
    curve = page.locator("#play figure:visible svg svg path").last
    expect(page.get_by_text("your draft").first).to_be_visible()
    before = curve.get_attribute("d")
    page.get_by_role("slider", name="k", exact=True).fill("3")
    expect(curve).not_to_have_attribute("d", before)
    box.press("Enter")
    expect(turns(page)).to_contain_text(["k = 3"])
    expect(page.locator("#play .px-editor .px-feedback")).to_contain_text("period")
    expect(page.locator(".px-fitted")).to_have_count(0)
    assert download_record(page)["turns"][0]["fitted"] is None

    page.get_by_role("slider", name="k", exact=True).fill("4")
    button(page, "Submit").dblclick(delay=60)
    expect(turns(page)).to_contain_text(["k = 3", "k = 4"])
    page.get_by_label("Value of c").fill("")
    page.get_by_label("Value of c").press_sequentially("0,5")
    expect(page.get_by_text("your draft").first).to_be_visible()
    page.reload()
    expect(box).to_have_value("d2x/dt2 = -k*x - c*vx; k = 4")
    expect(page.get_by_label("Value of c")).to_have_value("0.5")

    for name, value in Episode(seed=1).problem.truth.params.items():
        page.get_by_label(f"Value of {name}").fill(str(value))
    press(page, "Submit")
    expect_phase(page, "converged")
    expect(turns(page)).to_have_count(3)
    expect(page.locator(".px-fitted").first).to_be_visible()
    press(page, "Set it on this episode")
    expect(page.locator(".px-outcome")).to_contain_text(f"B ({A}) wins")

    press(page, "Start again")
    expect_phase(page, "your turn")
    expect(turns(page)).to_have_count(0)
    press(page, "End and reveal")
    expect(page.locator(".px-verdict:visible")).to_contain_text("missed")
    expect(button(page, "Bring back the model's last run")).to_be_hidden()
    press(page, "Bring back the last game")
    expect(turns(page)).to_have_count(3)
    press(page, "Bring back the model's last run")
    expect(page.locator(".px-outcome")).to_contain_text(
        "it got there on turn 1, and A got there on"
    )


def test_on_a_phone_a_visitor_chooses_an_experiment_and_declares_a_law_final(app, visit):
    app.server.script(write_reply("x'' = -k*x", {}, final=True))
    phone = {"width": 360, "height": 740}
    page = visit("?seed=1&rules=experiment", tab="Play it yourself", viewport=phone)
    press(page, "Start")
    page.get_by_label("Your equation").fill("x'' = -k*x - c*x'")
    start = page.get_by_label("Value of start of x", exact=True)
    start.fill("1e6")
    press(page, "Run this experiment")
    expect(page.get_by_role("alert")).to_contain_text("No turn was spent")
    expect(page.get_by_role("alert")).to_be_in_viewport()

    page.get_by_role("slider", name="start of x", exact=True).press("Home")
    press(page, "Run this experiment")
    expect(page.get_by_text("next experiment, 3 left")).to_be_visible()
    press(page, "Start again")
    expect(turns(page)).to_have_count(0)
    press(page, "Bring back the last game")
    expect(page.get_by_label("Your equation")).to_have_value(re.compile("-k.x.*k = "))
    expect(page.get_by_label("Value of k")).to_be_visible()
    expect(page.locator("#play figure:visible")).to_contain_text("experiment 2")
    record = download_record(page)
    assert record["turns"][0]["experiment"] == {
        "x": record["problem"]["allowed"]["x"][0],
        "vx": 1.5,
    }
    assert top_of(page.get_by_role("button", name="The next game")) < top_of(turns(page))

    press(page, "Declare final")
    expect(page.locator(".px-verdict .px-label")).to_have_text("recovered")
    press(page, "Set it on this episode")
    expect(page.locator(".px-outcome")).to_contain_text("A (you) wins")
    assert len(download_record(page)["problem"]["experiments"]) == 1


def test_a_loaded_record_is_found_genuine_forged_or_damaged(visit, tmp_path):
    episode = Episode(seed=1, max_turns=1)
    episode.step(WRONG)
    genuine = episode.to_dict()
    forged = episode.to_dict()
    forged["turns"][0]["reward"]["match"] = 0.99
    page = visit(tab="Check a record")
    for text, finding, cards in (
        (json.dumps(genuine), "The scores follow from the data in 'record.json'", 1),
        (json.dumps(genuine)[:500], "The record is damaged", 0),
        (json.dumps(genuine | {"seed": 2}), "edited, or the system has changed", 1),
        (str(tmp_path / "record.json"), "not whole JSON", 0),
        (json.dumps(forged), "match is recorded as 0.99", 1),
    ):
        (tmp_path / "record.json").write_text(text)
        with page.expect_file_chooser() as chooser:
            button(page, "Load a record").click()
        chooser.value.set_files(tmp_path / "record.json")
        expect(page.locator("#audit .px-notice")).to_contain_text(finding)
        expect(turns(page)).to_have_count(cards)
    page.reload()
    page.get_by_role("tab", name="Check a record").click()
    expect(page.locator("#audit .px-notice")).to_contain_text(finding)
