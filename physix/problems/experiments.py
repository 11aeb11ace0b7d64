"""Simulated experiments: drawing their starts, running a true law from them, and adding noise."""

import zlib
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np

from physix.errors import InputError
from physix.numerics.simulation import simulate
from physix.numerics.trajectory import Trajectory
from physix.problems.system import Ranges, State, Truth

EXPERIMENTS = 3
SAMPLES = 201
# A run is checked against its limits this many times for each of its samples.
_CHECKS_PER_SAMPLE = 20
# Where no limit is stated, a run has diverged once it has grown by this factor.
_DIVERGENCE_FACTOR = 1e6


def seeded_rng(system_id: str, seed: int, *stream: int) -> np.random.Generator:
    """Random numbers for a system and a seed. Each `stream` is independent of the others."""
    return np.random.default_rng([seed, zlib.crc32(system_id.encode()), *stream])


def short(value: float) -> float:
    """Round to three significant digits, so that a prompt can state the value exactly."""
    return float(f"{value:.3g}")


def draw_values(ranges: Ranges, rng: np.random.Generator) -> dict[str, float]:
    """A value from each range, drawn uniformly and rounded."""
    return {name: short(rng.uniform(*span)) for name, span in ranges.items()}


def draw_starts(
    start: Ranges | Sequence[Ranges], rng: np.random.Generator
) -> list[dict[str, float]]:
    """One start from each set of ranges in a list, or `EXPERIMENTS` starts from a single set."""
    if not isinstance(start, Mapping):
        return [draw_values(ranges, rng) for ranges in start]
    # Latin hypercube sampling: each start takes another third of each range, so no two are alike.
    starts: list[dict[str, float]] = [{} for _ in range(EXPERIMENTS)]
    for name, (low, high) in start.items():
        edges = np.linspace(low, high, EXPERIMENTS + 1)
        values = rng.permutation(rng.uniform(edges[:-1], edges[1:]))
        for state, value in zip(starts, values, strict=True):
            state[name] = short(value)
    return starts


def draw_experiments(
    truth: Truth, start: Ranges | Sequence[Ranges], duration: float, rng: np.random.Generator
) -> tuple[Trajectory, ...]:
    """Runs without noise, from random starts."""
    return tuple(run_for(duration, truth, state) for state in draw_starts(start, rng))


def check_start(start: State, allowed: Ranges) -> dict[str, float]:
    """`start`, in the order of `allowed`. Raises InputError, worded for the player, if unusable."""
    faults = [f"{name!r:.40} is not a variable" for name in start if name not in allowed]
    for name, (low, high) in allowed.items():
        if name not in start:
            faults.append(f"it gives no start for {name}")
        elif not (isinstance(start[name], Real) and low <= start[name] <= high):
            faults.append(f"{name} = {start[name]!r:.40} is outside the allowed range")
    if faults:
        ranges = ", ".join(f"{x} from {low:g} to {high:g}" for x, (low, high) in allowed.items())
        raise InputError(f"The experiment was not run: {faults[0]}. Choose {ranges}.")
    return {name: float(start[name]) for name in allowed}


def sample_times(duration: float) -> np.ndarray:
    return np.arange(SAMPLES) * duration / (SAMPLES - 1)


def run_for(duration: float, truth: Truth, start: State) -> Trajectory:
    """A run without noise. It is NaN from where the integration fails."""
    t = sample_times(duration)
    return Trajectory(t, simulate(truth.equation, truth.params, start, t).values, start)


def run_within(limits: Ranges, truth: Truth, start: State, duration: float) -> Trajectory:
    """Like `run_for`, but over a shorter time if the run leaves its limits or fails."""
    t = np.linspace(0, duration, _CHECKS_PER_SAMPLE * SAMPLES)
    default_limit = _DIVERGENCE_FACTOR * max(1, *map(abs, start.values()))
    is_within = np.ones(len(t), dtype=bool)
    for name, y in simulate(truth.equation, truth.params, start, t).values.items():
        low, high = limits.get(name, (-default_limit, default_limit))
        is_within &= (low <= y) & (y <= high)
    if is_within.all():
        return run_for(duration, truth, start)

    first_outside = int(is_within.argmin())
    if first_outside < _CHECKS_PER_SAMPLE:
        raise InputError("The experiment broke down at once from that start. Choose another.")
    # The margin keeps the rounded duration within the limits.
    shortened = short(0.99 * t[first_outside - 1])
    return run_for(shortened, truth, start)


def with_noise(run: Trajectory, noise: float, rng: np.random.Generator) -> Trajectory:
    """Add Gaussian noise, of `noise` times each curve's standard deviation."""
    values = {name: _noisy_curve(y, noise, rng) for name, y in run.values.items()}
    return Trajectory(run.t, values, run.initial)


def _noisy_curve(clean: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    spread = clean.std()
    # These are drawn for a constant curve too, so that the later curves' noise stays the same.
    readings = clean + noise * spread * rng.standard_normal(len(clean))
    if spread == 0 or np.ptp(clean) == 0:
        return clean
    # Digits below a millionth of the spread would only make the record longer.
    decimals = 6 - int(np.floor(np.log10(spread)))
    return np.round(readings, decimals)
