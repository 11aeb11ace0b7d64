"""Where the fit of a named law with one more modifier starts: from the fit without it."""

from collections.abc import Iterator, Sequence

import numpy as np

from physix.equations.equation import Equation, rate_name
from physix.numerics.fitting.fit_result import Fit, unknowns_of
from physix.numerics.trajectory import Trajectory
from physix.search.named.modifiers import BASELINE, BASELINE_SUFFIX, DELAY, LAG, TRUE_SUFFIX
from physix.search.named.variants import Variant
from physix.signals.noise import noise_level

# A sensor's lag and an input's dead time are first tried at these shares of the record.
_LAG_SHARES = (0.01, 0.06)
_DEAD_TIME_SHARES = (0.003, 0.02, 0.08, 0.25)
# A baseline is first tried this share of the range under the lowest value.
_UNDER_LOWEST = 0.02
# A curve has left its first value once it is this share of its range away, and clear of the noise.
_FIRST_MOVEMENT = 0.03


def baseline_guess(variant: Variant, run: Trajectory) -> dict[str, float]:
    """An oscillation is centred on its baseline, and anything else lies just above it."""
    if BASELINE not in variant.modifiers:
        return {}
    guess = {}
    for name in variant.form.measured:
        baseline = name + BASELINE_SUFFIX
        if baseline not in variant.form.equation.constants:
            continue
        y = run.values[name]
        under_lowest = np.nanmin(y) - _UNDER_LOWEST * (np.nanmax(y) - np.nanmin(y))
        guess[baseline] = float(np.nanmean(y) if variant.entry.swings else under_lowest)
    return guess


def starts_with(
    modifier: str, variant: Variant, without: Fit, runs: Sequence[Trajectory]
) -> Iterator[list[dict[str, float]]]:
    """Each run's unknowns, once for each value that is tried for the modifier's constant.

    `variant` has the modifier, and `without` is the fit of the same law without it.
    """
    equation = variant.form.equation
    measured = variant.form.measured[0]
    # Behind a lag or a feed-through, the law's own variable is hidden and has a new name.
    true_value = measured + TRUE_SUFFIX
    old_name_of = {true_value: measured, rate_name(true_value): rate_name(measured)}

    starts = []
    for run, unknowns in zip(runs, unknowns_of(without), strict=True):
        start = {new: unknowns[old] for new, old in old_name_of.items() if old in unknowns}
        start |= unknowns
        if modifier in (LAG, DELAY):
            readings = run.values[measured]
            start[measured] = float(readings[np.isfinite(readings)][0])
        starts.append(start)

    added = [name for name in equation.constants if name not in without.params]
    for value in _first_values(modifier, equation, runs, measured):
        yield [start | dict.fromkeys(added, value) for start in starts]


def _first_values(
    modifier: str, equation: Equation, runs: Sequence[Trajectory], measured: str
) -> list[float]:
    span = max(float(np.ptp(run.t)) for run in runs)
    if modifier == LAG:
        return [share * span for share in _LAG_SHARES]
    if modifier == DELAY and equation.inputs:
        return [share * span for share in _DEAD_TIME_SHARES]
    if modifier == DELAY:
        return _onset_times(runs[0], measured)
    return [0.0]


def _onset_times(run: Trajectory, name: str) -> list[float]:
    """Just before the variable begins to move, and half way there. None if it moves at once."""
    kept = np.isfinite(run.values[name])
    t = run.t[kept]
    y = run.values[name][kept]
    threshold = max(_FIRST_MOVEMENT * np.ptp(y), 3 * noise_level(t, y))
    first_moved = int(np.argmax(np.abs(y - y[0]) > threshold))
    if first_moved <= 1:
        return []
    last_still = t[first_moved - 1]
    return [float(last_still + t[first_moved]) / 2, float(t[0] + last_still) / 2]
