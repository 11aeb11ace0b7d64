"""What microcontrollers print: `t=12, x=3.4`, often behind a serial monitor's time stamp."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from physix.tables.limits import check_shape
from physix.tables.sheet import Sheet
from physix.wording import Remark, counted, on_lines, quoted

_CLOCK = r"(?:[\d/.-]{8,10}[ T])?\d{1,2}:\d\d:\d\d(?:[.,:]\d+)?"
# A terminal's `[10:15:02]`, the Arduino monitor's `10:15:02 ->`, or ESP-IDF's `I (1234) tag:`.
_STAMPED = re.compile(
    rf'\s*("?)(?:\[\s*({_CLOCK}|\d+\.\d+)\]\s+|({_CLOCK})\s*-?>\s?|[IWED] \((\d+)\) \w+: )'
)
_LEADING_CLOCK = re.compile(rf"\s*({_CLOCK})")
_NUMBER = r"[-+]?(?:\d+(?:\.\d*|,\d+(?![\d.]))?|\.\d+)(?:[eE][-+]?\d+)?"
# A word after the number is its unit, unless it is the name of the next reading.
_UNIT = r" ?[*°%]?[^\W\d]{0,7}(?:/\w+(?:\^\d)?)?(?![\w.]|\s*[=:(\[])"
_READING = re.compile(
    r"(?<!\w)(?P<name>[^\W\d][\w ()\[\]/°%]{0,30}?)[\"']?\s*[=:]\s*[\"']?"
    rf"(?P<value>{_CLOCK}|{_NUMBER}(?:{_UNIT})?)"
)


def take_stamps(lines: list[str], sample: Sequence[str]) -> tuple[list[str], list[str]]:
    """The monitor's stamp of each line (none if it adds none), and the lines without them."""
    if 2 * sum(bool(_STAMPED.match(line)) for line in sample) <= len(sample):
        return [], lines
    found = [_STAMPED.match(line) for line in lines]
    rests = [
        at[1] + line[at.end() :] if at else line for line, at in zip(lines, found, strict=True)
    ]
    # A stamp on a header or a message would pass for a row of data.
    stamps = [
        (at[2] or at[3] or at[4]) if at and _holds_reading(rest) else ""
        for rest, at in zip(rests, found, strict=True)
    ]
    return stamps, rests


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


def keyed_sheet(lines: Sequence[str], stamps: Sequence[str]) -> Sheet:
    """One column per name. A row may span lines: it ends when a name comes round again."""
    readings = [_readings(line) for line in lines]
    counts = Counter(name for reading in readings for name in reading)
    # A name that hardly recurs belongs to a start-up message.
    names = [
        name for name, count in counts.items() if name and count > max(counts.values()) / 20 + 1
    ]
    check_shape(len(lines), len(names))
    rows: list[dict[str, str]] = []
    starts, skipped = [], []
    for index, reading in enumerate(readings):
        known = reading.keys() & names
        if not known:
            skipped += [index + 1] if lines[index].strip() else []
        elif rows and known.isdisjoint(rows[-1]):
            rows[-1] = reading | rows[-1]
        else:
            rows.append({"": stamps[index]} | reading if stamps else reading)
            starts.append(index + 1)
    if any("" in row for row in rows):
        names.insert(0, "")
    columns = [[name or "clock", *(row.get(name, "") for row in rows)] for name in names]
    return Sheet(columns, np.array([0, *starts]), notes=_skipped_note(lines, skipped))


def _skipped_note(lines: Sequence[str], skipped: Sequence[int]) -> tuple[Remark, ...]:
    if not skipped:
        return ()
    return (
        Remark(
            f"Skipped {counted(len(skipped), 'line')} with no reading ({on_lines(skipped)}), "
            f"such as {quoted(lines[skipped[0] - 1])}"
        ),
    )
