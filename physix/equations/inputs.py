"""The reader's rules for measured inputs: they take no law or value, and may have a dead time."""

import re
from collections.abc import Mapping
from dataclasses import replace

from physix.equations.equation import Equation
from physix.equations.solving import Statement
from physix.equations.tree import TIME, Expr, Name, Number, names_in
from physix.equations.values import NUMBER
from physix.errors import InputError

# The `(t - d)` or `(t - 0.5)` after an input. The group holds the dead time.
_DELAY = rf"\s*\(\s*t\s*-\s*([A-Za-z]\w*|{NUMBER})\s*\)"


def separate_delays(texts: list[str], inputs: list[str]) -> tuple[list[str], dict[str, Expr]]:
    """The statements with `u` in place of each `u(t - d)`, and the dead time of each such input."""
    delays: dict[str, Expr] = {}
    for name in inputs:
        use = re.compile(rf"\b{re.escape(name)}\b(?:{_DELAY})?")
        # A use with no dead time gives an empty string.
        dead_times = {dead_time for text in texts for dead_time in use.findall(text)}
        if len(dead_times) > 1:
            raise InputError(f"The input '{name}' may have one dead time, the same at every use.")
        dead_time = dead_times.pop() if dead_times else ""
        if dead_time:
            delays[name] = Name(dead_time) if dead_time[0].isalpha() else Number(float(dead_time))
            texts = [use.sub(name, text) for text in texts]
    return texts, delays


def with_delays(equation: Equation, delays: Mapping[str, Expr], inputs: list[str]) -> Equation:
    """Give `equation` the dead times that `separate_delays` found, if they are allowed."""
    varying = {*equation.variables, *inputs, TIME}
    is_in_an_output = any(name in delays for name in names_in(*equation.outputs.values()))
    varies = any(name in varying for name in names_in(*delays.values()))
    if is_in_an_output or varies:
        raise InputError("A dead time is a constant, and delays an input in a rate: u(t - d).")
    return replace(equation, delays={u: delays[u] for u in equation.inputs if u in delays})


def check_input(name: str, statements: list[Statement], stated: Mapping[str, float]) -> None:
    """Raise `InputError` if the input `name` is given a value, defined or differentiated."""
    if name in stated or any(statement.subject == name for statement in statements):
        raise InputError(f"'{name}' is a measured input, so it takes no value or formula.")
    for statement in statements:
        if any(derivative.rstrip("'") == name for derivative in statement.derivatives):
            raise InputError(f"'{name}' is a measured input: it has no law, and no rate to use.")
