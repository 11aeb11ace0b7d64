"""Choosing the next experiment: a start that tells a law from its rivals, and pins down its shape.

A few dozen trial starts are simulated. Each is scored by how far the rivals would stray from the
law, by how much the law's thresholds and exponents would be sharpened, and by how far it would go
beyond the states seen so far.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import product

import numpy as np

from physix.numerics.fitting.fit_result import unknowns_of
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.law import Law
from physix.numerics.simulation import run_tangents, simulate
from physix.numerics.trajectory import Trajectory
from physix.selection.free_forms.structure import Kind, structure_of

Ranges = Mapping[str, tuple[float, float]]
State = dict[str, float]

# So many trial starts lie at corners of the allowed ranges, and so many inside them.
_CORNERS = 16
_INSIDE = 12
# The mean square, in units of the noise, at which two curves differ: 25 nats in 200 samples.
_LEAST_DIFFERENCE = 0.25
# In spreads. No gap between curves counts for more, and one that broke off counts as this.
_LARGEST_GAP = 2.0
# A start from rest is the easiest to set up, so the score of any other is multiplied by this.
_MOVING_START_FACTOR = 0.9
# Clean data still carries the solver's error, as this share of its spread.
_LEAST_NOISE = 1e-3
# A run sharpens a constant if it divides its variance by more than this.
_LEAST_SHARPENING = 1.5
# The share of a variable's allowed range by which a run must go beyond all earlier ones to be new.
_LEAST_NEW_RANGE = 0.15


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
    ranges = allowed or _ranges_around_data(law, runs)
    if not ranges or not (rivals or explore):
        return None
    rates = ranges.keys() & law.equation.rate_of.values()
    design = _Design(law, runs)

    def score(start: State) -> float:
        gain = design.discrimination(rivals, start)
        if explore:
            gain += design.sharpening(start) + design.new_range(start, ranges)
        is_moving = any(start[rate] for rate in rates)
        return gain * _MOVING_START_FACTOR if is_moving else gain

    starts = trial_starts(ranges, rates)
    scores = [score(start) for start in starts]
    return starts[int(np.argmax(scores))] if max(scores) else None


def trial_starts(ranges: Ranges, rates: set[str]) -> list[State]:
    """Corners of `ranges` and a Latin hypercube inside, in round numbers, each also from rest."""
    rng = np.random.default_rng(0)
    low, high = np.transpose(list(ranges.values()))
    corners = rng.permutation(list(product((0, 1), repeat=len(ranges))))[:_CORNERS]
    levels = np.tile((np.arange(_INSIDE) + 0.5) / _INSIDE, (len(ranges), 1))
    inside = rng.permuted(levels, axis=1).T
    points = low + (high - low) * np.vstack([corners, inside])

    moving = [dict(zip(ranges, point, strict=True)) for point in points]
    resting = [start | dict.fromkeys(rates, 0.0) for start in moving]
    rounded = [tuple(_rounded(start[x], *ranges[x]) for x in ranges) for start in resting + moving]
    return [dict(zip(ranges, values, strict=True)) for values in dict.fromkeys(rounded)]


def _rounded(value: float, low: float, high: float) -> float:
    """To two digits of the range's width, and within the range."""
    digits = 1 - int(np.floor(np.log10(high - low or 1.0)))
    return float(min(max(round(float(value), digits), low), high))


def _ranges_around_data(law: Law, runs: Sequence[Trajectory]) -> Ranges:
    """For what is measured, and its rates: twice as wide as the law's curves."""
    measured = runs[0].values
    rates = {rate for position, rate in law.equation.rate_of.items() if position in measured}
    ranges = {}
    for name in law.equation.variables:
        if name not in measured and name not in rates:
            continue
        values = np.concatenate([curve.values[name] for curve in law.curves])
        lowest = np.nanmin(values)
        highest = np.nanmax(values)
        margin = (highest - lowest) / 2
        low = lowest - margin
        high = highest + margin
        if name in rates:  # Rest must be within the range.
            low = min(low, 0)
            high = max(high, 0)
        else:  # A quantity that has kept its sign goes on keeping it.
            low = max(low, lowest / 2) if lowest >= 0 else low
            high = min(high, highest / 2) if highest <= 0 else high
        ranges[name] = (float(f"{low:.6g}"), float(f"{high:.6g}"))
    return ranges


class _Design:
    """What a run from some start would add to `runs`, if `law` is true."""

    def __init__(self, law: Law, runs: Sequence[Trajectory]) -> None:
        self.law = law
        self.runs = runs
        self.measured = list(runs[0].values)
        self.program = compile_equation(law.equation)
        noise = np.array([_noise(law, runs, name) for name in self.measured])
        self.absolute_noise = noise[:, [0]]
        self.relative_noise = noise[:, [1]]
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
        """How far the rivals stray. Logarithms favour ruling out two over ruling out one twice."""
        expected = self._expected_curves(start)
        if not np.isfinite(expected).all():
            return 0.0
        sigma = self._sigma(expected)
        gain = 0.0
        for rival in rivals:
            gaps = np.abs(self._curves(rival, start) - expected) / sigma
            mean_square = np.mean(np.fmin(gaps, _LARGEST_GAP / self.relative_noise) ** 2)
            gain += np.log(max(mean_square / _LEAST_DIFFERENCE, 1.0))
        return float(gain)

    @np.errstate(all="ignore")
    def sharpening(self, start: State) -> float:
        """By how much the variances of the shape constants would shrink (Ds-optimal design)."""
        if not self.shape_constants:
            return 0.0
        before = self._variances(self._information_so_far)
        after = self._variances(self._information_so_far + self._information(start, self.runs[0]))
        gains = np.log(before / after / _LEAST_SHARPENING)
        return float(gains[gains > 0].sum())

    def new_range(self, start: State, ranges: Ranges) -> float:
        """How far it would go beyond all runs. A term that acts only there has left no trace."""
        gain = 0.0
        for name, curve in zip(self.measured, self._expected_curves(start), strict=True):
            low, high = ranges.get(name, (0.0, 0.0))
            if not (high > low and np.isfinite(curve).any()):
                continue
            seen = np.concatenate([run.values[name] for run in self.runs])
            reached = np.clip(curve, low, high)
            above = max(np.nanmax(reached) - np.nanmax(seen), 0.0)
            below = max(np.nanmin(seen) - np.nanmin(reached), 0.0)
            share = (above + below) / (high - low)
            if share > _LEAST_NEW_RANGE:
                gain += share / _LEAST_NEW_RANGE
        return gain

    def _expected_curves(self, start: State) -> np.ndarray:
        key = tuple(start.values())
        if key not in self._expected:
            self._expected[key] = self._curves(self.law, start)
        return self._expected[key]

    def _curves(self, law: Law, start: State) -> np.ndarray:
        """A row for each measured variable."""
        like = self.runs[0]
        run = simulate(law.equation, law.params, _full_start(law, start), like.t, like.inputs)
        return np.array([run.values[name] for name in self.measured])

    def _sigma(self, curves: np.ndarray) -> np.ndarray:
        """Noise may or may not grow with the signal, so a new curve is given the greater."""
        spreads = curves.std(axis=1, keepdims=True)
        return np.maximum(self.absolute_noise, self.relative_noise * spreads) + 1e-300

    @cached_property
    def _information_so_far(self) -> np.ndarray:
        pairs = zip(unknowns_of(self.law), self.runs, strict=False)
        return np.sum([self._information(start, run) for start, run in pairs], axis=0)

    def _information(self, start: State, like: Trajectory) -> np.ndarray:
        """Fisher's, about the constants, from a run like that one. Zero if the run breaks off."""
        variables = self.program.variables
        constants = np.array([self.law.params[name] for name in self.program.constants])
        y0 = [*_full_start(self.law, start).values()]
        tangents = run_tangents(self.program, constants, y0, like.t, like.inputs)
        columns = [variables.index(name) for name in self.measured]
        sigma = self._sigma(self._expected_curves(start))
        by_constants = tangents[:, columns, len(variables) :] / sigma.T[:, :, None]
        jacobian = by_constants.reshape(-1, len(constants))
        information = jacobian.T @ jacobian
        return information if np.isfinite(information).all() else np.zeros_like(information)

    def _variances(self, information: np.ndarray) -> np.ndarray:
        """Of the shape constants."""
        scales = np.sqrt(information.diagonal()) + 1e-150
        scaled = information / np.outer(scales, scales) + 1e-12 * np.eye(len(scales))
        return (np.linalg.inv(scaled).diagonal() / scales**2)[self.shape_constants]


def _noise(law: Law, runs: Sequence[Trajectory], name: str) -> tuple[float, float]:
    """The smallest residual of a variable in any run: in its unit, and as a share of its spread."""
    residuals = []
    spreads = []
    for run, curve in zip(runs, law.curves, strict=True):
        residuals.append(np.sqrt(np.nanmean((run.values[name] - curve.values[name]) ** 2)))
        spreads.append(np.nanstd(run.values[name]) or 1.0)
    relative = np.divide(residuals, spreads).min()
    return float(np.min(residuals)), max(float(relative), _LEAST_NOISE)


def _full_start(law: Law, start: State) -> State:
    """A variable that `start` leaves out starts as it was fitted."""
    initial = {**law.initial, **start}
    return {name: initial[name] for name in law.equation.variables}
