"""Where the fit of a named law with one more modifier starts: from the fit without it."""

from collections.abc import Iterator, Sequence

import numpy as np

from physix.equations.equation import rate_name
from physix.numerics.fit_result import Fit, unknowns_of
from physix.numerics.trajectory import Trajectory
from physix.search.named.modifiers import BASELINE, DELAY, LAG, LEVEL, TRUE
from physix.search.named.variants import Variant
from physix.signals.noise import noise_level

# A sensor's lag and an input's dead time are first tried at these shares of the record.
_LAG_SHARES, _DEAD_TIME_SHARES = (0.01, 0.06), (0.003, 0.02, 0.08, 0.25)
# A baseline is first tried this share of the range under the lowest value.
_UNDER = 0.02
# A curve has left its first value once it is this share of its range away, and clear of the noise.
_STIRRED = 0.03


def baseline_guess(variant: Variant, run: Trajectory) -> dict[str, float]:
    """A swing is centred on its baseline, and anything else lies just above it."""
    guess = {}
    for name in variant.form.measured if BASELINE in variant.modifiers else ():
        y = run.values[name]
        low = np.nanmin(y) - _UNDER * (np.nanmax(y) - np.nanmin(y))
        if name + LEVEL in variant.form.equation.constants:
            guess[name + LEVEL] = float(np.nanmean(y) if variant.entry.swings else low)
    return guess


def starts_with(
    modifier: str, variant: Variant, without: Fit, runs: Sequence[Trajectory]
) -> Iterator[list[dict[str, float]]]:
    """`variant` has the modifier, and `without` is the fit of the same law without it."""
    equation, name = variant.form.equation, variant.form.measured[0]
    added = [constant for constant in equation.constants if constant not in without.params]
    span = max(float(np.ptp(run.t)) for run in runs)
    if modifier == LAG:
        values = [share * span for share in _LAG_SHARES]
    elif modifier == DELAY and equation.inputs:
        values = [share * span for share in _DEAD_TIME_SHARES]
    elif modifier == DELAY:
        values = _onset(runs[0], name)
    else:
        values = [0.0]

    carried = []
    for run, unknowns in zip(runs, unknowns_of(without), strict=True):
        hidden = {name + TRUE: name, rate_name(name + TRUE): rate_name(name)}
        moved = {new: unknowns[old] for new, old in hidden.items() if old in unknowns}
        reading = run.values[name][np.isfinite(run.values[name])][0]
        first = {name: float(reading)} if modifier in (LAG, DELAY) else {}
        carried.append(moved | unknowns | first)
    for value in values:
        yield [start | dict.fromkeys(added, value) for start in carried]


def _onset(run: Trajectory, name: str) -> list[float]:
    """The time at which the variable begins to move, if it waits for a sample or more."""
    kept = np.isfinite(run.values[name])
    t, y = run.t[kept], run.values[name][kept]
    clear = max(_STIRRED * np.ptp(y), 3 * noise_level(t, y))
    moving = int(np.argmax(np.abs(y - y[0]) > clear))
    return (
        [float(t[moving - 1] + t[moving]) / 2, float(t[0] + t[moving - 1]) / 2]
        if moving > 1
        else []
    )
