"""What other experiments could show: the start that best tells a law from its rivals, and the
terms that the runs so far cannot rule out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement, product
from operator import mul

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import Expr, Name, Number
from physix.numerics.law import Law
from physix.numerics.program import compile_equation
from physix.numerics.shooting import Estimate, Shooter
from physix.numerics.simulation import simulate
from physix.numerics.trajectory import Trajectory
from physix.selection.pool import information_about_constants
from physix.selection.ranking import AGREEMENT, Ranked, other_starts, other_times
from physix.selection.structure import Shape

Ranges = Mapping[str, tuple[float, float]]
State = dict[str, float]

_CORNERS, _INSIDE = 16, 12
# The mean square, in units of the noise, at which two curves differ: 25 nats in 200 samples.
_DIFFERENT = 0.25
# Curves this many spreads apart could not differ more, and neither could one that broke off.
_APART = 2.0
# A start from rest is the easiest to set up, so it wins if it is worth this share of the best.
_NEARLY = 0.9
# Clean data still carries the solver's error, as this share of its spread.
_LEAST_NOISE = 1e-3
# A term may be this many standard errors larger than it is fitted to be.
_ERRORS = 2.0
# With more variables than this, products of two are too many to try.
_FEW = 4


def next_experiment(
    law: Law, rivals: Sequence[Law], runs: Sequence[Trajectory], allowed: Ranges | None = None
) -> State | None:
    """The start from which `rivals` stray most from `law`, or None if none tells them apart.

    All were fitted to `runs`, and the experiment is like the first of those but for its start.
    Without `allowed`, it is sought within twice the range that the runs cover.
    """
    ranges = allowed or _around(law, runs)
    if not (rivals and ranges):
        return None
    rates = ranges.keys() & law.equation.rate_of.values()
    noise = {name: _noise(law, runs, name) for name in runs[0].values}
    starts = trial_starts(ranges, rates)
    worth = [_worth(law, rivals, start, runs[0], noise) for start in starts]
    if not max(worth):
        return None
    scores = [
        value * (_NEARLY if any(start[rate] for rate in rates) else 1)
        for start, value in zip(starts, worth, strict=True)
    ]
    return starts[int(np.argmax(scores))]


def trial_starts(ranges: Ranges, rates: set[str]) -> list[State]:
    """Corners of `ranges` and points inside, in round numbers, each also from rest."""
    rng = np.random.default_rng(0)
    low, high = np.transpose(list(ranges.values()))
    corners = rng.permutation(list(product((0, 1), repeat=len(ranges))))[:_CORNERS]
    # Each variable takes each of these levels once.
    levels = np.tile((np.arange(_INSIDE) + 0.5) / _INSIDE, (len(ranges), 1))
    points = low + (high - low) * np.vstack([corners, rng.permuted(levels, axis=1).T])
    moving = [dict(zip(ranges, point, strict=True)) for point in points]
    resting = [start | dict.fromkeys(rates, 0.0) for start in moving]
    rounded = (tuple(_round(start[x], *ranges[x]) for x in ranges) for start in resting + moving)
    return [dict(zip(ranges, values, strict=True)) for values in dict.fromkeys(rounded)]


def _round(value: float, low: float, high: float) -> float:
    digits = 1 - int(np.floor(np.log10(high - low or 1.0)))
    return float(min(max(round(float(value), digits), low), high))


def _around(law: Law, runs: Sequence[Trajectory]) -> Ranges:
    """For what is measured, and its rates. A quantity that has kept its sign goes on keeping it."""
    rates = {rate for name, rate in law.equation.rate_of.items() if name in runs[0].values}
    ranges = {}
    for name in (x for x in law.equation.variables if x in rates or x in runs[0].values):
        values = np.concatenate([curve.values[name] for curve in law.curves])
        low, high = np.nanmin(values), np.nanmax(values)
        margin = (high - low) / 2
        if name in rates:
            ends = min(low - margin, 0), max(high + margin, 0)
        else:
            ends = (
                max(low - margin, low / 2 if low >= 0 else -np.inf),
                min(high + margin, high / 2 if high <= 0 else np.inf),
            )
        ranges[name] = (float(f"{ends[0]:.6g}"), float(f"{ends[1]:.6g}"))
    return ranges


def _noise(law: Law, runs: Sequence[Trajectory], name: str) -> tuple[float, float]:
    """What `law` leaves of a variable: at the least, and as a share of a curve's spread.

    Noise may or may not grow with the signal, so a new curve is taken to have the greater.
    """
    pairs = [(r.values[name], c.values[name]) for r, c in zip(runs, law.curves, strict=True)]
    left = np.array([np.sqrt(np.nanmean((y - curve) ** 2)) for y, curve in pairs])
    spreads = np.array([np.nanstd(y) or 1.0 for y, _ in pairs])
    return float(left.min()), max(float((left / spreads).min()), _LEAST_NOISE)


def _worth(
    law: Law,
    rivals: Sequence[Law],
    start: State,
    like: Trajectory,
    noise: Mapping[str, tuple[float, float]],
) -> float:
    """Logarithms are summed, so that ruling out two rivals beats ruling out one twice over."""

    def curves(candidate: Law) -> np.ndarray:
        initial = {**candidate.initial, **start}
        initial = {name: initial[name] for name in candidate.equation.variables}
        run = simulate(candidate.equation, candidate.params, initial, like.t, inputs=like.inputs)
        return np.array([run.values[name] for name in noise])

    expected = curves(law)
    if not np.isfinite(expected).all():
        return 0.0
    with np.errstate(all="ignore"):
        least, share = np.transpose(list(noise.values()))[:, :, None]
        sigma = np.maximum(least, share * expected.std(axis=1, keepdims=True)) + 1e-300
        gaps = [np.fmin(np.abs(curves(r) - expected) / sigma, _APART / share) for r in rivals]
    squares = np.array([np.mean(gap**2) for gap in gaps])
    return float(np.log(np.maximum(squares / _DIFFERENT, 1)).sum())


@dataclass(frozen=True)
class OpenTerm:
    variable: str
    term: Expr
    share: float
    """Of other starts, from which it could change the curves by more than agreement allows."""


def largest_open_term(entry: Ranked) -> OpenTerm | None:
    """Of the plain terms that the law lacks, each as large as the data would let it be."""
    pool, fit = entry.pool, entry.fit
    samples, equation, n = pool.samples, fit.candidate.equation, len(fit.program.variables)
    lacking = {
        f"open {x} {powers}": (x, reduce(mul, map(Name, powers)) if powers else Number(1.0))
        for x in equation.variables
        for degree in range(3 if n <= _FEW else 2)
        for powers in combinations_with_replacement(sorted(equation.variables), degree)
        if x not in pool.form_costs.rate_of and (x, Shape(powers)) not in fit.structure.terms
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
    for start in other_starts(entry)[:, None]:
        out = shooter.shoot(program, constants, start, 0 * start, whole, t, n + len(constants))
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
    normal = information_about_constants(padded)
    sizes = np.sqrt(normal.diagonal().clip(1e-300))
    information, pull = normal[:, :-1] / sizes / sizes[:, None], normal[:, -1] / sizes
    own = information[~added][:, ~added] + 1e-10 * np.eye(np.count_nonzero(~added))
    moves = np.eye(len(added))[:, added]
    moves[~added] = -np.linalg.solve(own, information[~added][:, added])
    strengths = np.einsum("ij,ik,kj->j", moves, information, moves).clip(1e-14)
    amounts = np.abs(pull @ moves) / strengths + _ERRORS / np.sqrt(trust * strengths)
    return moves * amounts / sizes[:, None]
