"""Simple players, against which a score can be read. `factory.BUILT_IN_PLAYERS` describes each."""

import asyncio
import zlib
from collections.abc import Callable, Sequence

import numpy as np

from physix.episode import write_reply
from physix.episode.turn import Attempt, Observation
from physix.equations.reader import read_equation
from physix.players.player import Player, Reply
from physix.players.programs.baseline_laws import (
    Guess,
    guessed_alteration,
    guessed_constants,
    sum_of_everything,
    textbook_law,
)
from physix.players.programs.experiment_requests import may_experiment, random_start
from physix.players.programs.search import SearchPlayer
from physix.players.programs.template import TemplatePlayer
from physix.verifier.proposal_to_law import quick_fit


def baseline(name: str) -> Player:
    """The built-in player of this name, which may also be the search."""
    match name:
        case "textbook":
            return RandomExperiments(FixedLaw(name, textbook_law, "The textbook law for the hint."))
        case "guess":
            return Guessing(name, guessed_constants)
        case "library":
            return Guessing(name, guessed_alteration)
        case "template":
            return TemplatePlayer()
        case "everything":
            rationale = "A sum of all the usual terms."
            return RandomExperiments(FixedLaw(name, sum_of_everything, rationale))
        case "search-random":
            return RandomExperiments(SearchPlayer(name, experiments=False))
        case "search-passive":
            return SearchPlayer(name, experiments=False)
    return SearchPlayer(name)


class RandomExperiments:
    """Takes every experiment that it may, from random starts, and leaves the law to `player`."""

    activity = ""

    def __init__(self, player: Player) -> None:
        self.name = player.name
        self._player = player

    async def propose(self, observation: Observation) -> Reply | None:
        if not may_experiment(observation):
            return await self._player.propose(observation)
        # Every turn of a baseline holds a law, and this one is the quickest to fit.
        zero_rates = "; ".join(f"d{x}/dt = 0" for x in observation.variables)
        start = random_start(observation)
        return Reply(write_reply(zero_rates, {}, "Only measuring, so far.", experiment=start))

    async def close(self) -> None:
        await self._player.close()


class FixedLaw:
    """Plays one form, once, whatever the data show. It fits the constants if the rules do not."""

    activity = ""

    def __init__(self, name: str, form: Callable[[Observation], str], rationale: str) -> None:
        self.name = name
        self._form = form
        self._rationale = rationale

    async def propose(self, observation: Observation) -> Reply | None:
        under_experiment_rules = bool(observation.allowed)
        if observation.history and not under_experiment_rules:
            return None
        form = self._form(observation)
        params = {}
        if not observation.ruleset.fits_constants:
            equation = read_equation(form, observation.variables)
            law = await asyncio.to_thread(quick_fit, equation, observation.experiments)
            params = dict(law.params)
        return Reply(write_reply(form, params, self._rationale, final=under_experiment_rules))

    async def close(self) -> None:
        pass


class Guessing:
    """Reads no data, and guesses anew each turn.

    Under experiment rules only the last law is judged, so its last turn repeats its best guess.
    """

    activity = ""

    def __init__(
        self, name: str, guess: Callable[[Observation, np.random.Generator], Guess]
    ) -> None:
        self.name = name
        self._guess = guess
        self._rng = np.random.default_rng(0)

    def use_seed(self, seed: int) -> None:
        self._rng = np.random.default_rng([seed, zlib.crc32(self.name.encode())])

    async def propose(self, observation: Observation) -> Reply:
        guess = self._guess(observation, self._rng)
        is_last_turn = observation.turn == observation.max_turns
        if observation.allowed and is_last_turn and observation.history:
            best = _best_on_all_experiments(observation.history)
            if best.equation:
                guess = Guess(best.equation, best.params)
        start = random_start(observation) if may_experiment(observation) else None
        return Reply(write_reply(guess.equation, guess.params, "A guess.", experiment=start))

    async def close(self) -> None:
        pass


def _best_on_all_experiments(history: Sequence[Attempt]) -> Attempt:
    """The best attempt from the latest experiment on. Earlier ones were scored on less data."""
    with_experiment = [index for index, attempt in enumerate(history) if attempt.experiment]
    first = max(with_experiment, default=0)
    return max(history[first:], key=lambda attempt: attempt.match)
