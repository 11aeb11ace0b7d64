"""Reading a user's TOML file of systems, and checking it, with errors that name the field at fault.

pydantic checks the types of the fields. The names of variables and constants are checked here.
"""

import re
import tomllib
from functools import lru_cache
from pathlib import Path
from string import Formatter
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, PositiveFloat, ValidationError

from physix.equations.reader import read_equation
from physix.errors import InputError
from physix.problems.system import SCENES, System, each_set

MAX_SYSTEMS = 1_000
_MAX_MAGNITUDE = 1e100


def _is_number(value: Any) -> bool:
    """False for a bool, and for NaN."""
    return type(value) in (int, float) and abs(value) < _MAX_MAGNITUDE


def _checked_range(value: Any) -> Any:
    ends = value if isinstance(value, list) else [value, value]
    if len(ends) != 2 or not all(map(_is_number, ends)):
        raise ValueError("write a number, or a range such as [0.5, 2]")
    if ends[0] > ends[1]:
        raise ValueError(f"write the lower end first, as [{ends[1]}, {ends[0]}]")
    return value


_Ranges = dict[str, Annotated[Any, PlainValidator(_checked_range)]]


class _Scene(BaseModel):
    kind: str
    of: list[str]


class _Table(BaseModel):
    """The fields of one system. `System` says what each means."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    title: str
    hint: str
    equation: str
    params: _Ranges
    duration: PositiveFloat
    start: list[_Ranges]
    new_start: list[_Ranges]
    horizon: PositiveFloat | None = None
    choices: dict[str, Annotated[list[str], Field(min_length=1)]] = {}
    allowed: _Ranges = {}
    gentle: _Ranges = {}
    limits: _Ranges = {}
    textbook: str | None = None
    level: int | None = None
    scene: _Scene | None = None


def read_systems(path: Path) -> dict[str, System]:
    """The systems of a file in the format of presets/systems.toml."""
    try:
        return _parse_systems(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"Cannot use {path}. {str(error).rstrip('.')}.") from None


@lru_cache(maxsize=4)
def _parse_systems(text: str) -> dict[str, System]:
    tables = tomllib.loads(text)
    if not 0 < len(tables) <= MAX_SYSTEMS:
        raise InputError(
            f"It must hold 1 to {MAX_SYSTEMS:,} systems, each under a line like [cart]"
        )
    systems = {}
    for system_id, table in tables.items():
        try:
            systems[system_id] = _checked_system(system_id, table)
        except ValueError as error:
            raise InputError(f"[{system_id}]: {error}") from None
    return systems


def _checked_system(system_id: str, table: Any) -> System:
    if not isinstance(table, dict):
        raise InputError("each field must stand under its system's name, a line like [cart]")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,60}", system_id):
        raise InputError("a system's id takes up to 60 letters, digits, hyphens and underscores")
    _check_fields(table)
    _check_variables(table)
    system = System.from_table(system_id, table)
    _check_equation(system)
    if "gentle" in table:
        _check_gentle_start(system)
    return system


def _check_fields(table: dict[str, Any]) -> None:
    fields = dict(table)
    for key in ("start", "new_start"):
        if key not in table:
            continue
        start = table[key]
        is_list_of_three = isinstance(start, list) and len(start) == 3
        if not (isinstance(start, dict) or is_list_of_three):
            raise InputError(f"{key} must be a table such as {{ x = [1, 2] }}, or a list of three")
        fields[key] = each_set(start)
    try:
        _Table.model_validate(fields)
    except ValidationError as errors:
        raise InputError(_first_problem(errors)) from None


def _first_problem(errors: ValidationError) -> str:
    # A misspelt field is reported both as unknown and as missing. The first is the more useful.
    unknown = [error for error in errors.errors() if error["type"] == "extra_forbidden"]
    error = (unknown or errors.errors())[0]
    field = ".".join(part for part in error["loc"] if isinstance(part, str))
    if unknown:
        return f"{field} is not a field. There are: {', '.join(_Table.model_fields)}"
    if error["type"] == "missing":
        return f"{field} is missing"
    return f"{field}: {error['msg'].removeprefix('Value error, ')}"


def _check_variables(table: dict[str, Any]) -> None:
    """Every field must use the variables that `start` names."""
    variables = each_set(table["start"])[0].keys()
    if not variables:
        raise InputError("start must give a range for each variable")
    for key in ("start", "new_start", "allowed", "gentle"):
        if any(ranges.keys() != variables for ranges in each_set(table.get(key, []))):
            raise InputError(f"{key} must name these variables: {', '.join(variables)}")
    unknown = table.get("limits", {}).keys() - variables
    if unknown:
        raise InputError(f"limits names {min(unknown)}, which is not a variable")

    scene = table.get("scene")
    if not scene:
        return
    if scene["kind"] not in SCENES:
        raise InputError(f"scene.kind must be one of: {', '.join(SCENES)}")
    count = SCENES[scene["kind"]]
    if len(scene["of"]) != count or set(scene["of"]) - variables:
        raise InputError(f"scene.of must name {count} of: {', '.join(variables)}")


def _check_equation(system: System) -> None:
    """Read the equation with each choice once. Every combination would take too long."""
    slots = {slot for _, slot, _, _ in Formatter().parse(system.equation) if slot is not None}
    unmatched = slots ^ system.choices.keys()
    if unmatched:
        raise InputError(f"{{{min(unmatched)}}} must be both in the equation and under choices")

    first_choices = {slot: terms[0] for slot, terms in system.choices.items()}
    fillings = [first_choices]
    for slot, terms in system.choices.items():
        fillings += [first_choices | {slot: term} for term in terms]
    for filling in fillings:
        equation = read_equation(system.equation.format_map(filling), system.variables)
        extra_variables = equation.variables[len(system.variables) :]
        if extra_variables:
            raise InputError(f"start needs a range for {extra_variables[0]}")
        for name in equation.constants:
            if name not in system.params:
                raise InputError(f"params needs a range for {name}")


def _check_gentle_start(system: System) -> None:
    for name, (low, high) in system.gentle.items():
        lowest, highest = system.allowed[name]
        if low < lowest or high > highest:
            raise InputError(f"gentle.{name} must lie within allowed.{name}")
