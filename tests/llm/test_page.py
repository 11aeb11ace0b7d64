"""SmolLM2-135M on Ollama, watched in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import _browser, _chromium, _module_app, app, visit  # noqa: F401
from tests.browser.steps import download_record, press, turns, unfold

pytestmark = pytest.mark.llm

_NOTE_EACH_DRAFT = """() => {
  window.drafts = new Set();
  const note = () => drafts.add(document.querySelector(".px-live .px-reply")?.textContent);
  new MutationObserver(note).observe(document.body, {
    childList: true, characterData: true, subtree: true,
  });
}"""


def test_a_real_models_reply_grows_on_the_page_until_it_is_scored(base_url, visit):  # noqa: F811
    page = visit("?system=newton_cooling&seed=1&turns=1")
    unfold(page, "Your own endpoint")
    page.get_by_label("Base URL").first.fill(base_url)
    page.get_by_role("textbox", name="Model").first.fill("smol")
    unfold(page, "Reply length and reasoning")
    page.get_by_label("Max tokens").first.fill("120")
    page.evaluate(_NOTE_EACH_DRAFT)
    press(page, "Run")
    expect(turns(page)).to_have_count(1, timeout=300_000)
    expect(page.locator(".px-live")).to_have_count(0)

    [turn] = download_record(page)["turns"]
    drafts = page.evaluate("[...drafts].filter(Boolean)")
    assert len(drafts) > 1
    assert all(turn["raw_completion"].strip().startswith(draft.strip()) for draft in drafts)
