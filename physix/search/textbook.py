"""The laws that a physicist tries first. They are candidates whatever the search finds.

A short curve that does not swing is matched by a great many forms, and the closest of thousands is
usually an accident of the sensor. So these cost less, where their signs and units make sense.
"""

from collections.abc import Iterator, Mapping
from functools import cache

import numpy as np

from physix.equations.equation import Equation, rate_name
from physix.equations.reader import read_equation
from physix.equations.tree import Expr, Name, substitute
from physix.equations.units import dimension, has_dimension, is_angle
from physix.selection.evidence import Evidence, is_positive
from physix.selection.pool import Candidate
from physix.signals.cycles import swings_and_period
from physix.signals.noise import noise_level

_FIRST_ORDER = {
    "steady change": "x' = v",
    "exponential change": "x' = -r*x",
    "relaxation to a level": "x' = -k*(x - x_0)",
}
_OVERDAMPED = {
    "two exponentials": "x'' = -k*x - c*x'",
    "two exponentials with an offset": "x'' = -k*(x - x_0) - c*x'",
}
_OF_AMOUNTS = {
    "logistic growth": "x' = k*x*(1 - x/K)",
    "Gompertz growth": "x' = k*x*log(K/x)",
    "kinetics of second order": "x' = -k*x**2",
    "Michaelis and Menten": "x' = -V*x/(K + x)",
}
_OF_LENGTHS = {
    "constant acceleration": "x'' = -g",
    "a fall with linear drag": "x'' = -g - b*x'",
    "a fall with quadratic drag": "x'' = -g - q*x'*abs(x')",
}
_OF_LEVELS = {"a draining tank": "x' = -k*sqrt(x)"}
_OF_SWINGS = {
    "a spring": "x'' = -k*x",
    "a spring with an offset": "x'' = -k*(x - x_0)",
    "a damped spring": "x'' = -k*x - c*x'",
    "a damped spring with an offset": "x'' = -k*(x - x_0) - c*x'",
    "a spring with quadratic drag": "x'' = -k*x - q*x'*abs(x')",
    "a spring with dry friction": "x'' = -k*x - c*x' - d*sign(x')",
    "Duffing's spring": "x'' = -k*x - c*x' - h*x**3",
}
_OF_ANGLES = {
    "a pendulum": "x'' = -k*sin(x)",
    "a damped pendulum": "x'' = -k*sin(x) - c*x'",
    "a damped pendulum with an offset": "x'' = -k*sin(x - x_0) - c*x'",
    "a pendulum with quadratic drag": "x'' = -k*sin(x) - c*x' - q*x'*abs(x')",
}
_FROM_THE_TOP = {"a pendulum measured from the top": "x'' = k*sin(x) - c*x'"}
_DRIVEN = {
    "a response of first order": "x' = -k*x",
    "a response of first order with an offset": "x' = -k*(x - x_0)",
    "a driven mass with friction": "x'' = -c*x'",
    "a response of second order": "x'' = -k*x - c*x'",
    "a response of second order with an offset": "x'' = -k*(x - x_0) - c*x'",
}
_DRIVEN_SWINGS = {
    "Duffing's spring": "x'' = -k*x - c*x' - h*x**3",
    "Duffing's spring with a steady force": "x'' = f - k*x - c*x' - h*x**3",
}
_OF_TWO = {
    "linear coupling": "x' = a*x + e*y; y' = f*x + h*y",
    "prey and predator": "x' = k*x - b*x*y; y' = -c*y + d*x*y",
    "predator and prey": "x' = -c*x + d*x*y; y' = k*y - b*x*y",
    "a throw": "x'' = 0; y'' = -g",
    "a central force": "x'' = -k*x/(x**2 + y**2)**1.5; y'' = -k*y/(x**2 + y**2)**1.5",
}
_POSITIVE = {"k", "K", "V", "b", "c", "d", "q"}
# Radians. Over less, a sine is so nearly straight that only a unit can call for it.
_WIDE_SWING = 0.6


def textbook_laws(evidence: Evidence) -> Iterator[Candidate]:
    """Those that suit the measured variables, in their names. Each input adds a term."""
    positions, inputs = evidence.positions, evidence.inputs
    own = dict(zip("xy", positions, strict=False))
    own |= {f"v{x}": evidence.rate_of.get(name, rate_name(name)) for x, name in own.items()}
    x = evidence.samples.states[:, evidence.measured.index(positions[0])]
    for title, text in _texts(evidence, x).items():
        law = _read(text)
        variables = [*(own[x] for x in law.variables), *inputs]
        if len(set(variables)) < len(variables) or not set(evidence.measured) <= set(variables):
            continue
        if len(law.variables) > len(evidence.measured) and not evidence.may_hide_rates:
            continue
        names = {c: f"{c}_1" if c in variables else c for c in law.constants} | own
        names |= {f"u{i}": u for i, u in enumerate(inputs, 1)}
        names["x_0"] = f"{positions[0]}_0" + "0" * (f"{positions[0]}_0" in variables)
        levels = {"x_0": x.mean() if law.rate_of else x[-1], "K": np.abs(x).max()}
        signs: list[Expr] = [Name(c) for c in law.constants if c in _POSITIVE]
        signs += [Name("c") ** 2 - 4 * Name("k")] if title in _OVERDAMPED else []
        renamed: Mapping[str, Expr] = {old: Name(new) for old, new in names.items()}
        yield Candidate(
            law.rename(names).driven_by(inputs),
            guess={names[c]: float(level) for c, level in levels.items() if c in law.constants},
            source=f"the textbook law of {title}",
            familiar=True,
            positive=tuple(substitute(sign, renamed) for sign in signs),
        )


def _swings(evidence: Evidence) -> bool:
    """Whether the first position goes there and back in any run."""
    for run in evidence.thinned:
        y = run.values[evidence.positions[0]]
        if (kept := np.isfinite(y)).sum() > 2:
            t, y = run.t[kept], y[kept] / (np.ptp(y[kept]) or 1.0)
            if swings_and_period(t, y, noise_level(t, y))[1]:
                return True
    return False


def _texts(evidence: Evidence, x: np.ndarray) -> dict[str, str]:
    positions, count = evidence.positions, len(evidence.inputs)
    if len(positions) != 1:
        return _OF_TWO if len(positions) == 2 and not count else {}
    unit, swings = evidence.units.get(positions[0], ""), _swings(evidence)
    plain = not has_dimension(unit)
    length = plain or dimension(unit) == "[length]"
    levels = _OF_LEVELS if length and is_positive(x) else {}
    if count:
        drive = "".join(f" + a{f'_{i}' * (count > 1)}*u{i}" for i in range(1, count + 1))
        driven = _DRIVEN | levels | (_DRIVEN_SWINGS if swings else {})
        return {title: text + drive for title, text in driven.items()}
    if not swings:
        amounts = _OF_AMOUNTS if is_positive(x) else {}
        return _FIRST_ORDER | _OVERDAMPED | amounts | levels | (_OF_LENGTHS if length else {})
    turn = 180 / np.pi if positions[0] in evidence.degrees else 1.0
    angular = is_angle(unit) or (plain and np.ptp(x) > _WIDE_SWING)
    angles = _OF_ANGLES | (_FROM_THE_TOP if np.cos(x.mean() / turn) < 0 else {}) if angular else {}
    if turn > 1:
        angles = {title: _in_degrees(text) for title, text in angles.items()}
    return _FIRST_ORDER | _OF_SWINGS | angles


def _in_degrees(text: str) -> str:
    return text.replace("(x)", "(pi*x/180)").replace("(x - x_0)", "(pi*(x - x_0)/180)")


@cache
def _read(text: str) -> Equation:
    return read_equation(text)
