"""From statements such as `m*x'' + k*x = 0` and `w = sqrt(k/m)` to a rate for each variable.

There are three steps. `expand_definitions` substitutes helpers such as `w`, `to_first_order`
rewrites second derivatives, and `solve` isolates each derivative by linear elimination.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from physix.equations.equation import rate_name
from physix.equations.printing import quoted
from physix.equations.tree import (
    PI,
    TIME,
    Call,
    Expr,
    Name,
    Number,
    names_in,
    names_within_limits,
    substitute,
)
from physix.errors import InputError

_ZERO = Number(0.0)
_ONE = Number(1.0)


class Statement:
    """`left = right`, parsed from `text`. A derivative is a name that ends in primes."""

    def __init__(self, left: Expr, right: Expr, text: str) -> None:
        self.left = left
        self.right = right
        self.text = text
        # The name that stands alone on the left, if one does.
        self.subject = left.name if isinstance(left, Name) else None
        self.right_names = names_within_limits(right)
        left_names = [self.subject] if self.subject else names_within_limits(left)
        self.names = dict.fromkeys(left_names + self.right_names)
        self.derivatives = [name for name in self.names if name[-1] == "'"]

    @property
    def is_solved(self) -> bool:
        """Whether a derivative stands alone on the left, with none on the right."""
        return self.derivatives == [self.subject] and self.subject not in self.right_names

    def substitute(self, replacements: Mapping[str, Expr]) -> "Statement":
        if replacements.keys().isdisjoint(self.names):
            return self
        left = substitute(self.left, replacements)
        right = self.right
        if not replacements.keys().isdisjoint(self.right_names):
            right = substitute(right, replacements)
        return Statement(left, right, self.text)


class _Linear(NamedTuple):
    """The expression slope*unknown + intercept."""

    slope: Expr
    intercept: Expr


def solve(statements: list[Statement]) -> dict[str, Expr]:
    """Each differentiated variable's rate, by elimination. All derivatives are first ones."""
    # The usual case, in which each statement already gives one rate.
    explicit = {s.subject[:-1]: s.right for s in statements if s.is_solved and s.subject}
    if len(explicit) == len(statements):
        return explicit

    pending = list(statements)
    solved: dict[str, Statement] = {}
    used_in_solutions: set[str] = set()
    while pending:
        pending.sort(key=lambda each: len(each.derivatives))
        statement = pending.pop(0)
        if not statement.derivatives:
            original = next(s for s in statements if s.text == statement.text)
            raise InputError(
                f"There are two equations for {original.derivatives[0][:-1]}; the second is "
                f"{quoted(statement.text)}. Give one for each variable."
            )
        unknown, *others = statement.derivatives
        law = _isolated(statement, unknown)
        solution = {unknown: law.right}
        if unknown in used_in_solutions:
            solved = {name: other.substitute(solution) for name, other in solved.items()}
        solved[unknown] = law
        used_in_solutions.update(others)
        pending = [other.substitute(solution) for other in pending]

    missing = used_in_solutions - solved.keys()
    if missing:
        variable = min(missing)[:-1]
        raise InputError(f"There is no equation for {variable}. Give one for each variable.")
    return {name[:-1]: law.right for name, law in solved.items()}


def _isolated(statement: Statement, unknown: str) -> Statement:
    """Rearrange `statement` so that `unknown` is alone on the left."""
    if statement.subject == unknown and unknown not in statement.right_names:
        return statement
    left = _as_linear(statement.left, unknown)
    right = _as_linear(statement.right, unknown)
    if left is None or right is None or left.slope == right.slope:
        raise InputError(
            f"{quoted(statement.text)} cannot be solved for its derivative. "
            "Put the highest derivative alone on the left."
        )
    # Start from the side that holds the unknown, which avoids a minus sign above and below.
    rate = _intersection(right, left) if left.slope == _ZERO else _intersection(left, right)
    return Statement(Name(unknown), rate, statement.text)


def _intersection(one: _Linear, other: _Linear) -> Expr:
    """The value of the unknown at which the two are equal."""
    top = _combine("-", other.intercept, one.intercept)
    bottom = _combine("-", one.slope, other.slope)
    return _combine("/", top, bottom)


def _as_linear(expr: Expr, unknown: str) -> _Linear | None:
    """None if `expr` is not linear in `unknown`."""
    if expr == Name(unknown):
        return _Linear(slope=_ONE, intercept=_ZERO)
    if not isinstance(expr, Call) or unknown not in names_in(expr):
        return _Linear(slope=_ZERO, intercept=expr)
    if expr.function == "neg":
        expr = Call("-", (_ZERO, *expr.arguments))
    operator = expr.function
    if operator not in ("+", "-", "*", "/"):
        return None
    left = _as_linear(expr.arguments[0], unknown)
    right = _as_linear(expr.arguments[1], unknown)
    if left is None or right is None:
        return None

    if operator in ("+", "-"):
        slope = _combine(operator, left.slope, right.slope)
    elif right.slope == _ZERO:
        slope = _combine(operator, left.slope, right.intercept)
    elif operator == "*" and left.slope == _ZERO:
        slope = _combine("*", left.intercept, right.slope)
    else:
        return None
    return _Linear(slope, _combine(operator, left.intercept, right.intercept))


def _combine(operator: str, left: Expr, right: Expr) -> Expr:
    """The operation, without the zeros and ones that would count against simplicity."""
    if operator in ("+", "-"):
        if right == _ZERO:
            return left
        if left == _ZERO:
            return right if operator == "+" else Call("neg", (right,))
    elif right == _ONE or left == _ZERO:
        return left
    elif operator == "*" and (left == _ONE or right == _ZERO):
        return right
    return Call(operator, (left, right))


def expand_definitions(
    statements: list[Statement], variables: Sequence[str], needs_a_law: bool = True
) -> tuple[list[Statement], dict[str, Statement]]:
    """Substitute each definition, such as `w = sqrt(k/m)`, into all the other statements.

    Returns the differential equations, and the definitions by name.
    """
    if statements and all(statement.is_solved for statement in statements):
        return statements, {}
    differentiated = {name.rstrip("'") for s in statements for name in s.derivatives}
    state = {*variables, *differentiated, TIME, PI}
    pending = [s for s in statements if s.left != s.right]
    laws: list[Statement] = []
    defined: dict[str, Statement] = {}
    while pending:
        statement = pending.pop(0)
        name = statement.subject
        if name is None or name.endswith("'") or name in state:
            laws.append(statement)
            continue
        if name in statement.right_names:
            raise InputError(f"'{name}' is defined in terms of itself. Give it a number.")
        if name in defined:
            raise InputError(f"'{name}' is defined twice. Keep one definition.")
        definition = {name: statement.right}
        defined = {other: s.substitute(definition) for other, s in defined.items()}
        defined[name] = statement
        laws = [law.substitute(definition) for law in laws]
        # A second definition of the name is left as it is, to be refused in its turn.
        pending = [s if s.left == statement.left else s.substitute(definition) for s in pending]

    for law in laws:
        if not law.derivatives:
            raise _no_derivative(f"{quoted(law.text)} has no derivative", variables)
    if needs_a_law and not laws:
        raise _no_derivative("There is no derivative", variables)
    return laws, defined


def _no_derivative(problem: str, variables: Sequence[str]) -> InputError:
    x = variables[0] if variables else "x"
    return InputError(
        f"{problem}. Give the law of motion, not its solution: d{x}/dt = ... or d2{x}/dt2 = ..."
    )


def _rates_of_positions(statements: list[Statement], variables: Sequence[str]) -> dict[str, str]:
    """The name of the rate of each variable that obeys a second-order law: `{"x": "vx"}`."""
    derivatives = dict.fromkeys(chain.from_iterable(s.derivatives for s in statements))
    # The usual case, with no second derivative and no derivative of a rate such as vx or dtheta.
    if not any(name.endswith("''") or name[0] in "vd" for name in derivatives):
        return {}
    for name in derivatives:
        if name.endswith("'''"):
            raise InputError(f"{name} is above second order. Write the law as a first-order set.")

    positions = [name[:-2] for name in derivatives if name.endswith("''")]
    # An equation for vx implies x' = vx, unless x' has an equation too.
    for x in variables:
        rate_has_equation = f"{rate_name(x, variables)}'" in derivatives
        if rate_has_equation and not any(s.derivatives == [f"{x}'"] for s in statements):
            positions.append(x)
    return {x: rate_name(x, variables) for x in positions}


def to_first_order(
    statements: list[Statement], variables: Sequence[str]
) -> tuple[list[Statement], dict[str, Expr]]:
    """Rewrite `x''` as `vx'`. Also gives the rates that this implies: `{"x": vx}`."""
    rates = _rates_of_positions(statements, variables)
    if not rates:
        return statements, {}
    replacements: dict[str, Expr] = {}
    for x, rate in rates.items():
        replacements[f"{x}'"] = Name(rate)
        replacements[f"{x}''"] = Name(f"{rate}'")
    kept = []
    for statement in statements:
        reduced = statement.substitute(replacements)
        if reduced.derivatives:
            kept.append(reduced)
        elif reduced.left != reduced.right:
            x = statement.derivatives[0][:-1]
            raise InputError(
                f"There are two equations for {x}: {quoted(statement.text)} contradicts "
                f"d{x}/dt = {rates[x]}. Give either the second-order law or the first-order pair."
            )
    return kept, {x: Name(rate) for x, rate in rates.items()}
