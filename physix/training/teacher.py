"""The reply that a teacher who knows the law would give, at any turn of an episode."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle, product

import numpy as np

from physix.episode.episode import Episode
from physix.episode.turn import Observation
from physix.equations.equation import Equation
from physix.equations.reader import read_equation
from physix.players.prompts.brief import current_tries
from physix.problems.catalogue import get_system

# For each experiment, the end of its allowed range at which each variable starts: 0 is the lower.
_CORNERS = ((1, 0, 0, 1), (0, 1, 1, 1))
# A constant is taught with digits enough to tell so many values in its range apart.
_LEVELS = 20
# The least and the greatest standard deviation of a near miss, as shares of a constant's range.
_MISS_ERRORS = (0.05, 0.25)

_read = lru_cache(maxsize=512)(read_equation)

FreeExponents = Mapping[str, Mapping[str, str]]
"""By a mystery's id and one of its terms, that term with a constant in place of its exponent."""


@dataclass(frozen=True)
class Reply:
    head: str
    """The system's title, then the constants or a request if there are any. Each ends its line."""
    law: str = ""
    scripted: bool = False
    """Whether it is an opening move, which does not depend on the true law."""
    final: bool = False
    """Whether `head` says that the law is final."""

    def __str__(self) -> str:
        return self.head + self.law


class Teacher:
    """Gives the true law at once under classic rules, and in steps where constants are fitted.

    It runs its experiments first. A mystery is a system whose terms are drawn from `choices`. There
    it opens with the first choices and then gives the true ones, both with free exponents. On a
    generated law it opens with the textbook's.
    """

    def __init__(self, episode: Episode, free_exponents: FreeExponents) -> None:
        assert episode.problem.truth
        self.episode = episode
        self._truth = episode.problem.truth
        self._system = get_system(episode.problem.system_id)
        self._freed_terms = free_exponents.get(self._system.system_id, {})
        self._true_law = self._truth.equation.text()

    @property
    def law_varies(self) -> bool:
        """Whether the system's law differs from seed to seed."""
        return self._system.textbook is not None

    def reply(self) -> Reply:
        observation = self.episode.observation
        if not observation.ruleset.fits_constants:
            return self._with_constants(self._truth.params)

        head = f"{self._system.title}\n"
        starts = _remaining_starts(observation)
        if starts:
            head += _request("experiment", starts[0])
        if len(starts) > 1:
            return Reply(head, scripted=True)
        # The first law goes with the request for the last experiment.
        tries = [] if starts else current_tries(observation)
        if not tries:
            return Reply(head, self._opening_law(), scripted=self.law_varies)

        general = self._general_law()
        explained = [attempt.equation for attempt in tries if attempt.leaves_only_noise]
        if explained and observation.ruleset.chooses_experiments:
            # Writing a mystery's fitted exponents out gains nothing, and the model gets them wrong.
            law = explained[-1] if self._system.choices else self._true_law
            return Reply(head + _request("final", True), law, final=True)
        if explained or any(attempt.equation == general for attempt in tries):
            return Reply(head, self._true_law)
        return Reply(head, general)

    def near_miss(self, rng: np.random.Generator) -> Reply:
        """The true law with its constants a little off, as the model's own first tries are."""
        error = rng.uniform(*_MISS_ERRORS)
        params = {
            name: rng.normal(value, error * self._range_width(name))
            for name, value in self._truth.params.items()
        }
        return self._with_constants(params)

    def _with_constants(self, params: Mapping[str, float]) -> Reply:
        values = []
        for name, value in params.items():
            resolution = self._range_width(name) / _LEVELS
            decimals = max(0, -math.floor(math.log10(resolution)))
            values.append(f"{name}={value:.{decimals}f}")
        return Reply(f"{self._system.title}\n{', '.join(values)}\n", self._true_law)

    def _range_width(self, constant: str) -> float:
        """A generated term's constant has no range, so its own size stands in for the width."""
        low, high = self._system.params.get(constant, (0.0, 0.0))
        return (high - low) or abs(self._truth.params[constant]) or 1.0

    def _opening_law(self) -> str:
        system = self._system
        if system.choices:
            first = {slot: terms[0] for slot, terms in system.choices.items()}
            return self._with_free_exponents(first)
        if system.textbook:
            return self._as_shown(system.textbook).text()
        return self._true_law

    def _general_law(self) -> str:
        """The true terms, with their exponents free."""
        choices = self._system.choices
        if not choices:
            return self._true_law
        for terms in product(*choices.values()):
            chosen = dict(zip(choices, terms, strict=True))
            if self._as_shown(self._system.equation.format_map(chosen)) == self._truth.equation:
                return self._with_free_exponents(chosen)
        return self._true_law

    def _with_free_exponents(self, chosen: Mapping[str, str]) -> str:
        terms = {slot: self._freed_terms.get(term, term) for slot, term in chosen.items()}
        return self._as_shown(self._system.equation.format_map(terms)).text()

    def _as_shown(self, law: str) -> Equation:
        """In the episode's names for the variables, which differ if it is blind."""
        names = dict(zip(self._system.variables, self.episode.problem.variables, strict=True))
        return _read(law, self._system.variables).rename(names)


def _remaining_starts(observation: Observation) -> list[dict[str, float]]:
    """Corners of the allowed ranges, whose numbers the model can copy from the brief."""
    if not observation.allowed:
        return []
    starts = []
    for corner in _CORNERS[len(observation.experiments) - 1 :]:
        spans_and_ends = zip(observation.allowed.items(), cycle(corner))
        starts.append({name: span[end] for (name, span), end in spans_and_ends})
    return starts


def _request(key: str, value: object) -> str:
    """A line of compact JSON. Whole numbers lose their ".0", as in the brief."""
    text = json.dumps({key: value}, separators=(",", ":"))
    return text.replace(".0,", ",").replace(".0}", "}") + "\n"
