"""Players for measurements: the user's own form, and any player's form about a fitted offset."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from physix.episode import Episode, Observation
from physix.equations import Equation, Name, parse_reply, rate_name, read_equation
from physix.equations.tree import names_in
from physix.errors import InputError
from physix.players import Player, Reply


def read_form(text: str, symbols: Sequence[str]) -> Equation:
    """`text` as a law for `symbols`. One written for other letters is renamed, in order."""
    proposal = parse_reply(text)
    try:
        equation = read_equation(proposal.equation, symbols, proposal.params)
    except InputError:
        renamed = _renamed(proposal.equation, symbols)
        if renamed is None:
            raise
        equation = renamed
    return replace(equation, stated={**equation.stated, **proposal.params})


def _renamed(text: str, symbols: Sequence[str]) -> Equation | None:
    try:
        equation = read_equation(text)
    except InputError:
        return None
    own = [name for name in equation.variables if name not in equation.rate_of.values()]
    wanted = [s for s in symbols if not any(s == rate_name(other) for other in symbols)]
    if len(own) != len(wanted):
        return None
    names = dict(zip(own, wanted, strict=True))
    names |= {rate: rate_name(names[x]) for x, rate in equation.rate_of.items() if x in names}
    if not set(names.values()).isdisjoint(equation.constants):
        return None
    return replace(read_equation(equation.rename(names).text(), symbols), stated=equation.stated)


def reply_with(equation: Equation, params: Mapping[str, float], rationale: str) -> Reply:
    reply = {"equation": equation.text(), "params": dict(params), "rationale": rationale}
    return Reply(json.dumps(reply))


class OwnForm:
    """Proposes one form, once."""

    name = "your equation"
    activity = ""

    def __init__(self, equation: Equation) -> None:
        self._equation = equation

    async def propose(self, observation: Observation) -> Reply | None:
        if observation.history:
            return None
        return reply_with(self._equation, self._equation.stated, "The form that you gave.")

    async def close(self) -> None:
        pass


class WithOffset:
    """Lets `player` have all turns but the last, which tries its best form about an offset.

    The episode keeps the offset only if it earns its place.
    """

    def __init__(self, player: Player, episode: Episode) -> None:
        self.name, self.activity = player.name, ""
        self._player, self._episode = player, episode
        self._finished = False

    async def propose(self, observation: Observation) -> Reply | None:
        if self._finished:
            return None
        turns = observation.max_turns - 1
        if observation.turn <= turns:
            reply = await self._player.propose(replace(observation, max_turns=turns))
            if reply is not None:
                return reply
        self._finished = True
        best = self._episode.best_turn
        return (
            _about_offset(best.law.equation, best.params, observation)
            if best and best.law
            else None
        )

    async def close(self) -> None:
        await self._player.close()


def _about_offset(
    equation: Equation, params: Mapping[str, float], observation: Observation
) -> Reply | None:
    used = {name for rate in equation.rates for name in names_in(rate)}
    taken = {name.replace("_", "") for name in (*equation.variables, *equation.constants)}
    shifts, guess = {}, dict(params)
    for name, values in observation.experiments[0].values.items():
        if name in used and name not in equation.rate_of.values():
            options = (f"{name}_{number}" for number in count())
            offset = next(option for option in options if option.replace("_", "") not in taken)
            shifts[name] = Name(name) - Name(offset)
            if name in equation.rate_of:
                guess[offset] = float(np.mean(values))  # A swing is centred on it.
    rationale = "PhysiX tries the best form so far about a fitted offset."
    return reply_with(equation.substitute(shifts), guess, rationale) if shifts else None
