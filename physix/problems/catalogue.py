"""Systems by id: the built-in ones, and those of a user's own file."""

import os
import tomllib
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from physix.errors import InputError
from physix.problems.system import System
from physix.resources import PRESETS

DEFAULT_SYSTEM = "damped_spring"
OWN_SYSTEMS = "PHYSIX_SYSTEMS"
"""The environment variable that names a user's own file. Worker processes inherit it."""


def systems() -> dict[str, System]:
    """The built-in systems, and those in the file that `PHYSIX_SYSTEMS` names."""
    return preset_systems("systems") | own_systems()


@cache
def preset_systems(name: str) -> dict[str, System]:
    tables = tomllib.loads((PRESETS / f"{name}.toml").read_text(encoding="utf-8"))
    return {system_id: System.from_table(system_id, table) for system_id, table in tables.items()}


def own_systems() -> dict[str, System]:
    if not (path := os.environ.get(OWN_SYSTEMS)):
        return {}
    # Imported here, since checking a file takes pydantic, which is slow to load.
    from physix.problems.system_file import read_systems

    return read_systems(Path(path))


def get_system(system_id: str) -> System:
    known = systems()
    if isinstance(system_id, str) and system_id in known:
        return known[system_id]
    name = str(system_id)[:60]
    close = get_close_matches(name, known, n=1)
    remedy = f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(known)}."
    raise InputError(f"Unknown system '{name}'. {remedy}")
