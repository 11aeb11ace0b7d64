"""Reducing a long recording to fewer rows, which still show each oscillation and input step.

Every n-th sample is kept, with n chosen from the fastest oscillation. `values` and `inputs` have
shape (rows, columns), with NaN for a value that was not measured.
"""

import math
from dataclasses import dataclass

import numpy as np

from physix.signals.cycles import fastest_cycles
from physix.signals.glitches import find_glitches

USUAL_POINTS = 5_000
MAX_POINTS = 50_000
# This many points show a cycle well.
_POINTS_PER_CYCLE = 12
# With fewer than this, a cycle can be mistaken for another curve.
_MIN_POINTS_PER_CYCLE = 4
# An input steps where it moves by this share of its range from one row to the next.
_MIN_INPUT_STEP = 0.05
# A block is not averaged if its mean time is off centre by this share of its width.
_MAX_OFF_CENTRE = 0.1


@dataclass(frozen=True, eq=False)
class Thinned:
    rows: np.ndarray
    """Indices of the rows kept."""
    resolved: bool = True
    """False if the recording has more cycles than those rows can show."""


def overview(t: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A small, clean copy for heuristics: repeated times merged, thinned, and without glitches."""
    t, values = merge_repeats(t, values)
    rows = thin(t, values).rows
    has_glitch = np.logical_or.reduce([find_glitches(t[rows], y) for y in values[rows].T])
    rows = rows[~has_glitch]
    return t[rows], values[rows]


def merge_repeats(t: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct times, and the mean of the measured values at each. `t` never falls."""
    starts = np.flatnonzero(np.diff(t, prepend=-np.inf) > 0)
    if len(starts) == len(t):
        return t, values
    counts = np.add.reduceat(np.isfinite(values), starts, dtype=float)
    sums = np.add.reduceat(np.nan_to_num(values), starts)
    return t[starts], sums / np.where(counts > 0, counts, np.nan)


def thin(
    t: np.ndarray,
    values: np.ndarray,
    inputs: np.ndarray | None = None,
    *,
    usual: int = USUAL_POINTS,
    most: int = MAX_POINTS,
    beginning: bool = False,
) -> Thinned:
    """Keep `usual` to twice as many samples of each column, or up to `most` if cycles need them.

    Each column's first and last samples are kept. But if `most` rows are too few for all cycles
    and `beginning` is set, only the beginning of the recording is kept, at the density it needs.
    """
    if len(t) <= usual:
        return Thinned(np.arange(len(t)))
    columns = [y for y in values.T if np.isfinite(y).any()]
    kept = np.zeros(len(t), dtype=bool)

    # An input with few steps keeps the rows on both sides of each. Any other counts as a curve.
    curves = list(columns)
    if inputs is not None:
        for u in inputs.T:
            steps = np.flatnonzero(np.abs(np.diff(u)) > _MIN_INPUT_STEP * np.ptp(u))
            if 0 < len(steps) < usual:
                kept[steps] = True
                kept[steps + 1] = True
            else:
                curves.append(u)

    cycles = max((fastest_cycles(y[np.isfinite(y)]) for y in curves), default=0.0)
    wanted = max(int(_POINTS_PER_CYCLE * cycles), usual)
    keeps_only_beginning = beginning and wanted > most
    resolved = True
    for y in columns:
        measured = np.flatnonzero(np.isfinite(y))
        # A whole stride keeps even sampling even.
        stride = max(len(measured) // wanted, 1)
        if not keeps_only_beginning:
            stride = max(stride, math.ceil(len(measured) / most))
        kept[measured[::stride]] = True
        kept[measured[-1]] = True
        if stride > 1 and len(measured) / stride < _MIN_POINTS_PER_CYCLE * cycles:
            resolved = False

    rows = np.flatnonzero(kept)
    if keeps_only_beginning:
        rows = rows[:most]
    return Thinned(rows, resolved)


def block_means(t: np.ndarray, y: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of `rows`, the mean of `y` over the block of samples around it, and their number.

    Without averaging, thinning would alias a fast hum into a slow drift. A plain mean flattens
    peaks, so the means over two widths are combined by Richardson extrapolation.
    """
    measured = np.flatnonzero(np.isfinite(y))
    measured_t = t[measured]
    measured_y = y[measured]
    has_value = np.isfinite(y[rows])
    # Centres and widths are counted in measured samples. A block is as wide as the distance to
    # the nearer of the next centres.
    centres = np.searchsorted(measured, rows[has_value])
    gaps = np.diff(centres, prepend=centres[:1] - 1, append=centres[-1:] + 1)
    widths = np.minimum(gaps[:-1], gaps[1:])

    # Beside a gap in time a block is not centred on its sample, which is then kept as it is.
    offsets = np.abs(_centred_means(measured_t, centres, 2 * widths) - measured_t[centres])
    is_off_centre = offsets > _MAX_OFF_CENTRE * widths * np.median(np.diff(measured_t))
    widths[is_off_centre] = 1

    narrow = _centred_means(measured_y, centres, widths)
    wide = _centred_means(measured_y, centres, 2 * widths)
    extrapolated = (4 * narrow - wide) / 3

    means = y[rows].copy()
    means[has_value] = np.where(widths > 1, extrapolated, means[has_value])
    counts = np.ones(len(rows))
    counts[has_value] = widths
    return means, counts


def _centred_means(values: np.ndarray, centres: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """The mean of each block, from a cumulative sum. Sample i covers i - 0.5 to i + 0.5."""
    cumulative = np.append(0, np.cumsum(values - values[0]))
    edges = np.arange(len(values) + 1) - 0.5
    at_end = np.interp(centres + widths / 2, edges, cumulative)
    at_start = np.interp(centres - widths / 2, edges, cumulative)
    return values[0] + (at_end - at_start) / widths
