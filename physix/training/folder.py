"""Reserving a training run's output folder, by a file in it that holds the run's settings."""

import json
from pathlib import Path
from typing import Any

from physix.errors import InputError
from physix.files import write_whole


def claim_folder(out: Path, settings: dict[str, Any]) -> None:
    """Keep `out` for these settings, so that no run resumes or overwrites another's work."""
    path = out / "recipe.json"
    if not any(out.glob("*")):
        write_whole(path, json.dumps(settings, indent=2))
    try:
        earlier = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        raise InputError(f"{out} holds other files. Choose an empty folder.") from None
    changed = [name for name in settings if earlier.get(name) != settings[name]]
    if changed:
        differences = ", ".join(f"{name} {earlier.get(name)}" for name in changed)
        raise InputError(
            f"{out} holds a run with other settings ({differences}). "
            "Repeat those to resume it, or choose another folder."
        )
