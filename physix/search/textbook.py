"""The laws that a physicist tries first. They are candidates whatever the search finds.

A short curve that does not swing is matched by a great many forms, and the closest of thousands is
usually an accident of the sensor. So these cost less, where their signs make sense.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from physix.equations import Equation, rate_name, read_equation
from physix.selection import Candidate
from physix.selection.evidence import Evidence

_OF_ONE = {
    "steady change": "x' = v",
    "exponential change": "x' = -r*x",
    "relaxation to a level": "x' = -k*(x - x_0)",
    "logistic growth": "x' = k*x*(1 - x/K)",
    "constant acceleration": "x'' = -g",
    "a fall with linear drag": "x'' = -g - b*x'",
    "a fall with quadratic drag": "x'' = -g - q*x'*abs(x')",
    "a spring": "x'' = -k*x",
    "a spring with an offset": "x'' = -k*(x - x_0)",
    "a damped spring": "x'' = -k*x - c*x'",
    "a damped spring with an offset": "x'' = -k*(x - x_0) - c*x'",
}
_OF_ANGLE = {"a pendulum": "x'' = -k*sin(x)", "a damped pendulum": "x'' = -k*sin(x) - c*x'"}
_DRIVEN = {
    "a response of first order": "x' = -k*x",
    "a response of first order with an offset": "x' = -k*(x - x_0)",
    "a response of second order": "x'' = -k*x - c*x'",
    "a response of second order with an offset": "x'' = -k*(x - x_0) - c*x'",
}
_OF_TWO = {
    "linear coupling": "x' = a*x + e*y; y' = f*x + h*y",
    "prey and predator": "x' = k*x - b*x*y; y' = -c*y + d*x*y",
    "predator and prey": "x' = -c*x + d*x*y; y' = k*y - b*x*y",
    "a throw": "x'' = 0; y'' = -g",
    "a central force": "x'' = -k*x/(x**2 + y**2)**1.5; y'' = -k*y/(x**2 + y**2)**1.5",
}
_POSITIVE = {"k", "K", "b", "c", "d", "q"}


def textbook_laws(evidence: Evidence) -> Iterator[Candidate]:
    """Those that suit the measured variables, in their names. Each input adds a term."""
    positions, inputs = evidence.positions, evidence.inputs
    own = dict(zip("xy", positions, strict=False))
    own |= {f"v{x}": evidence.rate_of.get(name, rate_name(name)) for x, name in own.items()}
    for title, text in _texts(evidence).items():
        law = _read(text)
        variables = [*(own[x] for x in law.variables), *inputs]
        if len(set(variables)) < len(variables) or not set(evidence.measured) <= set(variables):
            continue
        names = {c: f"{c}_1" if c in variables else c for c in law.constants} | own
        names |= {f"u{i}": u for i, u in enumerate(inputs, 1)}
        names["x_0"] = f"{positions[0]}_0" + "0" * (f"{positions[0]}_0" in variables)
        x = evidence.samples.states[:, evidence.measured.index(positions[0])]
        levels = {"x_0": x.mean() if law.rate_of else x[-1], "K": np.abs(x).max()}
        yield Candidate(
            law.rename(names).driven_by(inputs),
            guess={names[c]: float(level) for c, level in levels.items() if c in law.constants},
            source=f"the textbook law of {title}",
            familiar=True,
            positive=frozenset(names[c] for c in law.constants if c in _POSITIVE),
        )


def _texts(evidence: Evidence) -> dict[str, str]:
    positions, count = evidence.positions, len(evidence.inputs)
    if len(positions) != 1:
        return _OF_TWO if len(positions) == 2 and not count else {}
    if count:
        drive = "".join(f" + a{f'_{i}' * (count > 1)}*u{i}" for i in range(1, count + 1))
        return {title: text + drive for title, text in _DRIVEN.items()}
    sine = "sin(pi*x/180)" if positions[0] in evidence.degrees else "sin(x)"
    return _OF_ONE | {title: text.replace("sin(x)", sine) for title, text in _OF_ANGLE.items()}


@cache
def _read(text: str) -> Equation:
    return read_equation(text)
