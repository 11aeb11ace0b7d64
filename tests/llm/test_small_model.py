"""The shipped adapter on its real base, which comes from the Hub."""

import asyncio

import pytest
from playwright.sync_api import expect

from physix import Episode, replay
from physix.files import PRESETS
from physix.players import make_player
from physix.players.cards import cards
from physix.players.in_process import cpu_model
from physix.players.in_process.llama import Llama
from physix.players.in_process.sampling import sample_tokens
from physix.players.prompts.brief import build_brief
from physix.players.run import Run
from tests.browser.conftest import _browser, _chromium, _module_app, app, visit  # noqa: F401
from tests.browser.steps import card, download_record, expect_phase, press, turns

pytestmark = pytest.mark.llm
APP = {"model_server": False, "small_models": True}


def play(episode):
    return asyncio.run(Run(episode, make_player("physix-135m")).finish())


def test_outside_its_training_the_first_turn_says_so():
    record = play(Episode("altered_spring_1", 1, max_turns=1))
    assert "outside its training" in record["turns"][0]["note"]


@pytest.mark.parametrize("rules", ["discovery", "experiment"])
@pytest.mark.parametrize("blind", [False, True])
def test_it_recovers_a_built_in_law_with_or_without_the_hint(rules, blind):
    record = play(Episode("van_der_pol", 1, rules=rules, blind=blind))
    assert record["verdict"]["label"] == "recovered"
    assert not record["turns"][0]["note"]


def test_it_writes_what_transformers_writes_in_float32():
    torch = pytest.importorskip("torch")
    from peft import PeftModel
    from transformers import AutoModelForCausalLM

    card = cards()["physix-135m"]
    base = cpu_model.load(card.cpu_model).future.result()
    network = Llama(base.shape, base.weights, cpu_model.read_adapter(card.adapter))
    prompt = base.tokenizer.encode(build_brief(Episode("duffing", 1).observation)).ids
    ours = list(sample_tokens(network, prompt, 30, 0, None))

    peer = AutoModelForCausalLM.from_pretrained(card.cpu_model, dtype="float32")
    peer = PeftModel.from_pretrained(peer, PRESETS / card.adapter)
    with torch.no_grad():
        logits = peer(torch.tensor([prompt + ours])).logits[0, len(prompt) - 1 : -1]
    # Of two tokens that are all but equally likely, either is right.
    behind = logits.max(dim=1).values - logits[range(30), ours]
    assert behind.max() < 1e-3


def test_the_first_click_needs_no_token_and_the_trained_model_converges(visit):  # noqa: F811
    page = visit("?seed=1")
    expect(card(page, "PhysiX-135M")).to_be_checked()
    press(page, "Run")
    expect_phase(page, "converged")
    expect(turns(page).first).to_contain_text("physix-135m")
    assert replay(download_record(page)).discrepancies == []

    page.get_by_role("tab", name="Compare").click()
    expect(card(page.locator("#compare .px-side-b"), "SmolLM2 135M")).to_be_checked()
