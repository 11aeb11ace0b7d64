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
_OF_TWO = {
    "linear coupling": "x' = a*x + e*y; y' = f*x + h*y",
    "prey and predator": "x' = k*x - b*x*y; y' = -c*y + d*x*y",
    "predator and prey": "x' = -c*x + d*x*y; y' = k*y - b*x*y",
    "a central force": "x'' = -k*x/(x**2 + y**2)**1.5; y'' = -k*y/(x**2 + y**2)**1.5",
}
_POSITIVE = {"k", "K", "b", "c", "d", "q"}


def textbook_laws(evidence: Evidence) -> Iterator[Candidate]:
    """Those that suit the measured variables, in their names."""
    positions = evidence.positions
    own = dict(zip("xy", positions, strict=False))
    own |= {f"v{x}": evidence.rate_of.get(name, rate_name(name)) for x, name in own.items()}
    for title, text in {1: _OF_ONE, 2: _OF_TWO}.get(len(positions), {}).items():
        law = _read(text)
        variables = [own[x] for x in law.variables]
        if len(set(variables)) < len(variables) or not set(evidence.measured) <= set(variables):
            continue
        names = {c: f"{c}_1" if c in variables else c for c in law.constants} | own
        names["x_0"] = f"{positions[0]}_0"
        x = evidence.samples.states[:, evidence.measured.index(positions[0])]
        levels = {"x_0": x.mean() if law.rate_of else x[-1], "K": np.abs(x).max()}
        yield Candidate(
            law.rename(names),
            guess={names[c]: float(level) for c, level in levels.items() if c in law.constants},
            source=f"the textbook law of {title}",
            familiar=True,
            positive=frozenset(names[c] for c in law.constants if c in _POSITIVE),
        )


@cache
def _read(text: str) -> Equation:
    return read_equation(text)
