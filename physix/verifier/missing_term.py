"""Which simple term the residual of a fitted law looks like, from the visible data alone.

The part of each variable's change that the law leaves unexplained is averaged over short windows,
which tames the noise without differentiating it, and regressed on one candidate at a time. What a
change of the law's own constants could explain is taken out first.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from physix.equations import Expr, Name, Number, call, to_text
from physix.equations.tree import TIME
from physix.numerics import Law, Simulation, Trajectory, evaluate
from physix.problems import Problem
from physix.verifier.features import measure

# The best of a hundred candidates explains a tenth or so of pure noise.
_MIN_SHARE = 0.3
_MIN_WINDOWS = 12


@dataclass(frozen=True)
class MissingTerm:
    variable: str
    """Whose rate lacks the term."""
    term: str
    share: float
    """How much of what is left in that rate the term explains."""


def missing_term(problem: Problem, law: Law) -> MissingTerm | None:
    if any(np.isnan(y).any() for run in problem.experiments for y in run.values.values()):
        return None
    runs = [
        _Run(run, curve, law) for run, curve in zip(problem.experiments, law.curves, strict=True)
    ]
    with np.errstate(all="ignore"):
        found = [
            term
            for variable, rate in law.equation.items()
            if variable not in law.equation.rate_of and variable in runs[0].changes
            for term in _explanations(variable, rate, law, runs)
        ]
    return max(found, key=lambda term: term.share, default=None)


class _Run:
    def __init__(self, run: Trajectory, curve: Simulation, law: Law) -> None:
        self.values = {**curve.values, **run.values, **run.inputs, TIME: run.t}
        self.changes = {name: np.diff(y) for name, y in run.values.items()}
        for position, rate in law.equation.rate_of.items():
            if position in run.values and rate not in run.values and np.diff(run.t).all():
                self.changes[rate] = np.diff(np.gradient(run.values[position], run.t))
        self._steps = np.diff(run.t)
        period = measure(run.t, next(iter(run.values.values()))).period
        span = min(1 / 12, (period or np.inf) / (2 * np.ptp(run.t)))
        self._window = np.hanning(max(2, round(span * len(run.t))) + 2)[1:-1]

    def windowed(self, increments: np.ndarray) -> np.ndarray:
        return np.convolve(increments, self._window, "valid")[:: len(self._window) // 2]

    def integral(self, expr: Expr, params: Mapping[str, float]) -> np.ndarray:
        values = evaluate(expr, {**self.values, **params})
        return self.windowed((values[1:] + values[:-1]) / 2 * self._steps)


def _explanations(variable: str, rate: Expr, law: Law, runs: list[_Run]) -> Iterator[MissingTerm]:
    def integral(expr: Expr, params: Mapping[str, float] = law.params) -> np.ndarray:
        return np.concatenate([run.integral(expr, params) for run in runs])

    explained = integral(rate)
    left = np.concatenate([run.windowed(run.changes[variable]) for run in runs]) - explained
    nudged = (
        {**law.params, name: value * (1 + 1e-6) or 1e-6} for name, value in law.params.items()
    )
    own = np.column_stack([left * 0, *(integral(rate, params) - explained for params in nudged)])
    if len(left) < _MIN_WINDOWS or not (np.isfinite(own).all() and np.isfinite(left).all()):
        return
    own /= np.abs(own).max(axis=0) + 1e-300
    inverse = np.linalg.pinv(own, 1e-6)
    left = left - own @ (inverse @ left)
    for term in _candidates(law.equation.variables):
        whole = integral(term)
        new = whole - own @ (inverse @ whole)
        share = (new @ left) ** 2 / ((new @ new) * (left @ left))
        # A term that the law already holds leaves only rounding error in `new`.
        if new @ new > 1e-8 * (whole @ whole) and share > _MIN_SHARE:
            yield MissingTerm(variable, to_text(term), float(share))


def _candidates(variables: tuple[str, ...]) -> Iterator[Expr]:
    names = [Name(variable) for variable in variables]
    yield from (Number(1), Name(TIME))
    for x in names:
        yield from (x, x**2, x * call("abs", x), x**3, call("sign", x), call("sin", x))
    yield from (x * y for x, y in combinations(names, 2))
    yield from (x**2 * y for x, y in permutations(names, 2))
