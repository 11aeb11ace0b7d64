"""Fewer rows for the search: no repeats or glitches, and every oscillation still drawn."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct, next_fast_len

from physix.signals.glitches import find_glitches

USUAL_POINTS = 5_000
MAX_POINTS = 50_000
# Twelve points draw a cycle well. Below four, a curve through them is no longer its only reading.
_PER_CYCLE, _FEWEST_PER_CYCLE = 12, 4


@dataclass(frozen=True, eq=False)
class Thinned:
    rows: np.ndarray
    """Indices of the rows kept, with the first and the last. None is averaged or made up."""
    resolved: bool = True
    """False if the recording has more cycles than `MAX_POINTS` can draw."""


def merge_repeats(t: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the rows that share a time. `t` never falls, and `values` is (rows, columns)."""
    starts = np.flatnonzero(np.diff(t, prepend=-np.inf) > 0)
    if len(starts) == len(t):
        return t, values
    counts = np.diff(starts, append=len(t))
    return t[starts], np.add.reduceat(values, starts) / counts[:, None]


def glitch_rows(t: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Whether each row holds a glitch in any column."""
    return np.logical_or.reduce([find_glitches(t, y) for y in values.T])


def overview(t: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Merged, thinned and without glitches: what guesses are made from."""
    t, values = merge_repeats(t, values)
    rows = thin(t, values).rows
    rows = rows[~glitch_rows(t[rows], values[rows])]
    return t[rows], values[rows]


def thin(t: np.ndarray, values: np.ndarray) -> Thinned:
    """`t` rises, and `values` is (rows, columns)."""
    if len(t) <= USUAL_POINTS:
        return Thinned(np.arange(len(t)))
    cycles = max(fastest_cycles(y) for y in values.T)
    count = int(np.clip(_PER_CYCLE * cycles, USUAL_POINTS, MAX_POINTS))
    # A whole stride keeps even sampling even.
    stride = max(len(t) // count, -(-len(t) // MAX_POINTS))
    rows = np.unique(np.append(np.arange(0, len(t), stride), len(t) - 1))
    return Thinned(rows, stride == 1 or len(rows) >= _FEWEST_PER_CYCLE * cycles)


def fastest_cycles(y: np.ndarray) -> float:
    """Cycles per recording of the fastest motion that matters: 99% of the signal is slower."""
    # A cosine transform, unlike Fourier's, sees no jump where the ends of a decay differ.
    scaled = (y - y.mean()) / (np.ptp(y) or 1.0)
    size = next_fast_len(len(y), real=True)
    power = dct(np.pad(scaled, (0, size - len(y)), mode="reflect")) ** 2
    # White noise exceeds 80 times its median power less than once in a hundred million.
    signal = np.where(power > 80 * np.median(power), power, 0.0).cumsum()
    return float(np.searchsorted(signal, 0.99 * signal[-1]) / 2 * len(y) / size)
