"""R², the share of the data's variance that a curve explains. Results call it `match`."""

from collections.abc import Mapping

import numpy as np


def r_squared(observed: np.ndarray, predicted: np.ndarray) -> float:
    """Outside any NaN in the data, and clipped to [0, 1]. Only itself matches a constant."""
    gaps = np.isnan(observed)
    if gaps.all():
        return 0.0
    if gaps.any():
        observed = observed[~gaps]
        predicted = predicted[~gaps]

    # Dividing by the largest value first keeps squares finite in any units.
    scale = float(np.abs(observed).max()) or 1.0
    with np.errstate(over="ignore", invalid="ignore"):
        residual = (predicted - observed) / scale
        unexplained = float(residual @ residual)
    deviation = (observed - observed.mean()) / scale
    total = max(float(deviation @ deviation), 1e-24 * len(observed))
    return 1.0 - unexplained / total if unexplained < total else 0.0


def match(observed: Mapping[str, np.ndarray], predicted: Mapping[str, np.ndarray]) -> float:
    """The R² of each observed variable, averaged."""
    return sum(r_squared(y, predicted[name]) for name, y in observed.items()) / len(observed)
