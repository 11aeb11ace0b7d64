"""Dates and clock times as elapsed time, with no help from the machine's locale or time zone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from physix.tables.sheet import ISO, Texts
from physix.wording import Note

DATE_ORDERS = DAY_FIRST, MONTH_FIRST = "dmy", "mdy"
_DAY = 86_400

_MONTHS = (
    "jan|ene", "f[eé][bv]", "m[aä]r|mrz", "a[pbv]r", "ma[yi]", "jun|juin", "jul|juil",
    "aug|ago|ao[uû]", "sep", "o[ck]t", "nov", "d[eéi][cz]",
)  # fmt: skip
_MONTH = rf"(?:{'|'.join(_MONTHS)})[^\W\d]*\.?"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|\d{4}-\d\d"
    rf"|\d{{4}}-{_MONTH}-\d\d"
    rf"|\d\d?\.?[ -]{_MONTH}[ -]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_STAMP = re.compile(
    rf"\s*(?:(?:[a-z]{{3}},? |A\.D\. )?(?P<date>{_DATE})(?:[T_]|,?\s+|$))?"
    r"(?:(?P<days>\d+) days?,? )?"
    r"(?:(?P<high>\d{1,4}):(?P<low>\d\d?)(?::(?P<seconds>\d\d?))?(?:[.,:](?P<fraction>\d+))?"
    r"\s?(?:(?P<half>[ap])\.? ?m\.?)?\s?(?:Z|UTC|GMT|[CEMP][ECSD]{1,2}T)?"
    r"(?P<zone>[-+]\d\d(?::?\d\d)?)?)?\s*",
    re.IGNORECASE,
)
_SECONDS = re.compile(r"\s*([0-5]?\d(?:[.,]\d+)?)\s*(?:s|sec)?\s*")
_AMBIGUOUS_CLOCK = Note("counts in its last field: minutes if it is h:mm, seconds if it is m:ss")


@dataclass(frozen=True, eq=False)
class Stamps:
    values: np.ndarray
    """Time since an arbitrary origin. NaN where a cell is no stamp."""
    unit: str
    notes: tuple[Note, ...] = ()
    doubt: Note | None = None


def is_stamp(cell: str) -> bool:
    found = _STAMP.fullmatch(cell)
    return found is not None and bool(found["date"] or found["high"])


def are_stamps(values: Sequence[str]) -> bool:
    """Most are, or they are a stopwatch's, which shows its minutes only once there are some."""
    stamped = [*map(is_stamp, values)]
    first = stamped.index(True) if sum(stamped) > 1 else 0
    goes_on = first and all(stamped[first:]) and re.match(r"\s*0?1:\d\d(?!:)", values[first])
    return bool(goes_on) or 2 * sum(stamped) > len(values)


def parse_stamps(cells: Texts, order: str | None = None) -> Stamps:
    """`order` settles dates such as 01/02/2024, where the column itself does not."""
    seconds = np.full(len(cells), np.nan)
    days, dates = np.zeros(len(cells), np.int32), {"": 0}
    # Those such as 2:30, which may be h:mm or m:ss, and plain seconds.
    short, bare = np.zeros((2, len(cells)), bool)
    clocks = False
    for start, block in cells.parts(ISO):
        if not isinstance(block, str):
            # Any day will do as the origin of these rows.
            rows, origin = slice(start, start + len(block)), np.fmin.reduce(block).astype("M8[D]")
            seconds[rows], clocks = (block - origin) / np.timedelta64(1, "s"), True
            days[rows] = dates.setdefault(str(origin), len(dates))
            continue
        for index, cell in enumerate(block.split("\n"), start):
            found = _STAMP.fullmatch(cell)
            if found and (found["date"] or found["high"]):
                seconds[index] = _seconds(found)
                days[index] = dates.setdefault(found["date"] or "", len(dates))
                clocks = clocks or bool(found["high"])
                short[index] = not (found["seconds"] or found["fraction"] or found["half"])
            elif not clocks and (found := _SECONDS.fullmatch(cell)):
                seconds[index], bare[index] = float(found[1].replace(",", ".")), True
    if len(dates) > 1 and np.count_nonzero(days) < 0.1 * np.isfinite(seconds).sum():
        seconds[days > 0] = np.nan  # The date of the run, in a preamble above its clock times.
    elif len(dates) > 1:
        return _dated(seconds, days, [*dates], order, "s" if clocks else "d")
    if bare.sum() < 2:
        seconds[bare] = np.nan
    as_minutes = np.where(short, seconds / 60, seconds)
    if (np.isfinite(seconds) & ~short).any():
        readings = [past_midnight(s, (3600, _DAY // 2, _DAY)) for s in (as_minutes, seconds)]
        return Stamps(min(readings, key=_irregularity), "s")
    return Stamps(past_midnight(as_minutes, (720, 1440, 3600)), "", (_AMBIGUOUS_CLOCK,))


def in_last_field(values: np.ndarray) -> np.ndarray | None:
    """150 for `2.30`, as minutes and seconds are typed. None if some cannot be meant so."""
    whole, part = np.divmod((100 * values).round(6), 100)
    return None if (part >= 60).any() else 60 * whole + part


def _seconds(found: re.Match[str]) -> float:
    _, days, high, low, seconds, fraction, half, zone = found.groups()
    if high is None:
        return 0.0
    part = float(f".{fraction}") if fraction else 0.0
    if fraction and seconds is None:
        return 60 * int(high) + int(low) + part
    hours = int(high) % 12 + (12 if half in "pP" else 0) if half else int(high)
    total = _DAY * int(days or 0) + 3600 * hours + 60 * int(low) + int(seconds or 0)
    if zone:
        minutes = 60 * int(zone[1:3]) + int(zone[3:].lstrip(":") or 0)
        total -= 60 * minutes * (-1 if zone[0] == "-" else 1)
    return total + part


def past_midnight(values: np.ndarray, periods: Sequence[float]) -> np.ndarray:
    """Carries on counting where a clock with no date comes round to zero."""
    known = np.flatnonzero(np.isfinite(values))
    steps = np.diff(values[known])
    if not (steps > 0).any():
        return values
    carry = np.zeros(len(values))
    for period in periods:
        wrapped = (steps < -period / 2) & (steps + period > 0)
        carry[known[1:][wrapped & (steps + period <= 3 * steps.max())]] = period
    return values + carry.cumsum()


def _dated(
    seconds: np.ndarray, days: np.ndarray, dates: Sequence[str], order: str | None, unit: str
) -> Stamps:
    """`days` holds the index of each cell's date among `dates`."""

    def reading(order: str) -> np.ndarray:
        return (_elapsed(dates, order)[days] + seconds) / (_DAY if unit == "d" else 1)

    day_first, month_first = (_elapsed(dates, each) for each in DATE_ORDERS)
    if order or np.array_equal(day_first, month_first, equal_nan=True):
        return Stamps(reading(order or DAY_FIRST), unit)
    ranked = sorted((_irregularity(reading(each)), each) for each in DATE_ORDERS)
    ((lost, jump), best), ((other_lost, other_jump), _) = ranked
    values = reading(best)
    if lost < other_lost:
        return Stamps(values, unit)
    # A wrong order turns the step into the next day or month into a jump.
    if other_jump > 10 * jump:
        first = "day" if best == DAY_FIRST else "month"
        note = Note(f"was read {first} first, which spaces it evenly", ("dates",))
        return Stamps(values, unit, (note,))
    example = next(
        (d for d in dates if abs(_day(d, DAY_FIRST) - _day(d, MONTH_FIRST)) > 0), dates[-1]
    )
    doubt = f"holds dates such as {example}, which read day first (dmy) or month first (mdy)"
    return Stamps(values, unit, doubt=Note(f"{doubt}. Say which", ("dates",)))


def _elapsed(dates: Sequence[str], order: str) -> np.ndarray:
    days = np.array([_day(text, order) for text in dates])
    return (days - next(iter(days[np.isfinite(days)]), 0)) * _DAY


def _irregularity(values: np.ndarray) -> tuple[int, float]:
    """How many cells are no date, and the longest step over the usual one."""
    steps = np.abs(np.diff(values[np.isfinite(values)]))
    steps = steps[steps > 0]
    return int(np.isnan(values).sum()), float(steps.max() / np.median(steps)) if len(steps) else 1.0


def _day(text: str, order: str) -> float:
    """Days since the year 1, or NaN if `text` is no date when read in this order."""
    parts = re.findall(r"\d+", text)
    numbers = [int(part) for part in parts]
    named = [n for n, name in enumerate(_MONTHS, 1) if re.search(name, text, re.IGNORECASE)]
    if not numbers:
        return np.nan
    if named:
        (day, year), month = numbers[:: -1 if len(parts[0]) == 4 else 1], named[0]
    elif len(parts[0]) == 4:
        year, month, day = [*numbers, 1][:3]
    elif order == DAY_FIRST or "." in text:
        day, month, year = numbers
    else:
        month, day, year = numbers
    if year < 100:
        year += 2000 if year < 69 else 1900  # As POSIX reads two digits.
    try:
        return date(year, month, day).toordinal()
    except ValueError:
        return np.nan
