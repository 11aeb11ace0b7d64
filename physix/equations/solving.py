"""Solving statements such as `m*x'' + k*x = 0` for their derivatives."""

from collections.abc import Mapping
from dataclasses import dataclass

from physix.equations.limits import check_size
from physix.equations.parser import quoted
from physix.equations.tree import Call, Expr, Name, Number, names_in, substitute
from physix.errors import InputError

_ZERO, _ONE = Number(0.0), Number(1.0)


@dataclass(frozen=True)
class Statement:
    left: Expr
    right: Expr
    text: str

    def substitute(self, replacements: Mapping[str, Expr]) -> "Statement":
        if not replacements:
            return self
        left, right = (check_size(substitute(s, replacements)) for s in (self.left, self.right))
        return Statement(left, right, self.text)

    def derivatives(self) -> list[str]:
        names = dict.fromkeys(names_in(self.left) + names_in(self.right))
        return [name for name in names if name.endswith("'")]


def solve(statements: list[Statement]) -> dict[str, Expr]:
    """Each differentiated variable's rate, by elimination. All derivatives are first ones."""
    pending = [(statement, statement.derivatives()) for statement in statements]
    solved: dict[str, Expr] = {}
    used: set[str] = set()
    while pending:
        pending.sort(key=lambda entry: len(entry[1]))
        (statement, unknowns), *pending = pending
        if not unknowns:
            original = next(s for s in statements if s.text == statement.text)
            raise InputError(
                f"There are two equations for {original.derivatives()[0][:-1]}; the second is "
                f"{quoted(statement.text)}. Give one for each variable."
            )
        unknown = unknowns[0]
        answer = {unknown: _isolate(statement, unknown)}
        if unknown in used:
            solved = {name: check_size(substitute(rate, answer)) for name, rate in solved.items()}
        solved |= answer
        used.update(unknowns[1:])
        for index, (other, its_unknowns) in enumerate(pending):
            if unknown in its_unknowns:
                reduced = other.substitute(answer)
                pending[index] = reduced, reduced.derivatives()
    if missing := sorted(used - solved.keys()):
        raise InputError(f"There is no equation for {missing[0][:-1]}. Give one for each variable.")
    return {name[:-1]: rate for name, rate in solved.items()}


def _isolate(statement: Statement, unknown: str) -> Expr:
    if statement.left == Name(unknown) and unknown not in names_in(statement.right):
        return statement.right
    left, right = _linear(statement.left, unknown), _linear(statement.right, unknown)
    if left is None or right is None or left[0] == right[0]:
        raise InputError(
            f"{quoted(statement.text)} cannot be solved for its derivative. "
            "Put the highest derivative alone on the left."
        )
    if left[0] == _ZERO:
        left, right = right, left
    return _combine("/", _combine("-", right[1], left[1]), _combine("-", left[0], right[0]))


def _linear(expr: Expr, unknown: str) -> tuple[Expr, Expr] | None:
    """(a, b) such that `expr` is a*unknown + b, or None if there are none."""
    if expr == Name(unknown):
        return _ONE, _ZERO
    if not isinstance(expr, Call) or unknown not in names_in(expr):
        return _ZERO, expr
    operator, operands = expr.function, expr.arguments
    if operator == "neg":
        operator, operands = "-", (_ZERO, *operands)
    if operator not in ("+", "-", "*", "/"):
        return None
    left, right = (_linear(operand, unknown) for operand in operands)
    if left is None or right is None:
        return None
    if operator in ("+", "-"):
        return _combine(operator, left[0], right[0]), _combine(operator, left[1], right[1])
    if right[0] == _ZERO:
        return _combine(operator, left[0], right[1]), _combine(operator, left[1], right[1])
    if operator == "*" and left[0] == _ZERO:
        return _combine("*", left[1], right[0]), _combine("*", left[1], right[1])
    return None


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
