"""Reads LaTeX by recursive descent, and writes it as plain notation: `\\dot{x}` becomes `x'`.

Greek letters come out as Unicode, for `notation.to_plain` to spell out with those that were typed.
"""

import re

from physix.equations.greek import GREEK_LETTERS
from physix.equations.tree import MAX_NESTING, too_nested
from physix.errors import InputError

# The plain text for each command that takes no argument.
_REPLACEMENTS = (
    dict.fromkeys(("left", "right", "big", "Big", "bigl", "bigr", "Bigl", "Bigr", "bigg"), "")
    | dict.fromkeys(("displaystyle", "nonumber", "rm", "[", "]", "(", ")", "!"), "")
    | dict.fromkeys((",", ";", ":", " "), " ")
    | dict.fromkeys(("cdot", "times", "ast"), "*")
    | dict.fromkeys(("lvert", "rvert", "lVert", "rVert", "vert", "mid", "|"), "|")
    | dict.fromkeys(("\\", "quad", "qquad"), "\n")
    | {"{": "(", "}": ")", "_": "_", "div": "/", "approx": "=", "partial": "d", "prime": "'"}
    | {name: letter for letter, name in GREEK_LETTERS.items()}
    | {"varphi": "φ", "vartheta": "θ", "varepsilon": "ε", "ell": " l", "infty": "inf"}
)
# Commands that change only how their argument looks.
_STYLES = {"mathrm", "mathit", "mathbf", "boldsymbol", "text", "textrm", "operatorname", "boxed"}
_STRUCTURES = {"frac", "dfrac", "tfrac", "sqrt", "dot", "ddot", "begin", "end", "tag", "label"}
_FUNCTION = re.compile(r"(arc)?(sin|cos|tan|cot|sec|csc)h?|exp|log|ln|min|max|sgn|sign|abs")
# A command such as `\frac` or `\,`, or any one character.
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|.", re.DOTALL)
# `dt`, `d t^2` or `dt^(2)`.
_TIME_DIFFERENTIAL = re.compile(r"\s*d\s*t\s*(\^\s*\(?\d\)?)?\s*")


def from_latex(text: str) -> str:
    """Raises `InputError` for an unknown command or an unclosed brace."""
    return _LatexReader(text).read()


def is_latex_command(name: str) -> bool:
    """Whether `from_latex` knows the command `name`, which is given without its backslash."""
    is_listed = name in _REPLACEMENTS or name in _STYLES or name in _STRUCTURES
    return is_listed or _FUNCTION.fullmatch(name) is not None


class _LatexReader:
    """Each method consumes some tokens, and returns their plain text."""

    def __init__(self, text: str) -> None:
        # In reverse, so that `pop` gives the next token.
        self._pending: list[str] = _TOKEN.findall(text)[::-1]
        self._depth = 0

    def read(self, until: str | None = None) -> str:
        """Read to the end, or up to and including the token `until`."""
        pieces = []
        while self._pending and self._pending[-1] != until:
            pieces.append(self._piece())
        if until is not None and not self._accept(until):
            raise InputError(f"A '{until}' is missing from the equation.")
        return "".join(pieces)

    def _peek(self) -> str:
        return self._pending[-1] if self._pending else ""

    def _accept(self, token: str) -> bool:
        """Consume the next token if it is `token`."""
        if self._peek() != token:
            return False
        self._pending.pop()
        return True

    def _argument(self) -> str:
        """A group in braces, or else one token."""
        while self._accept(" "):
            pass
        if not self._pending:
            raise InputError("The equation ends in the middle of a LaTeX command.")
        return self.read("}") if self._accept("{") else self._piece()

    def _subscript(self) -> str:
        # In a subscript, `\mathrm{e}` is a letter and not Euler's number.
        index = self._argument().replace("exp(1)", "e")
        return "_" + re.sub(r"[\s,]", "", index)

    def _piece(self) -> str:
        """One token, with its arguments."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise too_nested()
        token = self._pending.pop()
        if token == "{":
            piece = f"({self.read('}')})"
        elif token == "~":
            piece = " "
        elif token == "_" and self._peek() in ("{", "\\text", "\\mathrm"):
            piece = self._subscript()
            if self._peek().isalpha():
                piece += " "  # `k_{1}x` is a product.
        elif token == "^" and self._peek() in ("{", "\\prime"):
            exponent = self._argument()
            piece = exponent if set(exponent) == {"'"} else f"^({exponent})"
        elif token[0] == "\\":
            piece = self._command(token[1:])
        else:
            piece = token
        self._depth -= 1
        return piece

    def _command(self, name: str) -> str:
        if name == "right":
            self._accept(".")  # `\right.` is an invisible bracket.
        if name in _REPLACEMENTS:
            return _REPLACEMENTS[name]
        if name in _STYLES:
            return self._styled(name)
        if name.endswith("frac"):
            return self._fraction()
        if name == "sqrt":
            return self._root()
        if name in ("dot", "ddot"):
            return self._dotted(order=name.count("d"))
        if name in ("begin", "end", "tag", "label"):
            argument = self._argument()
            if name == "begin" and argument == "array":
                self._argument()  # The alignment of its columns.
            return ""
        if _FUNCTION.fullmatch(name):
            return f" {name}"
        raise InputError(f"Unknown LaTeX command '\\{name}'. Write the equation in plain text.")

    def _styled(self, style: str) -> str:
        content = self._argument()
        if style == "mathrm" and content == "e" and self._peek() != "^":
            return " exp(1)"
        return f" {content}" if len(content) > 1 else content

    def _fraction(self) -> str:
        top = self._argument()
        bottom = self._argument()
        if _TIME_DIFFERENTIAL.fullmatch(bottom):
            return f" {top}/{bottom} "  # A derivative, which brackets would hide.
        return f" (({top})/({bottom}))"

    def _root(self) -> str:
        if self._peek() in ("(", "\\left"):
            return " sqrt"
        degree = self.read("]") if self._accept("[") else None
        radicand = self._argument()
        if degree:
            return f" (({radicand})^(1/({degree})))"
        return f" sqrt({radicand})"

    def _dotted(self, order: int) -> str:
        name = self._argument().strip()
        if self._accept("_"):
            name += self._subscript()
        return " " + name + "'" * order
