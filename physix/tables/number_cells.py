"""Reading one cell as a number, by regular expressions: `1.234,5 mV`, `(3.2)` or `1 min 10 s`.

One cell cannot always show whether its comma marks decimals or thousands. So it is read under both
decimal marks, and `decimal_marks` chooses between them for a whole column.
"""

import re
import unicodedata
from dataclasses import dataclass

from physix.equations.units import SECONDS, time_unit
from physix.tables import timestamps

POINT = "."
COMMA = ","

# What `d`, `m` and the prime marks mean in a duration. Elsewhere `m` is a metre.
TIME_ABBREVIATIONS = {"d": "d", "m": "min", "'": "min", "′": "min", "''": "s", "′′": "s", '"': "s"}

# Nothing, `NaN`, `-inf`, `n/a`, `---`, or a spreadsheet's error such as `#DIV/0!`.
_MISSING = re.compile(
    r"|[-+]?(nan|inf(inity)?|∞)|n/?a|n\.a\.|null|none|ovf|[-–—*?.]+|#[\w/]+[!?]?", re.IGNORECASE
)
# The usual cell, `12.5`. Three decimals are excluded, since `12.500` may mean 12500.
_PLAIN_DECIMAL = re.compile(r"-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})")
_QUANTITY = re.compile(
    # The sign, and the digits with their marks: `-1 234,5`.
    r"(?P<open>\()?(?P<sign>[-+]?)(?P<digits>[.,]?\d(?:[\d.,']|[ ](?=\d{3}(?!\d)))*)"
    # An exponent: `e-3`, Fortran's `D-3`, or `× 10^-3`.
    r"(?:(?:[eEdD]|\s?[*×x·]\s?10\^?)(?P<exponent>[-+]?\d{1,3}))?"
    # Accountants write a negative number as `(5)` or `5-`.
    r"(?(open)\)|(?P<minus>-)?)"
    # An uncertainty, which is ignored: `± 0.2`.
    r"(?:\s?(?:±|\+/-)\s?[\d.,]+)?"
    # A unit: `mV`, `°C` or `m/s^2`.
    r"\s?(?P<unit>(?:[^\W\d_]|[°%*])(?:[^\W\d_]|[°/·]){0,7}(?:(?<=[sm])\^?[23])?)?"
)
# The digits that each decimal mark allows: `1,234.5` for the point, and `1.234,5` for the comma.
_DIGITS_BY_MARK = {
    POINT: re.compile(r"(\d*|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?"),
    COMMA: re.compile(r"(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?"),
}
# A number and its unit, such as `10 s`.
_DURATION_PART = r"(\d+(?:[.,]\d+)?) ?([^\W\d_]+|[′']{1,2}|\"|$)\.?(?:,? (?:and )?)?"
# `1 min 10 s`, `2h20`, `1'10"` and ISO's `PT1M10S`.
_DURATION = re.compile(rf"(?:PT)?(?:{_DURATION_PART}){{1,4}}")
_MAX_DURATION_CHARS = 50

_ASCII_SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'"})
# All but `5` and `kg` of `$5\,\mathrm{kg}$`.
_LATEX_MARKUP = re.compile(r"\\(?:text|mathrm)|\\[,;! ]|[${}~]")


@dataclass(frozen=True)
class NumberCell:
    values: dict[str, float]
    """Its value under each decimal mark that it can have been written with."""
    unit: str

    def value(self, mark: str) -> float:
        """Its value under `mark`, or under the other mark if only that one is possible."""
        if mark in self.values:
            return self.values[mark]
        return next(iter(self.values.values()))


def read_number(cell: str) -> NumberCell | None:
    """None if the cell is neither a number nor a duration."""
    # This shortcut saves most of the time.
    if _PLAIN_DECIMAL.fullmatch(cell):
        return NumberCell({POINT: float(cell)}, "")
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell.replace("º", "°")).translate(_ASCII_SIGNS)
    cell = cell.strip().strip("'\"")
    if cell.startswith("$") and cell.endswith("$"):
        cell = cell.replace("\\times", "×").replace("\\pm", "±").replace("^\\circ", "°")
        cell = _LATEX_MARKUP.sub("", cell)
    return _read_quantity(cell) or _read_duration(cell)


def is_value(cell: str) -> bool:
    """Whether the cell is a number, a duration, a date or a clock time."""
    return read_number(cell) is not None or timestamps.is_stamp(cell)


def is_missing(cell: str) -> bool:
    """Whether the cell is blank, or says that there is no reading."""
    return _MISSING.fullmatch(cell.strip()) is not None


def _read_quantity(cell: str) -> NumberCell | None:
    match = _QUANTITY.fullmatch(cell)
    if match is None:
        return None
    sign = "-" if match["open"] or match["minus"] else match["sign"]
    digits = match["digits"]
    exponent = match["exponent"]
    values = {}
    for mark, pattern in _DIGITS_BY_MARK.items():
        if not pattern.fullmatch(digits):
            continue
        # Nobody marks thousands in front of an exponent.
        if exponent and digits.replace(mark, "").strip("0123456789"):
            continue
        mantissa = re.sub(rf"[^\d{mark}]", "", digits).replace(COMMA, POINT)
        values[mark] = float(f"{sign}{mantissa}e{exponent or 0}")
    if not values:
        return None
    return NumberCell(values, match["unit"] or "")


def _read_duration(cell: str) -> NumberCell | None:
    """The result is in the unit of the last part: `1 min 10 s` is 70 s."""
    if len(cell) > _MAX_DURATION_CHARS or not _DURATION.fullmatch(cell):
        return None
    # Each part must have a finer unit than the one before.
    finer_units = list(SECONDS)
    unit = ""
    seconds = 0.0
    for number, word in re.findall(_DURATION_PART, cell):
        if word:
            unit = TIME_ABBREVIATIONS.get(word.lower()) or time_unit(word)
        elif unit and finer_units:
            unit = finer_units[0]  # The 20 of `2h20` counts minutes.
        else:
            return None
        if unit not in finer_units:
            return None
        seconds += float(number.replace(COMMA, POINT)) * SECONDS[unit]
        finer_units = finer_units[finer_units.index(unit) + 1 :]
    value = seconds / SECONDS[unit]
    return NumberCell({POINT: value, COMMA: value}, unit)
