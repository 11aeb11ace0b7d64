"""What a form's fitted constants cost in nats, and which are better given a special value.

The cost is the Occam factor of Laplace's approximation: the more precisely the data fixes a
constant, the more it costs. Each is measured in a size of its own, so units do not matter. A
constant that may be 1, a whole exponent or equal to another is cheaper if it is constrained so.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from physix.numerics.fitting.shooting import Estimate
from physix.selection.free_forms import prices
from physix.selection.free_forms.structure import Kind, Role

# A constraint is considered if it would move a constant by less than this share.
_NEAR = 0.3
# A constant may have either sign and lie anywhere in about two decades: a width of 9 in
# logarithms. This is the variance of a normal prior with the same density.
_PRIOR_VARIANCE = 9**2 / (2 * np.pi)
# A coefficient within its error of zero would cost nothing, yet can lower the form's cost.
_NEGLIGIBLE_TERM_COST = 5.0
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


class _Condition(NamedTuple):
    """A constraint, as `row @ change = gap` for a change of the constants, each in its size."""

    constraint: Constraint
    row: np.ndarray
    gap: float


@dataclass(frozen=True, eq=False)
class FittedConstants:
    names: Sequence[str]
    roles: Sequence[Role]
    values: np.ndarray
    sizes: np.ndarray
    information: np.ndarray
    """Fisher's, about the constants, each in its size, with the starts left free."""

    @classmethod
    def of(
        cls,
        roles: Mapping[str, Role],
        values: np.ndarray,
        information: np.ndarray,
        spreads: Mapping[str, float],
    ) -> FittedConstants:
        """`spreads` are those of the quantities along which a constant may be a place."""
        sizes = np.abs(values) + 1e-300
        for i, role in enumerate(roles.values()):
            spread = spreads.get(str(role.of)) if role.is_point else None
            if spread:
                sizes[i] = np.hypot(spread, min(sizes[i], _FARTHEST_PLACE * spread))
            elif role.kind == Kind.EXPONENT:
                sizes[i] = max(0.5, 0.3 * sizes[i])
        scaled = sizes[:, None] * information * sizes
        return cls(list(roles), list(roles.values()), values, sizes, scaled)

    def z_scores(self) -> dict[str, float]:
        """Each one's size over its standard error."""
        eigenvalues, eigenvectors = self._eigen
        variances = eigenvectors**2 @ (1 / (eigenvalues + 1 / _PRIOR_VARIANCE))
        return dict(zip(self.names, (variances**-0.5).tolist(), strict=True))

    def cost(
        self, independent_share: float, expected_ones: Collection[str]
    ) -> tuple[float, list[Constraint]]:
        """In nats, and the constraints that bring it that low.

        Only that share of the samples counts. It is free for `expected_ones` to be 1.
        """
        eigenvalues, eigenvectors = self._eigen
        precisions = independent_share * eigenvalues + 1 / _PRIOR_VARIANCE
        cost = 0.5 * float(np.log(precisions * _PRIOR_VARIANCE).sum())
        for role, information in zip(self.roles, self.information.diagonal(), strict=True):
            if role.kind == Kind.COEFFICIENT and independent_share * information < 1:
                cost += _NEGLIGIBLE_TERM_COST

        conditions = list(self._conditions(expected_ones))
        if not conditions:
            return cost, []
        constraints = [each.constraint for each in conditions]
        rows = np.array([each.row for each in conditions])
        gaps = np.array([each.gap for each in conditions])
        costs = np.array([constraint.cost for constraint in constraints])
        covariance = (eigenvectors / precisions) @ eigenvectors.T

        # Greedily: take the constraint that saves most, condition the rest on it, and repeat.
        taken: list[Constraint] = []
        while True:
            leverage = rows @ covariance
            variances = np.maximum(np.einsum("ij,ij->i", leverage, rows), 1e-300)
            # The Savage-Dickey ratio of posterior to prior density, at the constraint.
            savings = 0.5 * (np.log(_PRIOR_VARIANCE / variances) - gaps**2 / variances) - costs
            best = int(np.argmax(savings))
            if not savings[best] > 0:
                return cost, taken
            cost -= float(savings[best])
            taken.append(constraints[best])
            gaps = gaps - rows @ leverage[best] * gaps[best] / variances[best]
            covariance = covariance - np.outer(leverage[best], leverage[best]) / variances[best]
            name = constraints[best].name
            costs[[name in (other.name, other.twin) for other in constraints]] = np.inf

    @cached_property
    def _eigen(self) -> tuple[np.ndarray, np.ndarray]:
        eigenvalues, eigenvectors = np.linalg.eigh(self.information)
        return eigenvalues.clip(0), eigenvectors

    def _conditions(self, expected_ones: Collection[str]) -> Iterator[_Condition]:
        """Each constraint that is near to being met."""
        identity = np.eye(len(self.names))
        values = self.values.tolist()
        sizes = self.sizes.tolist()
        for i, (name, role, value) in enumerate(zip(self.names, self.roles, values, strict=True)):
            if role.is_point:
                continue
            if role.kind == Kind.EXPONENT:
                special = float(round(value))
                price = prices.WHOLE_EXPONENT
            else:
                special = 1.0 if value > 0 else -1.0
                price = 0.0 if name in expected_ones else prices.EQUALS_ONE
            if abs(special - value) < _NEAR * abs(special):
                gap = (special - value) / sizes[i]
                yield _Condition(Constraint(name, special, price), identity[i], gap)

            for j, other_role in enumerate(self.roles[:i]):
                sign = 1.0 if value * values[j] > 0 else -1.0
                gap = sign * values[j] - value
                if other_role.kind == role.kind and abs(gap) < _NEAR * abs(value):
                    price = (
                        prices.SAME_COEFFICIENT if other_role == role else prices.EQUAL_CONSTANTS
                    )
                    row = identity[i] - sign * sizes[j] / sizes[i] * identity[j]
                    yield _Condition(
                        Constraint(name, sign, price, self.names[j]), row, gap / sizes[i]
                    )


def starts_cost(information: np.ndarray) -> float:
    """In nats, given the information about each start, in the variables' spreads."""
    eigenvalues = np.linalg.eigvalsh(information).clip(0)
    return 0.5 * float(np.log1p(eigenvalues * _PRIOR_VARIANCE).sum())


def information_about_constants(estimate: Estimate) -> np.ndarray:
    """The Schur complement of the normal equations: less what a change of starts could imitate."""
    grams = estimate.grams
    n = estimate.starts.shape[1]
    scales = 1 / np.sqrt(np.einsum("sii->si", grams[:, :n, :n])[:, :, None] + 1e-300)
    of_starts = scales * grams[:, :n, :n] * scales.transpose(0, 2, 1) + 1e-12 * np.eye(n)
    mixed = scales * grams[:, :n, n:]
    imitated = np.einsum("sij,sik->jk", mixed[:, :, :-1], np.linalg.solve(of_starts, mixed))
    # The last column is that of the residual.
    return (grams[:, n:, n:].sum(axis=0) - imitated)[:, :-1]
