"""Reading and checking a user's own systems."""

import re
import tomllib
from functools import lru_cache
from pathlib import Path
from string import Formatter
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, PositiveFloat, ValidationError

from physix.equations import read_equation
from physix.errors import InputError
from physix.problems.system import SCENES, System, each_set

MAX_SYSTEMS = 1_000
_LARGEST = 1e100


def _span(value: Any) -> Any:
    ends = value if isinstance(value, list) else [value, value]
    if len(ends) != 2 or not all(type(end) in (int, float) and abs(end) < _LARGEST for end in ends):
        raise ValueError("write a number, or a range such as [0.5, 2]")
    if ends[0] > ends[1]:
        raise ValueError(f"write the lower end first, as [{ends[1]}, {ends[0]}]")
    return value


_Ranges = dict[str, Annotated[Any, PlainValidator(_span)]]


class _Scene(BaseModel):
    kind: str
    of: list[str]


class _Table(BaseModel):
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
        return _systems(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"Cannot use {path}. {str(error).rstrip('.')}.") from None


@lru_cache(maxsize=4)
def _systems(text: str) -> dict[str, System]:
    tables = tomllib.loads(text)
    if not 0 < len(tables) <= MAX_SYSTEMS:
        raise InputError(
            f"It must hold 1 to {MAX_SYSTEMS:,} systems, each under a line like [cart]"
        )
    systems = {}
    for system_id, table in tables.items():
        try:
            systems[system_id] = _system(system_id, table)
        except ValueError as error:
            raise InputError(f"[{system_id}]: {error}") from None
    return systems


def _system(system_id: str, table: Any) -> System:
    if not isinstance(table, dict):
        raise InputError("each field must stand under its system's name, a line like [cart]")
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,60}", system_id):
        raise InputError("a system's id takes up to 60 letters, digits, hyphens and underscores")
    _check_fields(table)
    _check_variables(table)
    system = System.from_table(system_id, table)
    _check_forms(system)
    for name, (low, high) in system.gentle.items() if "gentle" in table else ():
        if low < system.allowed[name][0] or high > system.allowed[name][1]:
            raise InputError(f"gentle.{name} must lie within allowed.{name}")
    return system


def _check_fields(table: dict[str, Any]) -> None:
    starts = {key: table[key] for key in ("start", "new_start") if key in table}
    for key, start in starts.items():
        if not isinstance(start, dict) and not (isinstance(start, list) and len(start) == 3):
            raise InputError(f"{key} must be a table such as {{ x = [1, 2] }}, or a list of three")
    try:
        _Table.model_validate(table | {key: each_set(start) for key, start in starts.items()})
    except ValidationError as errors:
        # A misspelt field is missing too, and its spelling is the more useful news.
        error = min(errors.errors(), key=lambda error: error["type"] != "extra_forbidden")
        field = ".".join(part for part in error["loc"] if isinstance(part, str))
        cause = {
            "missing": " is missing",
            "extra_forbidden": f" is not a field. There are: {', '.join(_Table.model_fields)}",
        }.get(error["type"], f": {error['msg'].removeprefix('Value error, ')}")
        raise InputError(field + cause) from None


def _check_variables(table: dict[str, Any]) -> None:
    variables = each_set(table["start"])[0].keys()
    if not variables:
        raise InputError("start must give a range for each variable")
    for key in ("start", "new_start", "allowed", "gentle"):
        if any(ranges.keys() != variables for ranges in each_set(table.get(key, []))):
            raise InputError(f"{key} must name these variables: {', '.join(variables)}")
    if strays := table.get("limits", {}).keys() - variables:
        raise InputError(f"limits names {min(strays)}, which is not a variable")
    if scene := table.get("scene"):
        if scene["kind"] not in SCENES:
            raise InputError(f"scene.kind must be one of: {', '.join(SCENES)}")
        if len(scene["of"]) != (count := SCENES[scene["kind"]]) or set(scene["of"]) - variables:
            raise InputError(f"scene.of must name {count} of: {', '.join(variables)}")


def _check_forms(system: System) -> None:
    """Reads each choice once. Every combination would take too long."""
    slots = {slot for _, slot, _, _ in Formatter().parse(system.equation) if slot is not None}
    if odd := slots ^ system.choices.keys():
        raise InputError(f"{{{min(odd)}}} must be both in the equation and under choices")
    first = {slot: terms[0] for slot, terms in system.choices.items()}
    changes = ({slot: term} for slot, terms in system.choices.items() for term in terms)
    for change in ({}, *changes):
        equation = read_equation(system.equation.format_map(first | change), system.variables)
        if missing := equation.variables[len(system.variables) :]:
            raise InputError(f"start needs a range for {missing[0]}")
        if unknown := [name for name in equation.constants if name not in system.params]:
            raise InputError(f"params needs a range for {unknown[0]}")
