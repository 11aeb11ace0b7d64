"""A law with every monomial in it. It explains nothing, but it follows the data between samples."""

import numpy as np
from scipy.interpolate import CubicSpline

from physix.numerics.program import compile_equation
from physix.numerics.samples import Samples
from physix.numerics.shooting import Estimate, Shooter
from physix.search.terms.forms import Draft, Frame, Term, monomials
from physix.search.terms.vocabulary import with_inputs
from physix.selection.pool import Pool

_MOST_CONSTANTS, _VALUES_A_CONSTANT = 60, 6
_RIDGE = 1e-2


def fit_polynomial(pool: Pool[Draft], frame: Frame) -> Pool[Draft] | None:
    """A pool that holds only that law, on the segments of `pool` or else on shorter ones."""
    samples, n = pool.samples, len(frame.names)
    rows = [row for row in frame.rows if row not in frame.rate_of]
    powers = [p for degree in range(4 if n <= 2 else 3) for p in monomials(n, degree)]
    affordable = min(_MOST_CONSTANTS, np.count_nonzero(samples.weights) / _VALUES_A_CONSTANT)
    if len(powers) * len(rows) > affordable:
        return None
    terms = {row: map(Term, powers) if row in rows else [frame.link(row)] for row in frame.rows}
    draft = frame.draft(frame.blank.with_rows(terms))

    # First over the shortest of segments, and by plain least squares. With few samples to a cycle
    # the smoother takes the signal for noise, so the samples as they are get a turn too.
    program, segments = compile_equation(draft.equation), samples.short_segments(1.0, fewest=3)
    shooter, fits = Shooter(samples, steps_per_sample=20, tolerance=1e-5), []
    raw = np.where(samples.weights > 0, samples.observed, samples.states)
    for states, slopes in ((samples.states, samples.slopes), (raw, _raw_slopes(samples, raw))):
        sizes = _regress(powers, with_inputs(states, samples.inputs), slopes)
        values = {Term(p).coefficient(r): sizes[i, r] for i, p in enumerate(powers) for r in rows}
        constants = np.array([values.get(draft.constants[name], 1.0) for name in program.constants])
        start = Estimate(constants, segments, states[segments[:, 0]])
        fits.append(shooter.descend(program, start, iterations=2, enough=1.0))
    best = min(fits, key=lambda fit: fit.misfit)
    start = best if best.ok else Estimate(0 * constants, segments, raw[segments[:, 0]])
    best = shooter.descend(program, start, iterations=20, enough=1.0)
    pool.shooter.work += shooter.work
    if not best.ok:
        return None
    named = dict(zip(program.constants, best.constants, strict=True))
    for home in (pool, Pool[Draft](pool.shooter, segments, pool.pricing)):
        if home.attempt(draft, named, best.predicted[home.segments[:, 0]], iterations=15):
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
