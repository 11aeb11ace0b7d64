"""Comparing a stored record with its recomputation, field by field, and wording each difference."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from physix.episode.record import RecordPart

Place = tuple[str | int, ...]
"""The keys and indices that lead to a value, such as `("turns", 0, "reward", "match")`."""

# Another processor rounds differently, and a long simulation lets that grow.
TOLERANCE = 1e-4
# A standard error rests on derivatives, which are taken less exactly than the curves.
_STANDARD_ERROR_RTOL = 0.01
# What a message calls the fields whose names are abbreviations.
_FIELD_IN_WORDS: dict[str | int, str] = {
    "params": "constant",
    "errors": "error of",
    "initials": "start",
    "rhs": "rate of",
    "latex": "typeset equation",
    "freq": "frequency score",
    "system_id": "system",
}


class Difference(NamedTuple):
    place: Place
    stored: Any
    recomputed: Any


@dataclass
class FieldComparison:
    """Walks through two records, and collects the discrepancies and the unchecked fields.

    Fields are named by patterns such as `turns.*.latency_s`. Every field that is not listed in
    `kept` or `replaced` is compared, so a field that is added to the record is audited by default.
    """

    kept: set[str]
    """Fields that are not compared, and keep their stored values."""
    replaced: set[str]
    """Fields that are not compared, and take their recomputed values."""
    discrepancies: list[str] = field(default_factory=list)
    unchecked: set[str] = field(default_factory=set)

    def reconcile(self, stored: Any, recomputed: Any, place: Place = ()) -> Any:
        """Compare the two values at `place`. Returns `stored`, with recomputed values put in."""
        pattern = _pattern(place)
        if pattern in self.kept:
            self.unchecked.add(pattern)
            return stored
        if pattern in self.replaced:
            self.unchecked.add(pattern)
            return recomputed
        if isinstance(stored, RecordPart) and isinstance(recomputed, RecordPart):
            return self._reconcile_parts(stored, recomputed, place)
        if _are_parts(stored) and _are_parts(recomputed) and len(stored) == len(recomputed):
            return [
                self.reconcile(stored[i], recomputed[i], (*place, i)) for i in range(len(stored))
            ]
        for difference in differences(stored, recomputed, place):
            self.discrepancies.append(_in_words(difference))
        return recomputed

    def _reconcile_parts(
        self, stored: RecordPart, recomputed: RecordPart, place: Place
    ) -> RecordPart:
        unknown_fields = stored.model_extra or ()
        self.unchecked.update(_pattern((*place, name)) for name in unknown_fields)
        changes = {}
        for name in type(stored).model_fields:
            stored_value = getattr(stored, name)
            value = self.reconcile(stored_value, getattr(recomputed, name), (*place, name))
            if value != stored_value:
                changes[name] = value
        return stored.model_copy(update=changes)


def _pattern(place: Place) -> str:
    return ".".join("*" if isinstance(step, int) else step for step in place)


def _are_parts(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], RecordPart)


def differences(stored: Any, recomputed: Any, place: Place = ()) -> Iterator[Difference]:
    """Each place at which two JSON values differ by more than rounding."""
    if stored == recomputed:
        return
    if isinstance(stored, dict) and isinstance(recomputed, dict):
        for key in stored | recomputed:
            yield from differences(stored.get(key), recomputed.get(key), (*place, key))
    elif isinstance(stored, list) and isinstance(recomputed, list):
        yield from _list_differences(stored, recomputed, place)
    elif isinstance(stored, float) and isinstance(recomputed, float):
        if _exceeds_rounding(stored, recomputed, place):
            yield Difference(place, stored, recomputed)
    else:
        yield Difference(place, stored, recomputed)


def _list_differences(
    stored: list[Any], recomputed: list[Any], place: Place
) -> Iterator[Difference]:
    """Of a series of numbers, only the first sample that differs is reported."""
    if len(stored) != len(recomputed):
        yield Difference((*place, "length"), len(stored), len(recomputed))
    elif all(isinstance(item, float | None) for item in stored + recomputed):
        first = _first_differing_sample(stored, recomputed)
        if first is not None:
            yield Difference((*place, first), stored[first], recomputed[first])
    else:
        for i in range(len(stored)):
            yield from differences(stored[i], recomputed[i], (*place, i))


def _exceeds_rounding(stored: float, recomputed: float, place: Place) -> bool:
    """For two numbers that are not equal."""
    if "errors" in place:
        return not math.isclose(stored, recomputed, rel_tol=_STANDARD_ERROR_RTOL)
    if "params" in place:
        # Constants are copied and not computed, so they must be exactly equal.
        return True
    return abs(stored - recomputed) > TOLERANCE


def _first_differing_sample(
    stored: list[float | None], recomputed: list[float | None]
) -> int | None:
    expected = np.array(recomputed, dtype=float)
    actual = np.array(stored, dtype=float)
    # The median, since the largest value of a curve that diverges would be no useful scale.
    scale = np.median(np.abs(np.nan_to_num(expected)))
    is_close = np.isclose(actual, expected, rtol=TOLERANCE, atol=TOLERANCE * scale, equal_nan=True)
    differing = np.flatnonzero(~is_close)
    return int(differing[0]) if differing.size else None


def _in_words(difference: Difference) -> str:
    """For example: `Turn 2: match is recorded as 0.9, but comes out as 0.4.`"""
    match difference.place:
        case ("turns", int(index), "reward", *steps) | ("turns", int(index), *steps):
            subject = f"Turn {index + 1}: "
        case ("verdict", *steps) if steps:
            subject = "The verdict's "
        case _:
            subject = "The "
            steps = list(difference.place)
    name = " ".join(_FIELD_IN_WORDS.get(step, str(step)) for step in steps).replace("_", " ")
    stored = as_json(difference.stored)
    recomputed = as_json(difference.recomputed)
    return f"{subject}{name:.80} is recorded as {stored}, but comes out as {recomputed}."


def as_json(value: Any) -> str:
    """A value as a message shows it: at most 8 digits of a number, or 80 characters of JSON."""
    if isinstance(value, float):
        return str(float(f"{value:.8g}"))
    if value is None:
        return "nothing"
    if isinstance(value, RecordPart):
        return "a whole entry"
    return json.dumps(value, ensure_ascii=False, default=RecordPart.to_dict)[:80]
