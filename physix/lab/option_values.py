"""Reading what users type for an option: lists, numbers, amounts, durations and ranges of runs."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from physix.episode.record import MAX_EXPERIMENTS
from physix.equations.units import time_unit
from physix.errors import InputError
from physix.numerics.fitting.knowledge import ALL
from physix.numerics.stated_values import Amount, with_unit
from physix.wording import quoted

_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")
# A comma inside a formula, as in max(a, b), is not followed by a name and an equals sign.
_BETWEEN_STATEMENTS = re.compile(r"[;\n]|,(?=[^,()=]*(?:\(0\))?\s*=)")
# A value runs on, with its unit, up to a comma or to the next name that is given one.
_NAME_OR_VALUE = re.compile(r"[^\s,;=]+=(?:(?!\s+\w+=)[^,;]|,(?=\d))*|[^\s,;]+")
# That of 1,500 may as well mark thousands, and is refused.
_DECIMAL_COMMA = re.compile(r"^(?![-−+]?[1-9]\d{0,2},\d{3}\b)([-−+]?\d+),(?=\d)")


def check_run_count(count: int) -> None:
    if count > MAX_EXPERIMENTS:
        text = f"At most {MAX_EXPERIMENTS} runs are fitted together, not {count:,}. Choose some."
        raise InputError(text, ("run",))


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def as_entries(value: Any) -> list[str]:
    if not isinstance(value, Mapping):
        return [str(entry) for entry in as_list(value)]
    return [
        f"{name}={':'.join('' if end is None else str(end) for end in as_list(ends))}"
        for name, ends in value.items()
    ]


def read_amount(text: str, option: str) -> Amount:
    return with_unit(_DECIMAL_COMMA.sub(r"\1.", text)) or (read_number(text, option), "")


def read_duration(text: str, option: str) -> float | str:
    """A number, or text such as `0.5 s` where it has a unit."""
    if not (found := re.fullmatch(r"(.*[\d.])\s*([^\W\d]+)", text.strip())):
        return read_number(text, option)
    number, word = found.groups()
    if not time_unit(word):
        raise InputError(f"{quoted(word)} is no unit of time. Write it like 0.5 s.", (option,))
    return f"{read_number(number, option):.14g} {time_unit(word)}"


def read_number(text: str, option: str) -> float:
    text = _DECIMAL_COMMA.sub(r"\1.", text.strip())
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        number = math.nan
    if math.isnan(number) or (math.isinf(number) and option not in ("bounds", "start", "end")):
        raise InputError(f"{quoted(text)} is not a number. Write it like 1500 or 1.5.", (option,))
    return number


def read_runs(text: str) -> list[int]:
    numbers: list[int] = []
    for part in re.split(r"[,;\s]+", re.sub(r"\s*[-–]\s*", "-", text.strip(", "))):
        found = _RANGE.fullmatch(part)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else ()
        if not span:
            advice = f"Give the run as a whole number, a list such as 1,3-5, or {ALL}"
            raise InputError(f"{advice}, not {text!r:.40}.", ("run",))
        check_run_count(len(numbers) + len(span))
        numbers += span
    return numbers


def read_names(value: Any) -> tuple[str, ...]:
    """Names, each of which may be given a value, as in `k, L=61 cm`."""
    texts = [re.sub(r"\s*=\s*", "=", text) for text in as_entries(value)]
    return tuple(name.strip() for text in texts for name in _NAME_OR_VALUE.findall(text))


def read_statements(value: Any) -> tuple[str, ...]:
    parts = [part for text in as_entries(value) for part in _BETWEEN_STATEMENTS.split(text)]
    return tuple(part.strip() for part in parts if part.strip())
