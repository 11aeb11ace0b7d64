"""Finding the part of an oscillation that nobody disturbed, between its release and its catch.

The longest series of regular swings is taken as undisturbed, and a linear predictor is fitted to
it. An end of the recording is cut off only if that predictor fails there. Throughout, `y` is evenly
sampled and has a range of 1, `noise` is a standard deviation, and times are counted in rows.
"""

from itertools import pairwise

import numpy as np
import scipy  # `scipy.signal` is slow to import, and loads on first use.
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d

from physix.signals.cycles import swings_and_period

# The predictor uses samples a tenth of a period apart, so a period needs this many rows.
_LAGS_PER_PERIOD = 10
# Chaos has regular stretches too, but none that is this share of the whole oscillation.
_MIN_REGULAR_SHARE = 0.3
# A prediction error under this share of the range is never a disturbance.
_MIN_DISTURBANCE = 0.03
# In clean data, prediction errors under this are rounding, and must not decide where to cut.
_NEGLIGIBLE_ERROR = 1e-4


def turning_rows(y: np.ndarray, noise: float) -> np.ndarray:
    """The rows of the prominent peaks and troughs, which alternate."""
    prominence = max(0.1, 8 * noise)
    peaks, _ = scipy.signal.find_peaks(y, prominence=prominence)
    troughs, _ = scipy.signal.find_peaks(-y, prominence=prominence)
    turns = np.union1d(peaks, troughs)
    # Rounding can split one peak into several of equal height. Only the first is kept.
    is_peak = np.isin(turns, peaks).astype(int)
    differs_from_previous = np.diff(is_peak, prepend=-1) != 0
    return turns[differs_from_previous]


def undisturbed_rows(y: np.ndarray, noise: float, turns: np.ndarray) -> tuple[int, int]:
    """The first and last row to keep. `turns` is the result of `turning_rows`."""
    first, last = _longest_regular_stretch(y, turns)
    _, period = swings_and_period(np.arange(first, last + 1.0), y[first : last + 1], noise)
    if period is None or period < _LAGS_PER_PERIOD:
        return 0, len(y) - 1
    if last - first < max(2 * period, _MIN_REGULAR_SHARE * (turns[-1] - turns[0])):
        return 0, len(y) - 1

    errors = _prediction_errors(y, first, last, period)
    # A nonlinear law defeats a linear predictor everywhere, so errors are judged against those in
    # the regular stretch.
    usual_error = float(np.quantile(errors[first:last], 0.75))
    limit = max(4 * usual_error, _MIN_DISTURBANCE, 4 * noise)
    # A row is disturbed only if a predictor that is fitted to the whole recording fails there too.
    errors_of_whole = _prediction_errors(y, 0, len(y), period)
    is_disturbed = np.minimum(errors, errors_of_whole) > limit

    is_well_predicted = errors[first:last] <= max(usual_error, _NEGLIGIBLE_ERROR)
    well_predicted = first + np.flatnonzero(is_well_predicted)
    first_kept = int(well_predicted[0]) if is_disturbed[: first + 1].any() else 0
    last_kept = int(well_predicted[-1]) if is_disturbed[last:].any() else len(y) - 1
    return first_kept, last_kept


def _longest_regular_stretch(y: np.ndarray, turns: np.ndarray) -> tuple[int, int]:
    """The first and last row of the longest series of regular swings.

    A swing goes from one turn to the next. It is regular if it lasts about as long as the swing one
    cycle earlier, and has grown or shrunk since then by about the median factor.
    """
    durations = np.diff(turns)
    heights = np.abs(np.diff(y[turns])) + 1e-9
    log_growth = np.log(heights[2:] / heights[:-2])
    deviation = np.abs(log_growth - np.median(log_growth))
    has_usual_growth = deviation < max(0.1, 4 * np.median(deviation))
    has_same_duration = np.abs(durations[2:] - durations[:-2]) <= 0.25 * durations[2:] + 1
    is_regular = has_usual_growth & has_same_duration

    # Entry i compares swing i with swing i + 2, so it covers turns i to i + 3.
    breaks = [-1, *np.flatnonzero(~is_regular), len(is_regular)]
    break_before, break_after = max(pairwise(breaks), key=lambda pair: pair[1] - pair[0])
    return int(turns[break_before + 1]), int(turns[break_after + 2])


def _prediction_errors(y: np.ndarray, first: int, last: int, period: float) -> np.ndarray:
    """At each row, the predictor's root mean square error over the half period around it.

    The predictor gives a sample from two earlier and two later ones. With four terms it can follow
    two frequencies, as in a driven transient. It is fitted to the rows from `first` to `last`.
    """
    lag = round(period / _LAGS_PER_PERIOD)
    # Each row holds five samples that are `lag` apart.
    windows = sliding_window_view(y, 4 * lag + 1)[:, ::lag]
    middle = windows[:, 2]
    basis = np.column_stack([windows[:, [0, 1, 3, 4]], np.ones(len(windows))])
    fitted = slice(first, last - 4 * lag)
    coefficients = np.linalg.lstsq(basis[fitted], middle[fitted])[0]

    squares = np.pad((middle - basis @ coefficients) ** 2, 2 * lag, mode="edge")
    # Rounding can make a running mean slightly negative.
    return np.sqrt(np.abs(uniform_filter1d(squares, round(period / 2))))
