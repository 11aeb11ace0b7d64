"""From a system and a seed to a problem."""

import secrets
import zlib
from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from physix.equations import read_equation
from physix.errors import check_number, check_whole_number
from physix.numerics import Trajectory, simulate
from physix.problems.catalogue import Ranges, System, get_system
from physix.problems.problem import Problem, Truth
from physix.problems.visibility import is_fair

DEFAULT_NOISE = 0.02
# Beyond this, noise alone would keep the true law under the classic threshold.
MAX_NOISE = 0.2
MAX_SEED = 2**32 - 1
TRAINING_SEEDS = range(1_000_000, MAX_SEED + 1)
"""Kept for training. A seed that is drawn for a visitor lies below these."""
EXPERIMENTS = 3
SAMPLES = 201
_MAX_DRAWS = 1_000

_read = lru_cache(maxsize=256)(read_equation)


def random_seed() -> int:
    """Short enough to read out and type."""
    return secrets.randbelow(TRAINING_SEEDS.start)


def pose(
    system_id: str,
    seed: int | None = None,
    *,
    experiments: int = 1,
    noise: float | None = None,
    blind: bool = False,
) -> Problem:
    """The seed fixes the law, the starts and the pattern of the noise, whatever the settings."""
    system = get_system(system_id)
    seed = check_whole_number(random_seed() if seed is None else seed, "The seed", 0, MAX_SEED)
    noise = check_number(DEFAULT_NOISE if noise is None else noise, "The noise", 0, MAX_NOISE)
    rng = np.random.default_rng([seed, zlib.crc32(system_id.encode())])
    truth, clean, held_out = _draw(system, rng)
    shown = tuple(_with_noise(run, noise, rng) for run in clean[:experiments])
    problem = Problem(system_id, seed, system.hint, shown, held_out, truth, noise)
    return problem.blinded() if blind else problem


def _draw(
    system: System, rng: np.random.Generator
) -> tuple[Truth, tuple[Trajectory, ...], tuple[Trajectory, ...]]:
    for _ in range(_MAX_DRAWS):
        chosen = {slot: str(rng.choice(terms)) for slot, terms in system.choices.items()}
        equation = _read(system.equation.format_map(chosen), system.variables)
        truth = Truth(
            equation, {c: _short(rng.uniform(*system.params[c])) for c in equation.constants}
        )
        clean = _experiments(truth, system.start, system.duration, rng)
        held_out = _experiments(truth, system.new_start, system.horizon or system.duration, rng)
        if not system.choices or is_fair(truth, clean, held_out, DEFAULT_NOISE):
            return truth, clean, held_out
    raise RuntimeError(f"The terms and ranges of {system.system_id} give no fair problem.")


def _experiments(
    truth: Truth, start: Ranges | Sequence[Ranges], duration: float, rng: np.random.Generator
) -> tuple[Trajectory, ...]:
    t = np.arange(SAMPLES) * duration / (SAMPLES - 1)
    return tuple(
        Trajectory(t, simulate(truth.equation, truth.params, initial, t).values, initial)
        for initial in _starts(start, rng)
    )


def _starts(start: Ranges | Sequence[Ranges], rng: np.random.Generator) -> list[dict[str, float]]:
    if not isinstance(start, Mapping):
        return [{x: _short(rng.uniform(*span)) for x, span in ranges.items()} for ranges in start]
    # Each experiment takes its own third of each range, so that no two start alike.
    edges = {x: np.linspace(low, high, EXPERIMENTS + 1) for x, (low, high) in start.items()}
    thirds = {x: rng.permutation(rng.uniform(e[:-1], e[1:])) for x, e in edges.items()}
    return [{x: _short(values[n]) for x, values in thirds.items()} for n in range(EXPERIMENTS)]


def _short(value: float) -> float:
    """Three digits, so that a prompt can state the value exactly."""
    return float(f"{value:.3g}")


def _with_noise(run: Trajectory, noise: float, rng: np.random.Generator) -> Trajectory:
    def measured(clean: np.ndarray) -> np.ndarray:
        spread = clean.std()
        # Digits below a millionth of the spread would only swell the record.
        decimals = 6 - int(np.floor(np.log10(spread)))
        return np.round(clean + noise * spread * rng.standard_normal(len(clean)), decimals)

    return Trajectory(run.t, {name: measured(y) for name, y in run.values.items()}, run.initial)
