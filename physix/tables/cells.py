"""Cells to numbers, a column at a time: decimal marks, units and codes for a missing reading."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from physix.equations.units import PREFIXES, SECONDS, converted, time_unit
from physix.tables import timestamps
from physix.tables.headers import LAST_FIELD, clock_unit
from physix.tables.sheet import BLOCK, Sheet, Texts, sample_of
from physix.wording import Note, counted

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
# As SCPI instruments write a reading that is out of range, or none.
_OUT_OF_RANGE = (9.9e37, 9.91e37)
_SIGNS = str.maketrans({"−": "-", "–": "-", "’": "'"})

_LATEX = re.compile(r"\\(?:text|mathrm)|\\[,;! ]|[${}~]")

_NINES = [float(f"{'9' * n}.{'9' * places}") for n in range(2, 10) for places in range(4)]
# Repeated digits, the ends of integer types, and the fill values of floating point ones.
_OTHERS = [6999, 7999, 777, 7777, 888, 8888, 127, 255, 32767, 32768, 65535, 327.67, 3276.7, 6553.5]
_OTHERS += [2**31 - 1, 2**31, 2**32 - 1, 1e20, 1e30, 1e36, 9.96921e36]
_CODES = np.sort([-273.15, *(sign * n for n in _NINES + _OTHERS for sign in (1, -1))])
# A real reading reaches such a number by steps of the usual size, and a code by a jump.
_JUMP_STEPS = 5
# Fewer in a row are left to be found as glitches, which the user can keep.
_MIN_REPEATS = 3


@dataclass(frozen=True)
class NumberCell:
    readings: dict[str, float]
    """Its value under each decimal mark that it can have been written with."""
    unit: str


@dataclass(frozen=True, eq=False)
class ParsedCells:
    """A column of cells. One that is neither a value nor text is blank."""

    values: np.ndarray
    text: np.ndarray
    unit: str = ""
    notes: tuple[Note, ...] = ()
    """How it was read, where that took a choice. The column is the subject of each."""
    doubt: Note | None = None
    """Why it cannot be used until the user settles something."""
    stamps: bool = False
    mark: str = POINT
    names_units: bool = False
    """Whether some of its cells name a unit."""


# The usual cell, whose point cannot mark thousands. Reading it at once saves most of the time.
_PLAIN_DECIMAL = re.compile(r"-?[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})")


def read_number(cell: str) -> NumberCell | None:
    if _PLAIN_DECIMAL.fullmatch(cell):
        return NumberCell({POINT: float(cell)}, "")
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell.replace("º", "°")).translate(_SIGNS)
    cell = cell.strip().strip("'\"")
    if cell.startswith("$") and cell.endswith("$"):
        cell = _LATEX.sub(
            "", cell.replace("\\times", "×").replace("\\pm", "±").replace("^\\circ", "°")
        )
    return _number(cell) or _duration(cell)


def _number(cell: str) -> NumberCell | None:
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
    return NumberCell(readings, found["unit"] or "") if readings else None


def _duration(cell: str) -> NumberCell | None:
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
    return NumberCell(dict.fromkeys((POINT, COMMA), total / SECONDS[unit]), unit)


def is_value(cell: str) -> bool:
    return read_number(cell) is not None or timestamps.is_stamp(cell)


def _is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell.strip()) is not None


def decimal_mark(cells: Sequence[str]) -> str | None:
    """The mark that most cells can only have been written with. `1,234` speaks for neither."""
    votes = Counter(
        next(iter(q.readings)) for q in map(read_number, cells) if q and len(q.readings) == 1
    )
    mark = max(votes, key=votes.__getitem__, default=None)
    # One cell, of a title or a total, does not outweigh the course of all the others.
    return None if votes.total() == 1 and _smoother_mark(cells) not in (None, mark) else mark


def _ambiguous_cell(cells: Iterable[str]) -> str | None:
    """The first cell whose value depends on the decimal mark."""
    for cell in cells:
        if (found := read_number(cell)) and len(set(found.readings.values())) > 1:
            return cell.strip()
    return None


def _smoother_mark(cells: Iterable[str]) -> str | None:
    """The mark under which `861` and `1.076` follow on from each other, if they do under one."""
    numbers = [q.readings for q in map(read_number, cells) if q and len(q.readings) == 2]
    meetings = [
        [a[mark] / b[mark] for mark in (POINT, COMMA)]
        for a, b in pairwise(numbers)
        if (a[POINT] == a[COMMA]) != (b[POINT] == b[COMMA]) and a[POINT] * b[POINT] > 0
    ]
    jumps = np.abs(np.log10(meetings)).max(axis=0) if meetings else [np.inf]
    return (POINT, COMMA)[np.argmin(jumps)] if min(jumps) < _NEAR else None


def parse_sheet(sheet: Sheet, decimal: str | None, dates: str | None) -> list[ParsedCells]:
    samples = [sample_of(column) for column in sheet.columns]
    marks = [decimal_mark(sample) for sample in samples]
    usual = max((POINT, COMMA), key=marks.count) if any(marks) else None
    parsed = []
    for column, sample, own in zip(sheet.columns, samples, marks, strict=True):
        if timestamps.are_stamps([*filter(is_value, sample)]):
            parsed.append(_stamps(column, dates))
        elif sheet.typed or decimal or own:
            parsed.append(parse_numbers(column, POINT if sheet.typed else decimal or own or POINT))
        else:
            parsed.append(_with_guessed_mark(column, sample, usual, sheet.separator))
    return parsed


def _stamps(column: Texts, order: str | None) -> ParsedCells:
    read = timestamps.parse_stamps(column, order)
    text = np.isnan(read.values)
    text[text] = [not _is_missing(column[row]) for row in np.flatnonzero(text).tolist()]
    return ParsedCells(read.values, text, read.unit, read.notes, read.doubt, stamps=True)


def _with_guessed_mark(
    column: Texts, sample: Sequence[str], usual: str | None, separator: str | None
) -> ParsedCells:
    """A column that no one cell settles follows its own course, or else the rest of the file."""
    example, smoother = _ambiguous_cell(sample), _smoother_mark(sample)
    mark = smoother or usual
    parsed = parse_numbers(column, mark or POINT)
    has = f"has numbers such as {example}"
    if example is None or (mark and mark in example):
        return parsed
    if mark:
        reason = "the numbers around them" if smoother else "the other columns"
        note = f"{has}, read as thousands to agree with {reason}"
    elif COMMA in example:
        doubt = (
            f"{has}, whose comma may mark decimals or thousands. "
            "Say whether the decimal mark is the comma or the point"
        )
        return replace(parsed, doubt=Note(doubt, ("decimal",)))
    elif separator == COMMA:
        return parsed
    else:
        note = (
            f"{has}, read as decimals. If the points mark thousands, the decimal mark is the comma"
        )
    return replace(parsed, notes=(*parsed.notes, Note(note, ("decimal",))))


def in_stated_clock_unit(parsed: ParsedCells, unit: str) -> ParsedCells:
    """A header such as `min.sec` or `h:mm` says what `2.30` or `2:30` is."""
    last = clock_unit(unit)
    if parsed.stamps and not parsed.unit:
        last = last or LAST_FIELD.get(unit) or (unit if unit == "s" else "")
        return replace(parsed, unit=last, notes=()) if last else parsed
    if parsed.unit or not last:
        return parsed
    if (values := timestamps.in_last_field(parsed.values)) is None:
        note = f"was read as plain numbers, since not all of them can be {unit}"
        return replace(parsed, notes=(Note(note),))
    return replace(parsed, values=values, unit=last, notes=(Note(f"was converted to {last}"),))


def parse_numbers(cells: Texts, mark: str, unit: str = "") -> ParsedCells:
    """`unit` is that of the cells which name none, if the header tells."""
    values = np.full(len(cells), np.nan)
    text = np.zeros(len(cells), bool)
    codes, named = {"": 0}, np.zeros(len(cells), np.int32)
    for start, block in cells.parts(mark):
        if not isinstance(block, str):
            values[start : start + len(block)] = block
            continue
        try:
            values[start : start + BLOCK] = _plain_numbers(block, mark)
        except ValueError:
            chunk = block.split("\n")
            known = {cell: read_number(cell) for cell in set(chunk)}
            for index, cell in enumerate(chunk, start):
                if found := known[cell]:
                    values[index] = found.readings.get(mark, next(iter(found.readings.values())))
                    named[index] = codes.setdefault(found.unit, len(codes))
                else:
                    text[index] = not _is_missing(cell)
    huge = np.flatnonzero(np.abs(values) >= _OUT_OF_RANGE[0])
    sizes = np.abs(values[huge])
    values[huge[(sizes > _LARGEST) | np.isin(sizes, _OUT_OF_RANGE)]] = np.nan
    parsed = ParsedCells(values, text, mark=mark)
    return _in_one_unit(parsed, named, [*codes], unit) if len(codes) > 1 else parsed


def _plain_numbers(block: str, mark: str) -> np.ndarray:
    if "_" in block or (mark == COMMA and POINT in block):
        raise ValueError("float() would take these for something else")
    cells = (block.replace(COMMA, POINT) if mark == COMMA else block).split("\n")
    return np.array([cell or "nan" for cell in cells] if "" in cells else cells, float)


def numbers_in(cells: Sequence[str]) -> np.ndarray:
    """For a first look at a few. NaN where one is no number."""
    return parse_numbers(Texts.of(cells), decimal_mark(cells) or POINT).values


def _in_one_unit(
    column: ParsedCells, named: np.ndarray, units: list[str], stated: str
) -> ParsedCells:
    """The stated unit or else the commonest. A cell that cannot be converted counts as text."""
    values = column.values
    # A zero needs no unit.
    counts = np.bincount(named[(named > 0) | (np.nan_to_num(values) != 0)])
    if min(counts[0], counts[1:].sum()) >= 3 and {*units} <= PREFIXES.keys() - {stated or None}:
        # LabVIEW's SI notation: 950m, 1.02, 1.3k.
        scaled = values * np.array([PREFIXES[unit] for unit in units])[named]
        note = Note("has numbers such as 950m, read as 0.95")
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
    notes = (Note(f"mixes units, read as {usual}"),) if changed else ()
    return replace(column, values=result, text=text, unit=usual, notes=notes, names_units=True)


def without_codes(column: ParsedCells) -> ParsedCells:
    values = column.values
    if column.stamps or np.isnan(low := np.fmin.reduce(values, initial=np.nan)):
        return column
    suspect = np.isin(values, _CODES[(low <= _CODES) & (np.nanmax(values) >= _CODES)])
    # Any one negative number will do for a code, among readings that are never negative.
    if low < 0 and np.count_nonzero(values < 0) == np.count_nonzero(values == low):
        suspect |= values < 0
    if not suspect.any():
        return column
    readings = ~suspect & np.isfinite(column.values)
    for code in np.unique(column.values[suspect]):
        missing = column.values == code
        if _is_code(code, missing, readings, column.values):
            note = f"has {counted(missing.sum(), 'cell')} of {code:.10g}, taken to mean no reading"
            kept = np.where(missing, np.nan, column.values)
            column = replace(column, values=kept, notes=(*column.notes, Note(note)))
    return column


def _is_code(code: float, holds: np.ndarray, readings: np.ndarray, values: np.ndarray) -> bool:
    if code <= -999 and -code in _NINES and code < 2 * values.min(where=readings, initial=0):
        return True
    if np.count_nonzero(holds) < _MIN_REPEATS:
        return False
    holds, kept = holds[holds | readings], holds | readings
    edges = np.flatnonzero(np.diff(holds, prepend=False, append=False))
    if np.diff(edges)[::2].max() < _MIN_REPEATS:
        return False
    jumps = np.abs(np.diff(values[kept])[holds[1:] != holds[:-1]])
    steps = np.abs(np.diff(values[readings]))
    return bool(steps.any() and np.median(jumps) > _JUMP_STEPS * np.quantile(steps[steps > 0], 0.9))
