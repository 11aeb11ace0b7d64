"""Laws that no one can recall: textbook laws, altered at random, and kept if they are fair."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from physix.equations.forms import EXPONENT_TOLERANCE
from physix.equations.tree import Call, Name, walk
from physix.errors import InputError
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.simulation import run_program, simulate
from physix.numerics.trajectory import Trajectory
from physix.problems.alterations import (
    TRAINING_STOCK,
    Alteration,
    Pattern,
    Stock,
    TermList,
    alterations,
)
from physix.problems.problem import DEFAULT_NOISE, draw_starts, generator, sample_times, short
from physix.problems.system import Ranges, State, System, Truth

# A law whose chi-squared is within this of the true law's fits as well.
_AS_GOOD = 10.0
# The verdict allows 0.07, so other starts and unlucky noise will do too.
_MISS = 0.005
_MAX_DRAWS = 5_000


@dataclass(frozen=True, eq=False)
class Family(System):
    """A textbook law at one level. Each seed alters it in another way."""

    @classmethod
    def of(cls, law: System, level: int) -> Family:
        own: dict[str, Any] = {
            "system_id": f"altered_{law.system_id}_{level}",
            "hint": f"{law.hint} It does not behave quite as the textbook says.",
            "textbook": law.equation,
            "level": level,
        }
        return cls(**vars(law) | own)

    def __hash__(self) -> int:
        return hash(self.system_id)

    def at(self, seed: int) -> System:
        return first_fair(self, seed).system()


@dataclass(frozen=True, eq=False)
class Draw:
    """One altered law, with experiments that are free of noise."""

    family: Family
    textbook: TermList
    changes: tuple[Alteration, ...]
    seed: int
    """Fixes the alterations' constants and the starts."""

    def draft(self, changes: Mapping[int, Alteration | None] = {}) -> TermList:
        """The law, or what it would be with some of its alterations replaced or undone."""
        draft = self.textbook
        for n, drawn in enumerate(self.changes):
            if change := changes.get(n, drawn):
                draft = change.applied(
                    draft, self.family, n + 1, np.random.default_rng([self.seed, n])
                )
        return draft

    def system(self) -> System:
        """With every range narrowed to what was drawn."""
        truth, (gentle, *shown), held_out = self.experiments()
        drawn: dict[str, Any] = {
            "equation": self.draft().text,
            "params": _fixed(truth.params),
            "start": [_fixed(run.initial) for run in shown],
            "new_start": [_fixed(run.initial) for run in held_out],
            "gentle": _fixed(gentle.initial),
        }
        return System(**vars(self.family) | drawn)

    def experiments(self) -> tuple[Truth, tuple[Trajectory, ...], tuple[Trajectory, ...]]:
        """The law; a gentle experiment and three bold ones within `allowed`; three outside."""
        family, rng = self.family, np.random.default_rng(self.seed)
        truth = self.draft().truth(family.variables)
        times = sample_times(family.duration)
        gentle, bold, held_out = (
            tuple(_quick_run(truth, each, times) for each in draw_starts(start, rng))
            for start in ([family.gentle], family.start, family.new_start)
        )
        return truth, gentle + bold, held_out

    def is_fair(self) -> bool:
        """Whether an alteration hides in the gentle experiment, and all show in the bold ones."""
        # First, since it is the quickest test and fails most draws.
        if not self._stays_in_bounds(self.draft().truth(self.family.variables)):
            return False
        truth, shown, held_out = self.experiments()
        undone = (self.draft({n: None}) for n in range(len(self.changes)))
        return (
            is_fair(truth, shown[1:], held_out)
            and expected_miss(truth, shown, held_out) < _MISS
            and any(self._fits(simpler, shown[0]) for simpler in undone)
        )

    def _fits(self, rival: TermList, clean: Trajectory) -> bool:
        """By a local fit: a seed must keep its law when the verifier's fitter is improved."""
        guess = rival.truth(self.family.variables)

        def gaps(scales: np.ndarray) -> np.ndarray:
            params = {c: v * s for (c, v), s in zip(guess.params.items(), scales, strict=True)}
            curve = _quick_run(Truth(guess.equation, params), clean.initial or {}, clean.t)
            return in_noises(curve.values, clean)

        fit = least_squares(
            gaps, np.ones(len(guess.params)), diff_step=1e-4, ftol=0.02, max_nfev=15
        )
        return fit.fun @ fit.fun < _AS_GOOD

    def _stays_in_bounds(self, truth: Truth) -> bool:
        """From each corner of `allowed`. An amount must stay positive, too."""
        allowed = self.family.allowed
        for corner in product(*allowed.values()):
            start = dict(zip(allowed, corner, strict=True))
            run = _quick_run(truth, start, sample_times(self.family.duration))
            for name, y in run.values.items():
                floor = -1e-6 if allowed[name][0] > 0 else -LARGEST_VALUE
                if not ((floor < y) & (y < LARGEST_VALUE)).all():
                    return False
        return True


@lru_cache(maxsize=1024)
def first_fair(family: Family, seed: int) -> Draw:
    for draw in draws(family, TRAINING_STOCK, generator(family.system_id, seed)):
        if draw.is_fair():
            return draw
    raise InputError(f"Seed {seed} of {family.system_id} gives no fair problem. Take another.")


def draws(family: Family, stock: Stock, rng: np.random.Generator) -> Iterator[Draw]:
    for _ in range(_MAX_DRAWS):
        params = {name: short(rng.uniform(*span)) for name, span in family.params.items()}
        changes = tuple(_pick(shapes, family, rng) for shapes in stock[family.level or 1])
        places = [change.place for change in changes if change.shape.bends]
        draw = Draw(family, TermList.of(family.equation, params), changes, int(rng.integers(2**32)))
        if len(set(places)) == len(places) and not draw.draft().repeats_a_term:
            yield draw


def _quick_run(truth: Truth, start: State, t: np.ndarray) -> Trajectory:
    """A draw turns stiff only where it runs into a pole. Following it there would take seconds."""
    program = compile_equation(truth.equation)
    constants = [truth.params[name] for name in program.constants]
    first = [start[name] for name in truth.equation.variables]
    run = run_program(program, constants, first, t, {}, try_stiff=False)
    return Trajectory(t, run.values, start)


def _pick(shapes: Sequence[Pattern], family: Family, rng: np.random.Generator) -> Alteration:
    """Each shape is as likely as another, however many places it could take."""
    options = [ways for shape in shapes if (ways := list(alterations(shape, family)))]
    ways = options[rng.integers(len(options))]
    return ways[rng.integers(len(ways))]


def _fixed(values: State | None) -> Ranges:
    return {name: (value, value) for name, value in (values or {}).items()}


# The largest relative standard errors. An exponent must miss its tolerance only at four of them.
_COEFFICIENT_ERROR = 0.04
_EXPONENT_ERROR = EXPONENT_TOLERANCE / 4
_ERROR_FROM_ONE_EXPERIMENT = 0.1
LARGEST_VALUE = 50
_NUDGE = 1e-3


def is_fair(truth: Truth, shown: Sequence[Trajectory], held_out: Sequence[Trajectory]) -> bool:
    curves = np.array([y for run in (*shown, *held_out) for y in run.values.values()])
    if not (np.abs(curves) < LARGEST_VALUE).all():
        return False
    # A curve that hardly moves has no R² to speak of.
    if (curves.std(axis=1) < 0.02 * np.abs(curves).max(axis=1)).any():
        return False
    exponents = {
        node.arguments[1]
        for rate in truth.equation.rates
        for node in walk(rate)
        if isinstance(node, Call) and node.function == "**"
    }
    limits = [_EXPONENT_ERROR if Name(c) in exponents else _COEFFICIENT_ERROR for c in truth.params]
    effects = [_effects(truth, run) / DEFAULT_NOISE for run in shown]
    return bool(
        (_standard_errors(np.hstack(effects)) < limits).all()
        and (_standard_errors(effects[0]) < _ERROR_FROM_ONE_EXPERIMENT).all()
    )


def expected_miss(
    truth: Truth, shown: Sequence[Trajectory], held_out: Sequence[Trajectory]
) -> float:
    """The largest 1 - R² to expect on a held-out run, of the true form as fitted to `shown`."""
    effects = np.hstack([_effects(truth, run) for run in shown]) / DEFAULT_NOISE
    covariance = np.linalg.inv(effects @ effects.T)
    unseen = (_effects(truth, run) for run in held_out)
    return float(np.max([np.sum(each * (covariance @ each)) / each.shape[1] for each in unseen]))


def in_noises(curves: Mapping[str, np.ndarray], clean: Trajectory) -> np.ndarray:
    """How far each sample lies from `clean`, in units of the usual noise. Always finite."""
    gaps = [(curves[x] - y) / (DEFAULT_NOISE * y.std() or 1.0) for x, y in clean.values.items()]
    return np.clip(np.nan_to_num(np.concatenate(gaps), nan=1e3), -1e3, 1e3)


def _effects(truth: Truth, run: Trajectory) -> np.ndarray:
    """Shape (constants, samples): how far each curve moves, in spreads, per relative change."""
    rows = []
    for name, value in truth.params.items():
        params = {**truth.params, name: value * (1 + _NUDGE)}
        moved = simulate(truth.equation, params, run.initial or {}, run.t).values
        rows.append(np.concatenate([(moved[x] - y) / y.std() for x, y in run.values.items()]))
    return np.array(rows) / _NUDGE


def _standard_errors(effects: np.ndarray) -> np.ndarray:
    if not np.isfinite(effects).all() or not np.linalg.det(effects @ effects.T):
        return np.full(len(effects), np.inf)
    return np.sqrt(np.abs(np.linalg.inv(effects @ effects.T).diagonal()))
