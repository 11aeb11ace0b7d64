"""The baseline `template`: the textbook's law, plus one or two terms such as `a*x**p*y**q`.

It reads no samples, only the constants and the residual that the verifier reports. It runs four
fixed experiments, has long sums of powers fitted, and finds the terms that imitate them best.
It tries those, has their exponents fitted and rounds them, and ends on the law that left the least.
"""

import asyncio
import math
from collections.abc import Callable, Generator, Sequence
from itertools import cycle

import numpy as np

from physix.episode import write_reply
from physix.episode.turn import Attempt, Observation
from physix.equations.equation import Equation
from physix.equations.reader import read_equation
from physix.equations.tree import TIME
from physix.numerics.simulation import simulate
from physix.players.player import Reply
from physix.players.programs.power_terms import Imitation, Points, Variant, all_terms
from physix.players.programs.search import may_experiment

# Where in its allowed range each variable starts, in each experiment: 0 is the lower end.
_STARTS = ((1, 1, 1), (0, 1, 0), (1, 0, 0.5), (0.25, 0.25, 1))
# In a long sum: for each rate, and in all. The verifier fits up to 40 constants.
_TERMS_IN_A_RATE, _MOST_TERMS = 24, 33
# A residual that is little, in multiples of the noise.
_NEARLY = 1.6

Plan = Generator[Variant, Attempt, None]
"""Gives each law to try, and is sent the verifier's answer to it."""


class TemplatePlayer:
    name = "template"
    activity = ""

    def __init__(self, textbook_law: Callable[[Observation], str]) -> None:
        self._textbook_law = textbook_law
        self._plan: Plan | None = None
        self._tried: list[tuple[Variant, Attempt]] = []
        self._latest: Variant | None = None

    async def propose(self, observation: Observation) -> Reply | None:
        return await asyncio.to_thread(self._reply, observation)

    async def close(self) -> None:
        pass

    def _reply(self, observation: Observation) -> Reply | None:
        law = read_equation(self._textbook_law(observation), observation.variables)
        start = _next_start(observation)
        if start and observation.experiments_left > 2:
            return Reply(write_reply(law, {}, "Only measuring, so far.", experiment=start))

        variant = self._next_variant(law, observation)
        is_last = observation.turn == observation.max_turns and self._tried
        if variant and (not is_last or self._only_rounds(variant)):
            self._latest = variant
            guess = _guess(variant, observation)
            return Reply(write_reply(variant.text(), guess, "A variant.", experiment=start))
        if not observation.allowed:
            return None
        _, best = min(self._tried, key=lambda tried: _rank(*tried))
        return Reply(write_reply(best.equation or law, best.params, "The best.", final=True))

    def _next_variant(self, law: Equation, observation: Observation) -> Variant | None:
        if self._plan is None:
            self._plan = _plan(law, observation)
            return next(self._plan)
        assert self._latest
        self._tried.append((self._latest, observation.history[-1]))
        try:
            return self._plan.send(observation.history[-1])
        except StopIteration:
            return None

    def _only_rounds(self, variant: Variant) -> bool:
        """Whether it is the best law so far with its exponents rounded, which needs no trial."""
        best, attempt = min(self._tried, key=lambda tried: _rank(*tried))
        return variant == best.rounded(attempt.params)


def _plan(law: Equation, observation: Observation) -> Plan:
    spans = observation.allowed or dict.fromkeys(law.variables, (-1.0, 1.0))
    signed = {x for x, (low, _) in spans.items() if low < 0}
    terms = sorted(all_terms(law, signed), key=lambda term: term.rarity)

    # First a sum in every rate, and then a longer one in the rate that seems to lack a term.
    for _ in range(2):
        rates = len({term.rate for term in terms})
        answer = yield Variant(law, tuple(terms[: min(_TERMS_IN_A_RATE * rates, _MOST_TERMS)]))
        if not answer.residual:
            return
        fitted = read_equation(answer.equation, observation.variables).filled(answer.params)
        imitation = Imitation(law, fitted, _points(fitted, observation), signed)
        lacking = imitation.singles()[0].terms[0].rate
        terms = [term for term in terms if term.rate == lacking]

    sum_ratio = _ratio(answer)
    single = imitation.singles()[0]
    answer = yield single
    if answer.leaves_only_noise:
        return
    variants = imitation.pairs()
    # A term is all that is missing if the sum in its rate alone left little.
    if sum_ratio < _NEARLY:
        variants.insert(0, single)
    for variant in variants:
        freed = variant.freed()
        answer = yield freed
        if answer.leaves_only_noise:
            answer = yield freed.rounded(answer.params)
            if answer.leaves_only_noise:
                return


def _guess(variant: Variant, observation: Observation) -> dict[str, float]:
    """A long sum starts from the plain law as it was fitted, or it may not run at all."""
    guess = variant.exponents()
    if len(variant.terms) > 2 or not observation.ruleset.fits_constants:
        constants = set(variant.law.constants)
        fits = [each.params for each in observation.history if set(each.params) == constants]
        plain = fits[-1] if fits else {}
        own = {name: plain.get(name, 1.0) for name in variant.law.constants}
        guess |= own | dict.fromkeys(variant.coefficients, 0.0)
    return guess


def _points(fitted: Equation, observation: Observation) -> Points:
    """The states through which the fitted law goes, from the experiments' starts."""
    t = observation.experiments[0].t
    starts = [run.initial for run in observation.experiments[:1]]
    starts += [_start(observation, shares) for shares in _STARTS]
    runs = [{**simulate(fitted, {}, start, t).values, TIME: t} for start in starts if start]
    return {name: np.nan_to_num(np.concatenate([run[name] for run in runs])) for name in runs[0]}


def _next_start(observation: Observation) -> dict[str, float] | None:
    if not may_experiment(observation):
        return None
    return _start(observation, _STARTS[len(observation.experiments) - 1])


def _start(observation: Observation, shares: Sequence[float]) -> dict[str, float]:
    spans = (observation.allowed or {}).items()
    return {
        name: float(np.interp(share, (0, 1), span))
        for (name, span), share in zip(spans, cycle(shares))
    }


def _ratio(attempt: Attempt) -> float:
    return attempt.residual.ratio if attempt.residual else math.inf


def _rank(variant: Variant, attempt: Attempt) -> tuple[bool, bool, float]:
    """The long sum is never the law. Of those that leave only noise, the shortest is."""
    is_explained = attempt.leaves_only_noise
    length = len(variant.terms) + len(variant.free)
    return len(variant.terms) > 2, not is_explained, length if is_explained else _ratio(attempt)
