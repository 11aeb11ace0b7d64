"""Phrases and numbers as notes and errors write them."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from physix.errors import InputError

_MAX_LISTED = 4

# The significant digits of a value that has no error.
_DEFAULT_DIGITS = 6
# The most for any value, since the error of a fit to clean data is only the solver's.
_MAX_DIGITS = 9
# A value with one of these powers of ten is written without an exponent.
_PLAIN_EXPONENTS = range(-4, 6)
# The power of ten of a Unix timestamp, of which only the last digits are of interest.
_UNIX_TIME_EXPONENT = 9

# The start of a cell, if a formula follows, as at both places in "=1+1;@A1". A spreadsheet may
# take a semicolon, a tab or a line break for the start of a cell.
_BEFORE_FORMULA = re.compile(r"(^|[;\t\r\n])(?=\s*[=+\-@])")
# The exponent that ends a number, as in "1.5e-7" or "2e+09".
_EXPONENT = re.compile(r"e\+?(-?\d+)$")
_SPECIAL_IN_LATEX = re.compile(r"[\\{}$&#^_~<>]")


@dataclass(frozen=True)
class Note:
    """Something that was done with the user's data, or a doubt about it."""

    text: str
    """A sentence, with no full stop."""
    options: tuple[str, ...] = ()
    """The options that bear on it, by their Python names. Each front end words its own remedy."""

    def about(self, subject: object) -> Note:
        return Note(f"{subject} {self.text}", self.options)


def sentence(message: Note | InputError, name: Callable[[str], str] = str) -> str:
    """The message, followed in brackets by its options, as `name` words each for the front end."""
    if not message.options:
        return f"{message.text}." if isinstance(message, Note) else str(message)
    text = message.text if isinstance(message, Note) else str(message).removesuffix(".")
    options = ", ".join(name(option) for option in message.options)
    return f"{text} ({options})."


def quoted(text: str, width: int = 40) -> str:
    """A piece of a file in quotes, cut to `width` characters and safe to print on one line."""
    # Only the start is cleaned, since the text may be huge. Runs of spaces will shrink.
    printable = "".join(char if char.isprintable() else " " for char in text[: 4 * width])
    line = " ".join(printable.split())
    if len(line) > width:
        line = line[: width - 1] + "…"
    return f"'{line}'"


def as_cell(value: object) -> object:
    """A value for a CSV file. Text that a spreadsheet would run as a formula gains a `'`."""
    if not isinstance(value, str):
        return value
    return _BEFORE_FORMULA.sub(r"\1'", value)


def counted(count: int, noun: str) -> str:
    """`1 row`, or `1,200 rows`."""
    return f"{count:,} {noun if count == 1 else _plural(noun)}"


def _plural(noun: str) -> str:
    if noun.endswith("ty"):
        return f"{noun[:-1]}ies"
    if noun.endswith("ch"):
        return f"{noun}es"
    return f"{noun}s"


def listed(items: Sequence[object], shown: int = _MAX_LISTED) -> str:
    """`a, b and c`, or the first few and how many more."""
    words = [str(item) for item in items[:shown]]
    if len(items) > shown:
        words.append(f"{len(items) - shown:,} more")
    if not words:
        return ""
    all_but_last = ", ".join(words[:-1])
    last = words[-1]
    if all_but_last and last:
        return f"{all_but_last} and {last}"
    return all_but_last or last


def percent(share: float) -> str:
    """A share of a variance, to about two digits."""
    percentage = 100 * share
    if percentage < 1e-6:
        return "none"
    if percentage >= 10:
        return f"{percentage:.0f}%"
    return f"{percentage:.2g}%"


def chance(probability: float) -> str:
    """A probability in percent. No model is exact enough for one to be called 0 or 100%."""
    if probability > 0.995:
        return "over 99%"
    if probability < 0.005:
        return "under 1%"
    return f"{probability:.0%}"


def on_lines(lines: Sequence[int]) -> str:
    """`line 3`, `lines 3 and 8` or `lines 3 to 9`, for line numbers in rising order."""
    is_range = len(lines) > 2 and lines[-1] - lines[0] == len(lines) - 1
    if is_range:
        return f"lines {lines[0]} to {lines[-1]}"
    noun = "line" if len(lines) == 1 else "lines"
    return f"{noun} {listed(lines)}"


def rounded(value: float, error: float | None) -> str:
    """A value with its error, as in `9.81 ± 0.03` or `(6.67 ± 0.12)e-11`.

    The error keeps one digit, or two if the first is 1. The value ends at the same decimal place.
    """
    if not (error and math.isfinite(error) and math.isfinite(value)):
        return f"{value:.{_DEFAULT_DIGITS}g}"

    # The powers of ten of the first and the last digit that are written.
    first_digit = _exponent_of(max(abs(value), error))
    last_digit = _exponent_of(error)
    if f"{error:e}".startswith("1"):
        last_digit -= 1
    last_digit = max(last_digit, first_digit - _MAX_DIGITS + 1)
    exponent = 0 if first_digit in _PLAIN_EXPONENTS else first_digit
    if first_digit == _UNIX_TIME_EXPONENT and error < 10:
        # A timestamp is written in full, to a millisecond at most.
        last_digit = max(_exponent_of(error), -3)
        exponent = 0

    decimals = exponent - last_digit
    shown_error = max(error, 10.0**last_digit)
    value_text = _fixed_point(value / 10.0**exponent, decimals)
    error_text = _fixed_point(shown_error / 10.0**exponent, decimals)
    if exponent:
        return f"({value_text} ± {error_text})e{exponent}"
    return f"{value_text} ± {error_text}"


def _exponent_of(number: float) -> int:
    """Its power of ten in scientific notation."""
    return int(f"{number:e}".partition("e")[2])


def _fixed_point(number: float, decimals: int) -> str:
    """Negative `decimals` round to tens, hundreds and so on."""
    # Adding zero turns -0.0 into 0.0.
    number = round(number, decimals) + 0.0
    return f"{number:.{max(decimals, 0)}f}"


def typeset(value: float, error: float | None, unit: str = "") -> str:
    """What `rounded` gives, and the unit, in LaTeX."""
    number = _EXPONENT.sub(r" \\times 10^{\1}", rounded(value, error))
    number = number.replace("±", r"\pm")
    if not unit:
        return number
    safe_unit = _SPECIAL_IN_LATEX.sub(" ", unit).replace("%", r"\%")
    return rf"{number}\ \text{{{safe_unit}}}"
