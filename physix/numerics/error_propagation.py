"""The covariance of a fit's unknowns, and the errors of any quantity that depends on them.

Errors are propagated to first order (the delta method). A combination of unknowns that has no
effect on the curves lies in the null space, and whatever depends on it is undetermined.
`fitting/standard_errors.py` estimates all this for a fit.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

ERRORS_METHOD = "noise-spectrum-2"
"""Names how `Law.errors` is computed, and changes when that does."""

# A quantity is undetermined if the part of its gradient in the null space is this large. That is as
# a share of the largest gradient asked for, so a curve's points that hardly move stay determined.
_NULL_SHARE = 1e-4


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Each array has an entry for each run, over its unknowns: its start, then the constants."""

    names: tuple[str, ...]
    scales: np.ndarray
    """The unit in which each unknown is measured here. It keeps the matrices near 1."""
    covariances: np.ndarray
    null_projections: np.ndarray
    """Onto the combinations of unknowns that have no effect on the curves."""
    degrees_of_freedom: int
    """Samples less unknowns."""

    def error(self, gradient: Mapping[str, np.ndarray | float], run: int = 0) -> np.ndarray:
        """Of quantities with these derivatives by the unknowns. Infinite where undetermined."""
        shape = np.broadcast_shapes(*map(np.shape, gradient.values()))
        columns = [np.broadcast_to(gradient.get(name, 0.0), shape) for name in self.names]
        with np.errstate(all="ignore"):
            rows = np.stack(columns, axis=-1) * self.scales[run]
            size = np.abs(rows[np.isfinite(rows)]).max(initial=0.0) or 1.0
            rows = rows / size
            in_null_space = ((rows @ self.null_projections[run]) ** 2).sum(axis=-1)
            variances = ((rows @ self.covariances[run]) * rows).sum(axis=-1)
            errors = size * np.sqrt(variances.clip(0))
            return np.where(in_null_space > _NULL_SHARE**2, np.inf, errors)

    def errors(self, names: Sequence[str], run: int = 0) -> dict[str, float]:
        """Of those of `names` that were fitted, and are determined."""
        errors = {name: float(self.error({name: 1.0}, run)) for name in names if name in self.names}
        return {name: error for name, error in errors.items() if 0 < error < np.inf}

    def covariance(self, names: Sequence[str]) -> np.ndarray:
        """In the first run. 0 for what was not fitted, and NaN for what is undetermined."""
        selection = np.equal.outer(np.array(names, object), np.array(self.names, object))
        is_undetermined = selection @ (self.null_projections[0].diagonal() > _NULL_SHARE**2)
        with np.errstate(all="ignore"):
            rows = np.where(is_undetermined[:, None], np.nan, selection * self.scales[0])
            return rows @ self.covariances[0] @ rows.T

    def with_source(
        self, name: str, error: float, shifts: Sequence[Mapping[str, float]]
    ) -> Uncertainty:
        """With one more unknown, measured apart. Its `error` moves the others by `shifts`."""
        moves = np.array([[run.get(x, 0.0) for x in self.names] for run in shifts]) / self.scales
        moves = np.column_stack([moves, np.ones(len(moves))])
        one_more = ((0, 0), (0, 1), (0, 1))
        return Uncertainty(
            names=(*self.names, name),
            scales=np.pad(self.scales, one_more[:2], constant_values=error),
            covariances=np.pad(self.covariances, one_more) + moves[:, :, None] * moves[:, None, :],
            null_projections=np.pad(self.null_projections, one_more),
            degrees_of_freedom=self.degrees_of_freedom,
        )

    def inseparable(self, names: Sequence[str]) -> tuple[tuple[str, ...], ...]:
        """Those of `names` that are undetermined, in groups that act only together."""
        linked = (np.abs(self.null_projections) > _NULL_SHARE**2).any(axis=0)
        _, component_of = connected_components(linked)
        groups: dict[int, list[str]] = {}
        for name in names:
            if name not in self.names:
                continue
            i = self.names.index(name)
            if linked[i, i]:
                groups.setdefault(component_of[i], []).append(name)
        return tuple(tuple(group) for group in groups.values())

    def redundant(self, names: Sequence[str]) -> list[str]:
        """As many of `names`, earliest first, as can be held without worsening the fit."""
        chosen = []
        projection = self.null_projections[0]
        for name in names:
            if name not in self.names:
                continue
            i = self.names.index(name)
            # A stricter test than for being undetermined, since this value is divided by below.
            if projection[i, i] > _NULL_SHARE:
                chosen.append(name)
                # Holding it removes one direction from the null space.
                projection = projection - np.outer(projection[i], projection[i]) / projection[i, i]
        return chosen
