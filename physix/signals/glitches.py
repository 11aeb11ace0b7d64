"""Finding glitches: one to three outlying readings, such as a lost echo or a garbled line.

No law is needed. Roughness is the size of the fourth divided difference, which is small on a smooth
curve. Every sample near a rough spot becomes a suspect, and suspects are then cleared one by one if
they fit the trusted samples around them. A real jump or peak makes its surroundings rough too, so
all of its samples are cleared. The suspects that remain are the glitches.
"""

from collections.abc import Mapping

import numpy as np
from scipy.ndimage import label, maximum_filter1d, median_filter, minimum_position

from physix.signals.differences import difference_weights, roughness
from physix.signals.rounding import is_flat, resolution, snapped

_ORDER = 4
_MIN_SAMPLES = 16
_MAX_PASSES = 3
_MAX_CLEARING_ROUNDS = 40

# The usual roughness is a running median over this many samples, as noise may vary along a record.
_MEDIAN_WINDOW = 41
# A glitch is this many times as rough as is usual: 7 standard deviations of white noise.
_TIMES_USUAL = 10.0
# It is also this many times as rough as the trusted samples around it.
_TIMES_SURROUNDINGS = 5.0
# Surroundings that are this many times as rough as is usual may be the flanks of a real peak,
_FLANK_THRESHOLD = 5.0
# and a glitch must then be this many times as rough as they are.
_TIMES_FLANKS = 25.0

# A glitch is larger than this share of the range,
_MIN_SHARE_OF_RANGE = 0.025
# and than this many steps of a coarse instrument.
_MIN_INSTRUMENT_STEPS = 3.5
# Only this share of an error in the first or last sample shows as roughness.
_END_WEIGHT = 0.12
_END_SAMPLES = 3

# More outliers in a row than this, or a greater share of the record, are part of the motion.
_MAX_IN_A_ROW = 3
_MAX_SHARE_OF_RECORD = 0.1


def find_glitches(t: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Whether each of `y` is a glitch. `t` never falls, and `y` may hold NaN."""
    # Only the first measured value at each time is examined.
    measured = np.flatnonzero(np.isfinite(y))
    _, first_at_each_time = np.unique(t[measured], return_index=True)
    rows = measured[first_at_each_time]

    # Outliers that lie close together mask one another, so the rest is searched again.
    is_outlier = np.zeros(len(rows), dtype=bool)
    for _ in range(_MAX_PASSES):
        rest = rows[~is_outlier]
        if len(rest) < _MIN_SAMPLES or is_flat(y[rest]):
            break
        found = _outliers(t[rest], snapped(y[rest]))
        if not found.any():
            break
        is_outlier[~is_outlier] = found

    # A burst is a series of consecutive outliers.
    burst_of, _ = label(is_outlier)
    burst_lengths = np.bincount(burst_of, minlength=1)
    is_outlier &= burst_lengths[burst_of] <= _MAX_IN_A_ROW

    is_glitch = np.zeros(len(t), dtype=bool)
    if is_outlier.sum() <= _MAX_SHARE_OF_RECORD * len(rows):
        is_glitch[rows] = is_outlier
    return is_glitch


def without_glitches(
    t: np.ndarray, values: Mapping[str, np.ndarray]
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The values with NaN for each glitch, and the glitches' times by variable, where any."""
    cleaned = {}
    glitch_times = {}
    for name, y in values.items():
        is_glitch = find_glitches(t, y)
        cleaned[name] = np.where(is_glitch, np.nan, y)
        if is_glitch.any():
            glitch_times[name] = t[is_glitch]
    return cleaned, glitch_times


def _outliers(t: np.ndarray, y: np.ndarray) -> np.ndarray:
    """One pass over a `snapped` series: whether each sample is rough, and far off the curve."""
    # The range is taken between quantiles, so that the outliers do not widen it.
    range_limit = _MIN_SHARE_OF_RANGE * np.ptp(np.quantile(y, (0.1, 0.9)))
    if range_limit or len(np.unique(y)) > 3:
        step_limit = _MIN_INSTRUMENT_STEPS * resolution(y)
    else:
        # Beside a huge code for overload, all true readings snap to one level. The gap up to that
        # code is not the instrument's step.
        step_limit = _MIN_SHARE_OF_RANGE

    weights = np.pad(np.ones(len(y) - 2 * _END_SAMPLES), _END_SAMPLES, constant_values=_END_WEIGHT)
    is_suspect = _suspects(t, y, min_roughness=np.maximum(weights * range_limit, step_limit))
    if is_suspect.all():
        return np.zeros(len(y), dtype=bool)
    return is_suspect & (_overshoot(y, is_suspect) > max(range_limit, step_limit))


def _overshoot(y: np.ndarray, is_suspect: np.ndarray) -> np.ndarray:
    """How far each suspect lies outside the interval between its two trusted neighbours.

    It is 0 inside that interval, where the sample may be part of a real step.
    """
    trusted = y[~is_suspect]
    next_trusted = np.cumsum(~is_suspect)
    before, after = trusted[np.clip([next_trusted - 1, next_trusted], 0, len(trusted) - 1)]
    return np.abs(y - np.median([y, before, after], axis=0))


def _suspects(t: np.ndarray, y: np.ndarray, min_roughness: np.ndarray) -> np.ndarray:
    """Whether each sample is still a suspect once all that fit their neighbours are cleared."""
    rough = np.abs(roughness(t, y, _ORDER))
    usual = _usual_roughness(t, rough)
    allowed = np.maximum(_TIMES_USUAL * usual, min_roughness)
    # At first, every sample that enters a large difference is a suspect.
    is_rough = np.pad(rough, _ORDER // 2) > allowed / 2
    is_suspect = maximum_filter1d(is_rough, _ORDER + 1)

    for _ in range(_MAX_CLEARING_ROUNDS):
        suspects = np.flatnonzero(is_suspect)
        trusted = np.flatnonzero(~is_suspect)
        if not len(suspects) or len(trusted) <= _ORDER:
            break
        with_suspect, surroundings = _roughness_among_trusted(t, y, suspects, trusted)
        may_be_flanks = surroundings > _FLANK_THRESHOLD * usual[suspects]
        factor = np.where(may_be_flanks, _TIMES_FLANKS, _TIMES_SURROUNDINGS)
        # A suspect whose score is under 1 fits its neighbours.
        score = with_suspect / np.maximum(allowed[suspects], surroundings * factor)
        if score.min() >= 1:
            break

        # Each round clears at most the best suspect of each consecutive group. Those beyond the
        # trusted samples come last, since even a glitch fits when seen across a wide gap.
        rows_beyond = np.abs(suspects - suspects.clip(trusted[0], trusted[-1]))
        priority = np.where(score < 1, score + rows_beyond, np.inf)
        group_of, group_count = label(is_suspect)
        groups = np.arange(group_count) + 1
        best = np.ravel(minimum_position(priority, group_of[suspects], groups))
        is_suspect[suspects[best]] = score[best] >= 1
    return is_suspect


def _usual_roughness(t: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """The roughness to expect at each sample: the local median, raised where samples are sparse.

    The difference of a smooth curve grows as the spacing to the power `_ORDER`.
    """
    spans = t[_ORDER:] - t[:-_ORDER]
    median_roughness = median_filter(rough, _MEDIAN_WINDOW, mode="mirror")
    median_span = median_filter(spans, _MEDIAN_WINDOW, mode="mirror")
    sparseness = maximum_filter1d(spans / median_span, _ORDER + 1).clip(min=1)
    return np.pad(median_roughness * sparseness**_ORDER, _ORDER // 2, mode="edge")


def _roughness_among_trusted(
    t: np.ndarray, y: np.ndarray, suspects: np.ndarray, trusted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Two roughnesses for each suspect. `suspects` and `trusted` are row numbers.

    The first is that of the suspect together with its four nearest trusted samples. The second is
    the greatest that the trusted samples nearby have without it.
    """
    first = np.clip(np.searchsorted(trusted, suspects) - _ORDER // 2, 0, len(trusted) - _ORDER)
    neighbours = trusted[first[:, None] + np.arange(_ORDER)]
    rows = np.sort(np.column_stack([suspects, neighbours]))
    with_suspect = np.abs((difference_weights(t[rows]) * y[rows]).sum(axis=1))

    of_trusted = np.abs(roughness(t[trusted], y[trusted], _ORDER))
    greatest_nearby = maximum_filter1d(of_trusted, 2 * _ORDER)
    return with_suspect, greatest_nearby[first.clip(0, len(greatest_nearby) - 1)]
