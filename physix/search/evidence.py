"""What a form's constants cost, and which of them are better replaced by a round value or a twin.

This is Laplace's approximation to the marginal likelihood. Each constant is measured in a size of
its own, so the cost does not depend on units.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from physix.search.families import EXPONENT_SYMBOLS, PLACE_SYMBOLS, POSITIVE_SYMBOLS

# A constant may have either sign and lie anywhere in about two decades: 9 in natural logarithms.
_PRIOR_VARIANCE = 9**2 / (2 * np.pi)
# Nats to say that a constant is 1, a whole exponent, a term's coefficient elsewhere, or any other.
_UNIT, _WHOLE_EXPONENT, _SAME_TERM, _TWIN = 3.0, 2.0, 1.0, 5.0
_POLE = 5.0
# A coefficient within its error of zero would cost nothing, yet can lower the prior cost.
_IDLE = 5.0
# Beyond so many spreads, the distance of a place from zero is an accident of the instrument.
_FARTHEST = 30
_NEVER = np.inf


@dataclass(frozen=True)
class Pin:
    """`name` is `factor`, or `factor` times the constant `twin`."""

    name: str
    factor: float
    twin: str | None = None


def natural_sizes(
    names: Sequence[str], values: np.ndarray, spreads: np.ndarray, time_constant: float
) -> np.ndarray:
    sizes = np.abs(values)
    for i, name in enumerate(names):
        if name[0] in PLACE_SYMBOLS:
            spread = spreads[int(name.split(":")[1])]
            sizes[i] = np.hypot(spread, min(sizes[i], _FARTHEST * spread))
        elif name[0] in EXPONENT_SYMBOLS:
            sizes[i] = max(0.5, 0.3 * sizes[i])
        elif name[0] == "s":
            sizes[i] = time_constant
    return sizes + 1e-300


def constants_cost(
    names: Sequence[str],
    values: np.ndarray,
    sizes: np.ndarray,
    information: np.ndarray,
    unit_costs: Mapping[str, float],
) -> tuple[float, list[Pin]]:
    """In nats, given the information matrix in `sizes`, and the pins that bring it that low."""
    strengths, axes = np.linalg.eigh(information)
    precisions = strengths.clip(0) + 1 / _PRIOR_VARIANCE
    cost = 0.5 * float(np.log(precisions * _PRIOR_VARIANCE).sum())
    cost += _POLE * sum(
        n[0] in POSITIVE_SYMBOLS and v < 0 for n, v in zip(names, values, strict=True)
    )

    cost += _IDLE * sum(
        n[0] == "c" and z < 1 for n, z in zip(names, information.diagonal(), strict=True)
    )

    # Pin the constant that saves most, condition the others on it, and repeat.
    pins, rows, gaps, prices = _offers(names, values, sizes, unit_costs)
    covariance, taken = (axes / precisions) @ axes.T, []
    while pins:
        leverage = rows @ covariance
        variances = np.maximum(np.einsum("ij,ij->i", leverage, rows), 1e-300)
        savings = 0.5 * (np.log(_PRIOR_VARIANCE / variances) - gaps**2 / variances) - prices
        best = int(np.argmax(savings))
        if not savings[best] > 0:
            break
        cost, pin = cost - float(savings[best]), pins[best]
        gaps = gaps - rows @ leverage[best] * gaps[best] / variances[best]
        covariance = covariance - np.outer(leverage[best], leverage[best]) / variances[best]
        prices[[pin.name in (other.name, other.twin) for other in pins]] = _NEVER
        taken.append(pin)
    return cost, taken


def doubtful(information: np.ndarray) -> np.ndarray:
    """Whether each coefficient is within two standard errors of zero."""
    strengths, axes = np.linalg.eigh(information)
    return axes**2 @ (1 / (strengths.clip(0) + 1 / _PRIOR_VARIANCE)) > 1 / 2**2


def starts_cost(information: np.ndarray) -> float:
    """Likewise, given the information about each start, in the variables' spreads."""
    return 0.5 * float(np.log1p(np.linalg.eigvalsh(information).clip(0) * _PRIOR_VARIANCE).sum())


def _offers(
    names: Sequence[str], values: np.ndarray, sizes: np.ndarray, unit_costs: Mapping[str, float]
) -> tuple[list[Pin], np.ndarray, np.ndarray, np.ndarray]:
    """Each conceivable pin, as a linear condition on the constants, with its miss and its price."""
    offers, unit = [], np.eye(len(names))
    for i, (name, value) in enumerate(zip(names, values.tolist(), strict=True)):
        if name[0] in EXPONENT_SYMBOLS:
            factor, price = float(round(value)), _WHOLE_EXPONENT
        else:
            factor, price = float(np.sign(value)), unit_costs.get(name, _UNIT)
        if abs(factor - value) < 0.3 * abs(factor) and name[0] not in PLACE_SYMBOLS + "s":
            offers.append((Pin(name, factor), unit[i], (factor - value) / sizes[i], price))
        for j, twin in enumerate(names[:i]):
            if name[0] == twin[0] not in PLACE_SYMBOLS + "s" and abs(
                abs(values[j]) - abs(value)
            ) < 0.3 * abs(value):
                factor = float(np.sign(value * values[j]))
                same = name[0] != "c" or name.split(":")[2] == twin.split(":")[2]
                row = unit[i] - factor * sizes[j] / sizes[i] * unit[j]
                gap = (factor * values[j] - value) / sizes[i]
                offers.append((Pin(name, factor, twin), row, gap, _SAME_TERM if same else _TWIN))
    rows, gaps, prices = (np.array([offer[k] for offer in offers]) for k in (1, 2, 3))
    return [offer[0] for offer in offers], rows, gaps, prices
