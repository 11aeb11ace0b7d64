"""95% confidence intervals for a rate, for a mean, and for the difference of two paired rates.

Each estimate is a dict with its `value` and the interval's `low` and `high`, as in summary.json.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri, stdtrit

_UPPER_QUANTILE = 0.975
_Z = float(ndtri(_UPPER_QUANTILE))
# The measures that cannot exceed 1. No measure is negative.
_SHARES = ("match", "term_precision", "term_recall")


def rate(successes: Sequence[float]) -> dict[str, float] | None:
    """The share of successes, with Wilson's interval, which has a width at 0 and at 100% too."""
    n = len(successes)
    if not n:
        return None
    count = sum(successes)
    share = count / n
    denominator = 1 + _Z**2 / n
    centre = (share + _Z**2 / (2 * n)) / denominator
    half_width = _Z / denominator * (share * (1 - share) / n + _Z**2 / (4 * n**2)) ** 0.5
    # Rounding must not put the share outside its interval, or the interval outside 0 to 1.
    low = min(share, max(0.0, centre - half_width))
    high = max(share, min(1.0, centre + half_width))
    return {"count": count, "value": share, "low": low, "high": high}


def mean(values: Sequence[float | None], measure: str) -> dict[str, float | None] | None:
    """The mean of the values that are not None, with Student's interval if there are two or more.

    The interval is clipped to the range that the `measure` can take.
    """
    known = np.array([value for value in values if value is not None])
    n = len(known)
    if n == 0:
        return None
    if n == 1:
        return {"value": float(known[0]), "low": None, "high": None}
    centre = float(known.mean())
    half_width = float(stdtrit(n - 1, _UPPER_QUANTILE) * known.std(ddof=1) / np.sqrt(n))
    ceiling = 1.0 if measure in _SHARES else np.inf
    low = max(0.0, centre - half_width)
    high = min(ceiling, centre + half_width)
    return {"value": centre, "low": low, "high": high}


def paired_difference(wins: int, losses: int, n_pairs: int) -> dict[str, float]:
    """One player's rate less another's. A win is a problem that only the first one solved.

    The interval is Agresti and Min's: Wald's, after half a pair is added to each of the four
    possible results. It has a width even if the two players never differ.
    """
    net_wins = wins - losses
    n = n_pairs + 2
    centre = net_wins / n
    half_width = _Z * (wins + losses + 1 - net_wins**2 / n) ** 0.5 / n
    low = max(-1.0, centre - half_width)
    high = min(1.0, centre + half_width)
    return {"value": net_wins / n_pairs, "low": low, "high": high}
