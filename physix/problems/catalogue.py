"""The built-in systems, read from the presets."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from typing import Any

from physix.errors import InputError
from physix.resources import PRESETS

DEFAULT_SYSTEM = "damped_spring"

Ranges = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class System:
    system_id: str
    title: str
    hint: str
    equation: str
    """In the players' grammar. Each `{slot}` is filled from `choices`."""
    params: Ranges
    duration: float
    start: Ranges | Sequence[Ranges]
    """Where the visible experiments begin: one set of ranges for all, or a set for each."""
    new_start: Ranges | Sequence[Ranges]
    """Likewise for the held-out experiments."""
    horizon: float | None = None
    """The length of a held-out experiment, if it is not `duration`."""
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.start if isinstance(self.start, Mapping) else self.start[0])

    def to_dict(self) -> dict[str, Any]:
        return {"system_id": self.system_id, "variables": list(self.variables), "hint": self.hint}


@cache
def systems() -> dict[str, System]:
    tables = tomllib.loads((PRESETS / "systems.toml").read_text(encoding="utf-8"))
    return {system_id: System(system_id, **table) for system_id, table in tables.items()}


def get_system(system_id: str) -> System:
    if isinstance(system_id, str) and system_id in systems():
        return systems()[system_id]
    name = str(system_id)[:60]
    close = get_close_matches(name, systems(), n=1)
    remedy = f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(systems())}."
    raise InputError(f"Unknown system '{name}'. {remedy}")
