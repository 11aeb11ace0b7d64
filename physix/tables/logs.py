"""What microcontrollers print: `t=12, x=3.4`, often behind a serial monitor's time stamp."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat

from physix.tables.sheet import Sheet, Texts, sample_of, sheet_of
from physix.wording import Note, counted, on_lines, quoted

_CLOCK = r"(?:[\d/.-]{8,10}[ T])?\d{1,2}:\d\d:\d\d(?:[.,:]\d+)?"
# A terminal's `[10:15:02]`, the Arduino monitor's `10:15:02 ->`, or ESP-IDF's `I (1234) tag:`.
_STAMPED = re.compile(
    rf'^\s*("?)(?:\[\s*({_CLOCK}|\d+\.\d+)\]\s+|({_CLOCK})\s*-?>\s?|[IWED] \((\d+)\) \w+: )'
)
_LEADING_CLOCK = re.compile(rf"\s*({_CLOCK})")
_NUMBER = r"[-+]?(?:\d+(?:\.\d*|,\d+(?![\d.]))?|\.\d+)(?:[eE][-+]?\d+)?"
# A word after the number is its unit, unless it is the name of the next reading.
_UNIT = r" ?[*°%]?[^\W\d]{0,7}(?:/\w+(?:\^\d)?)?(?![\w.]|\s*[=:(\[])"
_READING = re.compile(
    r"(?<!\w)(?P<name>[^\W\d][\w ()\[\]/°%]{0,30}?)[\"']?\s*[=:]\s*[\"']?"
    rf"(?P<value>{_CLOCK}|{_NUMBER}(?:{_UNIT})?)"
)
# The names of a log show within this many lines.
_LINES_SAMPLED = 2000


def split_off_stamps(lines: Texts) -> tuple[Texts, Texts]:
    """The monitor's stamp of each line (none if it adds none), and the lines without them."""
    sample = sample_of(lines)
    if 2 * sum(bool(_STAMPED.match(line)) for line in sample) <= len(sample):
        return Texts.of([]), lines
    rests = Texts.of(_STAMPED.sub(r"\1", line) for line in lines)
    # A stamp on a header or a message would pass for a row of data.
    stamps = (
        (at[2] or at[3] or at[4]) if at and _holds_reading(rest) else ""
        for rest, at in zip(rests, map(_STAMPED.match, lines), strict=True)
    )
    return Texts.of(stamps), rests


def _holds_reading(text: str) -> bool:
    return re.search(r"(?<![\w.])\d", text) is not None


def keyed_digits(sample: Sequence[str]) -> int:
    """How many digits are explained by reading the lines as named readings."""
    readings = [_readings(line) for line in sample]
    names = Counter(name for reading in readings for name in reading if name)
    # A preamble also reads `name: value`, but does not repeat its names.
    kept = [r for r in readings if any(names[name] > 2 for name in r)]
    if 2 * len(kept) <= len(sample):
        return 0
    return sum(c.isdigit() for reading in kept for value in reading.values() for c in value)


def _readings(line: str) -> dict[str, str]:
    """By name. A time stamp that opens the line has none."""
    clock = _LEADING_CLOCK.match(line)
    found = {
        name.strip(): value for name, value in _READING.findall(line, clock.end() if clock else 0)
    }
    return {"": clock[1], **found} if clock and found else found


def keyed_sheet(lines: Texts, stamps: Texts) -> Sheet:
    """One column per name."""
    seen = (
        lines if len(lines) <= _LINES_SAMPLED else chain(lines[:_LINES_SAMPLED], sample_of(lines))
    )
    counts = Counter(name for line in seen for name in _readings(line))
    # A name that hardly recurs belongs to a start-up message.
    names = [
        name for name, count in counts.items() if name and count > max(counts.values()) / 20 + 1
    ]
    keys = ["", *names] if stamps or counts[""] > 1 else names
    skipped: list[int] = []
    rows = (
        (line, [row.get(key, "") for key in keys])
        for line, row in _rows(lines, stamps, set(names), skipped)
    )
    sheet = sheet_of(chain([(0, [key or "clock" for key in keys])], rows))
    return replace(sheet, separator="=", notes=_skipped_note(lines, skipped))


def _rows(
    lines: Texts, stamps: Texts, names: set[str], skipped: list[int]
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each with its first line. A row may span lines: it ends when a name comes round again."""
    row: dict[str, str] = {}
    start = 0
    for number, (line, stamp) in enumerate(zip(lines, stamps or repeat(""), strict=False), 1):
        reading = _readings(line)
        if not (known := reading.keys() & names):
            skipped += [number] if line.strip() else []
        elif row and known.isdisjoint(row):
            row = reading | row
        else:
            yield start, row
            start, row = number, {"": stamp} | reading
    yield start, row


def _skipped_note(lines: Sequence[str], skipped: Sequence[int]) -> tuple[Note, ...]:
    if not skipped:
        return ()
    return (
        Note(
            f"Skipped {counted(len(skipped), 'line')} with no reading ({on_lines(skipped)}), "
            f"such as {quoted(lines[skipped[0] - 1])}"
        ),
    )
