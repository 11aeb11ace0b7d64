"""LaTeX, Unicode, programming habits and the spellings of a derivative, as plain ASCII."""

import re
import unicodedata

from physix.equations.tree import MAX_NESTING, too_nested
from physix.errors import InputError

_GREEK_LETTERS = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξοπρστυφχψω"
}
_GREEK_LETTERS |= {letter.upper(): name.title() for letter, name in _GREEK_LETTERS.items()}
GREEK = frozenset(_GREEK_LETTERS.values())

_SIGNS = str.maketrans(
    dict.fromkeys("−–—‐‑", "-")
    | dict.fromkeys("·⋅×∗∙•", "*")
    | dict.fromkeys("÷∕⁄", "/")
    | dict.fromkeys("′’ʹ´", "'")
    | dict.fromkeys('″”"', "''")
    | dict.fromkeys("≈≃≔", "=")
    | dict.fromkeys("\u200b\u200c\u200d\u2060\u2061\ufeff", "")
    | {"√": " sqrt ", "∂": "d", "∣": "|", "\u2062": "*", "∞": "inf"}
)
_SUPERSCRIPT = re.compile("[⁰¹²³⁴-⁾ⁿᵃ-ᵡᶜᶠᶻʰʲʳʷʸˡˢˣ]+")
_SUBSCRIPT = re.compile("[₀-₉ₐ-ₜᵢ-ᵪ]+")
_FRACTION = re.compile("[¼-¾⅐-⅞]")
_DOTTED = re.compile(r"([^\W\d_])([\u0307\u0308])(_?\d+|_[a-z])?")

_WRAPPERS = {"mathrm", "mathit", "mathbf", "boldsymbol", "text", "textrm", "operatorname", "boxed"}
_COMMANDS = (
    dict.fromkeys(("left", "right", "big", "Big", "bigl", "bigr", "Bigl", "Bigr", "bigg"), "")
    | dict.fromkeys(("displaystyle", "nonumber", "rm", "[", "]", "(", ")", "!"), "")
    | dict.fromkeys((",", ";", ":", " "), " ")
    | dict.fromkeys(("cdot", "times", "ast"), "*")
    | dict.fromkeys(("lvert", "rvert", "lVert", "rVert", "vert", "mid", "|"), "|")
    | dict.fromkeys(("\\", "quad", "qquad"), "\n")
    | {"{": "(", "}": ")", "_": "_", "div": "/", "approx": "=", "partial": "d", "prime": "'"}
    | {name: letter for letter, name in _GREEK_LETTERS.items()}
    | {"varphi": "φ", "vartheta": "θ", "varepsilon": "ε", "ell": " l", "infty": "inf"}
)
_FUNCTIONS = re.compile(r"(arc)?(sin|cos|tan|cot|sec|csc)h?|exp|log|ln|min|max|sgn|sign|abs")
_STRUCTURES = {"frac", "dfrac", "tfrac", "sqrt", "dot", "ddot", "begin", "end", "tag", "label"}
_LATEX_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|.", re.DOTALL)
_TIME_DIFFERENTIAL = re.compile(r"\s*d\s*t\s*(\^\s*\(?\d\)?)?\s*")

_LIBRARY = r"\b(?:np|numpy|math|Math|sp|sympy|scipy|jnp|torch)\."
_LIBRARY_NAMES = re.compile(rf"{_LIBRARY}(?:(e|E)\b|(PI)\b)?")
_COMMENT = re.compile(r"(#|(?<!\S)//\s*(?=[A-Za-z]{2}|[A-Za-z]/)).*")


_NAME = r"[A-Za-z]\w*"
_OF_TIME = r"(?:\s*\(\s*t\s*\))?"
_ORDER = r"(?:\s*(?:\^|\*\*)\s*(?:\(\d\)|\d)|\d)?"
_DT = rf"/\s*(?:d\s?t(?P<bottom>{_ORDER})|\(\s*d\s?t(?P<bracketed>{_ORDER})\s*\))(?![\w.])"
_D = rf"(?<![A-Za-z_])d(?P<top>{_ORDER})"
_OPERAND = rf"(?:(?P<bare>{_NAME}'*){_OF_TIME}|\(\s*(?P<inner>{_NAME}'*){_OF_TIME}\s*\))"

_QUOTIENT = re.compile(rf"{_D}\s*{_OPERAND}\s*{_DT}")  # d2x/dt2
_BRACKETED_TOP = re.compile(rf"(?<![\w'])\(({_D}\s*{_NAME})\)(?=\s*/\s*\(d\s?t)")  # (dx)/(dt)
_OPERATOR = re.compile(rf"{_D}\s*{_DT}\s*{_OPERAND}")  # d/dt (x)
_IDENTIFIER = re.compile(rf"\bd(2?)({_NAME}?)_?dt\1\b")  # dx_dt
_SUFFIX = re.compile(rf"\b({_NAME}?)_?((?:d?dot_?)+|double_?dot)\b")  # x_ddot
_DOT_CALL = re.compile(rf"\b(d?dot)\(\s*({_NAME})\s*\)")
_DIFF_CALL = re.compile(  # diff(x, t, 2) and x.diff(t)
    rf"\b(?:(?:diff|Derivative)\(\s*({_NAME}){_OF_TIME}\s*,|({_NAME}){_OF_TIME}\.diff\()"
    r"\s*(\()?t\s*(?:,\s*([2t])\s*)?(?(3)\))\)"
)


def is_latex_command(name: str) -> bool:
    known = name in _COMMANDS or name in _WRAPPERS or name in _STRUCTURES
    return known or _FUNCTIONS.fullmatch(name) is not None


def to_plain(text: str) -> str:
    """`\\ddot{\\theta} = −ω² \\sin θ` becomes `theta'' = -omega^2 sin theta`."""
    if "\\" in text or "{" in text:
        text = _LatexReader(text).read()
    if not text.isascii() or '"' in text:
        text = _from_unicode(text)
    if "#" in text or "//" in text:
        text = _COMMENT.sub("", text)
    if "." in text:
        text = _LIBRARY_NAMES.sub(lambda m: "exp(1)" if m[1] else "pi" if m[2] else "", text)
    return text.replace("$", "").replace("`", "").replace("&", "").strip()


def _from_unicode(text: str) -> str:
    def flat(characters: str) -> str:
        return unicodedata.normalize("NFKC", characters).translate(_SIGNS)

    def spell(found: re.Match[str]) -> str:
        before, after = found.string[: found.start()], found.string[found.end() :]
        # `γx` is a product, whereas `dθ` and `ω0` are single names.
        apart = before[-1:].isalpha() and not re.search(r"(?<![A-Za-z])dd?$", before[-3:])
        name = _GREEK_LETTERS[found[0]] + (" " if re.match("[A-Za-z]", after) else "")
        return f" {name}" if apart else name

    text = _SUPERSCRIPT.sub(lambda m: f"^({flat(m[0])})", text)
    text = _SUBSCRIPT.sub(lambda m: f"_{flat(m[0])}", text)
    if mixed := re.search(rf"\d{_FRACTION.pattern}", text):
        raise InputError(f"Write '{mixed[0]}' as a decimal number.")
    text = _FRACTION.sub(lambda m: f"({flat(m[0])})", text)
    text = unicodedata.normalize("NFKD", text.translate(_SIGNS))
    text = _DOTTED.sub(lambda m: m[1] + (m[3] or "") + ("'" if m[2] == "\u0307" else "''"), text)
    return re.sub(f"[{''.join(_GREEK_LETTERS)}]", spell, text)


class _LatexReader:
    """Reads LaTeX token by token. Greek becomes Unicode, to be spelled out with the rest."""

    def __init__(self, text: str) -> None:
        self._pending = _LATEX_TOKEN.findall(text)[::-1]
        self._depth = 0

    def read(self, until: str | None = None) -> str:
        pieces = []
        while self._pending and self._pending[-1] != until:
            pieces.append(self._piece())
        if until is not None:
            if not self._pending:
                raise InputError(f"A '{until}' is missing from the equation.")
            self._pending.pop()
        return "".join(pieces)

    def _take(self, token: str) -> bool:
        found = self._pending[-1:] == [token]
        if found:
            self._pending.pop()
        return found

    def _argument(self) -> str:
        while self._take(" "):
            pass
        if not self._pending:
            raise InputError("The equation ends in the middle of a LaTeX command.")
        return self.read("}") if self._take("{") else self._piece()

    def _subscript(self) -> str:
        return "_" + re.sub(r"[\s,]", "", self._argument().replace("exp(1)", "e"))

    def _piece(self) -> str:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise too_nested()
        token = self._pending.pop()
        if token == "{":
            piece = f"({self.read('}')})"
        elif token == "~":
            piece = " "
        elif token == "_" and self._pending[-1:] in (["{"], ["\\text"], ["\\mathrm"]):
            piece = self._subscript() + (" " if "".join(self._pending[-1:]).isalpha() else "")
        elif token == "^" and self._pending[-1:] in (["{"], ["\\prime"]):
            exponent = self._argument()
            piece = exponent if set(exponent) == {"'"} else f"^({exponent})"
        else:
            piece = self._command(token[1:]) if token[0] == "\\" else token
        self._depth -= 1
        return piece

    def _command(self, name: str) -> str:
        if name == "right":
            self._take(".")
        if name in _COMMANDS:
            return _COMMANDS[name]
        if name in _WRAPPERS:
            content = self._argument()
            if (name, content) == ("mathrm", "e") and self._pending[-1:] != ["^"]:
                return " exp(1)"
            return f" {content}" if len(content) > 1 else content
        if name.endswith("frac"):
            top, bottom = self._argument(), self._argument()
            if _TIME_DIFFERENTIAL.fullmatch(bottom):
                return f" {top}/{bottom} "
            return f" (({top})/({bottom}))"
        if name == "sqrt" and self._pending[-1:] in (["("], ["\\left"]):
            return " sqrt"
        if name == "sqrt":
            degree = self.read("]") if self._take("[") else None
            radicand = self._argument()
            return f" (({radicand})^(1/({degree})))" if degree else f" sqrt({radicand})"
        if name in ("dot", "ddot"):
            symbol = self._argument().strip() + (self._subscript() if self._take("_") else "")
            return " " + symbol + "'" * name.count("d")
        if name in ("begin", "end", "tag", "label"):
            if self._argument() == "array" and name == "begin":
                self._argument()
            return ""
        if _FUNCTIONS.fullmatch(name):
            return f" {name}"
        raise InputError(f"Unknown LaTeX command '\\{name}'. Write the equation in plain text.")


def with_primes(text: str) -> str:
    """`d2x/dt2 = -c*dx/dt` becomes `x'' = -c*x'`."""
    if "/" in text and ("dt" in text or "d t" in text):
        text = _BRACKETED_TOP.sub(r" \1", text)
        # Twice, for d(dx/dt)/dt.
        for _ in range(2):
            text = _OPERATOR.sub(_leibniz, _QUOTIENT.sub(_leibniz, text))
            if "dt" not in text:
                break
    if "dt" in text:
        text = _IDENTIFIER.sub(lambda m: m[2] + ("''" if m[1] else "'"), text)
    if "dot" in text:
        text = _DOT_CALL.sub(lambda m: m[2] + "'" * m[1].count("d"), text)
        text = _SUFFIX.sub(lambda m: m[0] if m[0] == "ddot" else m[1] + "'" * m[2].count("d"), text)
    if "diff" in text or "Derivative" in text:
        text = _DIFF_CALL.sub(lambda m: (m[1] or m[2]) + ("''" if m[4] else "'"), text)
    return text


def _leibniz(found: re.Match[str]) -> str:
    top = int(found["top"].strip(" ^*()") or 1)
    bottom = int((found["bottom"] or found["bracketed"] or "").strip(" ^*()") or 1)
    if top != bottom:
        raise InputError(f"The orders in '{found[0]}' disagree. Write dx/dt or d2x/dt2.")
    return " " + (found["bare"] or found["inner"]) + "'" * top
