"""Reading what microcontrollers print: `t=12, x=3.4`, often behind a serial monitor's time stamp.

Each name that recurs becomes a column.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat

from physix.tables.sheet import Sheet, sheet_of
from physix.tables.texts import Texts, sample_of
from physix.wording import Note, counted, on_lines, quoted

# `10:15:02.123`, perhaps after a date.
_CLOCK = r"(?:[\d/.-]{8,10}[ T])?\d{1,2}:\d\d:\d\d(?:[.,:]\d+)?"
_LEADING_CLOCK = re.compile(rf"\s*({_CLOCK})")
_MONITOR_STAMP = re.compile(
    r'^\s*(?P<quote>"?)(?:'
    rf"\[\s*(?P<terminal>{_CLOCK}|\d+\.\d+)\]\s+"  # `[10:15:02] ` or `[ 12.345] `
    rf"|(?P<arduino>{_CLOCK})\s*-?>\s?"  # `10:15:02 -> `
    r"|[IWED] \((?P<esp_idf>\d+)\) \w+: "  # `I (1234) tag: `
    r")"
)
# A digit that is no part of a name: that of `x=3`, and not that of `BME280`.
_NUMBER_START = re.compile(r"(?<![\w.])\d")
# `-3.4`, `3,4` or `.5e-3`.
_NUMBER = r"[-+]?(?:\d+(?:\.\d*|,\d+(?![\d.]))?|\.\d+)(?:[eE][-+]?\d+)?"
# ` °C` or `m/s^2`. A word before `=`, `:` or a bracket is the next reading's name, and no unit.
_UNIT = r" ?[*°%]?[^\W\d]{0,7}(?:/\w+(?:\^\d)?)?(?![\w.]|\s*[=:(\[])"
# `x=3.4`, `Temp (C): 21.5` or `"x": "3.4 cm"`.
_READING = re.compile(
    r"(?<!\w)(?P<name>[^\W\d][\w ()\[\]/°%]{0,30}?)[\"']?\s*[=:]\s*[\"']?"
    rf"(?P<value>{_CLOCK}|{_NUMBER}(?:{_UNIT})?)"
)
# Among a line's readings, the key of its time stamp, which has no name.
_STAMP_KEY = ""
# Names are collected from this many first lines, and from a sample of the rest.
_LINES_SEARCHED = 2000


def split_off_stamps(lines: Texts) -> tuple[Texts, Texts]:
    """The monitor's stamp of each line, and the lines without them.

    The stamps are an empty sequence unless most lines have one.
    """
    sample = sample_of(lines)
    stamped = [line for line in sample if _MONITOR_STAMP.match(line)]
    if 2 * len(stamped) <= len(sample):
        return Texts.of([]), lines
    messages = Texts.of(_MONITOR_STAMP.sub(r"\1", line) for line in lines)
    stamps = Texts.of(map(_monitor_stamp, lines, messages))
    return stamps, messages


def _monitor_stamp(line: str, message: str) -> str:
    match = _MONITOR_STAMP.match(line)
    # A stamp on a line without numbers would make it pass for a row of data.
    if not match or not _NUMBER_START.search(message):
        return ""
    return match["terminal"] or match["arduino"] or match["esp_idf"]


def digits_in_named_readings(sample: Sequence[str]) -> int:
    """How many digits of these lines are in named readings. 0 unless most lines have some."""
    lines = [_readings(line) for line in sample]
    uses = Counter(name for readings in lines for name in readings if name != _STAMP_KEY)
    # A preamble also reads `name: value`, but does not repeat its names.
    data_lines = [readings for readings in lines if any(uses[name] > 2 for name in readings)]
    if 2 * len(data_lines) <= len(sample):
        return 0
    values = [value for readings in data_lines for value in readings.values()]
    return sum(map(str.isdigit, "".join(values)))


def _readings(line: str) -> dict[str, str]:
    """The values on a line, by name."""
    clock = _LEADING_CLOCK.match(line)
    start = clock.end() if clock else 0
    readings = {name.strip(): value for name, value in _READING.findall(line, start)}
    if clock and readings:
        return {_STAMP_KEY: clock[1], **readings}
    return readings


def sheet_of_named_readings(lines: Texts, stamps: Texts) -> Sheet:
    """A sheet with a column for each name, after one for the time stamps if there are any."""
    searched = lines[:_LINES_SEARCHED]
    if len(lines) > _LINES_SEARCHED:
        searched += sample_of(lines)
    uses = Counter(name for line in searched for name in _readings(line))
    # A name that hardly recurs belongs to a start-up message.
    rare = max(uses.values(), default=0) / 20 + 1
    names = [name for name, count in uses.items() if name != _STAMP_KEY and count > rare]
    keys = [_STAMP_KEY, *names] if stamps or uses[_STAMP_KEY] > 1 else names
    skipped: list[int] = []

    def rows() -> Iterator[tuple[int, list[str]]]:
        yield 0, [key or "clock" for key in keys]
        for line, record in _records(lines, stamps, set(names), skipped):
            yield line, [record.get(key, "") for key in keys]

    sheet = sheet_of(rows())
    return replace(sheet, separator="=", notes=_skipped_notes(lines, skipped))


def _records(
    lines: Texts, stamps: Texts, names: set[str], skipped: list[int]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each record with its first line. It may span lines, and ends when a name repeats.

    The numbers of the lines with no reading are appended to `skipped`.
    """
    record: dict[str, str] = {}
    first_line = 0
    for number, (line, stamp) in enumerate(zip(lines, stamps or repeat(""), strict=False), 1):
        readings = _readings(line)
        known_names = readings.keys() & names
        if not known_names:
            if line.strip():
                skipped.append(number)
        elif record and known_names.isdisjoint(record):
            record = readings | record
        else:
            yield first_line, record
            first_line = number
            record = {_STAMP_KEY: stamp} | readings
    yield first_line, record


def _skipped_notes(lines: Sequence[str], skipped: Sequence[int]) -> tuple[Note, ...]:
    if not skipped:
        return ()
    count = counted(len(skipped), "line")
    example = quoted(lines[skipped[0] - 1])
    return (Note(f"Skipped {count} with no reading ({on_lines(skipped)}), such as {example}"),)
