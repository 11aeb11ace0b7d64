"""Fewer rows: no repeats, and every oscillation and every step of an input still drawn.

`values` and `inputs` are (rows, columns), with NaN for a value that was not measured.
"""

from dataclasses import dataclass

import numpy as np

from physix.signals.cycles import fastest_cycles
from physix.signals.glitches import find_glitches

USUAL_POINTS = 5_000
MAX_POINTS = 50_000
# Twelve points draw a cycle well. Below four, a curve through them is no longer its only reading.
_PER_CYCLE, _FEWEST_PER_CYCLE = 12, 4
# An input steps where it moves by this share of its range from one row to the next.
_STEP = 0.05


@dataclass(frozen=True, eq=False)
class Thinned:
    rows: np.ndarray
    """Indices of the rows kept."""
    resolved: bool = True
    """False if the recording has more cycles than the rows can draw."""


def merge_repeats(t: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the values that share a time. `t` never falls."""
    starts = np.flatnonzero(np.diff(t, prepend=-np.inf) > 0)
    if len(starts) == len(t):
        return t, values
    counts = np.add.reduceat(np.isfinite(values), starts, dtype=float)
    sums = np.add.reduceat(np.nan_to_num(values), starts)
    return t[starts], sums / np.where(counts > 0, counts, np.nan)


def glitch_rows(t: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Whether each row holds a glitch in any column."""
    return np.logical_or.reduce([find_glitches(t, y) for y in values.T])


def overview(t: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merged, thinned and without glitches: what guesses are made from."""
    t, values = merge_repeats(t, values)
    rows = thin(t, values).rows
    rows = rows[~glitch_rows(t[rows], values[rows])]
    return t[rows], values[rows]


def thin(
    t: np.ndarray,
    values: np.ndarray,
    inputs: np.ndarray | None = None,
    *,
    usual: int = USUAL_POINTS,
    most: int = MAX_POINTS,
    beginning: bool = False,
) -> Thinned:
    """Of each column, `usual` to twice as many samples, or up to `most` if cycles need them.

    The first and the last are kept. But where `most` cannot draw all cycles well, `beginning` asks
    for a first part that is drawn well.
    """
    if len(t) <= usual:
        return Thinned(np.arange(len(t)))
    drives = [] if inputs is None else list(inputs.T)
    columns = [y for y in values.T if np.isfinite(y).any()]
    steps = [np.flatnonzero(np.abs(np.diff(u)) > _STEP * np.ptp(u)) for u in drives]
    # An input with few steps is drawn by keeping them. Any other is a curve like the rest.
    curves = columns + [u for u, at in zip(drives, steps, strict=True) if not 0 < len(at) < usual]
    cycles = max((fastest_cycles(y[np.isfinite(y)]) for y in curves), default=0.0)
    wanted = max(int(_PER_CYCLE * cycles), usual)
    kept = np.zeros(len(t), dtype=bool)
    resolved = True
    for measured in (np.flatnonzero(np.isfinite(y)) for y in columns):
        # A whole stride keeps even sampling even.
        stride = max(len(measured) // wanted, 1)
        if not (beginning and wanted > most):
            stride = max(stride, -(-len(measured) // most))
        kept[measured[::stride]] = kept[measured[-1]] = True
        resolved &= stride == 1 or len(measured) / stride >= _FEWEST_PER_CYCLE * cycles
    for at in (at for at in steps if len(at) < usual):
        kept[at] = kept[at + 1] = True
    rows = np.flatnonzero(kept)
    return Thinned(rows[:most] if beginning and wanted > most else rows, resolved)


def block_means(t: np.ndarray, y: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`y` at `rows`, each averaged with the samples that are left out around it; and how many.

    Picking alone would alias a hum into a slow drift. Two widths are combined, as in Richardson's
    extrapolation, so that averaging does not flatten a curve.
    """
    known = np.flatnonzero(np.isfinite(y))
    at = np.searchsorted(known, rows[kept := np.isfinite(y[rows])])
    gaps = np.diff(at, prepend=at[:1] - 1, append=at[-1:] + 1)
    widths = np.minimum(gaps[:-1], gaps[1:])

    def mean(values: np.ndarray, width: np.ndarray) -> np.ndarray:
        total, edges = np.append(0, np.cumsum(values - values[0])), np.arange(len(values) + 1) - 0.5
        ends = (np.interp(at + side * width / 2, edges, total) for side in (1, -1))
        return values[0] + np.subtract(*ends) / width

    # Beside a gap in time, the neighbours are not centred on the sample.
    lopsided = np.abs(mean(t[known], 2 * widths) - t[known][at]) > 0.1 * widths * np.median(
        np.diff(t[known])
    )
    widths[lopsided] = 1
    means, counts = y[rows].copy(), np.ones(len(rows))
    averaged = (4 * mean(y[known], widths) - mean(y[known], 2 * widths)) / 3
    means[kept], counts[kept] = np.where(widths > 1, averaged, means[kept]), widths
    return means, counts
