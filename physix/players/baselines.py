"""Simple players, against which a score can be read."""

import asyncio
import zlib
from collections.abc import Callable
from itertools import combinations_with_replacement, count

import numpy as np

from physix.episode import write_reply
from physix.episode.turn import Observation
from physix.equations.equation import rate_name
from physix.equations.reader import read_equation
from physix.numerics.quick_fit import MAX_CONSTANTS, fit_trajectories
from physix.players.player import Player, Reply
from physix.players.search import SearchPlayer, may_experiment
from physix.problems.catalogue import SUITES
from physix.problems.problem import short


def baseline(name: str) -> Player:
    match name:
        case "textbook":
            return AtRandom(FixedLaw(name, textbook_law, "The textbook law for the hint."))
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
        # A turn needs a law, and this one is the quickest to fit.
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
            law = await asyncio.to_thread(fit_trajectories, equation, observation.experiments)
            params = dict(law.params)
        return Reply(write_reply(form, params, self._rationale, final=bool(observation.allowed)))

    async def close(self) -> None:
        pass


def random_start(observation: Observation) -> dict[str, float]:
    """Seeded by the data, so that an episode can be repeated."""
    latest = observation.experiments[-1].values[observation.variables[0]]
    rng = np.random.default_rng(zlib.crc32(latest.tobytes()))
    spans = (observation.allowed or {}).items()
    return {x: float(np.clip(short(rng.uniform(*span)), *span)) for x, span in spans}


def textbook_law(observation: Observation) -> str:
    """What one would recite on reading the hint. With no hint, the linear law."""
    for system in (system for suite in SUITES.values() for system in suite().values()):
        described = (system.hint, system.variables) == (observation.hint, observation.variables)
        if described and (system.textbook or not system.choices):
            return system.textbook or system.equation
    return _sum_of(["1", *observation.variables], observation.variables)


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
