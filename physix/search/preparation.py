"""From trajectories to what a search starts from: weighted samples, and who is whose rate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
from scipy.fft import rfft

from physix.equations import rate_name
from physix.errors import InputError
from physix.numerics import Trajectory, find_glitches
from physix.numerics.samples import Samples
from physix.search.residuals import weighted_by_roughness

MAX_VARIABLES = 6
MIN_SAMPLES = 8
# Beyond this, the square of a cubic term would overflow.
MAX_SIZE = 1e45
# Forms are chosen on at most this many samples. Constants are then fitted to them all.
MAX_SAMPLES, _PLENTY, _SAMPLES_A_CYCLE = 5000, 2500, 12
# The share of a rate's variance by which it may differ from its position's smoothed slope.
_RATE_TOLERANCE = 0.08


def measured_variables(trajectories: Sequence[Trajectory]) -> tuple[str, ...]:
    names = tuple(trajectories[0].values)
    if any(set(run.values) != set(names) for run in trajectories):
        raise InputError("Every trajectory must hold the same variables.")
    if len(names) > MAX_VARIABLES:
        raise InputError(f"The search takes at most {MAX_VARIABLES} variables, not {len(names)}.")
    if any(run.t[0] == run.t[-1] for run in trajectories):
        raise InputError("Every trajectory needs samples at different times.")
    if sum(len(np.unique(run.t)) for run in trajectories) < MIN_SAMPLES:
        raise InputError(f"The search needs at least {MIN_SAMPLES} samples at different times.")
    return names


def without_glitches(
    trajectories: Sequence[Trajectory],
) -> tuple[list[Trajectory], dict[str, tuple[float, ...]]]:
    """With NaN for each glitch, and the times of those of each variable that has any."""
    sound, times = [], dict[str, tuple[float, ...]]()
    for run in trajectories:
        values = dict(run.values)
        for name, y in run.values.items():
            if (glitches := find_glitches(run.t, y)).any():
                values[name] = np.where(glitches, np.nan, y)
                times[name] = (*times.get(name, ()), *run.t[glitches].tolist())
        sound.append(replace(run, values=values))
    return sound, times


def thinned(trajectories: Sequence[Trajectory]) -> list[Trajectory]:
    """Every so many samples, but enough for each cycle, even if that leaves only a beginning."""
    total, kept = sum(len(run.t) for run in trajectories), []
    for run in trajectories:
        rows = slice(None)
        if total > _PLENTY:
            dense = len(run.t) // max(_SAMPLES_A_CYCLE * _cycles(run), 10 * MIN_SAMPLES)
            stride = max(1, min(-(-total // _PLENTY), dense))
            rows = slice(0, stride * max(MIN_SAMPLES, MAX_SAMPLES * len(run.t) // total), stride)
        # A variable measured less often than the others must not fall between the rows.
        taken = np.zeros(len(run.t), dtype=bool)
        taken[rows] = True
        for y in run.values.values():
            measured = np.flatnonzero(np.isfinite(y))
            if np.count_nonzero(taken[measured]) < MIN_SAMPLES:
                taken[measured[:: -(-len(measured) // _PLENTY)]] = True
        values = {x: y[taken] for x, y in run.values.items()}
        kept.append(replace(run, t=run.t[taken], values=values))
    return kept


def _cycles(run: Trajectory) -> int:
    centred = (np.nan_to_num(y - np.nanmean(y)) for y in run.values.values())
    return max(int(np.abs(rfft(y)).argmax()) for y in centred)


def first_order(trajectories: Sequence[Trajectory]) -> Samples:
    samples = Samples.of(trajectories, measured_variables(trajectories), {})
    for name, size in zip(("t", *samples.variables), (samples.span, *samples.spreads), strict=True):
        if not 1 / MAX_SIZE < size < MAX_SIZE:
            raise InputError(
                f"{name} varies by about {size:.0e}. The search takes {1 / MAX_SIZE:.0e} "
                f"to {MAX_SIZE:.0e}, so change its unit."
            )
    return weighted_by_roughness(samples)


def measured_rates(samples: Samples) -> dict[int, int]:
    """For each variable whose slope is another variable, that other's column."""
    # The mean counts a little, so that a steady rate is recognised too.
    sizes = np.sqrt(samples.states.var(axis=0) + 0.01 * samples.states.mean(axis=0) ** 2)
    misses = {
        (x, v): np.nan_to_num(
            np.mean(((samples.slopes[:, x] - samples.states[:, v]) / sizes[v]) ** 2), nan=1.0
        )
        for x, v in permutations(samples.measured, 2)
    }
    rates: dict[int, int] = {}
    for x, v in sorted(misses, key=misses.__getitem__):
        if misses[x, v] < _RATE_TOLERANCE and not {x, v} & {*rates, *rates.values()}:
            rates[x] = v
    return rates


def second_order(samples: Samples, rates: dict[int, int]) -> Samples | None:
    """With a hidden rate for each variable that is neither a rate nor has one."""
    positions = [i for i in samples.measured if i not in {*rates, *rates.values()}]
    names = [rate_name(samples.variables[i]) for i in positions]
    variables = (*samples.variables, *names)
    # An exact start that names no rate says that there is none.
    if not names or len(set(variables)) < len(variables) or np.isfinite(samples.known).all():
        return None
    if len(variables) > MAX_VARIABLES:
        return None
    padding = ((0, 0), (0, len(names)))
    return replace(
        samples,
        variables=variables,
        observed=np.pad(samples.observed, padding),
        weights=np.pad(samples.weights, padding),
        known=np.pad(samples.known, padding, constant_values=np.nan),
        rate_of={x: len(samples.variables) + k for k, x in enumerate(positions)},
    )
