"""A Space as it is first deployed: public, with no model server and no token."""

from playwright.sync_api import expect

from tests.browser.steps import button, card, expect_phase, press, top_of, turns

APP = {"model_server": False, "PHYSIX_PUBLIC": "1"}


def test_one_click_on_the_first_screen_gives_a_converged_episode(app, visit):
    page = visit()
    expect(card(page, "Built-in search")).to_be_checked()
    expect(button(page, "Run")).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("slider")).to_have_count(0)
    expect(page.get_by_text("To watch a language model play")).to_be_visible()
    press(page, "Run")
    expect_phase(page, "converged")
    assert not app.router.requests

    card(page, "PhysiX-3B").check()
    expect(page.locator(".px-notice:visible")).to_contain_text("set PHYSIX_INFER_URL")
    expect(button(page, "Run")).to_be_disabled()
    expect(page.get_by_text("To watch a language model play")).to_be_hidden()

    page.get_by_role("button", name="Your own endpoint").click()
    page.get_by_role("textbox", name="Model").fill("org/model")
    expect(page.get_by_label("Base URL")).to_be_hidden()
    page.get_by_label("Hugging Face token").fill("hf_typed")
    press(page, "Run")
    expect_phase(page, "done")
    assert {(r.body["model"], r.token) for r in app.router.requests} == {("org/model", "hf_typed")}

    page.evaluate("sessionStorage.clear()")
    page.reload()
    expect(card(page, "Qwen2.5 3B")).to_be_checked()


def test_tabbing_through_the_dropdowns_leaves_none_open(visit):
    page = visit()
    page.get_by_role("combobox", name="System").focus()
    for label in ("Rules", "Seed"):
        expect(page.get_by_role("listbox")).to_have_count(1)
        page.keyboard.press("Tab")
        expect(page.get_by_label(label)).to_be_focused()
    expect(page.get_by_role("listbox")).to_have_count(0)


def test_a_run_fits_the_width_of_a_phone(visit):
    page = visit("?system=projectile_drag", viewport={"width": 360, "height": 740})
    expect(page.get_by_role("tab", name="Check a record")).to_be_in_viewport(ratio=1)
    expect(button(page, "Run")).to_be_in_viewport(ratio=1)
    press(page, "Run")
    expect(page.locator(".px-verdict")).to_be_visible()
    right_edges = "parts => parts.map(part => part.getBoundingClientRect().right)"
    parts = page.locator(":is(.px-panel, .px-turn, .px-status, .px-cards, .px-buttons):visible")
    assert max(parts.evaluate_all(right_edges)) <= 360
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert all(top_of(fold) < top_of(turns(page)) for fold in page.locator("#watch .px-fold").all())
