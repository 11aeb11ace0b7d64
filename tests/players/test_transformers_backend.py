"""Models in this process, with stand-ins for the weights. tests/llm has real ones."""

import asyncio
import contextvars
import importlib
import sys
import time
from types import SimpleNamespace

import gradio as gr
import pytest

from physix import InputError
from physix.players import make_player
from physix.players.cards import cards
from physix.players.factory import default_model
from physix.players.in_process import transformers_backend
from physix.players.remote.access import Access
from physix.ui.site import Site
from tests.players.asking import LAW, OBSERVATION, ask
from tests.support.endpoint import eventually

VISITOR = contextvars.ContextVar("visitor", default=None)


def install(monkeypatch, installed):
    module = importlib.import_module("physix.players.cards")
    monkeypatch.setattr(module, "can_run_models", lambda: installed)


@pytest.fixture
def weights(monkeypatch):
    """Stands in for `transformers_model`, and notes what is asked of it."""
    fake = SimpleNamespace(loaded=[], calls=[], pieces=[LAW], closed=False)

    def load(source):
        fake.loaded.append(source)
        if "absent" in source:
            raise OSError(f"{source} is not a folder.")
        return SimpleNamespace(context_tokens=2048, takes_effort=False)

    def generate(source, messages, max_tokens, sampling):
        fake.calls.append((max_tokens, VISITOR.get()))
        try:
            for piece in fake.pieces:
                yield piece
                time.sleep(0.01)
        finally:
            fake.closed = True

    fake.load = load
    fake.generate = generate
    monkeypatch.setitem(sys.modules, "physix.players.in_process.transformers_model", fake)
    install(monkeypatch, True)
    transformers_backend._generator.cache_clear()
    yield fake
    transformers_backend._generator.cache_clear()


@pytest.fixture
def gpu_tasks(monkeypatch):
    """A ZeroGPU Space, and the functions that have asked it for the GPU."""
    tasks = []

    def gpu(task=None, duration=None):
        if task is None:
            return gpu
        tasks.append(task)
        return task

    monkeypatch.setenv("SPACES_ZERO_GPU", "true")
    monkeypatch.setitem(sys.modules, "spaces", SimpleNamespace(GPU=gpu))
    return tasks


def test_a_local_card_needs_no_token_and_keeps_within_its_weights_context(with_card, weights):
    with_card('local_model = "/home/me/merged"\nmax_tokens = 4000')
    player = make_player(default_model())
    assert (player.name, ask(player)[0].text, weights.calls) == ("Mine", LAW, [(512, None)])


def test_without_the_extra_a_local_card_says_what_it_lacks(with_card, monkeypatch):
    install(monkeypatch, False)
    with_card('local_model = "org/model"')
    assert default_model() == "search"
    with pytest.raises(InputError, match="torch and transformers"):
        make_player("mine")


def test_weights_that_do_not_load_cost_no_turn_and_show_no_path(with_card, weights):
    with_card('local_model = "/home/me/absent"')
    assert str(ask(make_player("mine"))[0]).startswith("Mine could not run here: Mine is not a")


def test_cancelling_stops_the_model(with_card, weights):
    with_card('local_model = "org/model"')
    weights.pieces = ["word "] * 100_000
    player = make_player("mine")

    async def cancel():
        turn = asyncio.create_task(player.propose(OBSERVATION))
        await asyncio.to_thread(eventually, lambda: player.writing)
        turn.cancel()

    asyncio.run(cancel())
    eventually(lambda: weights.closed)


def test_qwen_3b_is_fetched_on_zero_gpu_only(weights):
    transformers_backend.prepare_zero_gpu()
    assert (cards()["qwen-3b"].place, weights.loaded) == ("router", [])


def test_on_zero_gpu_qwen_3b_plays_at_the_visitors_cost(weights, gpu_tasks):
    transformers_backend.prepare_zero_gpu()
    assert (weights.loaded, gpu_tasks) == (["Qwen/Qwen2.5-3B-Instruct"], [weights.generate])

    def visit():
        VISITOR.set("Ada")
        return ask(make_player(default_model()))

    assert contextvars.copy_context().run(visit)[0].text == LAW
    assert weights.calls == [(200, "Ada")]


def test_a_zero_gpu_space_without_the_extra_still_starts(gpu_tasks, monkeypatch):
    install(monkeypatch, False)
    transformers_backend.prepare_zero_gpu()
    assert (len(gpu_tasks), default_model()) == (1, "search")


def test_on_zero_gpu_run_goes_through_the_queue_and_a_spent_quota_names_what_is_left(
    weights, gpu_tasks, monkeypatch
):
    with gr.Blocks() as page:
        Site(Access(private=False)).on([gr.Button().click], None)
    assert page.fns[0].queue

    def spent(*_):
        raise RuntimeError("You have exceeded your GPU quota")

    monkeypatch.setattr(weights, "generate", spent)
    assert "PhysiX-135M and the built-in search" in str(ask(make_player("qwen-3b"))[0])


def test_on_zero_gpu_an_expired_permission_says_how_to_go_on(weights, gpu_tasks, monkeypatch):
    def expired(*_):
        raise RuntimeError("Expired ZeroGPU proxy token")

    monkeypatch.setattr(weights, "generate", expired)
    assert "Press Resume to go on" in str(ask(make_player("qwen-3b"))[0])
