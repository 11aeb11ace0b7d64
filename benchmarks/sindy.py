"""PySINDy as a peer: every setting is tried, and the one that best follows the data is kept."""

import warnings
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import product
from operator import add, mul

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
    return _best(
        run,
        (
            equation
            for degree, method in product(DEGREES, methods)
            for equation in _equations(run, degree, pysindy.PolynomialLibrary(degree), method())
        ),
    )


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
    x, names = np.stack(list(run.values.values()), axis=1), [Name(name) for name in run.values]
    powers = pysindy.PolynomialLibrary(degree).fit(x).powers_
    for threshold in THRESHOLDS:
        with warnings.catch_warnings(action="ignore"):
            model = pysindy.SINDy(pysindy.STLSQ(threshold), library, method).fit(x, run.t)
        rates = [_polynomial(row, powers, names) for row in model.coefficients()]
        yield Equation(tuple(run.values), tuple(rates))


def _polynomial(sizes: np.ndarray, powers: np.ndarray, names: list[Name]) -> Expr:
    terms = [
        reduce(mul, [x for x, p in zip(names, row, strict=True) for _ in range(p)], Number(size))
        for size, row in zip(sizes.tolist(), powers, strict=True)
        if size
    ]
    return reduce(add, terms, Number(0.0))


def _best(run: Trajectory, equations: Iterable[Equation]) -> Law | None:
    start, laws = {name: float(values[0]) for name, values in run.values.items()}, []
    for equation in equations:
        if (curve := simulate(equation, {}, start, run.t)).ok:
            laws.append(
                Law(equation, {}, (start,), (curve,), match(run.values, curve.values), {}, ())
            )
    return max(laws, key=lambda law: law.match, default=None)
