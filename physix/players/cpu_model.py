"""Running a model in Llama's layout with CTranslate2, whose own converter would need torch."""

import json
import tempfile
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from ctranslate2.specs import Activation, TransformerDecoderModelSpec
from huggingface_hub import (
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from safetensors import deserialize, safe_open
from tokenizers import Tokenizer
from tqdm import tqdm

from physix.errors import PlayerError
from physix.files import PRESETS
from physix.players.brief import BRIEF_VERSION, END

Report = Callable[[str], object]
Tensors = dict[str, np.ndarray]

_loaded: dict[tuple[str, str | None], "CpuModel"] = {}


@dataclass(frozen=True)
class CpuModel:
    generator: Any
    tokenizer: Tokenizer

    def generate(
        self, prompt: str, max_tokens: int, temperature: float, seed: int | None
    ) -> Generator[dict[str, Any], None, None]:
        """Chunks such as a chat server would stream."""
        tokens, ids, shown = self.tokenizer.encode(prompt).tokens, list[int](), ""
        end, rng = self.tokenizer.token_to_id(END), np.random.default_rng(seed)
        for token in self._sample(tokens, max_tokens, temperature, rng):
            ids.append(token)
            # A character may be split over two tokens.
            text = self.tokenizer.decode(ids).rstrip("\N{REPLACEMENT CHARACTER}")
            yield {"choices": [{"delta": {"content": text[len(shown) :]}}]}
            shown = text
        yield {
            "choices": [{"finish_reason": "stop" if ids[-1:] == [end] else "length"}],
            "usage": {"prompt_tokens": len(tokens), "completion_tokens": len(ids)},
        }

    def _sample(
        self, tokens: list[str], max_tokens: int, temperature: float, rng: np.random.Generator
    ) -> Generator[int, None, None]:
        ctranslate2.set_random_seed(int(rng.integers(2**31)))
        heat = {"sampling_topk": 20, "sampling_temperature": temperature} if temperature else {}
        steps = self.generator.generate_tokens(tokens, max_length=max_tokens, end_token=END, **heat)
        try:
            yield from (step.token_id for step in steps)
        finally:
            steps.close()


def load(base: str, adapter: str | None, report: Report) -> CpuModel:
    """It stays in memory for as long as the process runs. For use by one thread."""
    if (base, adapter) not in _loaded:
        names = ("config.json", "tokenizer.json", "model.safetensors")
        config, vocabulary, weights = (_fetched(base, name, report) for name in names)
        report("Loading the model, which happens once")
        tensors, tokenizer = _read(weights), Tokenizer.from_file(str(vocabulary))
        if adapter:
            _add_adapter(
                tensors, PRESETS / adapter if (PRESETS / adapter).is_dir() else Path(adapter)
            )
        spec = _spec(json.loads(config.read_bytes()), tensors, tokenizer)
        with tempfile.TemporaryDirectory() as folder:
            spec.save(folder)
            # In int8 it would write other digits. Two threads stall each other on a busy machine.
            generator = ctranslate2.Generator(folder, compute_type="float32", intra_threads=1)
        _loaded[base, adapter] = CpuModel(generator, tokenizer)
    return _loaded[base, adapter]


def _fetched(base: str, name: str, report: Report) -> Path:
    class Progress(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(total=options.get("total"), disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            size = f"{self.n / 1e6:.0f} of {(self.total or self.n) / 1e6:.0f} MB"
            report(f"Downloading the model, which happens once: {size}")

    if (Path(base) / name).is_file():
        return Path(base) / name
    if isinstance(cached := try_to_load_from_cache(base, name), str):
        return Path(cached)
    report("Downloading the model, which happens once")
    try:
        # This fails at once where the Hub cannot be reached. The download would retry for 25 s.
        get_hf_file_metadata(hf_hub_url(base, name), token=False, timeout=5)
        return Path(hf_hub_download(base, name, token=False, tqdm_class=Progress))
    except Exception as error:  # The Hub's client raises those of several libraries.
        raise PlayerError(f"{base} cannot be downloaded from the Hugging Face Hub") from error


def _read(path: Path) -> Tensors:
    """In float32. NumPy has no bfloat16, which is the upper half of one."""
    tensors = {}
    for name, stored in deserialize(path.read_bytes()):
        if stored["dtype"] == "BF16":
            values = (np.frombuffer(stored["data"], "<u2").astype("<u4") << 16).view("<f4")
        else:
            values = np.frombuffer(stored["data"], {"F16": "<f2", "F32": "<f4"}[stored["dtype"]])
        tensors[name] = values.astype("<f4", copy=False).reshape(stored["shape"])
    return tensors


def _add_adapter(tensors: Tensors, folder: Path) -> None:
    with safe_open(path := folder / "adapter_model.safetensors", "numpy") as file:
        taught = (file.metadata() or {}).get("brief_version")
    if taught != str(BRIEF_VERSION):
        raise PlayerError(f"it was taught briefs of version {taught}, not {BRIEF_VERSION}")
    config, adapter = json.loads((folder / "adapter_config.json").read_bytes()), _read(path)
    for name in (name for name in adapter if ".lora_A" in name):
        change = adapter[name.replace("lora_A", "lora_B")] @ adapter[name]
        target = name.removeprefix("base_model.model.").replace(".lora_A", "")
        tensors[target] = tensors[target] + config["lora_alpha"] / config["r"] * change


def _spec(config: dict[str, Any], tensors: Tensors, tokenizer: Tokenizer) -> Any:
    spec = TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        activation=Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=config["rope_theta"],
        num_heads_kv=config["num_key_value_heads"],
    )
    decoder, embeddings = spec.decoder, tensors["model.embed_tokens.weight"]
    decoder.scale_embeddings, decoder.embeddings.weight = False, embeddings
    decoder.projection.weight = tensors.get("lm_head.weight", embeddings)
    decoder.layer_norm.gamma = tensors["model.norm.weight"]
    for number, layer in enumerate(decoder.layer):
        prefix = f"model.layers.{number}."
        own = {
            name[len(prefix) : -len(".weight")]: w
            for name, w in tensors.items()
            if name.startswith(prefix)
        }
        attention, feed_forward = layer.self_attention, layer.ffn
        attention.layer_norm.gamma = own["input_layernorm"]
        attention.linear[0].weight = np.concatenate([own[f"self_attn.{x}_proj"] for x in "qkv"])
        attention.linear[1].weight = own["self_attn.o_proj"]
        feed_forward.layer_norm.gamma = own["post_attention_layernorm"]
        feed_forward.linear_0.weight = own["mlp.gate_proj"]
        feed_forward.linear_0_noact.weight = own["mlp.up_proj"]
        feed_forward.linear_1.weight = own["mlp.down_proj"]
    spec.register_vocabulary([tokenizer.id_to_token(i) for i in range(len(embeddings))])
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    spec.config.bos_token = spec.config.eos_token = spec.config.unk_token = END
    spec.validate()
    spec.optimize(quantization="float32")
    return spec
