"""The search, as it is used on laboratory data: a textbook law has the benefit of the doubt.

A short curve that does not swing is matched by a great many forms, and the closest of thousands
is usually an accident of the sensor. Oscillations pin a law down well enough without this.
"""

import asyncio
from collections.abc import Iterator, Sequence

from physix.episode import Observation
from physix.equations import Equation, rate_name, read_equation
from physix.lab.forms import reply_with
from physix.lab.rivals import Candidate, lead, unknowns
from physix.numerics import Law, Trajectory, fit_trajectories, noise_level
from physix.players import Reply
from physix.players.search import SearchPlayer
from physix.verifier.features import measure

SETTLING = {
    "exponential change": "x' = -k*x",
    "relaxation to a level": "x' = -k*(x - x_0)",
    "logistic growth": "x' = r*x*(1 - x/K)",
}
FALLING = {
    "constant acceleration": "x'' = -g",
    "a fall with linear drag": "x'' = -g - b*x'",
    "a fall with quadratic drag": "x'' = -g - q*x'*abs(x')",
}
PAIRS = {
    "prey and predator": "x' = a*x - b*x*y; y' = -c*y + d*x*y",
    "predator and prey": "x' = -c*x + d*x*y; y' = a*y - b*x*y",
}
_POSITIONS = "xyzhsdr"
_EITHER_SIGN = ("k", "x_0", "g")
# In BIC, for having been picked from some ten thousand forms: 2 ln 10,000.
_HANDICAP = 18.0
_RIVALS_KEPT = 3


class LabSearch:
    """Plays the search's steps, unless a textbook law does nearly as well. Then it plays that."""

    def __init__(self, search: SearchPlayer) -> None:
        self.name, self.activity = search.name, ""
        self._search = search
        self._textbook: list[tuple[str, Law]] | None = None
        self._prefers_textbook = False

    async def propose(self, observation: Observation) -> Reply | None:
        reply, found = await self._search.propose(observation), self._search.discovery
        if found and self._textbook is None:
            run = observation.experiments[0]
            self._textbook = await asyncio.to_thread(_ranked, found, run)
            self._prefers_textbook = any(_will_do(law, found, run) for _, law in self._textbook[:1])
        if not (self._prefers_textbook and self._textbook):
            return reply
        title, law = self._textbook[0]
        rationale = f"The textbook law of {title} does about as well as any that the search found."
        return None if observation.history else reply_with(law.equation, law.params, rationale)

    async def close(self) -> None:
        await self._search.close()

    def candidates(self) -> list[Candidate]:
        """Rivals to what it played, the most telling first."""
        found = self._search.discovery
        if found is None:
            return []
        textbook = [Candidate(law) for _, law in (self._textbook or ())[:_RIVALS_KEPT]]
        if self._prefers_textbook:
            return [*textbook, Candidate(found, unknowns(found) < unknowns(textbook[0].law))]
        # What a simpler law would lose says more than what a longer one gains.
        rivals = sorted(
            found.rivals, key=lambda r: (unknowns(r.law) > unknowns(found), not r.tied, r.behind)
        )
        return [Candidate(found), *textbook[:1], *(Candidate(r.law, r.tied) for r in rivals)]


def _will_do(textbook: Law, found: Law, run: Trajectory) -> bool:
    """One with more constants has to win outright, or it may be the other law in disguise."""
    longer = len(textbook.params) > len(found.params)
    return lead(found, textbook, run) < (0 if longer else _HANDICAP)


def _ranked(found: Law, run: Trajectory) -> list[tuple[str, Law]]:
    """The textbook laws that fit with physical signs, best first."""
    if found.match == 0:
        return []
    fitted = []
    for title, equation, positive in _forms(run):
        law = fit_trajectories(equation, [run])
        if law.match > 0.5 and all(law.params[name] > 0 for name in positive):
            fitted.append((title, law))
    return sorted(fitted, key=lambda entry: lead(found, entry[1], run))


def _forms(run: Trajectory) -> Iterator[tuple[str, Equation, list[str]]]:
    """Those that suit the data, in its symbols, with the constants that must be positive."""
    symbols, curves = list(run.values), list(run.values.values())
    forms: dict[str, str] = {}
    if len(curves) == 1 and not measure(run.t, curves[0], noise_level(run.t, curves[0])).period:
        forms = SETTLING | (FALLING if symbols[0][0].lower() in _POSITIONS else {})
    elif len(curves) == 2 and all(y.mean() > y.std() / 2 for y in curves):
        forms = PAIRS
    for title, text in forms.items():
        equation = read_equation(text, "xy"[: len(symbols)])
        names = _names(equation, symbols)
        positive = [names[name] for name in equation.constants if name not in _EITHER_SIGN]
        yield title, equation.rename(names), positive


def _names(equation: Equation, symbols: Sequence[str]) -> dict[str, str]:
    constants = {name: f"{name}_1" if name in symbols else name for name in equation.constants}
    own = {"vx": rate_name(symbols[0]), "x_0": f"{symbols[0]}_0"}
    return constants | own | dict(zip("xy", symbols, strict=False))
