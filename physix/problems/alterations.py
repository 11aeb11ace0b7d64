"""The ways in which the generator changes a textbook law.

An alteration either adds a term, or *bends* one: it replaces a factor `u` with a nonlinear function
of `u`. The patterns come from what real apparatus does, with no regard to what the search can
express.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from physix.equations.reader import read_equation
from physix.equations.tree import TIME, evaluate
from physix.problems.experiments import short
from physix.problems.system import State, System
from physix.problems.term_list import Summand, TermList

# A name of one letter in a pattern, other than the time `t`.
_LETTER = re.compile(r"\b[a-su-z]\b")
# A new term's size as a share of the rate that it joins, over the allowed starts.
_RELATIVE_SIZE_RANGE = (0.15, 0.5)
_MONTE_CARLO_POINTS = 256


@dataclass(frozen=True)
class Pattern:
    text: str
    """A formula of the variables `u` and `v`, the time, and the constants of `_constant_ranges`."""
    bends: bool
    """Whether it takes the place of `u` in a term of the law. Otherwise it is a new term."""
    signed: bool | None
    """Whether `u` must, or must not, be able to go negative. None if it does not matter."""

    @property
    def letters(self) -> list[str]:
        """Its variables and constants, in order of appearance."""
        return list(dict.fromkeys(_LETTER.findall(self.text)))


def _terms(*texts: str, signed: bool | None = None) -> tuple[Pattern, ...]:
    return tuple(Pattern(text, bends=False, signed=signed) for text in texts)


def _bends(*texts: str, signed: bool | None = None) -> tuple[Pattern, ...]:
    return tuple(Pattern(text, bends=True, signed=signed) for text in texts)


PLAIN = (
    *_terms("u**2", "u**3", "u*v", "u**2*v"),
    *_terms("u*abs(u)", "v*abs(u)", "sign(u)*abs(u)**q", signed=True),
    *_terms("u**q", "u**2/(h**2 + u**2)", signed=False),
    *_bends("h*tanh(u/h)", "h*sinh(u/h)", signed=True),
    *_bends("u**p", "u/(1 + u/h)", signed=False),
)
"""Powers, products and saturation."""
DRIVES = _terms("cos(w*t)", "u*cos(w*t)", "u*sin(w*t)", "u*exp(-t/s)")
THRESHOLDS = (
    *_terms("max(u - d, 0)", "max(u - d, 0)**2", "v*max(u - d, 0)", "v*heaviside(u - d)"),
    *_terms("u*heaviside(t - s)"),
    *_terms("sign(u)*max(abs(u) - d, 0)", "v*sign(u)", signed=True),
    *_bends("min(u, d)"),
)
RARE = (
    *_terms("u*exp(-(u/h)**2)", "v*sin(u/h)", "v*exp(u/h)", "v/(h**2 + u**2)", "sin(u*v/h)"),
    *_terms("u*log(1 + (u/h)**2)", "u*sqrt(u**2 + v**2)", "u**4/(d**4 + u**4)"),
    *_terms("u*v/(h + u + v)", "v*sqrt(u)", signed=False),
    *_bends("h*atan(u/h)", "u/sqrt(1 + (u/h)**2)", "u/(1 + (u/h)**2)"),
    *_bends("h*log(1 + u/h)", "u*exp(-u/h)", signed=False),
)
"""Humps, logarithms, and functions of two variables."""

Stock = Mapping[int, tuple[Sequence[Pattern], ...]]
"""By level: for each alteration of a law, the patterns that it is drawn from.

A pattern that is listed twice is twice as likely. Their order fixes which law a seed gives.
"""

TRAINING_STOCK: Stock = {
    1: (PLAIN,),
    2: (PLAIN, PLAIN + DRIVES * 3),
    3: (THRESHOLDS * 2 + RARE, PLAIN + DRIVES),
}

_SMOOTH = (
    *_terms("u**4", "u**3*v", "u**2*v**2"),
    *_terms("u**5", "u**2*abs(u)", "v**2*abs(u)", "u**2*tanh(u/h)", signed=True),
    *_terms("exp(-u/h)", "u**2*exp(-u/h)", "u**3*log(1 + u/h)", "v**2*sqrt(u)", signed=False),
    *_bends("u/(1 + abs(u)/h)", signed=True),
    *_bends("u**2/(h + u)", signed=False),
    *_bends("u*sqrt(1 + (u/h)**2)"),
)
_DRIFTS = _terms("u*t", "u**2*t", "u**2*exp(-t/s)", "u**2*cos(w*t)", "u*v*cos(w*t)")
_SWITCHES = (
    *_terms("max(u - d, 0)**3", "heaviside(u - d)", "sqrt(max(u - d, 0))", "v*max(u - d, 0)**2"),
    *_terms("u*max(t - s, 0)", "u**2*heaviside(t - s)", "exp(-((u - d)/h)**2)"),
    *_terms("v*max(abs(u) - d, 0)", signed=True),
)
TEST_STOCK: Stock = {
    1: (_SMOOTH,),
    2: (_SMOOTH + _DRIFTS * 2, PLAIN),
    3: (_SWITCHES, PLAIN + DRIVES),
}
"""The first alteration of each law has a shape that the training stock lacks."""


@dataclass(frozen=True)
class Alteration:
    """A pattern, with the variables that it takes and its place in a law."""

    shape: Pattern
    u: str
    v: str
    """`u` and `v` are names of the law's variables, or empty if the pattern has no such letter."""
    place: str
    """The row that gains a term, or the text of the term that is bent wherever it stands."""

    def applied(
        self, law: TermList, system: System, suffix: int, rng: np.random.Generator
    ) -> TermList:
        """The altered law, with values drawn for the new constants, whose names end in `suffix`."""
        ranges = _constant_ranges(system, self.u)
        params = dict(law.params)
        names = {"u": self.u, "v": self.v}
        for letter in self.shape.letters:
            names.setdefault(letter, f"{letter}{suffix}")
            if letter in ranges:
                params[names[letter]] = short(rng.uniform(*ranges[letter]))
        formula = _LETTER.sub(lambda match: names[match[0]], self.shape.text)

        if self.shape.bends:
            bent = _linear_factor(self.u).sub(f"*{formula}", self.place)
            terms = [replace(t, text=bent) if t.text == self.place else t for t in law.terms]
            return TermList(tuple(terms), params)

        rate_size = _root_mean_square(law.rate(self.place), system, params)
        term_size = _root_mean_square(formula, system, params)
        coefficient = f"a{suffix}"
        params[coefficient] = short(rate_size / term_size * rng.uniform(*_RELATIVE_SIZE_RANGE))
        sign = "+-"[rng.integers(2)]
        term = Summand(self.place, sign, f"{coefficient}*{formula}")
        return TermList((*law.terms, term), params)


def alterations(shape: Pattern, system: System) -> Iterator[Alteration]:
    """Every way to put `shape` into the law of `system`."""
    law = TermList.of(system.equation, {})
    u_choices = system.variables if "u" in shape.letters else ("",)
    v_choices = system.variables if "v" in shape.letters else ("",)
    for u, v in product(u_choices, v_choices):
        if u and (u == v or not _suits_sign(shape, system, u)):
            continue
        places = _terms_with_factor(law, u) if shape.bends else law.rows
        for place in places:
            yield Alteration(shape, u, v, place)


def _suits_sign(shape: Pattern, system: System, variable: str) -> bool:
    lowest, _ = system.allowed[variable]
    return shape.signed is None or shape.signed == (lowest < 0)


def _terms_with_factor(law: TermList, variable: str) -> list[str]:
    factor = _linear_factor(variable)
    return list(dict.fromkeys(term.text for term in law.terms if factor.search(term.text)))


def _linear_factor(variable: str) -> re.Pattern[str]:
    """Matches `*x` in `k*x*y`, but not in `k*x**2`."""
    return re.compile(rf"\*{variable}\b(?!\*\*)")


def _root_mean_square(formula: str, system: System, params: State) -> float:
    """A Monte Carlo estimate, over the allowed starts and the length of an experiment."""
    rng = np.random.default_rng(0)
    spans = {**system.allowed, TIME: (0, system.duration)}
    points = {name: rng.uniform(*span, _MONTE_CARLO_POINTS) for name, span in spans.items()}
    # The reader takes only whole systems, so every variable is given the formula as its rate.
    text = "; ".join(f"d{name}/dt = {formula}" for name in system.variables)
    rate = read_equation(text, system.variables).rates[0]
    return float(np.sqrt(np.mean(evaluate(rate, {**points, **params}) ** 2)))


def _constant_ranges(system: System, u: str) -> dict[str, tuple[float, float]]:
    """The range that each constant of a pattern is drawn from, by its letter."""
    largest_u = max(map(abs, system.allowed.get(u, [1])))
    duration = system.duration
    return {
        "d": (0.3 * largest_u, 0.55 * largest_u),  # A threshold of u.
        "h": (0.3 * largest_u, 0.7 * largest_u),  # The scale on which u bends.
        "p": (1.3, 1.7),  # An exponent.
        "q": (2.3, 2.7),  # An exponent.
        "s": (0.25 * duration, 0.5 * duration),  # A time.
        "w": (12 / duration, 36 / duration),  # An angular frequency.
    }
