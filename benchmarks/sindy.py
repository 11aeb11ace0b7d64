"""PySINDy as a peer: every setting is tried, and the one that best follows the data is kept."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np
import pysindy

from physix.equations.equation import Equation
from physix.equations.tree import Expr, Name, Number
from physix.numerics.law import Law
from physix.numerics.r_squared import match
from physix.numerics.simulation import simulate
from physix.numerics.trajectory import Trajectory

DEGREES = (1, 2, 3)
THRESHOLDS = (1e-3, 0.01, 0.05, 0.2)


def plain(run: Trajectory) -> Law | None:
    """24 settings: degrees, thresholds, and plain or smoothed differences."""
    methods = (pysindy.FiniteDifference, pysindy.SmoothedFiniteDifference)
    equations: list[Equation] = []
    for degree, method in product(DEGREES, methods):
        equations += _equations(run, degree, pysindy.PolynomialLibrary(degree), method())
    return _best(run, equations)


def weak(run: Trajectory) -> Law | None:
    """24 settings: degrees, thresholds, and two widths of the test functions."""
    np.random.seed(0)  # WeakPDELibrary draws its windows from the global generator.
    equations: list[Equation] = []
    for degree, share in product(DEGREES, (0.05, 0.15)):
        library = pysindy.WeakPDELibrary(
            pysindy.PolynomialLibrary(degree), spatiotemporal_grid=run.t, H_xt=share * np.ptp(run.t)
        )
        equations += _equations(run, degree, library, None)
    return _best(run, equations)


def _equations(run: Trajectory, degree: int, library: object, method: object) -> Iterator[Equation]:
    """The equation that PySINDy finds at each threshold."""
    x = np.stack(list(run.values.values()), axis=1)
    names = [Name(name) for name in run.values]
    powers = pysindy.PolynomialLibrary(degree).fit(x).powers_
    for threshold in THRESHOLDS:
        with warnings.catch_warnings(action="ignore"):
            model = pysindy.SINDy(pysindy.STLSQ(threshold), library, method).fit(x, run.t)
        rates = [_polynomial(row, powers, names) for row in model.coefficients()]
        yield Equation(tuple(run.values), tuple(rates))


def _polynomial(coefficients: np.ndarray, powers: np.ndarray, names: list[Name]) -> Expr:
    """`powers` has a row for each coefficient, with the exponent of each variable."""
    total: Expr = Number(0.0)
    for coefficient, exponents in zip(coefficients.tolist(), powers, strict=True):
        if not coefficient:
            continue
        term: Expr = Number(coefficient)
        for name, exponent in zip(names, exponents, strict=True):
            for _ in range(exponent):
                term = term * name
        total = total + term
    return total


def _best(run: Trajectory, equations: Iterable[Equation]) -> Law | None:
    """The equation whose simulation from the first sample is closest to the data."""
    start = {name: float(values[0]) for name, values in run.values.items()}
    laws = []
    for equation in equations:
        curve = simulate(equation, {}, start, run.t)
        if curve.ok:
            score = match(run.values, curve.values)
            laws.append(Law(equation, {}, (start,), (curve,), score, {}, ()))
    return max(laws, key=lambda law: law.match, default=None)
