"""Reads the fields of a reply's JSON, under any of the keys and shapes that models give them."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from physix.equations.statements import MAX_EQUATION_CHARS, split_statements
from physix.equations.values import si_value

JsonObject = dict[str, Any]

# A key is matched in lower case and without punctuation: "Final_Equation" as "finalequation".
EQUATION_KEY = re.compile(r"(proposed|differential|final)?(equations?(ofmotion)?|eqn?s?|odes?|law)")
PARAMS_KEY = re.compile(r"param(eter)?s?(values)?|constants|coefficients")
RATIONALE_KEY = re.compile(r"rationale|reason(ing)?|explanation|justification")
EXPERIMENT_KEY = re.compile(r"(next)?experiment")
FINAL_KEY = re.compile(r"(is)?final")


def field_of(fields: JsonObject, key: re.Pattern[str]) -> Any:
    """The value of the first field whose name matches `key`, or None."""
    for name, value in fields.items():
        if key.fullmatch(re.sub(r"[\W_]", "", name.lower())):
            return value
    return None


def first_field_of(objects: Sequence[JsonObject], key: re.Pattern[str]) -> Any:
    """The first value for `key` among `objects` that is not empty, or None."""
    for fields in objects:
        value = field_of(fields, key)
        if value:
            return value
    return None


def objects_within(value: Any) -> Iterator[JsonObject]:
    """Every object in `value`, innermost first."""
    if isinstance(value, list):
        for item in value:
            yield from objects_within(item)
    elif isinstance(value, dict):
        for item in value.values():
            yield from objects_within(item)
        yield value


def as_statements(value: Any) -> str:
    """An equation as text, from a string, a list of them, or an object such as {"x'": "vx"}."""
    if isinstance(value, list):
        return "; ".join(map(as_statements, value))
    if isinstance(value, dict):
        texts = {key: as_statements(item) for key, item in value.items()}
        return "; ".join(text if "=" in text else f"{key} = {text}" for key, text in texts.items())
    return str(value)


def as_params(value: Any) -> dict[str, str]:
    """Names and the text of their values, from an object, a list or `k = 4, c = 0.3`."""
    params: dict[str, str] = {}
    if isinstance(value, str):
        for statement in split_statements(value[:MAX_EQUATION_CHARS]):
            name, equals, text = statement.partition("=")
            if equals:
                params[name.strip()] = text
    elif isinstance(value, list):
        for item in value:
            params |= as_params(item)
    elif isinstance(value, dict):
        if "name" in value and "value" in value:
            return {str(value["name"]): _value_text(value)}
        return {name: _value_text(item) for name, item in value.items()}
    return params


def _value_text(value: Any) -> str:
    """`4 N/m` for {"value": 4, "unit": "N/m"}. Any other value as it prints."""
    if isinstance(value, dict) and "value" in value:
        unit = value.get("unit") or ""
        return f"{value['value']} {unit}".removesuffix(" null")
    return str(value)


def numeric_fields(fields: JsonObject) -> dict[str, str]:
    """The constants that were put beside the equation instead of inside `params`."""
    return {
        name: value
        for name, value in fields.items()
        if isinstance(value, str) and si_value(value) is not None
    }
