"""Splitting plain text into statements, and reading the values given to constants."""

import re

from physix.equations.reading.notation import to_plain
from physix.equations.reading.quantities import read_quantity

_CONNECTIVE = r"(?:where|with|and)\b"
_NEXT_IS_EQUATION = r"(?=\s*[\w'()/^]+\s*=)"
_BREAK = re.compile(rf"(?=[;,\nwa])(?:[;,\n]|\b{_CONNECTIVE}:?{_NEXT_IS_EQUATION})")
_SPACES = re.compile(r"[ \t][ \t]+")
_BRACKETED_VALUES = re.compile(rf"\s\(\s*(?:{_CONNECTIVE})?\s*(\w+\s*=[^()]*)\)")
_LABEL = re.compile(r"^\(\d\)\s+(?=[A-Za-z])|(?<=[\w')|])\s+\(\d\)$|^\(\d\)$")
# The `F =` of `F = m x'' = -k x`.
_NAMED_SIDE = re.compile(r"^(?:a|F)(?:_?[xyz]|_net)?\s*=\s*(?=[A-Za-z][^=]*(?:''|/\s*dt)[^=]*=)")
# These are units even without a space, and on the right of a law.
_RATE_UNIT = re.compile(r"(=\s*[-+]?[\d.]+)\s*((?:m|rad)/s(?:\^2|\^\(2\))?)$")
_MAY_BE_A_LAW = re.compile(r"(?:a_?\w?|[dv]\w+|.*(?:dot|dt|[^\w\s]\S*))\s*=")


def split_statements(text: str) -> list[str]:
    """The equations, definitions and values in `text`, in plain notation."""
    text = to_plain(_SPACES.sub(" ", text)).replace("==", "=").replace(":=", "=")
    if "(" in text:
        text = _BRACKETED_VALUES.sub(r"; \1", text)
    statements: list[str] = []
    start = 0
    for found in _BREAK.finditer(text):
        at = found.start()
        if not _in_brackets(text[:at]) and not (found[0] == "\n" and _continues(text, at)):
            statements.append(text[start:at])
            start = found.end()
    statements.append(text[start:])
    statements = [statement.strip().removesuffix(".").strip() for statement in statements]
    if "(1)" in text:
        statements = _without_labels(statements)
    if "/s" in text:
        statements = [_rate_unit_apart(statement) for statement in statements]
    return [_NAMED_SIDE.sub("", s) if s.count("=") > 1 else s for s in statements if s]


def _rate_unit_apart(statement: str) -> str:
    """A value keeps its unit, which may be what shows that the `50 cm` beside it means 0.5."""
    return _RATE_UNIT.sub(r"\1" if _MAY_BE_A_LAW.match(statement) else r"\1 \2", statement)


def _in_brackets(before: str) -> bool:
    return before.count("(") + before.count("[") > before.count(")") + before.count("]")


def _without_labels(statements: list[str]) -> list[str]:
    """Bracketed numbers are labels, and no factors, if they count up from (1)."""
    labels = [found[0].strip() for found in map(_LABEL.search, statements) if found]
    if labels != [f"({n})" for n in range(1, len(labels) + 1)]:
        return statements
    return [_LABEL.sub("", statement, count=1) for statement in statements]


def _continues(text: str, newline: int) -> bool:
    """Whether the line break falls inside one long formula."""
    following = text[newline:].lstrip().partition("\n")[0]
    if following.startswith(tuple("+-*/")) and "=" not in following:
        return True
    return text[:newline].rstrip().endswith(tuple("+-*/="))


def stated_value(statement: str) -> tuple[str, float] | None:
    """The name and number in `k = 4`. None for any other statement."""
    name, _, right = statement.partition("=")
    name = name.strip()
    # `xdot = 2` and `dx_dt = 2` are laws.
    if not name.isidentifier() or name.endswith(("dot", "dt", "dt2")):
        return None
    value = read_quantity(right)
    return None if value is None else (name, value)
