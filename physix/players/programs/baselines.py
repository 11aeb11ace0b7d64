"""Simple players, against which a score can be read."""

import asyncio
import zlib
from collections.abc import Callable, Mapping
from itertools import chain, combinations_with_replacement, count

import numpy as np

from physix.episode import write_reply
from physix.episode.turn import Observation
from physix.equations.equation import rate_name
from physix.equations.reader import read_equation
from physix.numerics.fitting.fitter import MAX_CONSTANTS
from physix.players.player import Player, Reply
from physix.players.programs.search import SearchPlayer, may_experiment
from physix.players.programs.template import TemplatePlayer
from physix.problems.alterations import TRAINING_STOCK
from physix.problems.catalogue import GENERATED, SUITES, preset_systems
from physix.problems.generator import Family, draws
from physix.problems.problem import short
from physix.problems.system import System
from physix.verifier.trial import quick_fit


def baseline(name: str) -> Player:
    match name:
        case "textbook":
            return AtRandom(FixedLaw(name, textbook_law, "The textbook law for the hint."))
        case "guess":
            return Guessing(name, guessed_constants)
        case "library":
            return Guessing(name, guessed_alteration)
        case "template":
            return TemplatePlayer(textbook_law)
        case "everything":
            return AtRandom(FixedLaw(name, sum_of_everything, "A sum of all the usual terms."))
        case "search-random":
            return AtRandom(SearchPlayer(name, experiments=False))
    return SearchPlayer(name, experiments=name != "search-passive")


class AtRandom:
    """Takes every experiment that it may, from random starts, and leaves the law to `player`."""

    def __init__(self, player: Player) -> None:
        self.name, self.activity, self._player = player.name, "", player

    async def propose(self, observation: Observation) -> Reply | None:
        if not may_experiment(observation):
            return await self._player.propose(observation)
        # Every turn of a baseline holds a law, and this one is the quickest to fit.
        nothing = "; ".join(f"d{x}/dt = 0" for x in observation.variables)
        start = random_start(observation)
        return Reply(write_reply(nothing, {}, "Only measuring, so far.", experiment=start))

    async def close(self) -> None:
        await self._player.close()


class FixedLaw:
    """Plays one form, whatever the data show."""

    activity = ""

    def __init__(self, name: str, form: Callable[[Observation], str], rationale: str) -> None:
        self.name, self._form, self._rationale = name, form, rationale

    async def propose(self, observation: Observation) -> Reply | None:
        if observation.history and not observation.allowed:
            return None
        form, params = self._form(observation), {}
        if not observation.ruleset.fits_constants:
            equation = read_equation(form, observation.variables)
            law = await asyncio.to_thread(quick_fit, equation, observation.experiments)
            params = dict(law.params)
        return Reply(write_reply(form, params, self._rationale, final=bool(observation.allowed)))

    async def close(self) -> None:
        pass


Guess = tuple[str, Mapping[str, float]]


class Guessing:
    """Reads no data. It guesses anew each turn, and may end on the guess that scored best."""

    activity = ""

    def __init__(
        self, name: str, guess: Callable[[Observation, np.random.Generator], Guess]
    ) -> None:
        self.name, self._guess, self._rng = name, guess, np.random.default_rng(0)

    def use_seed(self, seed: int) -> None:
        self._rng = np.random.default_rng([seed, zlib.crc32(self.name.encode())])

    async def propose(self, observation: Observation) -> Reply:
        law, history = self._guess(observation, self._rng), observation.history
        if observation.allowed and observation.turn == observation.max_turns > 1:
            # Only the turns that saw all experiments can be compared.
            first = max((n for n, turn in enumerate(history) if turn.experiment), default=0)
            best = max(history[first:], key=lambda turn: turn.match)
            law = (best.equation, best.params) if best.equation else law
        start = random_start(observation) if may_experiment(observation) else None
        return Reply(write_reply(*law, "A guess.", experiment=start))

    async def close(self) -> None:
        pass


def guessed_constants(observation: Observation, rng: np.random.Generator) -> Guess:
    """The textbook's form, with constants from their ranges. The middle of each comes first."""
    form, system = textbook_law(observation), _described(observation)
    ranges = system.params.items() if system else ()
    drawn = {c: rng.uniform(*span) if observation.history else np.mean(span) for c, span in ranges}
    constants = read_equation(form, observation.variables).constants
    return form, {c: short(drawn.get(c, 1.0)) for c in constants}


def guessed_alteration(observation: Observation, rng: np.random.Generator) -> Guess:
    """The textbook law, altered as the generator would at its easiest level."""
    for law in preset_systems("families").values():
        if observation.hint.startswith(law.hint) and law.variables == observation.variables:
            guess = next(draws(Family.of(law, 1), TRAINING_STOCK, rng)).draft()
            return guess.text, guess.params
    return guessed_constants(observation, rng)


def random_start(observation: Observation) -> dict[str, float]:
    """Seeded by the data, so that an episode can be repeated."""
    latest = observation.experiments[-1].values[observation.variables[0]]
    rng = np.random.default_rng(zlib.crc32(latest.tobytes()))
    spans = (observation.allowed or {}).items()
    return {x: float(np.clip(short(rng.uniform(*span)), *span)) for x, span in spans}


def textbook_law(observation: Observation) -> str:
    """What one would recite on reading the hint. With no hint, the linear law."""
    if system := _described(observation):
        return system.textbook or system.equation
    return _sum_of(["1", *observation.variables], observation.variables)


def _described(observation: Observation) -> System | None:
    # The generator's families go first, since they keep the ranges of their constants.
    for system in chain(
        SUITES[GENERATED]().values(), *(suite().values() for suite in SUITES.values())
    ):
        described = (system.hint, system.variables) == (observation.hint, observation.variables)
        if described and (system.textbook or not system.choices):
            return system
    return None


def sum_of_everything(observation: Observation) -> str:
    """The commonest terms first, and as many as can be fitted."""
    variables = observation.variables
    linear, square, cubic = (
        ["*".join(factors) for factors in combinations_with_replacement(variables, degree)]
        for degree in (1, 2, 3)
    )
    bent = [
        shape.format(x) for shape in ("sin({0})", "{0}*abs({0})", "sign({0})") for x in variables
    ]
    return _sum_of(["1", *linear, *square, *cubic, *bent], variables)


def _sum_of(terms: list[str], variables: tuple[str, ...]) -> str:
    rates = {x: rate for x in variables if (rate := rate_name(x, variables)) in variables}
    rows = [
        f"d2{x}/dt2" if x in rates else f"d{x}/dt" for x in variables if x not in rates.values()
    ]
    terms, numbers = terms[: MAX_CONSTANTS // len(rows)], count(1)
    return "; ".join(
        f"{row} = " + " + ".join(f"coef{next(numbers)}*{term}".removesuffix("*1") for term in terms)
        for row in rows
    )
