"""Drawing a test suite: laws that training never poses, each of which can be found from its data.

A law is drawn as in `generator`, but from the test stock. It is kept if its form is new, and if its
experiments rule out its nearest rivals. No player is consulted. physix-2 is the suite of seed 0.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, cycle, islice, product
from typing import Any

import numpy as np

from physix.equations.equation import Equation
from physix.equations.forms import same_form
from physix.equations.tree import TIME, evaluate
from physix.numerics.fitting.budgets import QUICK
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.fitting.knowledge import Knowledge
from physix.problems.alterations import TEST_STOCK, TRAINING_STOCK, Pattern, alterations
from physix.problems.catalogue import preset_systems
from physix.problems.experiments import seeded_rng, with_noise
from physix.problems.generator import Draw, Family, draws
from physix.problems.identifiability import standardised_residuals
from physix.problems.problem import DEFAULT_NOISE
from physix.problems.system import System, within
from physix.problems.term_list import TermList

CANARY = "physix-2 canary 7c1d5a0e-3b9f-4e62-a8d4-52f0c6e91b37"
"""A unique string by which a copy of the suite can be found in training data."""
PROBLEMS = {1: 40, 2: 30, 3: 30}
"""How many problems each level has."""

# With an alteration undone, some curve must be off by this many times the noise, as an RMS.
_MIN_RMS_WITHOUT_ALTERATION = 1.0
# How far the best fit of each other kind of rival must stay behind the true law.
_MIN_CHI_SQUARED_OF_LOOK_ALIKE = 10
_MIN_CHI_SQUARED_OF_SHORTER = 100
# A small family soon has no new form left, and passes its turn after this many draws.
_DRAWS_PER_TURN = 60
# Keeps the random numbers apart from those that `generator` takes for the same seed.
_RANDOM_STREAM = 2
_GRID_POINTS = 7

_WRITTEN_FIELDS = (
    "title", "level", "hint", "textbook", "equation", "params", "duration", "allowed", "gentle",
    "start", "new_start",
)  # fmt: skip


def suite_text(seed: int) -> Iterator[str]:
    """A heading, and then each problem as it is drawn, in the format of presets/systems.toml."""
    yield f"# A test suite, drawn with seed {seed}. Keep it out of training data.\n# {CANARY}\n"
    prefix = f"physix2_s{seed}" if seed else "physix2"
    used_forms: list[Equation] = []
    number = 0
    for level, count in PROBLEMS.items():
        for system in islice(_systems(level, seed, used_forms), count):
            number += 1
            lines = [f"{name} = {_toml(getattr(system, name))}\n" for name in _WRITTEN_FIELDS]
            yield f"\n[{prefix}_{number:03}]\n{''.join(lines)}"


def _systems(level: int, seed: int, used_forms: list[Equation]) -> Iterator[System]:
    """Yield systems without end, from each family in turn. Each is appended to `used_forms`."""
    for turn, law in enumerate(cycle(preset_systems("families").values())):
        family = Family.of(law, level)
        rng = seeded_rng(family.system_id, seed, _RANDOM_STREAM, turn)
        for draw in islice(draws(family, TEST_STOCK, rng), _DRAWS_PER_TURN):
            truth = draw.truth()
            form = truth.equation.filled(truth.params)
            if any(same_form(form, used, family.variables) for used in used_forms):
                continue
            if _keeps_amounts_positive(form, family) and draw.is_fair() and _beats_rivals(draw):
                used_forms.append(form)
                yield draw.system()
                break


def _keeps_amounts_positive(law: Equation, family: Family) -> bool:
    """Whether no amount falls once it is zero, on a grid that reaches twice the allowed starts."""
    spans = {name: (low, 2 * high) for name, (low, high) in family.allowed.items()}
    spans[TIME] = (0, family.duration)
    axes = [np.linspace(*span, _GRID_POINTS) for span in spans.values()]
    grid = np.array(list(product(*axes))).T
    points = dict(zip(spans, grid, strict=True))
    for name, rate in law.items():
        is_amount = spans[name][0] > 0
        if is_amount and not (evaluate(rate, points | {name: 0.0}) >= 0).all():
            return False
    return True


def _beats_rivals(draw: Draw) -> bool:
    """Whether every similar law, fitted to the noisy experiments, stays far from the true one."""
    family = draw.family
    clean = [run for run in draw.experiments().shown if within(run.initial or {}, family.allowed)]
    rng = np.random.default_rng(draw.seed)
    measured = [with_noise(run, DEFAULT_NOISE, rng) for run in clean]

    def squared_residuals(rival: TermList) -> np.ndarray:
        """Those of the rival's best fit, in units of the noise, with a row for each curve."""
        guess = rival.truth(family.variables)
        knowledge = Knowledge({name: guess.params[name] for name in guess.equation.constants})
        curves = fit_equation(guess.equation, measured, knowledge, budget=QUICK / 5).curves
        residuals = [
            standardised_residuals(curve.values, run)
            for curve, run in zip(curves, clean, strict=True)
        ]
        return np.reshape(residuals, (-1, len(clean[0].t))) ** 2

    for rival in draw.with_one_change_undone():
        if np.mean(squared_residuals(rival), axis=1).max() <= _MIN_RMS_WITHOUT_ALTERATION**2:
            return False
    for rival in _look_alikes(draw):
        if np.sum(squared_residuals(rival)) <= _MIN_CHI_SQUARED_OF_LOOK_ALIKE:
            return False
    for rival in _shorter_laws(draw):
        if np.sum(squared_residuals(rival)) <= _MIN_CHI_SQUARED_OF_SHORTER:
            return False
    return True


def _shorter_laws(draw: Draw) -> Iterator[TermList]:
    """The law with one of the textbook's terms left out, unless that empties an equation."""
    law = draw.draft()
    for term in law.terms[: len(draw.textbook.terms)]:
        shorter = replace(law, terms=tuple(other for other in law.terms if other != term))
        if set(shorter.rows) == set(law.rows):
            yield shorter


def _look_alikes(draw: Draw) -> Iterator[TermList]:
    """The law with a term bent in another way, as by atan for tanh."""
    for index, change in enumerate(draw.changes):
        for shape in _bending_patterns():
            other = replace(change, shape=shape)
            if other != change and other in alterations(shape, draw.family):
                yield draw.draft({index: other})


def _bending_patterns() -> list[Pattern]:
    """Those of both stocks, each once."""
    patterns: list[Pattern] = []
    for level in (*TRAINING_STOCK.values(), *TEST_STOCK.values()):
        patterns += [pattern for pattern in chain(*level) if pattern.bends]
    return list(dict.fromkeys(patterns))


def _toml(value: Any) -> str:
    """The value as inline TOML. A range with no width is written as one number."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, tuple) and value[0] == value[1]:
        return _toml(value[0])
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return f"{value:g}" if isinstance(value, float) else json.dumps(value)
