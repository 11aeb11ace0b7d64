"""Cells to numbers, a column at a time, under either decimal mark."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from physix.tables.stamps import is_stamp
from physix.tables.units import PREFIXES, conversion
from physix.wording import Remark

POINT, COMMA = ".", ","
# Large enough to be quick, small enough that one stray word sends few cells the slow way.
_CHUNK = 512

_MISSING = re.compile(
    r"|[-+]?(nan|inf(inity)?|∞)|n/?a|n\.a\.|null|none|ovf|[-–—*?.]+|#[\w/]+[!?]?", re.IGNORECASE
)
_QUANTITY = re.compile(
    r"(?P<open>\()?(?P<sign>[-+]?)(?P<digits>[.,]?\d(?:[\d.,']|[ ](?=\d{3}(?!\d)))*)"
    r"(?:(?:[eEdD]|\s?[*×x·]\s?10\^?)(?P<exponent>[-+]?\d{1,3}))?(?(open)\)|(?P<minus>-)?)"
    r"(?:\s?(?:±|\+/-)\s?[\d.,]+)?"
    r"\s?(?P<unit>(?:[^\W\d_]|[°%*])(?:[^\W\d_]|[°/·]){0,7}(?:(?<=[sm])\^?[23])?)?"
)
_WRITTEN_WITH = {
    POINT: re.compile(r"(\d*|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?"),
    COMMA: re.compile(r"(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?"),
}
_SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'"})


@dataclass(frozen=True)
class Quantity:
    readings: dict[str, float]
    """Its value under each decimal mark that it can have been written with."""
    unit: str


@dataclass(frozen=True, eq=False)
class Parsed:
    """A column of cells. One that is neither a value nor text is blank."""

    values: np.ndarray
    text: np.ndarray
    unit: str = ""
    notes: tuple[Remark, ...] = ()
    """How it was read, where that took a choice. The column is the subject of each."""
    doubt: Remark | None = None
    """Why it cannot be used until the user settles something."""
    stamps: bool = False


def quantity(cell: str) -> Quantity | None:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell.replace("º", "°")).translate(_SIGNS)
    found = _QUANTITY.fullmatch(cell.strip().strip("'\""))
    if found is None:
        return None
    sign = "-" if found["open"] or found["minus"] else found["sign"]
    readings = {}
    for mark, pattern in _WRITTEN_WITH.items():
        # Thousands are not marked in front of an exponent.
        grouped = found["exponent"] and found["digits"].replace(mark, "").strip("0123456789")
        if pattern.fullmatch(found["digits"]) and not grouped:
            digits = re.sub(rf"[^\d{mark}]", "", found["digits"]).replace(COMMA, POINT)
            readings[mark] = float(f"{sign}{digits}e{found['exponent'] or 0}")
    return Quantity(readings, found["unit"] or "") if readings else None


def is_value(cell: str) -> bool:
    return quantity(cell) is not None or is_stamp(cell)


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell.strip()) is not None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most cells can only have been written with. `1,234` speaks for neither."""
    votes = Counter(
        next(iter(q.readings)) for q in map(quantity, cells) if q and len(q.readings) == 1
    )
    return votes.most_common(1)[0][0] if votes else None


def two_way_cell(cells: Iterable[str]) -> str | None:
    """The first cell whose value depends on the decimal mark."""
    for cell in cells:
        if (found := quantity(cell)) and len(set(found.readings.values())) > 1:
            return cell.strip()
    return None


def parse_numbers(cells: Sequence[str], mark: str) -> Parsed:
    values = np.full(len(cells), np.nan)
    text = np.zeros(len(cells), bool)
    units: dict[int, str] = {}
    for start in range(0, len(cells), _CHUNK):
        chunk = cells[start : start + _CHUNK]
        try:
            values[start : start + _CHUNK] = _plain_numbers(chunk, mark)
        except ValueError:
            known = {cell: quantity(cell) for cell in set(chunk)}
            for index, cell in enumerate(chunk, start):
                if found := known[cell]:
                    values[index] = found.readings.get(mark, next(iter(found.readings.values())))
                    if found.unit:
                        units[index] = found.unit
                else:
                    text[index] = not is_missing(cell)
    # Instruments write 9.9e37 for a reading that is out of range.
    values[np.isinf(values) | np.isin(np.abs(values), (9.9e37, 9.91e37))] = np.nan
    return _in_one_unit(Parsed(values, text), units)


def _plain_numbers(chunk: Sequence[str], mark: str) -> np.ndarray:
    joined = "\n".join(chunk)
    if "_" in joined or (mark == COMMA and POINT in joined):
        raise ValueError("float() would take these for something else")
    cells = joined.replace(COMMA, POINT).split("\n") if mark == COMMA else chunk
    return np.array([cell or "nan" for cell in cells], float).reshape(len(chunk))


def _in_one_unit(column: Parsed, units: dict[int, str]) -> Parsed:
    """Cells in the commonest unit. One in a unit that cannot be converted to it counts as text."""
    if not units:
        return column
    counts = Counter(units.values())
    bare = int(np.count_nonzero(np.nan_to_num(np.delete(column.values, [*units]))))
    if min(bare, len(units)) >= 3 and counts.keys() <= PREFIXES.keys():
        # LabVIEW's SI notation: 950m, 1.02, 1.3k.
        return _scaled(column, units, PREFIXES, "", "has numbers such as 950m, read as 0.95")
    usual, count = counts.most_common(1)[0]
    usual = usual if count > bare else ""
    factors = {unit: 1.0 if unit == usual else conversion(unit, usual) for unit in counts}
    converted = any(factor not in (None, 1.0) for factor in factors.values())
    return _scaled(column, units, factors, usual, f"mixes units, read as {usual}" * converted)


def _scaled(
    column: Parsed,
    units: dict[int, str],
    factors: Mapping[str, float | None],
    usual: str,
    note: str,
) -> Parsed:
    values, text = column.values.copy(), column.text.copy()
    for index, unit in units.items():
        factor = factors[unit]
        values[index] *= np.nan if factor is None else factor
        text[index] = factor is None
    return Parsed(values, text, usual, (Remark(note),) if note else ())
