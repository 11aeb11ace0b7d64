"""What each of several further terms would do for a fitted law: a score test, with no new fit.

All the terms are added with a coefficient of 0, and the law is simulated once with its Jacobian.
A term's column, less what the law's own unknowns can imitate, is then regressed on the residual.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import Expr, Name
from physix.numerics.fitting.fit_result import Fit, Values
from physix.numerics.trajectory import Trajectory
from physix.selection.layout import Layout
from physix.selection.simplify import tidied

AddedTerm = tuple[str, Expr]
"""The variable to whose rate it is added, and the term without its coefficient."""


@dataclass(frozen=True, eq=False)
class ScoreTest:
    padded: Fit
    """Of the law with all the terms, each with a coefficient of 0."""
    z_scores: np.ndarray
    """Each term's coefficient over its standard error, if that term alone were added."""
    shifts: np.ndarray
    """A column for each term: how the constants of `padded` move for one such standard error."""

    @property
    def gains(self) -> np.ndarray:
        """In log likelihood."""
        return self.z_scores**2 / 2


def score_test(
    equation: Equation,
    unknowns: Sequence[Values],
    terms: Sequence[AddedTerm],
    runs: Sequence[Trajectory],
) -> ScoreTest | None:
    """`unknowns` are the fitted ones. None if the law cannot be simulated with the terms."""
    by_coefficient = {f"term {number}": term for number, term in enumerate(terms)}
    at_zero = [{**run, **dict.fromkeys(by_coefficient, 0.0)} for run in unknowns]
    padded = Fit.at(with_terms(equation, by_coefficient), runs, at_zero)
    layout = Layout.of(runs, [padded])
    model = layout.linearise(padded)
    if model is None:
        return None

    noise = _noise(layout, model.residual)
    jacobian = model.jacobian / noise[:, None]
    column_norms = np.linalg.norm(jacobian, axis=0) + 1e-300
    jacobian /= column_norms

    # The columns are those of the starts, and then those of the constants.
    constants = padded.program.constants
    width = jacobian.shape[1]
    first_constant = width - len(constants)
    added = [first_constant + constants.index(name) for name in by_coefficient]
    own = np.setdiff1d(np.arange(width), added)

    # With each term, the law's own unknowns move so as to cancel as much of it as they can.
    directions = np.eye(width)[:, added]
    directions[own] = -np.linalg.lstsq(jacobian[:, own], jacobian[:, added], rcond=1e-7)[0]
    effects = jacobian @ directions
    effect_norms = np.linalg.norm(effects, axis=0).clip(1e-7)
    z_scores = (model.residual / noise) @ effects / effect_norms
    shifts = directions / effect_norms / column_norms[:, None]
    return ScoreTest(padded, z_scores, shifts[first_constant:])


def with_terms(equation: Equation, terms: Mapping[str, AddedTerm]) -> Equation:
    """`terms` are keyed by the names of their coefficients."""
    rates = dict(equation.items())
    for name, (variable, term) in terms.items():
        rates[variable] += tidied(Name(name) * term)
    return replace(equation, rates=tuple(rates.values()))


def _noise(layout: Layout, residual: np.ndarray) -> np.ndarray:
    """Each sample's standard deviation: any stated sigma, scaled to its variable's residual."""
    noise = np.ones(len(residual)) if layout.stated_sigma is None else layout.stated_sigma.copy()
    for rows in layout.variables:
        noise[rows] *= np.sqrt(np.mean((residual[rows] / noise[rows]) ** 2)) + 1e-300
    return noise
