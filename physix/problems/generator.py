"""Generating laws that no one can recall: textbook laws with random alterations.

The method is rejection sampling. A draw is kept if it is *fair*: its runs stay bounded, bold
experiments determine its constants, and a gentle experiment alone misses an alteration.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares

from physix.errors import InputError
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.simulation import run_program
from physix.numerics.trajectory import Trajectory
from physix.problems.alterations import TRAINING_STOCK, Alteration, Pattern, Stock, alterations
from physix.problems.experiments import draw_starts, draw_values, sample_times, seeded_rng
from physix.problems.identifiability import (
    LARGEST_VALUE,
    expected_prediction_error,
    is_identifiable,
    standardised_residuals,
)
from physix.problems.system import Ranges, State, System, Truth
from physix.problems.term_list import TermList

# A law whose chi-squared is within this of the true law's fits as well.
_AS_GOOD_CHI_SQUARED = 10.0
# As 1 - R². The verdict allows 0.07, which leaves room for other starts and unlucky noise.
_MAX_PREDICTION_ERROR = 0.005
# An amount may fall this far below zero, by the integrator's error.
_NEGATIVE_TOLERANCE = 1e-6
_MAX_DRAWS = 5_000


@dataclass(frozen=True, eq=False)
class Family(System):
    """A textbook law at one level of difficulty. Each seed alters it in another way."""

    @classmethod
    def of(cls, law: System, level: int) -> Family:
        changed: dict[str, Any] = {
            "system_id": f"altered_{law.system_id}_{level}",
            "hint": f"{law.hint} It does not behave quite as the textbook says.",
            "textbook": law.equation,
            "level": level,
        }
        return cls(**(vars(law) | changed))

    def __hash__(self) -> int:
        return hash(self.system_id)

    def at(self, seed: int) -> System:
        return _first_fair_draw(self, seed).system()


class Experiments(NamedTuple):
    """The runs of a drawn law, without noise."""

    gentle: Trajectory
    bold: tuple[Trajectory, ...]
    """From the family's `start`, which lies within `allowed`."""
    held_out: tuple[Trajectory, ...]
    """From its `new_start`, which lies outside."""

    @property
    def shown(self) -> tuple[Trajectory, ...]:
        return (self.gentle, *self.bold)


@dataclass(frozen=True, eq=False)
class Draw:
    """One altered law."""

    family: Family
    textbook: TermList
    changes: tuple[Alteration, ...]
    seed: int
    """Fixes the alterations' constants and the starts."""

    def draft(self, replaced: Mapping[int, Alteration | None] = {}) -> TermList:
        """The law. `replaced` maps an alteration's index to another one, or to None to undo it."""
        law = self.textbook
        for index, drawn in enumerate(self.changes):
            change = replaced.get(index, drawn)
            if change is not None:
                rng = np.random.default_rng([self.seed, index])
                law = change.applied(law, self.family, index + 1, rng)
        return law

    def with_one_change_undone(self) -> Iterator[TermList]:
        for index in range(len(self.changes)):
            yield self.draft({index: None})

    def truth(self) -> Truth:
        return self.draft().truth(self.family.variables)

    def system(self) -> System:
        """The family with this law, and with every range narrowed to the value that was drawn."""
        experiments = self.experiments()
        drawn: dict[str, Any] = {
            "equation": self.draft().text,
            "params": _as_ranges(self.truth().params),
            "start": [_as_ranges(run.initial) for run in experiments.bold],
            "new_start": [_as_ranges(run.initial) for run in experiments.held_out],
            "gentle": _as_ranges(experiments.gentle.initial),
        }
        return System(**(vars(self.family) | drawn))

    def experiments(self) -> Experiments:
        truth = self.truth()
        times = sample_times(self.family.duration)
        rng = np.random.default_rng(self.seed)

        def runs_from(ranges: Ranges | Sequence[Ranges]) -> tuple[Trajectory, ...]:
            return tuple(_quick_run(truth, start, times) for start in draw_starts(ranges, rng))

        (gentle,) = runs_from([self.family.gentle])
        bold = runs_from(self.family.start)
        held_out = runs_from(self.family.new_start)
        return Experiments(gentle, bold, held_out)

    def is_fair(self) -> bool:
        """Whether all alterations show in the bold experiments, and one hides in the gentle one."""
        truth = self.truth()
        # This comes first, since it is the quickest test and fails most draws.
        if not self._stays_in_bounds(truth):
            return False
        runs = self.experiments()
        return (
            is_identifiable(truth, runs.bold, runs.held_out)
            and expected_prediction_error(truth, runs.shown, runs.held_out) < _MAX_PREDICTION_ERROR
            and any(self._fits(simpler, runs.gentle) for simpler in self.with_one_change_undone())
        )

    def _fits(self, rival: TermList, clean: Trajectory) -> bool:
        """Whether `rival` can fit the run as well as the true law does.

        It does not use PhysiX's fitter: a seed must keep its law when that fitter is improved.
        """
        guess = rival.truth(self.family.variables)

        def residuals(scales: np.ndarray) -> np.ndarray:
            scaled = zip(guess.params.items(), scales, strict=True)
            params = {name: value * scale for (name, value), scale in scaled}
            curve = _quick_run(Truth(guess.equation, params), clean.initial or {}, clean.t)
            return standardised_residuals(curve.values, clean)

        unscaled = np.ones(len(guess.params))
        fit = least_squares(residuals, unscaled, diff_step=1e-4, ftol=0.02, max_nfev=15)
        return fit.fun @ fit.fun < _AS_GOOD_CHI_SQUARED

    def _stays_in_bounds(self, truth: Truth) -> bool:
        """Whether the run from each corner of `allowed` is bounded, and keeps amounts positive."""
        allowed = self.family.allowed
        times = sample_times(self.family.duration)
        for corner in product(*allowed.values()):
            start = dict(zip(allowed, corner, strict=True))
            for name, y in _quick_run(truth, start, times).values.items():
                is_amount = allowed[name][0] > 0
                floor = -_NEGATIVE_TOLERANCE if is_amount else -LARGEST_VALUE
                if not ((floor < y) & (y < LARGEST_VALUE)).all():
                    return False
        return True


@lru_cache(maxsize=1024)
def _first_fair_draw(family: Family, seed: int) -> Draw:
    for draw in draws(family, TRAINING_STOCK, seeded_rng(family.system_id, seed)):
        if draw.is_fair():
            return draw
    raise InputError(f"Seed {seed} of {family.system_id} gives no fair problem. Take another.")


def draws(family: Family, stock: Stock, rng: np.random.Generator) -> Iterator[Draw]:
    """Yield altered laws, fair or not. Those that bend a term twice or repeat one are skipped."""
    for _ in range(_MAX_DRAWS):
        textbook = TermList.of(family.equation, draw_values(family.params, rng))
        changes = tuple(_pick(shapes, family, rng) for shapes in stock[family.level or 1])
        draw = Draw(family, textbook, changes, seed=int(rng.integers(2**32)))
        bent_terms = [change.place for change in changes if change.shape.bends]
        if len(set(bent_terms)) == len(bent_terms) and not draw.draft().repeats_a_term:
            yield draw


def _pick(shapes: Sequence[Pattern], family: Family, rng: np.random.Generator) -> Alteration:
    """Pick a shape and then a place, so that a shape with many places is no likelier."""
    ways_by_shape = [list(alterations(shape, family)) for shape in shapes]
    possible = [ways for ways in ways_by_shape if ways]
    ways = possible[rng.integers(len(possible))]
    return ways[rng.integers(len(ways))]


def _quick_run(truth: Truth, start: State, t: np.ndarray) -> Trajectory:
    """Simulate with no stiff solver. A draw is stiff only near a pole, where that takes seconds."""
    program = compile_equation(truth.equation)
    constants = [truth.params[name] for name in program.constants]
    initial = [start[name] for name in truth.equation.variables]
    run = run_program(program, constants, initial, t, {}, try_stiff=False)
    return Trajectory(t, run.values, start)


def _as_ranges(values: State | None) -> Ranges:
    """Each value as a range with no width."""
    return {name: (value, value) for name, value in (values or {}).items()}
