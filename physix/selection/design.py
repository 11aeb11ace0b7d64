"""The next experiment: a start that tells a law from its rivals, and pins down its shape.

Each trial start is simulated, and scored by the sum of its gains.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product

import numpy as np

from physix.numerics.fit_result import unknowns_of
from physix.numerics.law import Law
from physix.numerics.program import compile_equation
from physix.numerics.simulation import run_tangents, simulate
from physix.numerics.trajectory import Trajectory
from physix.selection.structure import Kind, structure_of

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
# A run pins a constant down if it divides its variance by more than this.
_SHARPER = 1.5
# The share of a variable's allowed range by which a run must go beyond all earlier ones to be new.
_NEW_GROUND = 0.15


def next_experiment(
    law: Law,
    rivals: Sequence[Law],
    runs: Sequence[Trajectory],
    allowed: Ranges | None = None,
    explore: bool = False,
) -> State | None:
    """The start that would show most, or None if none would show anything.

    `law` and `rivals` were fitted to `runs`, and the experiment is like the first of those but for
    its start. Without `allowed`, it is sought within twice the range that the runs cover. With
    `explore`, it also counts to pin down thresholds and exponents, and to reach new states.
    """
    ranges = allowed or _around(law, runs)
    if not ranges or not (rivals or explore):
        return None
    rates = ranges.keys() & law.equation.rate_of.values()
    starts = trial_starts(ranges, rates)
    noise = {name: _noise(law, runs, name) for name in runs[0].values}
    design = _Design(law, runs, noise)

    worth = []
    for start in starts:
        gain = design.discrimination(rivals, start)
        if explore:
            gain += design.precision_gain(start) + design.new_ground(start, ranges)
        worth.append(gain)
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


class _Design:
    """What a run from some start would add to `runs`, if `law` is true."""

    def __init__(
        self, law: Law, runs: Sequence[Trajectory], noise: Mapping[str, tuple[float, float]]
    ) -> None:
        self.law, self.runs, self.names = law, runs, list(noise)
        self.least_noise, self.noise_share = np.transpose(list(noise.values()))[:, :, None]
        self.program = compile_equation(law.equation)
        roles = structure_of(law.equation).roles
        self.shape_constants = [
            i
            for i, name in enumerate(self.program.constants)
            if name in roles and roles[name].kind != Kind.COEFFICIENT
        ]
        """Thresholds, exponents and other constants inside functions, by their number."""
        self._expected: dict[tuple[float, ...], np.ndarray] = {}

    @np.errstate(all="ignore")
    def discrimination(self, rivals: Sequence[Law], start: State) -> float:
        """How far the rivals stray. Ruling out two beats ruling out one twice over."""
        expected = self._expected_curves(start)
        if not np.isfinite(expected).all():
            return 0.0
        sigma = self._sigma(expected)
        gain = 0.0
        for rival in rivals:
            gaps = np.abs(self._curves(rival, start) - expected) / sigma
            mean_square = np.mean(np.fmin(gaps, _APART / self.noise_share) ** 2)
            gain += np.log(max(mean_square / _DIFFERENT, 1.0))
        return float(gain)

    @np.errstate(all="ignore")
    def precision_gain(self, start: State) -> float:
        """By how much the variances of the shape constants would shrink (Ds-optimal design)."""
        if not self.shape_constants:
            return 0.0
        before = self._variances(self._information_so_far)
        after = self._variances(self._information_so_far + self._information(start, self.runs[0]))
        gains = np.log(before / after / _SHARPER)
        return float(gains[gains > 0].sum())

    def new_ground(self, start: State, ranges: Ranges) -> float:
        """How far it would go beyond all runs. A term that acts only there has left no trace."""
        gain = 0.0
        for name, curve in zip(self.names, self._expected_curves(start), strict=True):
            low, high = ranges.get(name, (0.0, 0.0))
            if not (high > low and np.isfinite(curve).any()):
                continue
            seen = np.concatenate([run.values[name] for run in self.runs])
            reached = np.clip(curve, low, high)
            above = max(np.nanmax(reached) - np.nanmax(seen), 0.0)
            below = max(np.nanmin(seen) - np.nanmin(reached), 0.0)
            share = (above + below) / (high - low)
            gain += share / _NEW_GROUND if share > _NEW_GROUND else 0.0
        return gain

    def _expected_curves(self, start: State) -> np.ndarray:
        key = tuple(start.values())
        if key not in self._expected:
            self._expected[key] = self._curves(self.law, start)
        return self._expected[key]

    def _curves(self, law: Law, start: State) -> np.ndarray:
        """A row for each measured variable."""
        like = self.runs[0]
        run = simulate(law.equation, law.params, _full(law, start), like.t, inputs=like.inputs)
        return np.array([run.values[name] for name in self.names])

    def _sigma(self, curves: np.ndarray) -> np.ndarray:
        spreads = curves.std(axis=1, keepdims=True)
        return np.maximum(self.least_noise, self.noise_share * spreads) + 1e-300

    @cached_property
    def _information_so_far(self) -> np.ndarray:
        starts = unknowns_of(self.law)
        each = [self._information(s, run) for s, run in zip(starts, self.runs, strict=False)]
        return np.sum(each, axis=0)

    def _information(self, start: State, like: Trajectory) -> np.ndarray:
        """Fisher's, about the constants, from a run like that one. Zero if the run breaks off."""
        program, variables = self.program, self.program.variables
        constants = np.array([self.law.params[name] for name in program.constants])
        first = [*_full(self.law, start).values()]
        tangents = run_tangents(program, constants, first, like.t, like.inputs)
        measured = [variables.index(name) for name in self.names]
        sigma = self._sigma(self._expected_curves(start))
        slopes = tangents[:, measured, len(variables) :] / sigma.T[:, :, None]
        jacobian = slopes.reshape(-1, len(constants))
        information = jacobian.T @ jacobian
        return information if np.isfinite(information).all() else np.zeros_like(information)

    def _variances(self, information: np.ndarray) -> np.ndarray:
        """Of the shape constants."""
        sizes = np.sqrt(information.diagonal()) + 1e-150
        scaled = information / np.outer(sizes, sizes) + 1e-12 * np.eye(len(sizes))
        return (np.linalg.inv(scaled).diagonal() / sizes**2)[self.shape_constants]


def _full(law: Law, start: State) -> State:
    """A variable that `start` leaves out starts as it was fitted."""
    initial = {**law.initial, **start}
    return {name: initial[name] for name in law.equation.variables}
