"""A system: a law with ranges for its constants and starts, from which problems are drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from physix.equations.equation import Equation, rate_name, to_latex

Ranges = Mapping[str, tuple[float, float]]
"""The lowest and highest value of each variable or constant."""
State = Mapping[str, float]

SCENES = {"pendulum": 1, "spring": 1, "fall": 1, "projectile": 2, "orbit": 2, "coupled_masses": 2}
"""How many variables each kind of scene shows."""

_RANGE_FIELDS = ("params", "start", "new_start", "allowed", "gentle", "limits")


@dataclass(frozen=True)
class Truth:
    """The true law of a problem: an equation and the values of its constants."""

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
    """In the players' grammar. Each `{slot}` is filled with one of its `choices`, at random."""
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
    """Where a player may start an experiment that it chooses."""
    gentle: Ranges = field(default_factory=dict)
    """Where the first experiment begins, when the player chooses the others."""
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
        """Build it from its table in a TOML file, where one number is a range with no width."""
        fields = dict(table)
        for name in _RANGE_FIELDS:
            if name in fields:
                fields[name] = _as_ranges(fields[name])
        starts = each_set(fields["start"])
        if "allowed" not in fields:
            fields["allowed"] = _covering_ranges(starts)
        fields.setdefault("gentle", starts[0])
        return cls(system_id, **fields)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(each_set(self.start)[0])

    def at(self, seed: int) -> "System":
        """The system for this seed. It differs by seed only in the subclass `Family`."""
        return self

    def to_dict(self) -> dict[str, Any]:
        return {"system_id": self.system_id, "variables": list(self.variables), "hint": self.hint}


def each_set(start: Ranges | Sequence[Ranges]) -> Sequence[Ranges]:
    """The sets of ranges as a list, whether one set was given or several."""
    return [start] if isinstance(start, Mapping) else start


def within(start: State, ranges: Ranges) -> bool:
    return all(low <= start[name] <= high for name, (low, high) in ranges.items())


def _as_ranges(table: Any) -> Any:
    """`{"x": [1, 2], "v": 0}` becomes `{"x": (1.0, 2.0), "v": (0.0, 0.0)}`, also within a list."""
    if isinstance(table, list):
        return [_as_ranges(each) for each in table]
    ranges = {}
    for name, value in table.items():
        ends = value if isinstance(value, list) else [value]
        ranges[name] = (float(ends[0]), float(ends[-1]))
    return ranges


def _covering_ranges(starts: Sequence[Ranges]) -> Ranges:
    """The narrowest ranges that hold all of `starts`, and a start from rest."""
    ends = {name: [end for start in starts for end in start[name]] for name in starts[0]}
    for position in ends:
        velocity = rate_name(position, ends)
        if velocity in ends:
            ends[velocity].append(0.0)
    return {name: (min(values), max(values)) for name, values in ends.items()}
