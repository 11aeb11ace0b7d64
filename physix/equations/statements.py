"""Splitting the text of an equation into statements: laws, definitions and stated values.

The text is put into plain notation, and cut at separators outside brackets. What people write
around a law is dropped: equation numbers, initial conditions, and a unit after a number.
"""

import re

from physix.equations.equation import rate_name
from physix.equations.notation import to_plain, with_primes
from physix.equations.printing import quoted
from physix.equations.values import si_value
from physix.errors import InputError

MAX_EQUATION_CHARS = 4_000

_INITIAL_CONDITION = re.compile(r"\s*\w+'*\s*\(\s*(?:t\s*=\s*)?0\s*\)\s*=")  # `x'(0) =`

_CONNECTIVE = r"(?:where|with|and)\b"
_NEXT_IS_EQUATION = r"(?=\s*[\w'()/^]+\s*=)"
# Punctuation, or the `where` of `where k = 4`. The first lookahead only speeds up the search.
_SEPARATOR = re.compile(rf"(?=[;,\nwa])(?:[;,\n]|\b{_CONNECTIVE}:?{_NEXT_IS_EQUATION})")
_SPACES = re.compile(r"[ \t][ \t]+")
_BRACKETED_VALUES = re.compile(rf"\s\(\s*(?:{_CONNECTIVE})?\s*(\w+\s*=[^()]*)\)")  # (with k = 4)
# An equation's number, such as `(2)`: before a statement, after it, or alone.
_LABEL = re.compile(r"^\(\d\)\s+(?=[A-Za-z])|(?<=[\w')|])\s+\(\d\)$|^\(\d\)$")
# The `F =` of `F = m x'' = -k x`.
_NAMED_SIDE = re.compile(r"^(?:a|F)(?:_?[xyz]|_net)?\s*=\s*(?=[A-Za-z][^=]*(?:''|/\s*dt)[^=]*=)")
# The end of `y'' = -9.81m/s^2`. These are units even without a space, and on the right of a law.
_RATE_UNIT = re.compile(r"(?P<value>=\s*[-+]?[\d.]+)\s*(?P<unit>(?:m|rad)/s(?:\^2|\^\(2\))?)$")
# A left side that may be a derivative: `a_y =`, `dx =`, `xdot =`, or one with a sign, as `y'' =`.
_MAY_BE_A_LAW = re.compile(r"(?:a_?\w?|[dv]\w+|.*(?:dot|dt|[^\w\s]\S*))\s*=")


def check_length(text: str, limit: int, what: str) -> None:
    if len(text) > limit:
        raise InputError(f"The {what} is too long: {len(text):,} characters, limit {limit:,}.")


def statements_and_values(text: str, listed: list[str]) -> tuple[list[str], dict[str, float]]:
    """Laws and definitions with primes for derivatives, and the values stated beside them."""
    if not isinstance(text, str):
        raise InputError(f"An equation is text, such as \"x'' = -k*x\", not {type(text).__name__}.")
    check_length(text, MAX_EQUATION_CHARS, "equation")
    statements = _with_accelerations(split_statements(text), listed)
    statements, stated = separate_values(statements)
    distinct = dict.fromkeys(map(with_primes, statements))
    statements = [statement for statement in distinct if not _INITIAL_CONDITION.match(statement)]
    for statement in statements:
        if "=" not in statement:
            raise InputError(
                f"{quoted(statement)} is not an equation. Write it like d2x/dt2 = -k*x, "
                "with a point for decimals."
            )
    return statements, stated


def split_statements(text: str) -> list[str]:
    """The equations, definitions and values in `text`, in plain notation."""
    text = to_plain(_SPACES.sub(" ", text)).replace("==", "=").replace(":=", "=")
    if "(" in text:
        text = _BRACKETED_VALUES.sub(r"; \1", text)
    statements = [piece.strip().removesuffix(".").strip() for piece in _split_at_separators(text)]
    if "(1)" in text:
        statements = _without_labels(statements)
    if "/s" in text:
        statements = [_with_rate_unit_apart(statement) for statement in statements]
    return [_NAMED_SIDE.sub("", s) if s.count("=") > 1 else s for s in statements if s]


def _split_at_separators(text: str) -> list[str]:
    """A separator inside brackets does not count, nor does a line break inside a formula."""
    pieces = []
    piece_start = 0
    counted_to = 0
    depth = 0
    for separator in _SEPARATOR.finditer(text):
        position = separator.start()
        passed = text[counted_to:position]
        depth += passed.count("(") + passed.count("[") - passed.count(")") - passed.count("]")
        counted_to = position
        if depth > 0 or (separator[0] == "\n" and _continues(text, position)):
            continue
        pieces.append(text[piece_start:position])
        piece_start = separator.end()
    pieces.append(text[piece_start:])
    return pieces


def _continues(text: str, newline: int) -> bool:
    """Whether the line break at the index `newline` falls inside one long formula."""
    following = text[newline:].lstrip().partition("\n")[0]
    if following.startswith(tuple("+-*/")) and "=" not in following:
        return True
    return text[:newline].rstrip().endswith(tuple("+-*/="))


def _without_labels(statements: list[str]) -> list[str]:
    """Drop numbers in brackets if they count up from (1). Otherwise they may be factors."""
    labels = [found[0].strip() for found in map(_LABEL.search, statements) if found]
    if labels != [f"({n})" for n in range(1, len(labels) + 1)]:
        return statements
    return [_LABEL.sub("", statement, count=1) for statement in statements]


def _with_rate_unit_apart(statement: str) -> str:
    """Drop a unit such as m/s^2 from a law, and put a space before it in a value.

    A value keeps its unit, which may be what shows that the `50 cm` beside it means 0.5.
    """
    if _MAY_BE_A_LAW.match(statement):
        return _RATE_UNIT.sub(r"\g<value>", statement)
    return _RATE_UNIT.sub(r"\g<value> \g<unit>", statement)


def _with_accelerations(statements: list[str], variables: list[str]) -> list[str]:
    """Where nothing is differentiated, rewrite `a = -k*x` and `a_x = -k*x` as laws for `x''`."""
    if "'" in with_primes("; ".join(statements)):
        return statements
    positions = [x for x in variables if rate_name(x, variables) in variables]
    position_of = {f"{prefix}{x}": x for x in positions for prefix in ("a", "a_", "dd", "d2")}
    if len(positions) == 1:
        position_of["a"] = positions[0]
    rewritten = []
    for statement in statements:
        left, equals, right = statement.partition("=")
        if left.strip() in position_of:
            left = f"{position_of[left.strip()]}'' "
        rewritten.append(left + equals + right)
    return rewritten


def separate_values(statements: list[str]) -> tuple[list[str], dict[str, float]]:
    """The statements that are not of the kind `k = 4`, and the values of those that are."""
    others = []
    values: dict[str, float] = {}
    for statement in statements:
        left, _, right = statement.partition("=")
        name = left.strip()
        # `xdot = 2` and `dx_dt = 2` are laws.
        is_constant = name.isidentifier() and not name.endswith(("dot", "dt", "dt2"))
        value = si_value(right) if is_constant else None
        if value is None:
            others.append(statement)
        else:
            add_value(values, name, value)
    return others, values


def add_value(values: dict[str, float], name: str, value: float) -> None:
    """Raises `InputError` if `values` already holds another value for `name`."""
    if values.setdefault(name, value) != value:
        raise InputError(f"'{name}' is given two different values. Keep one.")
