"""Cells to numbers, a column at a time, under either decimal mark."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from physix.tables.stamps import is_stamp
from physix.tables.texts import BLOCK, Texts
from physix.tables.units import PREFIXES, SECONDS, converted, time_unit
from physix.wording import Remark

POINT, COMMA = ".", ","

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
# `1 min 10 s`, `2h20`, `1'10"` and ISO's `PT1M10S`.
_PART = r"(\d+(?:[.,]\d+)?) ?([^\W\d_]+|[′']{1,2}|\"|$)\.?(?:,? (?:and )?)?"
_DURATION = re.compile(rf"(?:PT)?(?:{_PART}){{1,4}}")
_SHORT_FOR = {"d": "d", "m": "min", "'": "min", "′": "min", "''": "s", "′′": "s", '"': "s"}
# Neighbours within this power of ten of each other are near.
_NEAR = 1.0
_MOST_UNITS = 12
# No reading is larger, and its square would overflow.
_LARGEST = 1e150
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
    mark: str = POINT
    names_units: bool = False
    """Whether some of its cells name a unit."""


def quantity(cell: str) -> Quantity | None:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell.replace("º", "°")).translate(_SIGNS)
    cell = cell.strip().strip("'\"")
    return _number(cell) or _duration(cell)


def _number(cell: str) -> Quantity | None:
    if (found := _QUANTITY.fullmatch(cell)) is None:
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


def _duration(cell: str) -> Quantity | None:
    """In the unit of its last part."""
    if len(cell) > 50 or not _DURATION.fullmatch(cell):
        return None
    sizes, total, unit = list(SECONDS), 0.0, ""
    for number, word in re.findall(_PART, cell):
        # The last unit may go without saying.
        finer = sizes[sizes.index(unit) + 1 :] if unit else sizes
        unit = _SHORT_FOR.get(word.lower()) or time_unit(word) if word else "".join(finer[:1])
        if unit not in finer or (not word and finer is sizes):
            return None
        total += float(number.replace(COMMA, POINT)) * SECONDS[unit]
    return Quantity(dict.fromkeys((POINT, COMMA), total / SECONDS[unit]), unit)


def is_value(cell: str) -> bool:
    return quantity(cell) is not None or is_stamp(cell)


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell.strip()) is not None


def decimal_mark(cells: Sequence[str]) -> str | None:
    """The mark that most cells can only have been written with. `1,234` speaks for neither."""
    votes = Counter(
        next(iter(q.readings)) for q in map(quantity, cells) if q and len(q.readings) == 1
    )
    mark = max(votes, key=votes.__getitem__, default=None)
    # One cell, of a title or a total, does not outweigh the course of all the others.
    return None if votes.total() == 1 and smoother_mark(cells) not in (None, mark) else mark


def two_way_cell(cells: Iterable[str]) -> str | None:
    """The first cell whose value depends on the decimal mark."""
    for cell in cells:
        if (found := quantity(cell)) and len(set(found.readings.values())) > 1:
            return cell.strip()
    return None


def smoother_mark(cells: Iterable[str]) -> str | None:
    """The mark under which `861` and `1.076` follow on from each other, if they do under one."""
    numbers = [q.readings for q in map(quantity, cells) if q and len(q.readings) == 2]
    meetings = [
        [a[mark] / b[mark] for mark in (POINT, COMMA)]
        for a, b in pairwise(numbers)
        if (a[POINT] == a[COMMA]) != (b[POINT] == b[COMMA]) and a[POINT] * b[POINT] > 0
    ]
    leaps = np.abs(np.log10(meetings)).max(axis=0) if meetings else [np.inf]
    return (POINT, COMMA)[np.argmin(leaps)] if min(leaps) < _NEAR else None


def parse_numbers(cells: Texts, mark: str, unit: str = "") -> Parsed:
    """`unit` is that of the cells which name none, if the header tells."""
    values = np.full(len(cells), np.nan)
    text = np.zeros(len(cells), bool)
    codes, named = {"": 0}, np.zeros(len(cells), np.int32)
    for start, block in cells.numbered_blocks():
        try:
            values[start : start + BLOCK] = _plain_numbers(block, mark)
        except ValueError:
            chunk = block.split("\n")
            known = {cell: quantity(cell) for cell in set(chunk)}
            for index, cell in enumerate(chunk, start):
                if found := known[cell]:
                    values[index] = found.readings.get(mark, next(iter(found.readings.values())))
                    named[index] = codes.setdefault(found.unit, len(codes))
                else:
                    text[index] = not is_missing(cell)
    # Instruments write 9.9e37 for a reading that is out of range.
    values[(np.abs(values) > _LARGEST) | np.isin(values, (9.9e37, -9.9e37, 9.91e37, -9.91e37))] = (
        np.nan
    )
    parsed = Parsed(values, text, mark=mark)
    return _in_one_unit(parsed, named, [*codes], unit) if len(codes) > 1 else parsed


def _plain_numbers(block: str, mark: str) -> np.ndarray:
    if "_" in block or (mark == COMMA and POINT in block):
        raise ValueError("float() would take these for something else")
    cells = (block.replace(COMMA, POINT) if mark == COMMA else block).split("\n")
    return np.array([cell or "nan" for cell in cells] if "" in cells else cells, float)


def numbers_in(cells: Sequence[str]) -> np.ndarray:
    """For a first look at a few. NaN where one is no number."""
    return parse_numbers(Texts.of(cells), decimal_mark(cells) or POINT).values


def _in_one_unit(column: Parsed, named: np.ndarray, units: list[str], stated: str) -> Parsed:
    """The stated unit or else the commonest. A cell that cannot be converted counts as text."""
    values = column.values
    # A zero needs no unit.
    counts = np.bincount(named[(named > 0) | (np.nan_to_num(values) != 0)])
    if min(counts[0], counts[1:].sum()) >= 3 and {*units} <= PREFIXES.keys() - {stated or None}:
        # LabVIEW's SI notation: 950m, 1.02, 1.3k.
        scaled = values * np.array([PREFIXES[unit] for unit in units])[named]
        note = Remark("has numbers such as 950m, read as 0.95")
        return replace(column, values=scaled, notes=(note,))
    metres = counts[[unit == "m" for unit in units]].sum() > 0.9 * counts.sum()
    if any(map(time_unit, [stated, *units])) and not metres:
        units = [time_unit(_SHORT_FOR.get(unit, unit)) or unit for unit in units]
    commonest = np.argsort(-counts, kind="stable")[:_MOST_UNITS].tolist()
    usual = units[commonest[0]]
    if stated and (not usual or converted(values[:0], usual, stated) is not None):
        usual = stated
    result, changed = np.where(named, np.nan, values), False
    for code in filter(None, commonest):
        rows = named == code
        if (same := converted(values[rows], units[code], usual)) is not None:
            result[rows], changed = same, changed or not np.array_equal(same, values[rows])
    text = column.text | (np.isnan(result) & (named > 0))
    notes = (Remark(f"mixes units, read as {usual}"),) * changed
    return replace(column, values=result, text=text, unit=usual, notes=notes, names_units=True)
