"""A value, to as many digits as its error warrants."""

import math
import re

# Of a value with no error, and at most: clean data gives errors that are only the solver's.
_DIGITS, _MOST_DIGITS = 6, 9
# Between these powers of ten, a value is written out.
_PLAIN = range(-4, 6)


def rounded(value: float, error: float | None) -> str:
    """The error keeps one digit, or two if the first is 1, and the value ends where it does."""
    if not (error and math.isfinite(error) and math.isfinite(value)):
        return f"{value:.{_DIGITS}g}"
    size = _power(max(abs(value), error))
    last = max(_power(error) - (f"{error:e}"[0] == "1"), size - _MOST_DIGITS + 1)
    power = 0 if size in _PLAIN else size
    places = power - last
    both = " ± ".join(
        f"{round(x / 10.0**power, places) + 0.0:.{max(places, 0)}f}"
        for x in (value, max(error, 10.0**last))
    )
    return f"({both})e{power}" if power else both


def typeset(value: float, error: float | None, unit: str = "") -> str:
    """`rounded`, in LaTeX."""
    number = re.sub(r"e\+?(-?\d+)$", r" \\times 10^{\1}", rounded(value, error))
    label = re.sub(r"[\\{}$&#^_~<>]", " ", unit).replace("%", r"\%")
    return number.replace("±", r"\pm") + (rf"\ \text{{{label}}}" if label else "")


def _power(x: float) -> int:
    return int(f"{x:e}".partition("e")[2])
