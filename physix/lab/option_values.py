"""Reading what users type for an option: lists, numbers, amounts, limits and ranges of runs.

An `option` argument is the name of the option that is being read, which an `InputError` carries.
"""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from physix.episode.record import MAX_EXPERIMENTS
from physix.equations.units import time_unit
from physix.errors import InputError
from physix.numerics.fitting.knowledge import ALL
from physix.numerics.parse_stated_values import Amount, with_unit
from physix.wording import quoted

# `3`, or `3-5`.
_RUN_RANGE = re.compile(r"(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?")
# `0.5 s`, or `20ms`.
_NUMBER_AND_WORD = re.compile(r"(?P<number>.*[\d.])\s*(?P<word>[^\W\d]+)")
# A semicolon, a new line, or a comma before the next `name =` or `name(0) =`. So of the commas in
# `a = max(b, c), d = 1`, only the second one separates.
_BETWEEN_STATEMENTS = re.compile(r"[;\n]|,(?=[^,()=]*(?:\(0\))?\s*=)")
# Finds `k`, `L=61,5 cm` and `m=2` in `k, L=61,5 cm m=2`.
_NAME_OR_ASSIGNMENT = re.compile(
    r"""
    [^\s,;=]+=               # a name and an equals sign, and then its value:
    (?: (?!\s+\w+=)[^,;]     #   anything up to a separator or to the next `name=`,
      | ,(?=\d)              #   and a decimal comma too
    )*
    | [^\s,;]+               # or a name alone
    """,
    re.VERBOSE,
)
# The `1,` of `1,5`. Not that of `1,500`, which may mark thousands, and so is left to be refused.
_DECIMAL_COMMA = re.compile(r"^(?![-−+]?[1-9]\d{0,2},\d{3}\b)([-−+]?\d+),(?=\d)")
_OPTIONS_THAT_MAY_BE_INFINITE = ("bounds", "start", "end")


def as_list(value: Any) -> list[Any]:
    """The items of a collection. A string, or any other single value, is one item."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [value]


def as_entries(value: Any) -> list[str]:
    """A text, a list or a dict as a list of texts. `{"k": [None, 5]}` becomes `["k=:5"]`."""
    if not isinstance(value, Mapping):
        return [str(entry) for entry in as_list(value)]
    entries = []
    for name, given in value.items():
        parts = ["" if part is None else str(part) for part in as_list(given)]
        entries.append(f"{name}={':'.join(parts)}")
    return entries


def read_names(value: Any) -> tuple[str, ...]:
    """Names, each of which may have a value: `k, L = 61 cm` gives `k` and `L=61 cm`."""
    names = []
    for entry in as_entries(value):
        text = re.sub(r"\s*=\s*", "=", entry)
        names += [name.strip() for name in _NAME_OR_ASSIGNMENT.findall(text)]
    return tuple(names)


def read_statements(value: Any) -> tuple[str, ...]:
    """`x = 1, y = 2` gives `x = 1` and `y = 2`."""
    statements = []
    for entry in as_entries(value):
        statements += [part.strip() for part in _BETWEEN_STATEMENTS.split(entry)]
    return tuple(statement for statement in statements if statement)


def read_pairs(statements: Iterable[str], option: str, example: str) -> dict[str, str]:
    """The right side of each `name = value`, by its name. An error shows the `example`."""
    pairs: dict[str, str] = {}
    for statement in statements:
        name, _, value = (part.strip() for part in statement.partition("="))
        if not (name and value):
            raise InputError(f"Write {quoted(statement)} like {example}.", (option,))
        if name in pairs and pairs[name] != value:
            raise InputError(f"{quoted(name)} is given twice. Keep one.", (option,))
        pairs[name] = value
    return pairs


def read_number(text: str, option: str) -> float:
    """It may have a decimal comma, or a typographic minus sign."""
    text = _with_decimal_point(text.strip())
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        number = math.nan
    if math.isnan(number) or (math.isinf(number) and option not in _OPTIONS_THAT_MAY_BE_INFINITE):
        raise InputError(f"{quoted(text)} is not a number. Write it like 1500 or 1.5.", (option,))
    return number


def read_amount(text: str, option: str) -> Amount:
    """A number and its unit, which is empty if there is none."""
    return with_unit(_with_decimal_point(text)) or (read_number(text, option), "")


def _with_decimal_point(text: str) -> str:
    return _DECIMAL_COMMA.sub(r"\1.", text)


def read_duration(text: str, option: str) -> float | str:
    """A number or, where it has a unit, tidy text such as `0.5 s`."""
    match = _NUMBER_AND_WORD.fullmatch(text.strip())
    if not match:
        return read_number(text, option)
    word = match["word"]
    unit = time_unit(word)
    if not unit:
        raise InputError(f"{quoted(word)} is no unit of time. Write it like 0.5 s.", (option,))
    return f"{read_number(match['number'], option):.14g} {unit}"


def read_bounds(name: str, text: str) -> tuple[Amount, Amount]:
    """The lower and the upper limit on the constant `name`, from `0:5`, `0:` or `1:5 cm`.

    An end that is left out is infinite. A unit on one end alone is that of both.
    """
    low_text, colon, high_text = (part.strip() for part in text.partition(":"))
    low, low_unit = read_amount(low_text or "-inf", "bounds")
    high, high_unit = read_amount(high_text or "inf", "bounds")
    low_unit = low_unit or high_unit
    high_unit = high_unit or low_unit

    is_reversed = low >= high and low_unit == high_unit
    if not colon or is_reversed:
        message = f"Give {quoted(name)} a lower and then a higher limit, as in k=0:5 or k=0:."
        raise InputError(message, ("bounds",))
    return (low, low_unit), (high, high_unit)


def read_runs(text: str) -> list[int]:
    """`1, 3-5` gives 1, 3, 4 and 5."""
    with_plain_dashes = re.sub(r"\s*[-–]\s*", "-", text.strip(", "))
    numbers: list[int] = []
    for part in re.split(r"[,;\s]+", with_plain_dashes):
        span = _run_range(part)
        if not span:
            advice = f"Give the run as a whole number, a list such as 1,3-5, or {ALL}"
            raise InputError(f"{advice}, not {text!r:.40}.", ("run",))
        # Checked first, so that a range such as 1-999999999 is never listed.
        check_run_count(len(numbers) + len(span))
        numbers += span
    return numbers


def _run_range(text: str) -> range:
    """Empty if the text is neither a number nor a rising range."""
    match = _RUN_RANGE.fullmatch(text)
    if not match:
        return range(0)
    last = match["last"] or match["first"]
    return range(int(match["first"]), int(last) + 1)


def check_run_count(count: int) -> None:
    if count > MAX_EXPERIMENTS:
        text = f"At most {MAX_EXPERIMENTS} runs are fitted together, not {count:,}. Choose some."
        raise InputError(text, ("run",))
