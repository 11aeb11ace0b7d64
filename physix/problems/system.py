"""A law with ranges for its constants and starts, from which a seed draws a problem."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from physix.equations import Equation, rate_name, to_latex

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
