"""Reading dates and clock times as elapsed time, whatever the machine's locale or time zone.

Where a column can be read in two ways, such as day first or month first, the reading with the more
even steps is taken.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from physix.tables.texts import ISO, Texts
from physix.wording import Note

DAY_FIRST = "dmy"
MONTH_FIRST = "mdy"
DATE_ORDERS = (DAY_FIRST, MONTH_FIRST)

# In seconds.
_HOUR = 3600
_DAY = 86_400

# How each month's name begins in English, German, French and Spanish.
_MONTHS = (
    "jan|ene", "f[eé][bv]", "m[aä]r|mrz", "a[pbv]r", "ma[yi]", "jun|juin", "jul|juil",
    "aug|ago|ao[uû]", "sep", "o[ck]t", "nov", "d[eéi][cz]",
)  # fmt: skip
_MONTH = rf"(?:{'|'.join(_MONTHS)})[^\W\d]*\.?"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?"  # 2024-03-01
    r"|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)"  # 1.3.2024 or 03/01/24
    r"|\d{4}-\d\d"  # 2024-03
    rf"|\d{{4}}-{_MONTH}-\d\d"  # 2024-Mar-01
    rf"|\d\d?\.?[ -]{_MONTH}[ -]\d{{2,4}}"  # 1 March 2024
    rf"|{_MONTH} \d\d?,? \d{{4}}"  # March 1, 2024
)
# Every part is optional, so a match is a stamp only if it has a `date` or a `first` field.
_STAMP = re.compile(
    # A date, perhaps after a weekday: `Fri, 2024-03-01 `.
    rf"\s*(?:(?:[a-z]{{3}},? |A\.D\. )?(?P<date>{_DATE})(?:[T_]|,?\s+|$))?"
    # The days of a duration: `2 days, `.
    r"(?:(?P<days>\d+) days?,? )?"
    # A clock of two or three fields: `2:30` or `10:15:02.5`.
    r"(?:(?P<first>\d{1,4}):(?P<second>\d\d?)(?::(?P<third>\d\d?))?(?:[.,:](?P<fraction>\d+))?"
    # `pm`, and a zone's name, which is ignored.
    r"\s?(?:(?P<meridiem>[ap])\.? ?m\.?)?\s?(?:Z|UTC|GMT|[CEMP][ECSD]{1,2}T)?"
    # An offset from UTC: `+01:00`.
    r"(?P<offset>[-+]\d\d(?::?\d\d)?)?)?\s*",
    re.IGNORECASE,
)
# A stopwatch in its first minute, `42.5 s`, and in its second, `1:05`.
_BARE_SECONDS = re.compile(r"\s*([0-5]?\d(?:[.,]\d+)?)\s*(?:s|sec)?\s*")
_SECOND_MINUTE = re.compile(r"\s*0?1:\d\d(?!:)")

_AMBIGUOUS_CLOCK = Note("counts in its last field: minutes if it is h:mm, seconds if it is m:ss")


@dataclass(frozen=True, eq=False)
class Stamps:
    values: np.ndarray
    """Time since an arbitrary origin. NaN where a cell is no stamp."""
    unit: str
    """Empty if the stamps may be either h:mm or m:ss."""
    notes: tuple[Note, ...] = ()
    doubt: Note | None = None
    """What the user must settle before the values can be used."""


@dataclass(frozen=True, eq=False)
class _Fields:
    """A column of stamps, split into dates and clocks. Each array has an entry for each cell."""

    seconds: np.ndarray
    """Since midnight, with `2:30` taken as h:mm. NaN where a cell is no stamp."""
    dates: list[str]
    """The distinct dates as written. The first is "", for no date."""
    date_codes: np.ndarray
    """Indices into `dates`."""
    is_ambiguous: np.ndarray
    """True for a cell such as `2:30`, which may be h:mm or m:ss."""
    is_bare_seconds: np.ndarray
    has_clocks: bool


class _Irregularity(NamedTuple):
    """How poorly a reading suits a column. The smaller tuple is the better reading."""

    unread_cells: int
    largest_step: float
    """As a multiple of the median step."""


def is_stamp(cell: str) -> bool:
    match = _STAMP.fullmatch(cell)
    return match is not None and bool(match["date"] or match["first"])


def are_stamps(values: Sequence[str]) -> bool:
    """Whether most are, or they are a stopwatch's, which shows minutes only once there are some."""
    stamped = [is_stamp(value) for value in values]
    if 2 * sum(stamped) > len(values):
        return True
    if sum(stamped) < 2:
        return False
    first = stamped.index(True)
    return first > 0 and all(stamped[first:]) and _SECOND_MINUTE.match(values[first]) is not None


def parse_stamps(cells: Texts, order: str | None = None) -> Stamps:
    """`order` is one of `DATE_ORDERS`, if the user has said how to read 01/02/2024."""
    fields = _read_fields(cells)
    seconds = fields.seconds
    if len(fields.dates) > 1:
        is_dated = fields.date_codes > 0
        if np.count_nonzero(is_dated) >= 0.1 * np.isfinite(seconds).sum():
            return _dated_stamps(fields, order)
        # So few dates are that of the run, in a preamble above its clock times.
        seconds[is_dated] = np.nan
    if fields.is_bare_seconds.sum() < 2:
        seconds[fields.is_bare_seconds] = np.nan

    # With `2:30` as 150, which is right in seconds for m:ss, and in minutes for h:mm.
    by_last_field = np.where(fields.is_ambiguous, seconds / 60, seconds)
    if not (np.isfinite(seconds) & ~fields.is_ambiguous).any():
        # Half a day and a day in minutes, and an hour in seconds.
        periods = (720, 1440, _HOUR)
        return Stamps(past_midnight(by_last_field, periods), "", (_AMBIGUOUS_CLOCK,))
    # Some cells are known to be in seconds, and show which reading suits the others.
    periods = (_HOUR, _DAY // 2, _DAY)
    readings = [past_midnight(by_last_field, periods), past_midnight(seconds, periods)]
    return Stamps(min(readings, key=_irregularity), "s")


def _read_fields(cells: Texts) -> _Fields:
    seconds = np.full(len(cells), np.nan)
    code_by_date = {"": 0}
    date_codes = np.zeros(len(cells), np.int32)
    is_ambiguous = np.zeros(len(cells), bool)
    is_bare_seconds = np.zeros(len(cells), bool)
    has_clocks = False
    for start, part in cells.parts(ISO):
        if not isinstance(part, str):
            # pandas has parsed these. They all count from the midnight before the earliest.
            rows = slice(start, start + len(part))
            midnight = np.fmin.reduce(part).astype("datetime64[D]")
            seconds[rows] = (part - midnight) / np.timedelta64(1, "s")
            date_codes[rows] = code_by_date.setdefault(str(midnight), len(code_by_date))
            has_clocks = True
            continue
        for row, cell in enumerate(part.split("\n"), start):
            match = _STAMP.fullmatch(cell)
            if match and (match["date"] or match["first"]):
                seconds[row] = _seconds_since_midnight(match)
                date_codes[row] = code_by_date.setdefault(match["date"] or "", len(code_by_date))
                is_ambiguous[row] = not (match["third"] or match["fraction"] or match["meridiem"])
                has_clocks = has_clocks or bool(match["first"])
            elif not has_clocks:
                match = _BARE_SECONDS.fullmatch(cell)
                if match:
                    seconds[row] = float(match[1].replace(",", "."))
                    is_bare_seconds[row] = True
    dates = list(code_by_date)
    return _Fields(seconds, dates, date_codes, is_ambiguous, is_bare_seconds, has_clocks)


def _seconds_since_midnight(stamp: re.Match[str]) -> float:
    first, second, third, decimals = stamp.group("first", "second", "third", "fraction")
    if first is None:
        return 0.0
    fraction = float(f".{decimals}") if decimals else 0.0
    if decimals and third is None:
        return 60 * int(first) + int(second) + fraction  # `2:30.5` can only be m:ss.

    days, meridiem, offset = stamp.group("days", "meridiem", "offset")
    hours = int(first)
    if meridiem:
        hours %= 12
        if meridiem in "pP":
            hours += 12
    total = _DAY * int(days or 0) + _HOUR * hours + 60 * int(second) + int(third or 0)
    if offset:
        total -= _offset_in_seconds(offset)
    return total + fraction


def _offset_in_seconds(offset: str) -> int:
    """From `+01`, `+0130` or `-01:30`."""
    hours = int(offset[1:3])
    minutes = int(offset[3:].lstrip(":") or 0)
    seconds = _HOUR * hours + 60 * minutes
    return -seconds if offset[0] == "-" else seconds


def in_last_field(values: np.ndarray) -> np.ndarray | None:
    """Read `2.30` as 2:30, which gives 150. None if some value has a fraction of .60 or more."""
    whole, hundredths = np.divmod((100 * values).round(6), 100)
    if (hundredths >= 60).any():
        return None
    return 60 * whole + hundredths


def past_midnight(values: np.ndarray, periods: Sequence[float]) -> np.ndarray:
    """Unwrap a clock with no date, which comes round to zero after one of the `periods`.

    A fall is a wrap if adding the period turns it into a rise of the usual size.
    """
    known = np.flatnonzero(np.isfinite(values))
    steps = np.diff(values[known])
    if not (steps > 0).any():
        return values
    carry = np.zeros(len(values))
    for period in periods:
        unwrapped = steps + period
        is_wrap = (steps < -period / 2) & (unwrapped > 0) & (unwrapped <= 3 * steps.max())
        carry[known[1:][is_wrap]] = period
    return values + carry.cumsum()


def _dated_stamps(fields: _Fields, order: str | None) -> Stamps:
    dates = fields.dates
    unit = "s" if fields.has_clocks else "d"
    unit_in_seconds = 1 if fields.has_clocks else _DAY
    midnights = {each: _seconds_since_first_date(dates, each) for each in DATE_ORDERS}

    def read_in(order: str) -> np.ndarray:
        return (midnights[order][fields.date_codes] + fields.seconds) / unit_in_seconds

    if order or np.array_equal(midnights[DAY_FIRST], midnights[MONTH_FIRST], equal_nan=True):
        return Stamps(read_in(order or DAY_FIRST), unit)

    irregularity = {each: _irregularity(read_in(each)) for each in DATE_ORDERS}
    best, other = sorted(DATE_ORDERS, key=lambda each: irregularity[each])
    values = read_in(best)
    if irregularity[best].unread_cells < irregularity[other].unread_cells:
        return Stamps(values, unit)
    # A wrong order turns the step into the next day or month into a jump.
    if irregularity[other].largest_step > 10 * irregularity[best].largest_step:
        first = "day" if best == DAY_FIRST else "month"
        note = Note(f"was read {first} first, which spaces it evenly", ("dates",))
        return Stamps(values, unit, (note,))
    example = next(filter(_depends_on_order, dates), dates[-1])
    doubt = f"holds dates such as {example}, which read day first (dmy) or month first (mdy)"
    return Stamps(values, unit, doubt=Note(f"{doubt}. Say which", ("dates",)))


def _depends_on_order(text: str) -> bool:
    """Whether the two orders read `text` as two different, valid dates."""
    return abs(_day_number(text, DAY_FIRST) - _day_number(text, MONTH_FIRST)) > 0


def _seconds_since_first_date(dates: Sequence[str], order: str) -> np.ndarray:
    days = np.array([_day_number(text, order) for text in dates])
    valid = days[np.isfinite(days)]
    origin = valid[0] if len(valid) else 0
    return (days - origin) * _DAY


def _irregularity(values: np.ndarray) -> _Irregularity:
    steps = np.abs(np.diff(values[np.isfinite(values)]))
    steps = steps[steps > 0]
    largest_step = float(steps.max() / np.median(steps)) if len(steps) else 1.0
    return _Irregularity(int(np.isnan(values).sum()), largest_step)


def _day_number(text: str, order: str) -> float:
    """Days since the year 1, or NaN if `text` is no date when read in this order."""
    digits = re.findall(r"\d+", text)
    if not digits:
        return np.nan
    numbers = [int(each) for each in digits]
    is_year_first = len(digits[0]) == 4
    month = _named_month(text)
    if month and is_year_first:
        year, day = numbers
    elif month:
        day, year = numbers
    elif is_year_first:
        year, month, day = [*numbers, 1][:3]  # 2024-03 is the first of March.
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


def _named_month(text: str) -> int:
    """The number of the month that `text` names in words, or 0."""
    for number, pattern in enumerate(_MONTHS, 1):
        if re.search(pattern, text, re.IGNORECASE):
            return number
    return 0
