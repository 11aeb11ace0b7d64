"""The laws that the baselines propose. Each follows from the hint and the variables alone."""

from collections.abc import Mapping
from itertools import chain, combinations_with_replacement, count
from typing import NamedTuple

import numpy as np

from physix.episode.turn import Observation
from physix.equations.reader import read_equation
from physix.numerics.fitting.fitter import MAX_CONSTANTS
from physix.players.left_sides import left_sides
from physix.problems.alterations import TRAINING_STOCK
from physix.problems.catalogue import GENERATED, SUITES, preset_systems
from physix.problems.experiments import short
from physix.problems.generator import Family, draws
from physix.problems.system import System


class Guess(NamedTuple):
    equation: str
    params: Mapping[str, float]


def textbook_law(observation: Observation) -> str:
    """The textbook's law for the hint. If the hint is not known, a linear law."""
    system = _system_with_hint(observation)
    if system:
        return system.textbook or system.equation
    return _sum_of(["1", *observation.variables], observation.variables)


def sum_of_everything(observation: Observation) -> str:
    """A sum of the usual terms: the commonest first, and as many as can be fitted."""
    variables = observation.variables
    terms = ["1"]
    for degree in (1, 2, 3):
        terms += ["*".join(factors) for factors in combinations_with_replacement(variables, degree)]
    for shape in ("sin({0})", "{0}*abs({0})", "sign({0})"):
        terms += [shape.format(x) for x in variables]
    return _sum_of(terms, variables)


def guessed_constants(observation: Observation, rng: np.random.Generator) -> Guess:
    """The textbook's form, with constants drawn from their ranges, or on turn 1 their middles."""
    form = textbook_law(observation)
    system = _system_with_hint(observation)
    values = {}
    if system:
        for name, span in system.params.items():
            values[name] = rng.uniform(*span) if observation.history else np.mean(span)
    constants = read_equation(form, observation.variables).constants
    return Guess(form, {name: short(values.get(name, 1.0)) for name in constants})


def guessed_alteration(observation: Observation, rng: np.random.Generator) -> Guess:
    """The textbook's law, altered as the generator of problems would at its easiest level."""
    for law in preset_systems("families").values():
        if observation.hint.startswith(law.hint) and law.variables == observation.variables:
            altered = next(draws(Family.of(law, 1), TRAINING_STOCK, rng)).draft()
            return Guess(altered.text, altered.params)
    return guessed_constants(observation, rng)


def _system_with_hint(observation: Observation) -> System | None:
    """The first system with this hint and these variables that has a textbook law."""
    # The generator's families go first, since they keep the ranges of their constants.
    suites = [SUITES[GENERATED], *SUITES.values()]
    for system in chain.from_iterable(suite().values() for suite in suites):
        matches = system.hint == observation.hint and system.variables == observation.variables
        # A mystery draws its terms from `choices`, so its equation is no law to recite.
        if matches and (system.textbook or not system.choices):
            return system
    return None


def _sum_of(terms: list[str], variables: tuple[str, ...]) -> str:
    """A law in which each rate is a sum of the first `terms`, with a coefficient for each."""
    derivatives = left_sides(variables)
    kept = terms[: MAX_CONSTANTS // len(derivatives)]
    numbers = count(1)
    equations = []
    for derivative in derivatives:
        summands = [f"coef{next(numbers)}*{term}".removesuffix("*1") for term in kept]
        equations.append(f"{derivative} = {' + '.join(summands)}")
    return "; ".join(equations)
