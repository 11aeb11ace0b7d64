"""Expression trees as Python syntax, which the parser reads back to the same value."""

from physix.equations.tree import Call, Expr, Name, Number

SUM, PRODUCT, NEGATION, POWER, ATOM = range(5)
_BINDING = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "neg": NEGATION, "**": POWER}


def binding(expr: Expr) -> int:
    """How tightly `expr` holds together, which decides where brackets are needed."""
    if isinstance(expr, Call):
        return _BINDING.get(expr.function, ATOM)
    return NEGATION if isinstance(expr, Number) and expr.value < 0 else ATOM


def without_minus(expr: Expr) -> Expr | None:
    """`-expr` if `expr` is written with a leading minus, so that `a + -b` can print as `a - b`."""
    match expr:
        case Number(value) if value < 0:
            return Number(-value)
        case Call("neg", (operand,)):
            return operand
        case Call("*" | "/" as operator, (left, right)):
            positive = without_minus(left)
            return None if positive is None else Call(operator, (positive, right))
    return None


def fold_signs(expr: Expr) -> Expr:
    """Cancel the doubled signs at the root of `expr`. The value stays the same to the last bit."""
    match expr:
        case Call("+" | "-" as operator, (left, right)):
            if (positive := without_minus(right)) is not None:
                return fold_signs(Call("-" if operator == "+" else "+", (left, positive)))
        case Call("neg", (operand,)):
            if (positive := without_minus(operand)) is not None:
                return fold_signs(positive)
    return expr


def format_number(value: float, digits: int | None = None) -> str:
    """In full precision, or to `digits` significant digits."""
    if digits is not None:
        return f"{value:.{digits}g}"
    return repr(float(value) + 0.0).removesuffix(".0")


def to_text(expr: Expr, digits: int | None = None) -> str:
    def operand(child: Expr, at_least: int) -> str:
        text = to_text(child, digits)
        return text if binding(fold_signs(child)) >= at_least else f"({text})"

    match fold_signs(expr):
        case Number(value):
            return format_number(value, digits)
        case Name(name):
            return name
        case Call("+" | "-" as operator, (left, right)):
            return f"{operand(left, SUM)} {operator} {operand(right, PRODUCT)}"
        case Call("*" | "/" as operator, (left, right)):
            return f"{operand(left, PRODUCT)}{operator}{operand(right, POWER)}"
        case Call("**", (base, exponent)):
            return f"{operand(base, ATOM)}**{operand(exponent, ATOM)}"
        case Call("neg", (negated,)):
            return f"-{operand(negated, NEGATION)}"
        case Call(function, arguments):
            return f"{function}({', '.join(to_text(a, digits) for a in arguments)})"
    raise TypeError(f"not an expression: {expr!r}")
