"""What this process could run a model on. Asking imports nothing heavy."""

import os
from importlib.util import find_spec


def can_run_models() -> bool:
    return all(map(find_spec, ("torch", "transformers")))


def on_zero_gpu() -> bool:
    """As the `spaces` package decides it."""
    return os.environ.get("SPACES_ZERO_GPU", "").lower() in ("1", "t", "true")
