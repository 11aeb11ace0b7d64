"""Whether the data has covered enough states to rule out terms that would matter from other starts.

A run is one line among the states of several variables. A term that is idle along that line leaves
no residual and makes no rival, and yet the law may need it elsewhere.
"""

from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement
from operator import mul

import numpy as np

from physix.equations import Equation, Expr, Name, Number
from physix.numerics.program import compile_equation
from physix.numerics.shooting import Estimate, Shooter
from physix.selection.anatomy import Shape
from physix.selection.consensus import AGREEMENT, other_starts, other_times
from physix.selection.pool import about_constants
from physix.selection.standings import Standing

# A term may be this many standard errors larger than it is fitted to be.
_ERRORS = 2.0
# With more variables than this, products of two are too many to try.
_FEW = 4


@dataclass(frozen=True)
class OpenTerm:
    variable: str
    term: Expr
    share: float
    """Of other starts, from which it could change the curves by more than agreement allows."""


def weightiest_open_term(standing: Standing) -> OpenTerm | None:
    """Of the plain terms that the law lacks, each as large as the data would let it be."""
    pool, fit = standing.pool, standing.fit
    samples, equation, n = pool.samples, fit.candidate.equation, len(fit.program.variables)
    lacking = {
        f"open {x} {powers}": (x, reduce(mul, map(Name, powers)) if powers else Number(1.0))
        for x in equation.variables
        for degree in range(3 if n <= _FEW else 2)
        for powers in combinations_with_replacement(sorted(equation.variables), degree)
        if x not in pool.pricing.rate_of and (x, Shape(powers)) not in fit.anatomy.terms
    }
    rates = dict(equation.items())
    for name, (x, term) in lacking.items():
        rates[x] += Name(name) * term
    program = compile_equation(Equation.of(rates, equation.inputs))
    constants = np.array([fit.values.get(name, 0.0) for name in program.constants])
    shooter = Shooter(samples, pool.shooter.floor, pool.shooter.tolerance)
    padded = Estimate(constants, fit.estimate.segments, fit.estimate.starts)
    if not (lacking and (padded := shooter.descend(program, padded, iterations=0)).ok):
        return None
    added = np.array([name in lacking for name in program.constants])
    moves = _allowed_moves(padded, added, pool.trust)

    t, exceeded = other_times(samples), []
    whole, scales = np.array([[0, len(t)]]), samples.spreads[samples.measured]
    for start in other_starts(standing)[:, None]:
        out = shooter.fly(program, constants, start, 0 * start, whole, t, n + len(constants))
        if out is not None:
            slopes = out[:, n:].reshape(len(t), n, -1)[:, samples.measured, n:]
            shifts = slopes @ moves / scales[:, None]
            variance = (out[:, samples.measured] / scales).var(axis=0).sum()
            exceeded.append((shifts**2).mean(axis=0).sum(axis=0) > AGREEMENT * variance)
    shares = np.sum(exceeded or [[0]], axis=0) / max(1, len(exceeded))
    name = np.array(program.constants)[added][np.argmax(shares)]
    return OpenTerm(*lacking[name], float(shares.max()))


def _allowed_moves(padded: Estimate, added: np.ndarray, trust: float) -> np.ndarray:
    """A column for each added constant: it, and what the law's own do to make up for it."""
    normal = about_constants(padded)
    sizes = np.sqrt(normal.diagonal().clip(1e-300))
    information, pull = normal[:, :-1] / sizes / sizes[:, None], normal[:, -1] / sizes
    own = information[~added][:, ~added] + 1e-10 * np.eye(np.count_nonzero(~added))
    moves = np.eye(len(added))[:, added]
    moves[~added] = -np.linalg.solve(own, information[~added][:, added])
    strengths = np.einsum("ij,ik,kj->j", moves, information, moves).clip(1e-14)
    amounts = np.abs(pull @ moves) / strengths + _ERRORS / np.sqrt(trust * strengths)
    return moves * amounts / sizes[:, None]
