"""Expression trees as Python syntax, which the parser reads back, and as LaTeX."""

import re
from collections.abc import Mapping

from physix.equations.greek import GREEK
from physix.equations.tree import BINARY_FUNCTIONS, UNARY_FUNCTIONS, Call, Expr, Name, Number

# Levels of precedence, from the loosest binding to the tightest.
SUM = 0
PRODUCT = 1
NEGATION = 2
POWER = 3
ATOM = 4
_PRECEDENCE = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "neg": NEGATION, "**": POWER}

_LATEX_FUNCTIONS = {
    "asin": r"\arcsin",
    "acos": r"\arccos",
    "atan": r"\arctan",
    "log": r"\ln",
    "sign": r"\operatorname{sgn}",
}
# The other capitals look Latin, and LaTeX has no command for them.
_CAPITALS = {"Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega"}
_GREEK_COMMANDS = {name for name in GREEK if name.islower() and name != "omicron"} | _CAPITALS


def precedence(expr: Expr) -> int:
    if isinstance(expr, Call):
        return _PRECEDENCE.get(expr.function, ATOM)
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
            positive = without_minus(right)
            if positive is not None:
                opposite = "-" if operator == "+" else "+"
                return fold_signs(Call(opposite, (left, positive)))
        case Call("neg", (operand,)):
            positive = without_minus(operand)
            if positive is not None:
                return fold_signs(positive)
    return expr


def format_number(value: float, digits: int | None = None) -> str:
    """In full precision, or to `digits` significant digits."""
    if digits is not None:
        return f"{value:.{digits}g}"
    return repr(float(value) + 0.0).removesuffix(".0")  # Adding 0.0 turns -0.0 into 0.0.


def to_text(expr: Expr, digits: int | None = None) -> str:
    """`expr` in Python syntax, with only the brackets that it needs."""

    def operand(child: Expr, at_least: int) -> str:
        text = to_text(child, digits)
        return text if precedence(fold_signs(child)) >= at_least else f"({text})"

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


def symbol(name: str, dots: int = 0) -> str:
    """A name in LaTeX: `omega_0` as `\\omega_{0}`. `dots` is the order of its derivative."""
    found = re.fullmatch(r"([A-Za-z]+)_?(\w*)", name)
    stem, index = found.groups() if found else (name, "")
    index = ",".join(_word(part) for part in index.split("_") if part)
    subscript = f"_{{{index}}}" if index else ""
    if not dots:
        return _word(stem) + subscript
    if stem.islower() and (len(stem) == 1 or stem in _GREEK_COMMANDS):
        accent = "d" * dots + "ot"  # dot or ddot
        return f"\\{accent}{{{_word(stem)}}}{subscript}"
    # A dot is lost against a capital, and over a word it seems to belong to one letter.
    return _word(stem) + subscript + "'" * dots


def _word(word: str) -> str:
    if word in _GREEK_COMMANDS:
        return f"\\{word}"
    return word if len(word) == 1 or word.isdigit() else f"\\mathrm{{{word}}}"


class LatexPrinter:
    """Writes LaTeX that both KaTeX and matplotlib accept.

    `dotted` maps each rate to its position, so that `vx` is printed as x with a dot.
    """

    def __init__(self, dotted: Mapping[str, str], digits: int) -> None:
        self._dotted = dotted
        self._digits = digits

    def _operand(self, expr: Expr, at_least: int) -> str:
        """`expr`, in brackets if its precedence is below `at_least`."""
        text = self.expr(expr)
        level = precedence(fold_signs(expr))
        if isinstance(expr, Number) and "\\times" in text:
            level = min(level, PRODUCT)
        is_negative_factor = at_least == PRODUCT and text.startswith("-")
        if level < at_least or is_negative_factor:
            return f"\\left({text}\\right)"
        return text

    def expr(self, expr: Expr) -> str:
        expr = fold_signs(expr)
        if isinstance(expr, Call):
            positive = without_minus(expr)
            if positive is not None:
                return f"-{self._operand(positive, PRODUCT)}"
        match expr:
            case Number(value):
                mantissa, _, exponent = format_number(value, self._digits).partition("e")
                return f"{mantissa} \\times 10^{{{int(exponent)}}}" if exponent else mantissa
            case Name(name):
                return symbol(self._dotted[name], dots=1) if name in self._dotted else symbol(name)
            case Call("+" | "-" as operator, (left, right)):
                return f"{self._operand(left, SUM)} {operator} {self._operand(right, PRODUCT)}"
            case Call("*", (left, right)):
                factor = self._operand(right, PRODUCT)
                gap = " \\cdot " if factor[0].isdigit() else "\\,"
                return f"{self._operand(left, PRODUCT)}{gap}{factor}"
            case Call("/", (top, bottom)):
                return f"\\frac{{{self.expr(top)}}}{{{self.expr(bottom)}}}"
            case Call("**", (base, exponent)):
                return f"{{{self._operand(base, ATOM)}}}^{{{self.expr(exponent)}}}"
            case Call("sqrt", (radicand,)):
                return f"\\sqrt{{{self.expr(radicand)}}}"
            case Call("abs", (operand,)):
                return f"\\left|{self.expr(operand)}\\right|"
            case Call(function, arguments):
                command = _function_command(function)
                return f"{command}\\left({', '.join(map(self.expr, arguments))}\\right)"
        raise TypeError(f"not an expression: {expr!r}")


def _function_command(function: str) -> str:
    if function in UNARY_FUNCTIONS or function in BINARY_FUNCTIONS:
        return _LATEX_FUNCTIONS.get(function, f"\\{function}")
    return symbol(function)  # A delayed input, u(t - d).


def quoted(text: str, limit: int = 80) -> str:
    """`text` for an error message: in quotes, on one line, and cut to `limit` characters."""
    text = " ".join(text.split())
    if len(text) > limit:
        text = text[: limit - 3] + "..."
    return f"'{text}'"
