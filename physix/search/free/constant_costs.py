"""What a form's constants cost, and which of them are better replaced by a round value or a twin.

This is Laplace's approximation to the marginal likelihood. Each constant is measured in a size of
its own, so the cost does not depend on units.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from physix.selection.form_prior import FormPrior
from physix.selection.structure import Kind, Role

# A pin is considered if it would move a constant by less than this share.
_NEAR = 0.3
# A constant may have either sign and lie anywhere in about two decades: 9 in logarithms.
_VARIANCE = 9**2 / (2 * np.pi)
# A coefficient within its error of zero would cost nothing, yet can lower the form's cost.
_IDLE_COST = 5.0
# In spreads. Beyond that, a place's distance from zero is an accident of the instrument.
_FARTHEST_PLACE = 30.0


@dataclass(frozen=True)
class Constraint:
    """`name` is `factor`, or `factor` times the constant `twin`."""

    name: str
    factor: float
    cost: float
    """Minus its log prior."""
    twin: str | None = None


@dataclass(frozen=True, eq=False)
class Constants:
    names: Sequence[str]
    roles: Sequence[Role]
    values: np.ndarray
    sizes: np.ndarray
    information: np.ndarray
    """About the constants, each in its size, with the starts left free."""

    @classmethod
    def of(
        cls,
        roles: Mapping[str, Role],
        values: np.ndarray,
        information: np.ndarray,
        spreads: Mapping[str, float],
    ) -> Constants:
        sizes = np.abs(values) + 1e-300
        for i, role in enumerate(roles.values()):
            if role.is_point and (spread := spreads.get(str(role.of))):
                sizes[i] = np.hypot(spread, min(sizes[i], _FARTHEST_PLACE * spread))
            elif role.kind == Kind.EXPONENT:
                sizes[i] = max(0.5, 0.3 * sizes[i])
        scaled = sizes[:, None] * information * sizes
        return cls(list(roles), list(roles.values()), values, sizes, scaled)

    def certainty(self) -> dict[str, float]:
        """How many standard errors each is from zero."""
        strengths, axes = self._principal
        variances = axes**2 @ (1 / (strengths + 1 / _VARIANCE))
        return dict(zip(self.names, (variances**-0.5).tolist(), strict=True))

    @cached_property
    def _principal(self) -> tuple[np.ndarray, np.ndarray]:
        strengths, axes = np.linalg.eigh(self.information)
        return strengths.clip(0), axes

    def cost(
        self, prior: FormPrior, trust: float, links: Collection[str]
    ) -> tuple[float, list[Constraint]]:
        """In nats, and the pins that bring it that low. Each of `links` is expected to be 1."""
        information = trust * self.information
        strengths, axes = self._principal
        precisions = trust * strengths + 1 / _VARIANCE
        cost = 0.5 * float(np.log(precisions * _VARIANCE).sum())
        for role, z in zip(self.roles, information.diagonal(), strict=True):
            cost += _IDLE_COST * bool(role.kind == Kind.COEFFICIENT and z < 1)

        # Pin the constant that saves most, condition the others on it, and repeat.
        constraints, rows, gaps, prices = self._offers(prior, links)
        covariance, taken = (axes / precisions) @ axes.T, []
        while constraints:
            leverage = rows @ covariance
            variances = np.maximum(np.einsum("ij,ij->i", leverage, rows), 1e-300)
            savings = 0.5 * (np.log(_VARIANCE / variances) - gaps**2 / variances) - prices
            best = int(np.argmax(savings))
            if not savings[best] > 0:
                break
            cost, constraint = cost - float(savings[best]), constraints[best]
            gaps = gaps - rows @ leverage[best] * gaps[best] / variances[best]
            covariance = covariance - np.outer(leverage[best], leverage[best]) / variances[best]
            prices[[constraint.name in (other.name, other.twin) for other in constraints]] = np.inf
            taken.append(constraint)
        return cost, taken

    def _offers(
        self, prior: FormPrior, links: Collection[str]
    ) -> tuple[list[Constraint], np.ndarray, np.ndarray, np.ndarray]:
        """Each conceivable pin, as a linear condition on the constants, its miss and its price."""
        offers, unit = [], np.eye(len(self.names))
        values, sizes = self.values.tolist(), self.sizes.tolist()
        for i, (name, role, value) in enumerate(zip(self.names, self.roles, values, strict=True)):
            if role.is_point:
                continue
            factor, price = (1.0 if value > 0 else -1.0), prior.unit * (name not in links)
            if role.kind == Kind.EXPONENT:
                factor, price = float(round(value)), prior.whole_exponent
            if abs(factor - value) < _NEAR * abs(factor):
                offers.append(
                    (Constraint(name, factor, price), unit[i], (factor - value) / sizes[i], price)
                )
            for j, other in enumerate(self.roles[:i]):
                factor = 1.0 if value * values[j] > 0 else -1.0
                gap = factor * values[j] - value
                if other.kind == role.kind and abs(gap) < _NEAR * abs(value):
                    row = unit[i] - factor * sizes[j] / sizes[i] * unit[j]
                    price = prior.same_term if other == role else prior.twin
                    offers.append(
                        (Constraint(name, factor, price, self.names[j]), row, gap / sizes[i], price)
                    )
        rows, gaps, prices = (np.array([offer[k] for offer in offers]) for k in (1, 2, 3))
        return [offer[0] for offer in offers], rows, gaps, prices


def starts_cost(information: np.ndarray) -> float:
    """In nats, given the information about each start, in the variables' spreads."""
    return 0.5 * float(np.log1p(np.linalg.eigvalsh(information).clip(0) * _VARIANCE).sum())
