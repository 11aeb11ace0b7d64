"""Three scores that show what a wrong law has right: its shape, its frequency and its amplitude.

A small error of frequency ruins R², but leaves these high. They never count towards the reward.
"""

import numpy as np

from physix.verifier.residuals import Comparison

# A stretched curve is compared only if it still covers this share of the data.
_MIN_OVERLAP = 0.5


def diagnostics(comparisons: list[Comparison]) -> dict[str, float]:
    """`shape`, `freq` and `amplitude`, each in [0, 1] and averaged over the curves."""
    if not comparisons:
        return {"shape": 0.0, "freq": 0.0, "amplitude": 0.0}
    scores = [(_shape(each), _frequency(each), _amplitude(each)) for each in comparisons]
    shape, frequency, amplitude = np.mean(scores, axis=0).tolist()
    return {"shape": shape, "freq": frequency, "amplitude": amplitude}


def _shape(comparison: Comparison) -> float:
    """The correlation, as it is or with time stretched to make the periods agree, if higher."""
    t = comparison.t
    correlation = _correlation(comparison.observed, comparison.predicted)
    if not (comparison.data.period and comparison.curve.period):
        return correlation
    stretched_t = t[0] + (t - t[0]) * comparison.curve.period / comparison.data.period
    is_covered = stretched_t <= t[-1]
    if is_covered.mean() < _MIN_OVERLAP:
        return correlation
    stretched = np.interp(stretched_t[is_covered], t, comparison.predicted)
    return max(correlation, _correlation(comparison.observed[is_covered], stretched))


def _frequency(comparison: Comparison) -> float:
    """Compares the periods, or the half times if neither curve oscillates. 0 if only one does."""
    data = comparison.data
    curve = comparison.curve
    if data.period or curve.period:
        return _smaller_over_larger(data.period or 0.0, curve.period or 0.0)
    return _smaller_over_larger(data.half_time, curve.half_time)


def _amplitude(comparison: Comparison) -> float:
    return _smaller_over_larger(comparison.data.spread, comparison.curve.spread)


def _smaller_over_larger(a: float, b: float) -> float:
    if a == b:
        return 1.0
    return min(a, b) / max(a, b)


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Pearson's correlation, or 0 if that is negative or either curve is constant."""
    if not (np.ptp(a) and np.ptp(b)):
        return 0.0
    # Scaling keeps the squares of a huge curve from overflowing.
    correlation = np.corrcoef(a / np.abs(a).max(), b / np.abs(b).max())[0, 1]
    return float(np.clip(correlation, 0, 1))
