"""A window that leaves out handling, a wait before the motion, or a switch in the middle of it.

One law gives a smooth curve, so the recording is cut where it stops being one, and the piece that
holds the most motion is suggested. Below, `y` is evenly sampled and spans a range of 1.
"""

from itertools import pairwise

import numpy as np
import scipy  # `scipy.signal` is slow to import, and loads on first use.
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import median_filter, uniform_filter1d

from physix.signals.cycles import swings_and_period
from physix.signals.events import DIGITS, Window, kinks, noise_at_least_rounding
from physix.signals.glitches import is_flat, snapped

_FEWEST_SAMPLES = 12
_FEWEST_TURNS = 7
_NO_JOLT = 1e-4


def suggest_window(t: np.ndarray, values: np.ndarray) -> Window | None:
    """None if the whole recording looks like one motion. `t` rises."""
    if len(t) < 2 * _FEWEST_SAMPLES or is_flat(values):
        return None
    if t[1] - t[0] > 30 * np.diff(t[1:12]).max():
        # A log that was opened in mid-line begins with the last digits of a time.
        return suggest_window(t[1:], values[1:]) or Window(float(t[1]), float(t[-1]))
    grid, step = np.linspace(t[0], t[-1], len(t), retstep=True)
    values = snapped(values)
    y, noise = np.interp(grid, t, values).round(DIGITS), noise_at_least_rounding(t, values)
    turns = _turns(y, noise)
    swinging = len(turns) >= _FEWEST_TURNS
    first, last = _unhandled(y, noise, turns) if swinging else _between_kinks(y, noise)
    first += _wait(y[first : last + 1], noise)
    inside = t[(t > grid[first] - step / 2) & (t < grid[last] + step / 2)]
    if not max(_FEWEST_SAMPLES, 0.05 * len(t)) <= len(inside) <= 0.98 * len(t):
        return None
    return Window(float(inside[0]), float(inside[-1]))


def _turns(y: np.ndarray, noise: float) -> np.ndarray:
    """Peaks and troughs, alternating. Rounding can make one peak into many of equal height."""
    peaks, troughs = (
        scipy.signal.find_peaks(sign * y, prominence=max(0.1, 8 * noise))[0] for sign in (1, -1)
    )
    turns = np.union1d(peaks, troughs)
    return turns[np.diff(np.isin(turns, peaks).astype(int), prepend=-1) != 0]


def _unhandled(y: np.ndarray, noise: float, turns: np.ndarray) -> tuple[int, int]:
    """The steady swinging, widened to each end of the recording that shows no jolt."""
    first, last = _steady(y, turns)
    period = swings_and_period(np.arange(first, last + 1.0), y[first : last + 1], noise)[1] or 0.0
    # Chaos has steady stretches too, but none of them is much of the whole.
    if period < 10 or last - first < max(2 * period, 0.3 * (turns[-1] - turns[0])):
        return 0, len(y) - 1
    jolts = _jolts(y, first, last, period)
    # A nonlinear law strays from a linear rule too, but it does so in the steady stretch as well.
    usual = float(np.quantile(jolts[first:last], 0.75))
    limit = max(4 * usual, 0.03, 4 * noise)
    # Of clean data the usual jolt is only rounding, which must not say where the calm begins.
    calm = first + np.flatnonzero(jolts[first:last] <= max(usual, _NO_JOLT))
    lawless = np.minimum(jolts, _jolts(y, 0, len(y), period)) > limit
    return (
        int(calm[0]) if lawless[: first + 1].any() else 0,
        int(calm[-1]) if lawless[last:].any() else len(y) - 1,
    )


def _steady(y: np.ndarray, turns: np.ndarray) -> tuple[int, int]:
    """The longest series of swings that each last as long as the cycle before, and shrink alike."""
    lengths, sizes = np.diff(turns), np.abs(np.diff(y[turns])) + 1e-9
    growth = np.log(sizes[2:] / sizes[:-2])
    change = np.abs(growth - np.median(growth))
    alike = (change < max(0.1, 4 * np.median(change))) & (
        np.abs(lengths[2:] - lengths[:-2]) <= 0.25 * lengths[2:] + 1
    )
    breaks = [-1, *np.flatnonzero(~alike), len(alike)]
    before, after = max(pairwise(breaks), key=lambda ends: ends[1] - ends[0])
    return int(turns[before + 1]), int(turns[after + 2])


def _jolts(y: np.ndarray, first: int, last: int, period: float) -> np.ndarray:
    """How far each stretch strays from the linear rule fitted from `first` to `last`.

    The rule has four terms, so that two frequencies, as in a driven transient, are no surprise.
    """
    lag = round(period / 10)
    samples = sliding_window_view(y, 4 * lag + 1)[:, ::lag]
    basis = np.column_stack([samples[:, [0, 1, 3, 4]], np.ones(len(samples))])
    steady = slice(first, last - 4 * lag)
    rule = np.linalg.lstsq(basis[steady], samples[steady, 2])[0]
    squares = np.pad((samples[:, 2] - basis @ rule) ** 2, 2 * lag, mode="edge")
    return np.sqrt(np.abs(uniform_filter1d(squares, round(period / 2))))


def _between_kinks(y: np.ndarray, noise: float) -> tuple[int, int]:
    """The piece that holds the most motion."""

    def motion(piece: tuple[int, int]) -> float:
        return float(y[piece[0] : piece[1] + 1].std()) * (piece[1] - piece[0])

    return max(pairwise([0, *(place for place, _ in kinks(y, noise)), len(y) - 1]), key=motion)


def _wait(y: np.ndarray, noise: float) -> int:
    """Samples spent at rest before a release, which leaves rest faster than growth from a seed."""
    away = np.abs(median_filter(y, 5) - np.median(y[:5]))
    reach = away.max()
    if noise > 0.01 * reach:
        return 0
    stir, moving, going = (int((away > share * reach).argmax()) for share in (0.04, 0.16, 0.36))
    # Under a constant force these three distances are reached at equal intervals.
    release = stir - (moving - stir)
    if release < max(0.2 * (going - release), 3) or moving - stir > 1.25 * (going - moving) + 1:
        return 0
    if np.median(away[release // 2 : release + 1]) >= max(0.005 * reach, 2 * noise):
        return 0
    if going - moving <= 1.25 * (moving - stir):
        return release
    # A force that fades, as against drag, began later than that.
    return int(np.flatnonzero(away[:stir] <= 2 * noise).max(initial=release))
