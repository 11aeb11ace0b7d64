"""Typesetting a checked equation. The output suits KaTeX and matplotlib alike."""

import re
from collections.abc import Mapping

from physix.equations.equation import Equation, rate_name
from physix.equations.printing import (
    ATOM,
    PRODUCT,
    SUM,
    binding,
    fold_signs,
    format_number,
    without_minus,
)
from physix.equations.reading.notation import GREEK
from physix.equations.tree import Call, Expr, Name, Number

_FUNCTIONS = {
    "asin": r"\arcsin", "acos": r"\arccos", "atan": r"\arctan", "log": r"\ln",
    "sign": r"\operatorname{sgn}",
}  # fmt: skip
# The other capitals look Latin, and LaTeX has no command for them.
_CAPITALS = {"Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega"}
_COMMANDS = {name for name in GREEK if name.islower() and name != "omicron"} | _CAPITALS


def to_latex(
    equation: Equation, params: Mapping[str, float] | None = None, digits: int = 4
) -> list[str]:
    """One line for each law, with the values in `params` filled in."""
    dotted = {rate: x for x, rate in equation.rate_of.items() if rate == rate_name(x, [rate])}
    filled = equation.filled(params or {})
    lines = [*filled.lines(), *((name, 0, formula) for name, formula in filled.outputs.items())]
    typesetter = _Typesetter(dotted, digits)
    return [f"{symbol(name, dots=order)} = {typesetter.expr(rate)}" for name, order, rate in lines]


def symbol(name: str, dots: int = 0) -> str:
    """`omega_0` as `\\omega_{0}`."""
    found = re.fullmatch(r"([A-Za-z]+)_?(\w*)", name)
    stem, index = found.groups() if found else (name, "")
    index = ",".join(_word(part) for part in index.split("_") if part)
    subscript = f"_{{{index}}}" if index else ""
    if not dots:
        return _word(stem) + subscript
    if stem.islower() and (len(stem) == 1 or stem in _COMMANDS):
        return f"\\{'d' * dots}ot{{{_word(stem)}}}{subscript}"
    # A dot is lost against a capital, and over a word it seems to belong to one letter.
    return _word(stem) + subscript + "'" * dots


def _word(word: str) -> str:
    if word in _COMMANDS:
        return f"\\{word}"
    return word if len(word) == 1 or word.isdigit() else f"\\mathrm{{{word}}}"


class _Typesetter:
    def __init__(self, dotted: Mapping[str, str], digits: int) -> None:
        self._dotted = dotted
        self._digits = digits

    def _operand(self, expr: Expr, at_least: int) -> str:
        text = self.expr(expr)
        strength = binding(fold_signs(expr))
        if isinstance(expr, Number) and "\\times" in text:
            strength = min(strength, PRODUCT)
        bare = strength >= at_least and not (at_least == PRODUCT and text.startswith("-"))
        return text if bare else f"\\left({text}\\right)"

    def expr(self, expr: Expr) -> str:
        match fold_signs(expr):
            case Number(value):
                mantissa, _, exponent = format_number(value, self._digits).partition("e")
                return f"{mantissa} \\times 10^{{{int(exponent)}}}" if exponent else mantissa
            case Name(name):
                return symbol(self._dotted[name], dots=1) if name in self._dotted else symbol(name)
            case Call("+" | "-" as operator, (left, right)):
                return f"{self._operand(left, SUM)} {operator} {self._operand(right, PRODUCT)}"
            case Call("*" | "/" | "neg") as signed if positive := without_minus(signed):
                return f"-{self._operand(positive, PRODUCT)}"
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
                command = _FUNCTIONS.get(function, f"\\{function}")
                return f"{command}\\left({', '.join(map(self.expr, arguments))}\\right)"
        raise TypeError(f"not an expression: {expr!r}")
