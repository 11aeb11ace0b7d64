"""Finding the simple term, such as x**3, that a fitted law's residual looks like.

The method is a weak-form regression. A variable's measured change and the integral of its rate are
both summed over short windows, which averages the noise and avoids differentiating it. Their
difference is regressed on one candidate term at a time, after projecting out all that a change of
the law's constants could explain.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from physix.equations.printing import to_text
from physix.equations.tree import TIME, Expr, Name, Number, call, evaluate
from physix.numerics.law import Law
from physix.numerics.simulation import Simulation
from physix.numerics.trajectory import Trajectory
from physix.problems.problem import Problem
from physix.verifier.features import measure

# A term must explain this share. The best of a hundred candidates explains about 0.1 of pure noise.
_MIN_SHARE = 0.3
_MIN_WINDOWS = 12
# A window covers this share of its run, or half a period if that is less.
_MAX_WINDOW_SHARE = 1 / 12
# The relative step of the finite differences with respect to the constants.
_STEP = 1e-6


@dataclass(frozen=True)
class MissingTerm:
    variable: str
    """The variable whose rate lacks the term."""
    term: str
    share: float
    """The share of that rate's squared residual which the term explains."""


def find_missing_term(problem: Problem, law: Law) -> MissingTerm | None:
    """The best candidate over all rates. None if none explains enough, or the data has gaps."""
    if any(np.isnan(y).any() for run in problem.experiments for y in run.values.values()):
        return None
    runs = [
        _WindowedRun(run, curve, law)
        for run, curve in zip(problem.experiments, law.curves, strict=True)
    ]
    found: list[MissingTerm] = []
    with np.errstate(all="ignore"):
        for variable, rate in law.equation.items():
            is_definition = variable in law.equation.rate_of  # As x' = vx is.
            if not is_definition and variable in runs[0].increments:
                found.extend(_terms_that_explain(variable, rate, law, runs))
    return max(found, key=lambda term: term.share, default=None)


class _WindowedRun:
    """One run, with sums over Hann windows that overlap by half."""

    def __init__(self, run: Trajectory, curve: Simulation, law: Law) -> None:
        # The law's curve stands in for any variable that was not measured.
        self._values = {**curve.values, **run.values, **run.inputs, TIME: run.t}
        self._time_steps = np.diff(run.t)
        self._window = _hann_window(run)

        # Each variable's change from one sample to the next.
        self.increments = {name: np.diff(y) for name, y in run.values.items()}
        for position, rate in law.equation.rate_of.items():
            # An unmeasured velocity is estimated from its position, unless a time repeats.
            if position in run.values and rate not in run.values and self._time_steps.all():
                self.increments[rate] = np.diff(np.gradient(run.values[position], run.t))

    def change(self, variable: str) -> np.ndarray:
        """The variable's measured change in each window."""
        return self._window_sums(self.increments[variable])

    def integral(self, expr: Expr, params: Mapping[str, float]) -> np.ndarray:
        """The integral of `expr` in each window, by the trapezoidal rule."""
        values = evaluate(expr, {**self._values, **params})
        return self._window_sums((values[1:] + values[:-1]) / 2 * self._time_steps)

    def _window_sums(self, increments: np.ndarray) -> np.ndarray:
        stride = len(self._window) // 2
        return np.convolve(increments, self._window, "valid")[::stride]


def _hann_window(run: Trajectory) -> np.ndarray:
    first_variable = next(iter(run.values.values()))
    period = measure(run.t, first_variable).period or np.inf
    share_of_run = min(_MAX_WINDOW_SHARE, period / (2 * np.ptp(run.t)))
    length = max(2, round(share_of_run * len(run.t)))
    # The zeros at both ends are dropped.
    return np.hanning(length + 2)[1:-1]


def _terms_that_explain(
    variable: str, rate: Expr, law: Law, runs: list[_WindowedRun]
) -> Iterator[MissingTerm]:
    """Each candidate that explains enough of the residual of this one rate."""

    def integral(expr: Expr, params: Mapping[str, float]) -> np.ndarray:
        return np.concatenate([run.integral(expr, params) for run in runs])

    predicted = integral(rate, law.params)
    residual = np.concatenate([run.change(variable) for run in runs]) - predicted

    # How the prediction changes with each constant. The zeros serve a law with no constants.
    columns = [np.zeros(len(residual))]
    for name, value in law.params.items():
        stepped = value * (1 + _STEP) if value else _STEP
        columns.append(integral(rate, {**law.params, name: stepped}) - predicted)
    jacobian = np.column_stack(columns)
    is_finite = np.isfinite(jacobian).all() and np.isfinite(residual).all()
    if len(residual) < _MIN_WINDOWS or not is_finite:
        return
    jacobian /= np.abs(jacobian).max(axis=0) + 1e-300
    pseudoinverse = np.linalg.pinv(jacobian, rcond=1e-6)

    def orthogonal_part(vector: np.ndarray) -> np.ndarray:
        return vector - jacobian @ (pseudoinverse @ vector)

    residual = orthogonal_part(residual)
    for term in _candidate_terms(law.equation.variables):
        whole = integral(term, law.params)
        new = orthogonal_part(whole)
        # A term that the law already holds leaves only rounding error in `new`.
        is_new = new @ new > 1e-8 * (whole @ whole)
        share = (new @ residual) ** 2 / ((new @ new) * (residual @ residual))
        if is_new and share > _MIN_SHARE:
            yield MissingTerm(variable, to_text(term), float(share))


def _candidate_terms(variables: tuple[str, ...]) -> list[Expr]:
    names = [Name(variable) for variable in variables]
    terms: list[Expr] = [Number(1), Name(TIME)]
    for x in names:
        terms += [x, x**2, x * call("abs", x), x**3, call("sign", x), call("sin", x)]
    terms += [x * y for x, y in combinations(names, 2)]
    terms += [x**2 * y for x, y in permutations(names, 2)]
    return terms
