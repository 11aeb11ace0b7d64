"""Stray readings, such as a lost echo or a garbled line, judged without any law.

Every sample near a rough spot is set aside, and then taken back if the samples around it account
for it. A real jump or peak leaves its surroundings rough too, so all of it comes back.
"""

from collections.abc import Mapping

import numpy as np
from scipy.ndimage import label, maximum_filter1d, median_filter, minimum_position

from physix.signals.noise import difference_weights, roughness

_ORDER, _FEWEST_SAMPLES = 4, 16
# The usual roughness is a median over so many samples, as noise may grow along a record.
_NEIGHBOURHOOD = 41
# A glitch is this many times as rough as is usual: 7 standard deviations of white noise.
_ABOVE_USUAL = 10.0
# It is also far rougher than its surroundings. Where those are over `_CALM` times as rough as
# usual, they may be the flanks of a real peak.
_ABOVE_CALM, _CALM, _ABOVE_FLANKS = 5.0, 5.0, 25.0
# It is also more than this share of the range, and than so many steps of a coarse instrument.
_HARMLESS, _STEPS = 0.025, 3.5
# Only this share of an error in the first or last sample shows as roughness.
_END_WEIGHT = 0.12
# More in a row, or a greater share of the record, belong to the motion.
_LONGEST_BURST, _GREATEST_SHARE = 3, 0.1
_LOOKS, _ROUNDS = 3, 40


def find_glitches(t: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whether each of `y` is a glitch. `t` never falls, and `y` may hold NaN."""
    measured = np.flatnonzero(np.isfinite(y))
    rows = measured[np.unique(t[measured], return_index=True)[1]]
    found = np.zeros(len(rows), dtype=bool)
    # Glitches that lie close together hide one another, so the rest is looked at again.
    for _ in range(_LOOKS):
        rest = rows[~found]
        if len(rest) < _FEWEST_SAMPLES or is_flat(y[rest]):
            break
        found[~found] = more = _strays(t[rest], snapped(y[rest]))
        if not more.any():
            break
    bursts = label(found)[0]
    found &= np.bincount(bursts, minlength=1)[bursts] <= _LONGEST_BURST
    glitches = np.zeros(len(t), dtype=bool)
    glitches[rows] = found & (found.sum() <= _GREATEST_SHARE * len(rows))
    return glitches


def without_glitches(
    t: np.ndarray, values: Mapping[str, np.ndarray]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """With NaN for each glitch, and the times of those of each variable that has any."""
    found = {name: find_glitches(t, y) for name, y in values.items()}
    sound = {name: np.where(found[name], np.nan, y) for name, y in values.items()}
    return sound, {name: t[glitches] for name, glitches in found.items() if glitches.any()}


def _strays(t: np.ndarray, y: np.ndarray) -> np.ndarray:
    harmless = _HARMLESS * np.ptp(np.quantile(y, (0.1, 0.9)))
    # Beside a code for overload, all the true readings are one level, and no step of an instrument.
    rounding = _STEPS * resolution(y) if harmless or len(np.unique(y)) > 3 else _HARMLESS
    weights = np.pad(np.ones(len(y) - 6), 3, constant_values=_END_WEIGHT)
    aside = _unaccounted(t, y, np.maximum(weights * harmless, rounding))
    if aside.all():
        return ~aside
    # What lies between its neighbours may be a step of the motion.
    trusted, after = y[~aside], np.cumsum(~aside)
    neighbours = trusted[np.clip([after - 1, after], 0, len(trusted) - 1)]
    return aside & (np.abs(y - np.median([y, *neighbours], axis=0)) > max(harmless, rounding))


def _unaccounted(t: np.ndarray, y: np.ndarray, least: np.ndarray) -> np.ndarray:
    """A roughness under `least` is always accounted for."""
    rough = np.abs(roughness(t, y, _ORDER))
    usual = _usual(t, rough)
    allowed = np.maximum(_ABOVE_USUAL * usual, least)
    aside = maximum_filter1d(np.pad(rough, _ORDER // 2) > allowed / 2, _ORDER + 1)
    for _ in range(_ROUNDS):
        doubted, trusted = np.flatnonzero(aside), np.flatnonzero(~aside)
        if not len(doubted) or len(trusted) <= _ORDER:
            break
        added, around = _roughness_at(t, y, doubted, trusted)
        around *= np.where(around > _CALM * usual[doubted], _ABOVE_FLANKS, _ABOVE_CALM)
        doubt = added / np.maximum(allowed[doubted], around)
        if doubt.min() >= 1:
            break
        # One from each stretch at a time, and the record's ends last: across a wide gap, a glitch
        # too would be accounted for.
        beyond = np.abs(doubted - doubted.clip(trusted[0], trusted[-1]))
        turn = np.where(doubt < 1, doubt + beyond, np.inf)
        stretches, count = label(aside)
        likeliest = np.ravel(minimum_position(turn, stretches[doubted], np.arange(count) + 1))
        aside[doubted[likeliest]] = doubt[likeliest] >= 1
    return aside


def _usual(t: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """The roughness to expect at each sample. A curve's own grows as a power of the spacing."""
    spans = t[_ORDER:] - t[:-_ORDER]
    nearby, spacing = (median_filter(x, _NEIGHBOURHOOD, mode="mirror") for x in (rough, spans))
    sparseness = maximum_filter1d(spans / spacing, _ORDER + 1).clip(1)
    return np.pad(nearby * sparseness**_ORDER, _ORDER // 2, mode="edge")


def _roughness_at(
    t: np.ndarray, y: np.ndarray, doubted: np.ndarray, trusted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of each doubted sample among its trusted neighbours, and the most among those alone."""
    first = np.clip(np.searchsorted(trusted, doubted) - _ORDER // 2, 0, len(trusted) - _ORDER)
    rows = np.sort(np.column_stack([doubted, trusted[first[:, None] + np.arange(_ORDER)]]))
    added = np.abs((difference_weights(t[rows]) * y[rows]).sum(axis=1))
    around = maximum_filter1d(np.abs(roughness(t[trusted], y[trusted], _ORDER)), 2 * _ORDER)
    return added, around[first.clip(0, len(around) - 1)]


# A range is drawn in this many steps: more than an instrument resolves, and far fewer than a float.
_LEVELS = 2.0**24
# Values that agree to this share of their size are one value.
_ALIKE = 1e-11


def is_flat(y: np.ndarray) -> bool:
    return bool(np.ptp(y) <= _ALIKE * np.abs(y).max())


def snapped(y: np.ndarray) -> np.ndarray:
    """From 0 to 1, with values that differed only by rounding made equal. `y` is not flat."""
    return np.round((y - y.min()) / np.ptp(y) * _LEVELS) / _LEVELS


def resolution(y: np.ndarray) -> float:
    """The least difference between two levels of a `snapped` series: its instrument's step."""
    return float(np.diff(np.unique(y)).min())
