"""A law with every monomial in it. It explains nothing, but it follows the data between samples."""

import numpy as np
from scipy.interpolate import CubicSpline

from physix.numerics.program import compile_equation
from physix.numerics.samples import Samples
from physix.numerics.shooting import Estimate, Shooter
from physix.search.forms import Form, Term, coefficient, linear_term
from physix.search.pool import Pool
from physix.search.prior import monomials

_MOST_CONSTANTS, _VALUES_A_CONSTANT = 60, 6
_RIDGE = 1e-2


def fit_polynomial(pool: Pool, blank: Form) -> Pool | None:
    """A pool that holds only that law, on the segments of `pool` or else on shorter ones."""
    samples, n, rate_of = pool.samples, pool.prior.n, pool.prior.rate_of
    rows = [row for row in blank.open_rows if row not in rate_of]
    powers = [p for degree in range(4 if n <= 2 else 3) for p in monomials(n, degree)]
    affordable = min(_MOST_CONSTANTS, np.count_nonzero(samples.weights) / _VALUES_A_CONSTANT)
    if len(powers) * len(rows) > affordable:
        return None
    form, links = blank, {}
    for row in blank.open_rows:
        form = form.with_row(row, map(Term, powers))
        if row in rate_of:
            form = form.with_row(row, [linear_term(rate_of[row], n)])
            links[coefficient(row, form.rows[row][0])] = 1.0

    # First over the shortest of segments, and by plain least squares. With few samples to a cycle
    # the smoother takes the signal for noise, so the samples as they are get a turn too.
    program, segments = compile_equation(form.equation()), samples.short_segments(1.0, fewest=3)
    shooter, fits = Shooter(samples, steps_per_sample=20, tolerance=1e-5), []
    raw = np.where(samples.weights > 0, samples.observed, samples.states)
    for states, slopes in ((samples.states, samples.slopes), (raw, _raw_slopes(samples, raw))):
        sizes = _regress(powers, states, slopes)
        values = {coefficient(r, Term(p)): sizes[i, r] for i, p in enumerate(powers) for r in rows}
        constants = np.array([(values | links)[name] for name in program.constants])
        start = Estimate(constants, segments, states[segments[:, 0]])
        fits.append(shooter.descend(program, start, iterations=2, enough=1.0))
    best = min(fits, key=lambda fit: fit.misfit)
    start = best if best.ok else Estimate(0 * constants, segments, raw[segments[:, 0]])
    best = shooter.descend(program, start, iterations=20, enough=1.0)
    pool.shooter.work += shooter.work
    if not best.ok:
        return None
    values = dict(zip(program.constants, best.constants, strict=True))
    for home in (pool, Pool(pool.shooter, segments, pool.prior)):
        if home.attempt(form, values, best.predicted[home.segments[:, 0]], iterations=15):
            return home
    return None


def _raw_slopes(samples: Samples, states: np.ndarray) -> np.ndarray:
    slopes = samples.slopes.copy()
    for first, end in samples.stretches:
        t, once = np.unique(samples.t[first:end], return_index=True)
        if len(t) > 3:
            slopes[first:end] = CubicSpline(t, states[first + once])(samples.t[first:end], 1)
    return slopes


def _regress(powers: list[tuple[int, ...]], states: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    table = np.stack([(states**p).prod(axis=1) for p in powers], axis=1)
    norms = np.abs(table).max(axis=0) + 1e-300
    table /= norms
    gram = table.T @ table + _RIDGE**2 * np.eye(len(powers))
    return np.linalg.solve(gram, table.T @ slopes) / norms[:, None]
