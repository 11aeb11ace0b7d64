"""Loading the small model that runs on a CPU: its base in a background thread, and its adapter."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import deserialize, safe_open
from tokenizers import Tokenizer

from physix.errors import PlayerError
from physix.files import PRESETS
from physix.players.in_process.backend import Report
from physix.players.in_process.llama import LayoutError, Shape, Tensors, as_float32
from physix.players.in_process.model_files import fetch, on_disk
from physix.players.prompts.brief import BRIEF_VERSION, END

FILES = ("config.json", "tokenizer.json", "model.safetensors")
"""All that is needed of a base model."""


# The types that weights may have. NumPy has no bfloat16, so its bits are kept as they are.
_DTYPES = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}

_LOADER = ThreadPoolExecutor(1, thread_name_prefix="physix-model-loader")
_loadings: dict[str, "Loading"] = {}


@dataclass(frozen=True)
class Base:
    """A model without any adapter."""

    shape: Shape
    weights: Tensors
    tokenizer: Tokenizer


class Loading:
    """The loading of one base model, shared by all its cards and all visitors who wait for it."""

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


def _load_base(model: str, report: Report) -> Base:
    config_file, tokenizer_file, weights_file = FILES
    try:
        # Before the weights, so that an unsuitable model is not downloaded.
        config = json.loads(fetch(model, config_file, report).read_bytes())
        shape = Shape.of(config)
    except LayoutError as error:
        raise PlayerError(f"it is not in Llama's plain layout, since {error}") from None
    tokenizer = Tokenizer.from_file(str(fetch(model, tokenizer_file, report)))
    if tokenizer.token_to_id(END) is None:
        raise PlayerError(f"its chat format has no {END}")
    path = fetch(model, weights_file, report)
    report("Loading the model, which happens once")
    return Base(shape, _read_tensors(path), tokenizer)


def adapter_folder(name: str) -> Path:
    """`name` is a preset's, or else a path."""
    return PRESETS / name if (PRESETS / name).is_dir() else Path(name)


def read_adapter(name: str | None) -> dict[str, Tensors]:
    """The LoRA matrices in a preset or a folder, as `Llama` takes them. None gives no adapter."""
    if name is None:
        return {}
    folder = adapter_folder(name)
    path = folder / "adapter_model.safetensors"
    with safe_open(path, "numpy") as file:
        version = (file.metadata() or {}).get("brief_version")
    if version != str(BRIEF_VERSION):
        raise PlayerError(f"it was taught briefs of version {version}, not {BRIEF_VERSION}")
    config = json.loads((folder / "adapter_config.json").read_bytes())
    scale = config["lora_alpha"] / config["r"]

    tensors = _read_tensors(path)
    layers: dict[str, Tensors] = {}
    for key in tensors:
        if ".lora_A" not in key:
            continue
        layer = key.removeprefix("base_model.model.").partition(".lora_A")[0]
        a = as_float32(tensors[key])
        b = as_float32(tensors[key.replace("lora_A", "lora_B")])
        layers[layer] = {"A": a, "B": scale * b}
    return layers


def _read_tensors(path: Path) -> Tensors:
    """A safetensors file's tensors, in float32 unless they are in bfloat16."""
    tensors = {}
    for name, stored in deserialize(path.read_bytes()):
        dtype = stored["dtype"]
        if dtype not in _DTYPES:
            raise PlayerError(f"its weights are in {dtype}, which cannot be read")
        values = np.frombuffer(stored["data"], _DTYPES[dtype]).reshape(stored["shape"])
        tensors[name] = values if dtype == "BF16" else as_float32(values)
    return tensors
