"""A small model with its adapter: loading it in the background, and sampling its replies."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import deserialize, safe_open
from scipy.special import softmax
from tokenizers import Tokenizer

from physix.errors import PlayerError
from physix.files import PRESETS
from physix.players.in_process.llama import Context, LayoutError, Llama, Shape, Tensors, as_float32
from physix.players.in_process.model_files import Report, fetch, on_disk
from physix.players.prompts.brief import BRIEF_VERSION, END

FILES = ("config.json", "tokenizer.json", "model.safetensors")
"""All that is needed of a base model."""

# Only the likeliest tokens are ever sampled.
_TOP_K = 20
# The types that weights may have. NumPy has no bfloat16, so its bits are kept as they are.
_DTYPES = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}

_LOADER = ThreadPoolExecutor(1, thread_name_prefix="physix-model-loader")
_loadings: dict[str, "Loading"] = {}


@dataclass(frozen=True)
class Base:
    shape: Shape
    weights: Tensors
    tokenizer: Tokenizer


class Loading:
    """Of one base model. Every card on it, and every visitor who waits, shares this."""

    def __init__(self, model: str) -> None:
        self.activity = "Loading the model"
        self.future = _LOADER.submit(_load_base, model, self._report)

    def _report(self, activity: str) -> None:
        self.activity = activity


def load(model: str) -> Loading:
    """The model stays in memory for as long as the process runs. A failed load is tried again."""
    earlier = _loadings.get(model)
    if earlier is None or (earlier.future.done() and earlier.future.exception()):
        _loadings[model] = Loading(model)
    return _loadings[model]


def is_downloaded(model: str) -> bool:
    return all(on_disk(model, name) for name in FILES)


def sample(
    network: Llama, prompt: list[int], most: int, temperature: float, rng: np.random.Generator
) -> Iterator[int]:
    """Up to `most` tokens that follow `prompt`. Each is computed only when it is asked for."""
    context = Context(network.shape, len(prompt) + most)
    unread = prompt
    for _ in range(most):
        logits = network.next_logits(unread, context)
        token = int(logits.argmax())
        if temperature:
            likeliest = np.argsort(logits)[-_TOP_K:]
            chances = softmax(logits[likeliest].astype(float) / temperature)
            token = int(rng.choice(likeliest, p=chances))
        yield token
        unread = [token]


def _load_base(model: str, report: Report) -> Base:
    config, vocabulary, weights = FILES
    try:
        # Before the weights, so that an unsuitable model is not downloaded.
        shape = Shape.of(json.loads(fetch(model, config, report).read_bytes()))
    except LayoutError as error:
        raise PlayerError(f"it is not in Llama's plain layout, since {error}") from None
    tokenizer = Tokenizer.from_file(str(fetch(model, vocabulary, report)))
    if tokenizer.token_to_id(END) is None:
        raise PlayerError(f"its chat format has no {END}")
    path = fetch(model, weights, report)
    report("Loading the model, which happens once")
    return Base(shape, _read(path), tokenizer)


def adapter_folder(name: str) -> Path:
    """`name` is a preset's, or else a path."""
    return PRESETS / name if (PRESETS / name).is_dir() else Path(name)


def read_adapter(name: str | None) -> dict[str, Tensors]:
    """A preset's or a folder's, as `Llama` takes it."""
    if name is None:
        return {}
    folder = adapter_folder(name)
    path = folder / "adapter_model.safetensors"
    with safe_open(path, "numpy") as file:
        taught = (file.metadata() or {}).get("brief_version")
    if taught != str(BRIEF_VERSION):
        raise PlayerError(f"it was taught briefs of version {taught}, not {BRIEF_VERSION}")
    config = json.loads((folder / "adapter_config.json").read_bytes())
    scale = config["lora_alpha"] / config["r"]

    tensors = _read(path)
    layers: dict[str, Tensors] = {}
    for key in tensors:
        layer, is_first, _ = key.removeprefix("base_model.model.").partition(".lora_A")
        if is_first:
            second = as_float32(tensors[key.replace("lora_A", "lora_B")])
            layers[layer] = {"A": as_float32(tensors[key]), "B": scale * second}
    return layers


def _read(path: Path) -> Tensors:
    tensors = {}
    for name, stored in deserialize(path.read_bytes()):
        if stored["dtype"] not in _DTYPES:
            raise PlayerError(f"its weights are in {stored['dtype']}, which cannot be read")
        values = np.frombuffer(stored["data"], _DTYPES[stored["dtype"]]).reshape(stored["shape"])
        tensors[name] = values if stored["dtype"] == "BF16" else as_float32(values)
    return tensors
