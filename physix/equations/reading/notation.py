"""LaTeX, Unicode and programming habits, rewritten as plain ASCII mathematics."""

import re
import unicodedata

from physix.equations.reading.limits import MAX_NESTING, too_nested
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


def is_latex_command(name: str) -> bool:
    known = name in _COMMANDS or name in _WRAPPERS or name in _STRUCTURES
    return known or _FUNCTIONS.fullmatch(name) is not None


def to_plain(text: str) -> str:
    """`\\ddot{\\theta} = −ω² \\sin θ` becomes `theta'' = -omega^2 sin theta`."""
    if "\\" in text or "{" in text:
        text = _Latex(text).read()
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
        return " " * apart + _GREEK_LETTERS[found[0]] + " " * bool(re.match("[A-Za-z]", after))

    text = _SUPERSCRIPT.sub(lambda m: f"^({flat(m[0])})", text)
    text = _SUBSCRIPT.sub(lambda m: f"_{flat(m[0])}", text)
    if mixed := re.search(rf"\d{_FRACTION.pattern}", text):
        raise InputError(f"Write '{mixed[0]}' as a decimal number.")
    text = _FRACTION.sub(lambda m: f"({flat(m[0])})", text)
    text = unicodedata.normalize("NFKD", text.translate(_SIGNS))
    text = _DOTTED.sub(lambda m: m[1] + (m[3] or "") + ("'" if m[2] == "\u0307" else "''"), text)
    return re.sub(f"[{''.join(_GREEK_LETTERS)}]", spell, text)


class _Latex:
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
            piece = self._subscript() + " " * "".join(self._pending[-1:]).isalpha()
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
            return " " * (len(content) > 1) + content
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
