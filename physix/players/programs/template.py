"""The baseline `template`: the textbook's law, plus one or two terms such as `a*x**p*y**q`.

It reads no samples, only the constants and the residual that the verifier reports. It runs four
fixed experiments, has long sums of powers fitted, and finds the terms that imitate them best.
It tries those, has their exponents fitted and rounds them, and ends on the law that left the least.
"""

import asyncio
import math
from collections.abc import Generator, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from physix.episode import write_reply
from physix.episode.turn import Attempt, Observation
from physix.equations.equation import Equation
from physix.equations.reader import read_equation
from physix.equations.tree import TIME
from physix.numerics.simulation import simulate
from physix.players.player import Reply
from physix.players.programs.baseline_laws import textbook_law
from physix.players.programs.experiment_requests import may_experiment
from physix.players.programs.power_terms import Points, Variant, all_terms
from physix.players.programs.term_ranking import TermRanking

# Where in its allowed range each variable starts, in each experiment: 0 is the lower end.
_STARTS = ((1, 1, 1), (0, 1, 0), (1, 0, 0.5), (0.25, 0.25, 1))
# The size of a long sum. The verifier fits up to 40 constants.
_MAX_TERMS_PER_RATE = 24
_MAX_TERMS = 33
# A residual under this many times the noise counts as small.
_SMALL_RESIDUAL = 1.6

Plan = Generator[Variant, Attempt, None]
"""Gives each law to try, and is sent the verifier's answer to it."""


class _Trial(NamedTuple):
    variant: Variant
    attempt: Attempt


class TemplatePlayer:
    name = "template"
    activity = ""

    def __init__(self) -> None:
        self._plan: Plan | None = None
        self._trials: list[_Trial] = []
        self._last_proposed: Variant | None = None

    async def propose(self, observation: Observation) -> Reply | None:
        return await asyncio.to_thread(self._reply, observation)

    async def close(self) -> None:
        pass

    def _reply(self, observation: Observation) -> Reply | None:
        law = read_equation(textbook_law(observation), observation.variables)
        start = _next_start(observation)
        # The last two experiments are asked for along with the first two variants.
        if start and observation.experiments_left > 2:
            return Reply(write_reply(law, {}, "Only measuring, so far.", experiment=start))

        variant = self._next_variant(law, observation)
        must_conclude = observation.turn == observation.max_turns and bool(self._trials)
        if variant and (not must_conclude or self._is_best_rounded(variant)):
            self._last_proposed = variant
            guess = _initial_guess(variant, observation)
            return Reply(write_reply(variant.text(), guess, "A variant.", experiment=start))
        # Only experiment rules judge the last law. The others judge the best, which was played.
        if not observation.allowed:
            return None
        best = min(self._trials, key=_rank).attempt
        return Reply(write_reply(best.equation or law, best.params, "The best.", final=True))

    def _next_variant(self, law: Equation, observation: Observation) -> Variant | None:
        if self._plan is None:
            self._plan = _plan(law, observation)
            return next(self._plan)
        assert self._last_proposed
        answer = observation.history[-1]
        self._trials.append(_Trial(self._last_proposed, answer))
        try:
            return self._plan.send(answer)
        except StopIteration:
            return None

    def _is_best_rounded(self, variant: Variant) -> bool:
        """Whether it is the best law so far with its exponents rounded, which needs no trial."""
        best = min(self._trials, key=_rank)
        return variant == best.variant.rounded(best.attempt.params)


def _plan(law: Equation, observation: Observation) -> Plan:
    spans = observation.allowed or dict.fromkeys(law.variables, (-1.0, 1.0))
    signed = {x for x, (low, _) in spans.items() if low < 0}
    terms = sorted(all_terms(law, signed), key=lambda term: term.rarity)

    # First a sum in every rate, and then a longer one in the rate that seems to lack a term.
    for _ in range(2):
        rate_count = len({term.rate for term in terms})
        length = min(_MAX_TERMS_PER_RATE * rate_count, _MAX_TERMS)
        answer = yield Variant(law, tuple(terms[:length]))
        if not answer.residual:
            return
        fitted = read_equation(answer.equation, observation.variables).filled(answer.params)
        ranking = TermRanking(law, fitted, _visited_points(fitted, observation), signed)
        best_single = ranking.singles()[0]
        lacking_rate = best_single.terms[0].rate
        terms = [term for term in terms if term.rate == lacking_rate]
    # One term may be all that is missing, if the sum in its rate alone left little.
    one_term_may_do = _residual_ratio(answer) < _SMALL_RESIDUAL

    answer = yield best_single
    if answer.leaves_only_noise:
        return

    variants = ranking.pairs()
    if one_term_may_do:
        variants.insert(0, best_single)
    for variant in variants:
        freed = variant.freed()
        answer = yield freed
        if not answer.leaves_only_noise:
            continue
        answer = yield freed.rounded(answer.params)
        if answer.leaves_only_noise:
            return


def _is_long_sum(variant: Variant) -> bool:
    return len(variant.terms) > 2


def _initial_guess(variant: Variant, observation: Observation) -> dict[str, float]:
    """A long sum starts from the plain law as it was fitted, or it may not run at all."""
    guess = variant.exponents()
    if observation.ruleset.fits_constants and not _is_long_sum(variant):
        return guess
    constants = variant.law.constants
    plain_fits = [
        attempt.params for attempt in observation.history if set(attempt.params) == set(constants)
    ]
    latest_fit = plain_fits[-1] if plain_fits else {}
    guess |= {name: latest_fit.get(name, 1.0) for name in constants}
    guess |= dict.fromkeys(variant.coefficients, 0.0)
    return guess


def _visited_points(fitted: Equation, observation: Observation) -> Points:
    """The states through which the fitted law goes, from the experiments' starts."""
    first = observation.experiments[0]
    starts = [first.initial, *(_start(observation, shares) for shares in _STARTS)]
    runs = []
    for start in starts:
        if start:
            simulated = simulate(fitted, {}, start, first.t)
            runs.append({**simulated.values, TIME: first.t})
    return {name: np.nan_to_num(np.concatenate([run[name] for run in runs])) for name in runs[0]}


def _next_start(observation: Observation) -> dict[str, float] | None:
    if not may_experiment(observation):
        return None
    return _start(observation, _STARTS[len(observation.experiments) - 1])


def _start(observation: Observation, shares: Sequence[float]) -> dict[str, float]:
    """Each variable at its share of its allowed range. Empty if no experiments are allowed."""
    spans = (observation.allowed or {}).items()
    return {
        name: float(np.interp(share, (0, 1), span))
        for (name, span), share in zip(spans, cycle(shares))
    }


def _residual_ratio(attempt: Attempt) -> float:
    return attempt.residual.ratio if attempt.residual else math.inf


def _rank(trial: _Trial) -> tuple[bool, int, float]:
    """Lower is better, and long sums come last.

    Laws that leave only noise come first, the shortest leading. The others follow by residual.
    """
    variant, attempt = trial
    if attempt.leaves_only_noise:
        return _is_long_sum(variant), 0, len(variant.terms) + len(variant.free)
    return _is_long_sum(variant), 1, _residual_ratio(attempt)
