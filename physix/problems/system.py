"""A law with ranges for its constants and starts, and a user's file of them."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from string import Formatter
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, PositiveFloat, ValidationError

from physix.equations.equation import Equation, rate_name, to_latex
from physix.equations.reader import read_equation
from physix.errors import InputError

Ranges = Mapping[str, tuple[float, float]]
State = Mapping[str, float]

SCENES = {"pendulum": 1, "spring": 1, "fall": 1, "projectile": 2, "orbit": 2, "coupled_masses": 2}
"""How many variables each kind of scene shows."""

_RANGE_FIELDS = ("params", "start", "new_start", "allowed", "gentle", "limits")


@dataclass(frozen=True)
class Truth:
    equation: Equation
    params: Mapping[str, float]

    def to_dict(self) -> dict[str, Any]:
        return {
            "equation": self.equation.text(),
            "params": dict(self.params),
            "latex": to_latex(self.equation),
        }


@dataclass(frozen=True)
class System:
    system_id: str
    title: str
    hint: str
    equation: str
    """In the players' grammar. Each `{slot}` is filled from `choices`."""
    params: Ranges
    duration: float
    start: Ranges | Sequence[Ranges]
    """Where the visible experiments begin: one set of ranges for all, or a set for each."""
    new_start: Ranges | Sequence[Ranges]
    """Likewise for the held-out experiments."""
    horizon: float | None = None
    """The length of a held-out experiment, if it is not `duration`."""
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    allowed: Ranges = field(default_factory=dict)
    """Where a player may start an experiment of its own."""
    gentle: Ranges = field(default_factory=dict)
    """Where the one experiment begins that such a player is given."""
    limits: Ranges = field(default_factory=dict)
    """A chosen experiment stops when a variable leaves its range here."""
    textbook: str | None = None
    """The law that the hint brings to mind, where that is not `equation`."""
    level: int | None = None
    """How hard a system of a suite is, from 1."""
    scene: Mapping[str, Any] | None = None
    """What the page draws: a `kind` from `SCENES`, and the variables that it is `of`."""

    @classmethod
    def from_table(cls, system_id: str, table: Mapping[str, Any]) -> Self:
        """From its table in a TOML file, where one number stands for a range with no width."""
        table = {**table, **{key: _ranges(table[key]) for key in _RANGE_FIELDS if key in table}}
        starts = each_set(table["start"])
        allowed = table.get("allowed") or _covering(starts)
        defaults: dict[str, Any] = {"allowed": allowed, "gentle": starts[0]}
        return cls(system_id, **defaults | table)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(each_set(self.start)[0])

    def at(self, seed: int) -> "System":
        """What `seed` draws its problem from. Only a generated family has a system for each."""
        return self

    def to_dict(self) -> dict[str, Any]:
        return {"system_id": self.system_id, "variables": list(self.variables), "hint": self.hint}


def each_set(start: Ranges | Sequence[Ranges]) -> Sequence[Ranges]:
    return [start] if isinstance(start, Mapping) else start


def within(start: State, ranges: Ranges) -> bool:
    return all(low <= start[name] <= high for name, (low, high) in ranges.items())


def _ranges(table: Any) -> Any:
    if isinstance(table, list):
        return [_ranges(each) for each in table]
    spans = {name: span if isinstance(span, list) else [span] for name, span in table.items()}
    return {name: (float(span[0]), float(span[-1])) for name, span in spans.items()}


def _covering(starts: Sequence[Ranges]) -> Ranges:
    """The narrowest ranges that hold all of `starts`, and a start from rest."""
    ends = {name: [end for start in starts for end in start[name]] for name in starts[0]}
    for position in ends:
        ends.get(rate_name(position, ends), []).append(0.0)
    return {name: (min(values), max(values)) for name, values in ends.items()}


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
