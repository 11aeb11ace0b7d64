import json
import threading

from playwright.sync_api import expect

from tests.browser.steps import (
    button,
    card,
    choose,
    download_record,
    expect_buttons,
    expect_no_run,
    expect_phase,
    pick_card,
    press,
    turns,
    unfold,
)
from tests.support.app import TOKEN, WRONG, right
from tests.support.endpoint import eventually, hang, status, streamed, thought, when
from tests.support.laws import reply

MARKUP = "<img src=x onerror=alert(1)> a*b*c ${1+1} {{value}}"


def test_a_run_is_paused_stepped_and_resumed_to_its_verdict(app, visit):
    gate = threading.Event()
    first = reply("d2x/dt2 = -k*x", {"k": 1}, MARKUP)
    app.server.script(streamed(thought("Hm"), gate, first), MARKUP, right(k=1.3), right())
    page = visit("?seed=1")
    expect(page.get_by_text("Model server: ready")).to_be_visible()
    expect_buttons(page, "Run", "Run a hard one")

    press(page, "Run")
    expect_buttons(page, "Pause", "End")
    expect(page.get_by_label("Seed")).to_be_disabled()
    expect(card(page, "Built-in search")).to_be_disabled()
    expect(page.locator(".px-live p")).to_have_text("Hm")
    expect(page.get_by_text("201 samples · variables x, x'").last).to_be_visible()
    press(page, "Pause")
    expect(page.get_by_text("Pausing after this turn")).to_be_visible()
    gate.set()
    expect_buttons(page, "Resume", "Step", "End")
    expect_phase(page, "paused")
    expect(turns(page)).to_have_count(1)
    expect(page.get_by_label("Seed")).to_be_disabled()
    expect(page.locator(".px-rationale")).to_have_text(MARKUP)
    unfold(page, "Temperature and turns")
    expect(page.get_by_role("spinbutton", name="Turn budget")).to_be_disabled()
    page.get_by_role("spinbutton", name="Temperature").fill("1.25")

    page.get_by_text("Raw completion").click()
    press(page, "x'")
    press(page, "Step")
    expect(turns(page).nth(1)).to_contain_text("No equation could be read")
    expect_phase(page, "paused")
    assert [request.body["temperature"] == 1.25 for request in app.server.requests] == [False, True]

    press(page, "Resume")
    expect_phase(page, "converged")
    expect_buttons(page, "Run", "Run a hard one")
    expect(turns(page).nth(2)).to_contain_text("The form fits, and the numbers are off")
    expect(turns(page).nth(3).locator(".px-match.px-good, .px-badge")).to_have_count(2)
    expect(page.locator(".px-verdict .px-label")).to_have_text("recovered")
    expect(page.locator("pre:visible")).to_have_text([first])
    expect(page.get_by_role("img", name="predicted: x' against t")).to_be_visible()
    expect(page.locator(".px-turn img")).to_have_count(0)
    assert [turn["done"] for turn in download_record(page)["turns"]] == [False] * 3 + [True]

    card(page, "Built-in search").check()
    expect_no_run(page)
    press(page, "Bring back the last run")
    expect(turns(page)).to_have_count(4)
    assert download_record(page)["status"] == "converged"


def test_thinking_shows_as_it_is_written_folds_away_when_scored_and_ends_at_once(app, visit):
    thinking = threading.Event()
    writing = threading.Event()
    answer = right(k=1.2)
    first = streamed(
        thought(f"🌀 {MARKUP}"), thinking, thought(" Damped."), answer[:9], writing, answer[9:]
    )
    app.server.script(first, WRONG, streamed(thought("Second thoughts"), hang))
    page = visit("?seed=1")
    unfold(page, "Reply length and reasoning")
    page.get_by_label("Max tokens").fill("700")
    choose(page, "Reasoning effort", "High")
    press(page, "Run")
    expect(page.locator(".px-live .px-reasoning")).to_have_text(f"🌀 {MARKUP}")
    thinking.set()
    expect(page.locator(".px-live p")).to_have_text([f"🌀 {MARKUP} Damped.", answer[:9]])
    assert download_record(page)["turns"] == []
    writing.set()
    expect(page.locator(".px-live p")).to_have_text(["Second thoughts"])
    expect(page.get_by_text("Damped.")).to_be_hidden()
    page.get_by_text("Reasoning", exact=True).click()
    expect(page.get_by_text("Damped.")).to_be_visible()

    press(page, "End")
    expect_phase(page, "done")
    expect(page.locator(".px-live")).to_have_count(0)
    eventually(lambda: app.server.requests[2].abandoned and app.site.runs == 0)
    sent = app.server.requests[0].body
    assert (sent["max_tokens"], sent["reasoning_effort"]) == (700, "high")

    # The best turn is not the last.
    expect(page.get_by_text("predicted, turn 1").first).to_be_visible()
    best = turns(page).first.locator(".px-bars").first.text_content()
    expect(page.locator(".px-latest")).to_have_text(f"Turn 1{best}")


def test_a_fault_keeps_the_transcript_and_resumes_with_a_corrected_token(app, visit):
    gate = threading.Event()
    refusal = status(401, {"error": f"{MARKUP[1:]} {TOKEN}"})
    app.router.script(WRONG, refusal, refusal, status(503), when(gate, right()))
    page = visit("?seed=1")
    token = page.get_by_label("Hugging Face token", exact=True)
    expect(token).to_be_hidden()
    pick_card(page, "Qwen2.5 7B")
    expect(button(page, "Run")).to_be_disabled()
    token.fill(TOKEN)
    expect(token).to_have_attribute("type", "password")
    press(page, "Show")
    expect(token).to_have_attribute("type", "text")

    press(page, "Run")
    error = page.get_by_role("alert")
    expect(error).to_contain_text("did not accept the token")
    expect(error).to_contain_text(f"{MARKUP[1:]} [token]")
    expect(turns(page)).to_have_count(1)
    assert TOKEN not in json.dumps(download_record(page))
    press(page, "Dismiss")
    expect(error).to_be_hidden()
    press(page, "Resume")
    expect(error).to_be_visible()

    token.fill("hf_corrected")
    press(page, "Resume")
    expect(page.locator(".px-activity")).to_contain_text("waking up")
    gate.set()
    expect_phase(page, "converged")
    expect(turns(page)).to_have_count(2)
    assert app.router.requests[-1].token == "hf_corrected"

    stored = page.evaluate("Object.entries(localStorage).filter(([_, v]) => v.includes('hf_'))")
    assert stored == [[f"physix.token {app.router.url}", "hf_corrected"]]
    page.reload()
    expect(card(page, "Qwen2.5 7B")).to_be_checked()
    expect(token).to_have_value("hf_corrected")
    expect(button(page, "Run")).to_be_enabled()

    page.get_by_role("tab", name="Compare").click()
    pick_card(page.locator("#compare"), "Qwen2.5 7B")
    page.get_by_role("tab", name="Watch").click()
    page.locator("#watch").get_by_label("Hugging Face token", exact=True).fill("hf_newest")
    page.get_by_role("tab", name="Compare").click()
    press(page, "Run both")
    eventually(lambda: app.router.requests[-1].token == "hf_newest")


def test_every_setting_reaches_the_episode_and_its_link_opens_the_same_problem(app, visit):
    page = visit("?system=no_such_thing")
    expect(page.get_by_role("alert")).to_contain_text("Unknown system 'no_such_thing'")
    page.get_by_label("Seed").fill("-3")
    press(page, "Run")
    expect(page.get_by_role("alert").last).to_contain_text("The seed must be a whole number")

    page.get_by_label("Seed").fill("")
    choose(page, "System", "Mass on a spring")
    choose(page, "Rules", "Discovery")
    for fold in ("Temperature and turns", "Noise and blind play"):
        unfold(page, fold)
    for label, value in {"Temperature": "1.5", "Turn budget": "2", "Noise": "5"}.items():
        page.get_by_role("spinbutton", name=label).fill(value)
    page.get_by_role("checkbox", name="Blind").check()
    press(page, "Run")
    expect_phase(page, "done")
    record = download_record(page)
    problem = record["problem"]
    assert (record["system_id"], record["rules"]) == ("spring_mass", "discovery")
    assert (len(record["turns"]), problem["noise"], problem["blind"]) == (2, 0.05, True)
    assert app.server.requests[0].body["temperature"] == 1.5
    expect(page.locator(".px-status")).to_contain_text(str(record["seed"]))

    link = page.get_by_role("link", name="Link to this problem").get_attribute("href")
    page = visit(link)
    press(page, "Run")
    expect_phase(page, "done")
    again = download_record(page)
    assert (again["problem"], again["max_turns"]) == (problem, 2)


def test_an_own_endpoint_is_listed_and_played_and_gets_only_its_own_key(app, visit, endpoint):
    endpoint.models = ["llama3:8b", "mistral"]
    endpoint.script(right())
    page = visit("?seed=1")
    pick_card(page, "Qwen2.5 7B")
    page.get_by_label("Hugging Face token", exact=True).fill(TOKEN)
    expect(page.get_by_label("Base URL")).to_be_hidden()
    unfold(page, "Your own endpoint")
    page.get_by_label("Base URL").fill(endpoint.url[:-1])
    page.get_by_label("API key").fill("local-key")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("Give the model's name")
    assert not app.router.requests

    page.get_by_label("Base URL").fill(endpoint.url)
    expect(page.get_by_text("Your key was typed for another address")).to_be_visible()
    expect(page.get_by_label("API key")).to_have_value("")
    press(page, "Use the key here")
    expect(page.get_by_label("API key")).to_have_value("local-key")
    press(page, "List its models")
    choose(page, "Listed models", "mistral")
    expect(page.get_by_role("radio", checked=True)).to_have_count(0)
    expect(page.get_by_label("Hugging Face token", exact=True)).to_be_hidden()
    press(page, "Run")
    expect_phase(page, "converged")
    assert [(r.body["model"], r.token) for r in endpoint.requests] == [("mistral", "local-key")]

    page.get_by_label("Base URL").fill(app.server.url)
    expect(page.get_by_label("API key")).to_have_value("")
    page.get_by_label("Base URL").fill(endpoint.url)
    expect(page.get_by_label("API key")).to_have_value("local-key")


def test_the_keyboard_picks_a_card_and_drives_a_run_whatever_the_banner_says(app, visit):
    gate = threading.Event()
    app.server.script(streamed(thought("Hm"), gate, WRONG), WRONG, WRONG, right())
    app.server.models_step = status(503)
    page = visit("?seed=1")
    expect(page.get_by_text("Model server: waking")).to_be_visible()
    page.get_by_role("radio", checked=True).focus()
    page.keyboard.press("ArrowUp")
    expect(card(page, "Built-in search")).to_be_checked()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowDown")
    page.get_by_label("Seed").focus()
    page.keyboard.press("Tab")
    expect(button(page, "Run")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".px-live p")).to_have_text("Hm")
    expect(button(page, "Pause")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_text("Pausing after this turn")).to_be_visible()
    gate.set()
    expect(button(page, "Resume")).to_be_focused()
    page.keyboard.press("Tab")
    for count in (2, 3, 4):
        expect(button(page, "Step")).to_be_focused()
        page.keyboard.press("Enter")
        expect(turns(page)).to_have_count(count)
    expect(button(page, "Run")).to_be_focused()
    assert app.server.requests[0].body["model"] == "Qwen/Qwen2.5-3B-Instruct"
