"""Rewrites the many ways to type an equation into one plain ASCII notation, by pattern matching.

`to_plain` handles LaTeX, Unicode and the habits of programmers. `with_primes` then writes every
derivative with primes. Each pattern is skipped where a cheap test shows that it cannot match.
"""

import re
import unicodedata

from physix.equations.greek import GREEK_LETTERS
from physix.equations.latex import from_latex
from physix.errors import InputError

_ASCII_SIGNS = str.maketrans(
    dict.fromkeys("−–—‐‑", "-")
    | dict.fromkeys("·⋅×∗∙•", "*")
    | dict.fromkeys("÷∕⁄", "/")
    | dict.fromkeys("′’ʹ´", "'")
    | dict.fromkeys('″”"', "''")
    | dict.fromkeys("≈≃≔", "=")
    | dict.fromkeys("\u200b\u200c\u200d\u2060\u2061\ufeff", "")  # Characters of no width.
    | {"√": " sqrt ", "∂": "d", "∣": "|", "\N{INVISIBLE TIMES}": "*", "∞": "inf"}
)
_SUPERSCRIPT = re.compile("[⁰¹²³⁴-⁾ⁿᵃ-ᵡᶜᶠᶻʰʲʳʷʸˡˢˣ]+")
_SUBSCRIPT = re.compile("[₀-₉ₐ-ₜᵢ-ᵪ]+")
_FRACTION = re.compile("[¼-¾⅐-⅞]")
_MIXED_NUMBER = re.compile(rf"\d{_FRACTION.pattern}")  # 1½
_GREEK_LETTER = re.compile(f"[{''.join(GREEK_LETTERS)}]")
# A letter with one or two combining dots above it, and its index: ẋ_1 or θ̈.
_DOTTED = re.compile(r"(?P<letter>[^\W\d_])(?P<dots>[\u0307\u0308])(?P<index>_?\d+|_[a-z])?")

# The `np.` of `np.sin`, and the whole of `math.e` and `Math.PI`.
_LIBRARY_PREFIX = re.compile(
    r"\b(?:np|numpy|math|Math|sp|sympy|scipy|jnp|torch)\.(?:(?P<e>e|E)\b|(?P<pi>PI)\b)?"
)
# `# spring`, or `// spring` after a space. In `x // 2` the slashes begin no comment.
_COMMENT = re.compile(r"(#|(?<!\S)//\s*(?=[A-Za-z]{2}|[A-Za-z]/)).*")

# The parts of a derivative in Leibniz's notation.
_NAME = r"[A-Za-z]\w*"
_OF_TIME = r"(?:\s*\(\s*t\s*\))?"  # The (t) of x(t), if it is there.
_ORDER = r"(?:\s*(?:\^|\*\*)\s*(?:\(\d\)|\d)|\d)?"  # 2, ^2, **2, ^(2) or nothing
_D = rf"(?<![A-Za-z_])d(?P<top>{_ORDER})"  # d or d^2
# /dt^2 or /(dt^2)
_DT = rf"/\s*(?:d\s?t(?P<bottom>{_ORDER})|\(\s*d\s?t(?P<bracketed>{_ORDER})\s*\))(?![\w.])"
# x, x(t) or (x)
_OPERAND = rf"(?:(?P<bare>{_NAME}'*){_OF_TIME}|\(\s*(?P<inner>{_NAME}'*){_OF_TIME}\s*\))"

_QUOTIENT = re.compile(rf"{_D}\s*{_OPERAND}\s*{_DT}")  # d2x/dt2
_BRACKETED_TOP = re.compile(rf"(?<![\w'])\(({_D}\s*{_NAME})\)(?=\s*/\s*\(d\s?t)")  # (dx)/(dt)
_OPERATOR = re.compile(rf"{_D}\s*{_DT}\s*{_OPERAND}")  # d/dt (x)
_IDENTIFIER = re.compile(rf"\bd(?P<order>2?)(?P<name>{_NAME}?)_?dt(?P=order)\b")  # dx_dt
_DOT_SUFFIX = re.compile(rf"\b(?P<name>{_NAME}?)_?(?P<dots>(?:d?dot_?)+|double_?dot)\b")  # x_ddot
_DOT_CALL = re.compile(rf"\b(?P<dots>d?dot)\(\s*(?P<name>{_NAME})\s*\)")  # ddot(x)
# diff(x, t, 2), Derivative(x(t), (t, 2)) and x.diff(t)
_DIFF_CALL = re.compile(
    rf"\b(?:(?:diff|Derivative)\(\s*(?P<argument>{_NAME}){_OF_TIME}\s*,"
    rf"|(?P<receiver>{_NAME}){_OF_TIME}\.diff\()"
    r"\s*(?P<open>\()?t\s*(?:,\s*(?P<twice>[2t])\s*)?(?(open)\))\)"
)


def to_plain(text: str) -> str:
    """`\\ddot{\\theta} = −ω² \\sin θ` becomes `theta'' = -omega^2 sin theta`."""
    if "\\" in text or "{" in text:
        text = from_latex(text)
    if not text.isascii() or '"' in text:
        text = _from_unicode(text)
    if "#" in text or "//" in text:
        text = _COMMENT.sub("", text)
    if "." in text:
        text = _LIBRARY_PREFIX.sub(_without_library, text)
    return text.replace("$", "").replace("`", "").replace("&", "").strip()


def _without_library(found: re.Match[str]) -> str:
    if found["e"]:
        return "exp(1)"
    return "pi" if found["pi"] else ""


def _from_unicode(text: str) -> str:
    text = _SUPERSCRIPT.sub(lambda found: f"^({_full_size(found[0])})", text)
    text = _SUBSCRIPT.sub(lambda found: f"_{_full_size(found[0])}", text)
    mixed_number = _MIXED_NUMBER.search(text)
    if mixed_number:
        raise InputError(f"Write '{mixed_number[0]}' as a decimal number.")
    text = _FRACTION.sub(lambda found: f"({_full_size(found[0])})", text)
    # Decomposing splits ẋ into an x and a combining dot.
    text = unicodedata.normalize("NFKD", text.translate(_ASCII_SIGNS))
    text = _DOTTED.sub(_from_dot_above, text)
    return _GREEK_LETTER.sub(_spell_greek, text)


def _full_size(characters: str) -> str:
    """`-2` for `⁻²`, and `1/2` for `½`."""
    return unicodedata.normalize("NFKC", characters).translate(_ASCII_SIGNS)


def _spell_greek(found: re.Match[str]) -> str:
    """The letter's name, with spaces that make `γx` a product. `dθ` and `ω0` stay single names."""
    before = found.string[: found.start()]
    after = found.string[found.end() :]
    name = GREEK_LETTERS[found[0]]
    if re.match("[A-Za-z]", after):
        name += " "
    follows_differential = re.search(r"(?<![A-Za-z])dd?$", before[-3:])
    if before[-1:].isalpha() and not follows_differential:
        name = " " + name
    return name


def _from_dot_above(found: re.Match[str]) -> str:
    primes = "'" if found["dots"] == "\N{COMBINING DOT ABOVE}" else "''"
    return found["letter"] + (found["index"] or "") + primes


def with_primes(text: str) -> str:
    """`d2x/dt2 = -c*dx/dt` becomes `x'' = -c*x'`."""
    if "/" in text and ("dt" in text or "d t" in text):
        text = _BRACKETED_TOP.sub(r" \1", text)
        # Twice, for d(dx/dt)/dt.
        for _ in range(2):
            text = _QUOTIENT.sub(_from_leibniz, text)
            text = _OPERATOR.sub(_from_leibniz, text)
            if "dt" not in text:
                break
    if "dt" in text:
        text = _IDENTIFIER.sub(_from_identifier, text)
    if "dot" in text:
        text = _DOT_CALL.sub(_from_word_dot, text)
        text = _DOT_SUFFIX.sub(_from_word_dot, text)
    if "diff" in text or "Derivative" in text:
        text = _DIFF_CALL.sub(_from_diff_call, text)
    return text


def _from_leibniz(found: re.Match[str]) -> str:
    order = _order(found["top"])
    if order != _order(found["bottom"] or found["bracketed"] or ""):
        raise InputError(f"The orders in '{found[0]}' disagree. Write dx/dt or d2x/dt2.")
    name = found["bare"] or found["inner"]
    return " " + name + "'" * order


def _order(exponent: str) -> int:
    """2 for `^(2)`, and 1 if there is no exponent."""
    return int(exponent.strip(" ^*()") or 1)


def _from_identifier(found: re.Match[str]) -> str:
    primes = "''" if found["order"] else "'"
    return found["name"] + primes


def _from_word_dot(found: re.Match[str]) -> str:
    if found[0] == "ddot":  # Alone, it is not the derivative of d.
        return found[0]
    # `ddot`, `dot_dot` and `double_dot` each hold two d's.
    order = found["dots"].count("d")
    return found["name"] + "'" * order


def _from_diff_call(found: re.Match[str]) -> str:
    name = found["argument"] or found["receiver"]
    primes = "''" if found["twice"] else "'"
    return name + primes
