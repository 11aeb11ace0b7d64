"""Drawing a test suite: laws that `generated` never poses, each of which can be found.

No player is consulted. physix-2 is the suite of seed 0.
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
from physix.problems.alterations import TEST_STOCK, TRAINING_STOCK, TermList, alterations
from physix.problems.catalogue import preset_systems
from physix.problems.generator import Draw, Family, draws, in_noises
from physix.problems.problem import DEFAULT_NOISE, generator, with_noise
from physix.problems.system import System, within

CANARY = "physix-2 canary 7c1d5a0e-3b9f-4e62-a8d4-52f0c6e91b37"
PROBLEMS = {1: 40, 2: 30, 3: 30}
# In chi-squared: how far behind the true law the best fit of each kind of rival must stay.
_SIMPLER, _LOOK_ALIKE = 100, 10
# Without an added term, some curve must be this many times the noise off, on average.
_SHOWS = 1.0
# A small family soon has no new form left, and then passes its turn.
_TRIES = 60
_FIELDS = "title level hint textbook equation params duration allowed gentle start new_start"
_BENDS = [*dict.fromkeys(
    shape for stock in (TRAINING_STOCK, TEST_STOCK) for shapes in chain(*stock.values())
    for shape in shapes if shape.bends
)]  # fmt: skip


def suite_text(seed: int) -> Iterator[str]:
    """A heading, and then each problem as it is drawn, in the format of presets/systems.toml."""
    yield f"# A test suite, drawn with seed {seed}. Keep it out of training data.\n# {CANARY}\n"
    prefix, forms = f"physix2_s{seed}" if seed else "physix2", list[Equation]()
    levels = (islice(_systems(level, seed, forms), size) for level, size in PROBLEMS.items())
    for number, system in enumerate(chain.from_iterable(levels), 1):
        fields = (f"{name} = {_toml(getattr(system, name))}\n" for name in _FIELDS.split())
        yield f"\n[{prefix}_{number:03}]\n{''.join(fields)}"


def _systems(level: int, seed: int, forms: list[Equation]) -> Iterator[System]:
    """The families take turns. `forms` gains each law."""
    for turn, law in enumerate(cycle(preset_systems("families").values())):
        family = Family.of(law, level)
        rng = generator(family.system_id, seed, 2, turn)
        for draw in islice(draws(family, TEST_STOCK, rng), _TRIES):
            truth = draw.draft().truth(family.variables)
            form = truth.equation.filled(truth.params)
            if any(same_form(form, other, family.variables) for other in forms):
                continue
            if _keeps_amounts_positive(form, family) and draw.is_fair() and _stands_out(draw):
                forms.append(form)
                yield draw.system()
                break


def _keeps_amounts_positive(law: Equation, family: Family) -> bool:
    """Nothing may drain an amount that has run out, also well beyond the allowed starts."""
    spans = {x: (low, 2 * high) for x, (low, high) in family.allowed.items()}
    spans[TIME] = 0, family.duration
    grid = np.array([*product(*(np.linspace(*span, 7) for span in spans.values()))]).T
    points = dict(zip(spans, grid, strict=True))
    return all(
        (evaluate(rate, points | {x: 0.0}) >= 0).all() for x, rate in law.items() if spans[x][0] > 0
    )


def _stands_out(draw: Draw) -> bool:
    clean, rng = draw.experiments()[1], np.random.default_rng(draw.seed)
    clean = tuple(run for run in clean if within(run.initial or {}, draw.family.allowed))
    measured = [with_noise(run, DEFAULT_NOISE, rng) for run in clean]

    def gaps(rival: TermList) -> np.ndarray:
        """Of its best fit, in units of the noise, with a row for each curve."""
        guess = rival.truth(draw.family.variables)
        knowledge = Knowledge({name: guess.params[name] for name in guess.equation.constants})
        curves = fit_equation(guess.equation, measured, knowledge, budget=QUICK / 5).curves
        rows = [in_noises(curve.values, run) for curve, run in zip(curves, clean, strict=True)]
        return np.reshape(rows, (-1, len(clean[0].t)))

    undone = (draw.draft({n: None}) for n in range(len(draw.changes)))
    return (
        all(np.mean(gaps(rival) ** 2, axis=1).max() > _SHOWS**2 for rival in undone)
        and all(np.sum(gaps(rival) ** 2) > _LOOK_ALIKE for rival in _look_alikes(draw))
        and all(np.sum(gaps(rival) ** 2) > _SIMPLER for rival in _shorter(draw))
    )


def _shorter(draw: Draw) -> Iterator[TermList]:
    """The law with a term of the textbook's left out."""
    law = draw.draft()
    for term in law.terms[: len(draw.textbook.terms)]:
        rest = replace(law, terms=tuple(other for other in law.terms if other != term))
        if set(rest.rows) == set(law.rows):
            yield rest


def _look_alikes(draw: Draw) -> Iterator[TermList]:
    """The law with a term bent in another way, as by atan for tanh."""
    for n, change in enumerate(draw.changes):
        for shape in _BENDS:
            other = replace(change, shape=shape)
            if other != change and other in alterations(shape, draw.family):
                yield draw.draft({n: other})


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, tuple) and value[0] == value[1]:
        return _toml(value[0])
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return f"{value:g}" if isinstance(value, float) else json.dumps(value)
