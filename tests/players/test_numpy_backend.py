"""The model that runs on the CPU. tests/llm/test_small_model.py plays its real weights."""

import asyncio
import json
from dataclasses import replace

import httpx2
import numpy as np
import pytest
from huggingface_hub.errors import HfHubHTTPError
from safetensors import safe_open
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from physix import Episode
from physix.errors import PlayerError
from physix.files import PRESETS
from physix.players import make_player
from physix.players.cards import cards
from physix.players.factory import in_process_player
from physix.players.in_process import cpu_model, model_files
from physix.players.in_process.llama import Context, Llama, Shape, as_float32
from physix.players.in_process.training_limits import outside_training
from physix.players.prompts.brief import BRIEF_VERSION, END
from physix.players.request import Sampling
from physix.players.run import Run

CONFIG = {
    "model_type": "llama",
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "hidden_size": 16,
    "rms_norm_eps": 1e-5,
}
SIZES = {
    "self_attn.q_proj": (16, 16),
    "self_attn.k_proj": (8, 16),
    "self_attn.v_proj": (8, 16),
    "self_attn.o_proj": (16, 16),
    "mlp.gate_proj": (24, 16),
    "mlp.up_proj": (24, 16),
    "mlp.down_proj": (16, 24),
    "input_layernorm": (16,),
    "post_attention_layernorm": (16,),
}


def random_weights():
    sizes = {f"model.layers.0.{name}": size for name, size in SIZES.items()}
    sizes |= {"model.embed_tokens": (3, 16), "model.norm": (16,)}
    rng = np.random.default_rng(0)
    return {f"{name}.weight": rng.normal(size=size).astype("f4") for name, size in sizes.items()}


@pytest.fixture
def tiny(tmp_path):
    """A card whose model never ends its reply."""
    (tmp_path / "config.json").write_text(json.dumps(CONFIG))
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "b": 1, END: 2}, unk_token="a"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    save_file(
        random_weights() | {"lm_head.weight": np.zeros((3, 16), "f4")},
        tmp_path / "model.safetensors",
    )
    return replace(cards()["smollm-135m"], cpu_model=str(tmp_path))


def test_the_adapter_is_small_and_was_taught_briefs_of_this_version():
    path = PRESETS / "physix-135m/adapter_model.safetensors"
    with safe_open(path, "numpy") as file:
        assert file.metadata() == {"brief_version": str(BRIEF_VERSION)}
    assert path.stat().st_size <= 20_000_000


def test_bfloat16_token_by_token_gives_the_logits_of_float32_all_at_once():
    narrow = {name: (w.view("u4") >> 16).astype("u2") for name, w in random_weights().items()}
    wide = {name: as_float32(weight) for name, weight in narrow.items()}
    shape = Shape.of(CONFIG)
    tokens = [0, 1, 1, 2, 0]
    context = Context(shape, 5)
    stepwise = [Llama(shape, narrow, {}).next_logits([token], context) for token in tokens]
    at_once = Llama(shape, wide, {}).next_logits(tokens, Context(shape, 5))
    assert stepwise[-1] == pytest.approx(at_once, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(
    "change",
    [
        {"model_type": "qwen2"},
        {"attention_bias": True},
        {"hidden_act": "gelu"},
        {"rope_scaling": {"type": "linear", "factor": 2}},
        {"rope_parameters": {"rope_type": "llama3", "rope_theta": 5e5}},
    ],
)
def test_a_base_in_another_layout_is_refused(tiny, tmp_path, change):
    (tmp_path / "config.json").write_text(json.dumps(CONFIG | change))
    with pytest.raises(PlayerError, match="not in Llama's plain layout"):
        asyncio.run(in_process_player(tiny, Sampling()).propose(Episode(seed=1).observation))


def test_the_rotation_is_read_where_either_version_of_transformers_writes_it():
    newer = {"rope_parameters": {"rope_type": "default", "rope_theta": 1e5}}
    assert Shape.of(CONFIG | newer) == Shape.of(CONFIG | {"rope_theta": 1e5}) != Shape.of(CONFIG)


def test_a_long_reply_stops_at_the_context_and_lets_a_later_one_go_first(tiny):
    observation = Episode(seed=1).observation
    verbose = in_process_player(tiny, Sampling(temperature=0, max_tokens=131_072))
    ordinary = in_process_player(tiny, Sampling(temperature=0))

    async def scenario():
        long = asyncio.create_task(verbose.propose(observation))
        while not verbose.writing:
            await asyncio.sleep(0)
        await ordinary.propose(observation)
        return long.done(), await long

    was_waited_for, reply = asyncio.run(scenario())
    assert not was_waited_for
    assert (reply.tokens, reply.cut_off) == (tiny.context_tokens, True)


def test_settings_outside_its_training_are_named_also_after_a_handover(tiny, monkeypatch):
    trained = cards()["physix-135m"]
    assert not outside_training(trained, "mystery_pair", 0.08)
    assert "8% of noise" in outside_training(trained, "duffing", 0.1)
    assert "only the built-in" in outside_training(trained, "physix2_001")
    assert not outside_training(cards()["smollm-135m"], "physix2_001")

    monkeypatch.setattr("physix.players.in_process.numpy_backend._adapter", lambda _: {})
    episode = Episode("altered_spring_1", 1, max_turns=3)
    episode.step("x'' = x")
    player = in_process_player(replace(tiny, adapter="any"), Sampling())
    notes = [turn["note"] for turn in asyncio.run(Run(episode, player).finish())["turns"]]
    assert ["outside its training" in note for note in notes] == [False, True, False]


@pytest.fixture
def hub(monkeypatch):
    """Answers each request for a file with the next status, and then sends 30 MB over two bars."""
    statuses = []

    def look_up(url, **_):
        if statuses:
            response = httpx2.Response(statuses.pop(0), request=httpx2.Request("HEAD", url))
            raise HfHubHTTPError("", response=response)

    def download(model, name, token, tqdm_class):
        written = tqdm_class(total=30e6)
        received = tqdm_class(total=30e6)
        for _ in range(3):
            received.update(7e6)
            received.update(3e6)
            written.update(10e6)
        return name

    monkeypatch.setattr(cpu_model, "_loadings", {})
    monkeypatch.setattr(model_files, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(model_files, "get_hf_file_metadata", look_up)
    monkeypatch.setattr(model_files, "hf_hub_download", download)
    monkeypatch.setattr(model_files, "_PAUSES_S", (0, 0))
    return statuses


def test_a_busy_hub_is_tried_again_and_the_progress_only_rises(hub):
    hub += [429, 503]
    reports = []
    assert model_files.fetch("org/model", "weights", reports.append).name == "weights"
    assert len([line for line in reports if "busy" in line]) == 2
    sizes = [int(line.split()[-4]) for line in reports if line.endswith("of 30 MB")]
    assert sizes == sorted(sizes)
    assert sizes[-1] == 30


def test_where_the_base_cannot_be_downloaded_the_search_is_offered_and_goes_on(hub):
    hub += [404]
    run = Run(Episode(seed=1), make_player("physix-135m"))
    asyncio.run(run.finish())
    assert "cannot be downloaded" in run.error
    assert "built-in search" in run.error
    run.hand_over(make_player("search"))
    assert asyncio.run(run.finish())["status"] == "converged"
