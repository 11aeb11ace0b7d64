"""Looking up a system by its id, and drawing the problem that it poses for a seed."""

import os
import secrets
import tomllib
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from physix.equations.reader import read_equation
from physix.errors import InputError, check_number, check_whole_number
from physix.files import PRESETS
from physix.numerics.trajectory import Trajectory
from physix.problems.alterations import TRAINING_STOCK
from physix.problems.experiments import (
    draw_experiments,
    draw_values,
    run_within,
    seeded_rng,
    with_noise,
)
from physix.problems.generator import Family
from physix.problems.identifiability import is_identifiable
from physix.problems.problem import DEFAULT_NOISE, Problem
from physix.problems.system import System, Truth, within

DEFAULT_SYSTEM = "damped_spring"
BUILT_IN = "builtin"
GENERATED = "generated"
FROZEN = ("physix-1", "physix-2")
"""The suites for measuring, which no model may be trained on."""
TEST_SUITE = FROZEN[-1]
OWN_SYSTEMS = "PHYSIX_SYSTEMS"
"""The environment variable that names a user's own file. Worker processes inherit it."""

# Beyond this, noise alone would keep the true law under the classic threshold.
MAX_NOISE = 0.2
MAX_SEED = 2**32 - 1
TRAINING_SEEDS = range(1_000_000, MAX_SEED + 1)
"""Kept for training. A seed that is drawn for a visitor lies below these."""
_MAX_DRAWS = 1_000

_read_equation_cached = lru_cache(maxsize=256)(read_equation)


class _DrawnLaw(NamedTuple):
    """A true law, with its experiments before noise is added."""

    truth: Truth
    shown: tuple[Trajectory, ...]
    held_out: tuple[Trajectory, ...]


def systems() -> dict[str, System]:
    """The built-in systems, and those in the file that `PHYSIX_SYSTEMS` names."""
    return preset_systems("systems") | own_systems()


@cache
def preset_systems(name: str) -> dict[str, System]:
    """The systems in presets/<name>.toml."""
    tables = tomllib.loads((PRESETS / f"{name}.toml").read_text(encoding="utf-8"))
    return {system_id: System.from_table(system_id, table) for system_id, table in tables.items()}


def own_systems() -> dict[str, System]:
    """The systems in the user's file, if there is one."""
    path = os.environ.get(OWN_SYSTEMS)
    if not path:
        return {}
    # Imported here, since checking a file takes pydantic, which is slow to load.
    from physix.problems.system_file import read_systems

    return read_systems(Path(path))


@cache
def _families() -> dict[str, System]:
    """Each textbook law at each level."""
    families: dict[str, System] = {}
    for level in TRAINING_STOCK:
        for law in preset_systems("families").values():
            family = Family.of(law, level)
            families[family.system_id] = family
    return families


SUITES: dict[str, Callable[[], dict[str, System]]] = {
    BUILT_IN: systems,
    **{name: partial(preset_systems, name) for name in FROZEN},
    GENERATED: _families,
}
"""By the name of each suite: a function that loads its systems."""


def get_system(system_id: str) -> System:
    """Look in every suite. Raises InputError, with a suggestion, if the id is unknown."""
    if isinstance(system_id, str):
        for load_suite in SUITES.values():
            suite = load_suite()
            if system_id in suite:
                return suite[system_id]
    name = str(system_id)[:60]
    all_ids = [known for load_suite in SUITES.values() for known in load_suite()]
    close = get_close_matches(name, all_ids, n=1)
    remedy = f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(systems())}."
    raise InputError(f"Unknown system '{name}'. {remedy}")


def random_seed() -> int:
    """A seed that is short enough to read out and type, and is not kept for training."""
    return secrets.randbelow(TRAINING_SEEDS.start)


def pose(
    system_id: str,
    seed: int | None = None,
    *,
    experiments: int = 1,
    noise: float | None = None,
    blind: bool = False,
) -> Problem:
    """The seed fixes the law, the starts and the pattern of the noise, whatever the settings.

    `system_id` may name a suite, of which the seed then picks one system.
    """
    if seed is None:
        seed = random_seed()
    seed = check_whole_number(seed, "The seed", 0, MAX_SEED)
    if isinstance(system_id, str) and system_id in SUITES:
        members = list(SUITES[system_id]())
        system_id = members[seed % len(members)]
    system = get_system(system_id)
    if noise is None:
        noise = DEFAULT_NOISE
    noise = check_number(noise, "The noise", 0, MAX_NOISE)

    rng = seeded_rng(system_id, seed)
    law = _draw_law(system.at(seed), rng)
    shown = tuple(with_noise(run, noise, rng) for run in law.shown[:experiments])
    problem = Problem(system_id, seed, system.hint, shown, law.held_out, law.truth, noise)
    return problem.blinded() if blind else problem


def pose_gently(
    system_id: str, seed: int | None = None, *, noise: float | None = None, blind: bool = False
) -> Problem:
    """The law that `pose` draws, with one gentle experiment. The player may choose further ones."""
    posed = pose(system_id, seed, noise=noise)
    assert posed.truth and posed.seed is not None and posed.noise is not None
    system = get_system(posed.system_id).at(posed.seed)
    if any(within(run.initial or {}, system.allowed) for run in posed.held_out):
        raise InputError(
            f"Experiment rules judge a law on starts that no player can try, but new_start of "
            f"{posed.system_id} reaches into `allowed`. Move one of them."
        )
    # Stream 1, since this is experiment 1. `Problem.with_experiment` goes on from 2.
    rng = seeded_rng(posed.system_id, posed.seed, 1)
    allowed = {name: system.allowed[name] for name in system.variables}
    drawn = draw_values(system.gentle, rng)
    start = {name: float(np.clip(drawn[name], *span)) for name, span in allowed.items()}
    clean = run_within(system.limits, posed.truth, start, system.duration)
    first = with_noise(clean, posed.noise, rng)
    problem = replace(posed, experiments=(first,), allowed=allowed, limits=system.limits)
    return problem.blinded() if blind else problem


def _draw_law(system: System, rng: np.random.Generator) -> _DrawnLaw:
    """Draw until all runs are finite. A law whose terms are drawn too must also be identifiable."""
    for _ in range(_MAX_DRAWS):
        chosen = {slot: str(rng.choice(terms)) for slot, terms in system.choices.items()}
        equation = _read_equation_cached(system.equation.format_map(chosen), system.variables)
        ranges = {name: system.params[name] for name in equation.constants}
        truth = Truth(equation, draw_values(ranges, rng))
        shown = draw_experiments(truth, system.start, system.duration, rng)
        held_out = draw_experiments(truth, system.new_start, system.horizon or system.duration, rng)
        if not all(np.isfinite(y).all() for run in shown + held_out for y in run.values.values()):
            continue
        if not system.choices or is_identifiable(truth, shown, held_out):
            return _DrawnLaw(truth, shown, held_out)
    need = "stays under 50 and shows each of its terms" if system.choices else "runs to the end"
    raise InputError(
        f"In {_MAX_DRAWS:,} draws, {system.system_id} gave no law that {need}. "
        "Change its params, its starts or its duration."
    )
