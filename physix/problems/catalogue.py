"""Systems by id: built in, from a user's own file, in a frozen suite, or generated."""

import os
import tomllib
from collections.abc import Callable
from difflib import get_close_matches
from functools import cache, partial
from pathlib import Path

from physix.errors import InputError
from physix.files import PRESETS
from physix.problems.generator import LEVELS, Family
from physix.problems.system import System

DEFAULT_SYSTEM = "damped_spring"
BUILT_IN, FROZEN, GENERATED = "builtin", "physix-1", "generated"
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


@cache
def _families() -> dict[str, System]:
    every = (
        Family.of(law, level) for level in LEVELS for law in preset_systems("families").values()
    )
    return {family.system_id: family for family in every}


SUITES: dict[str, Callable[[], dict[str, System]]] = {
    BUILT_IN: systems,
    FROZEN: partial(preset_systems, FROZEN),
    GENERATED: _families,
}


def get_system(system_id: str) -> System:
    for suite in SUITES.values():
        if isinstance(system_id, str) and (system := suite().get(system_id)):
            return system
    name, known = str(system_id)[:60], systems()
    close = get_close_matches(name, [other for suite in SUITES.values() for other in suite()], n=1)
    remedy = f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(known)}."
    raise InputError(f"Unknown system '{name}'. {remedy}")
