"""What selection returns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from physix.numerics import Law, Trajectory
from physix.selection.design import next_experiment

# Nats. A rival further behind needs no experiment to rule it out.
_LIVE = 6.0


@dataclass(frozen=True, eq=False)
class Rival:
    law: Law
    behind: float
    """Nats of description length behind the law that was chosen. Each is a factor e in the odds."""
    tied: bool
    """Whether the data leaves it about as likely."""
    source: str = ""


@dataclass(frozen=True, eq=False)
class Step:
    law: Law
    reason: str
    """What changed since the step before, and what that gained."""


@dataclass(frozen=True, eq=False, repr=False)
class Discovery(Law):
    """The law with the shortest description, and what else there is to know."""

    rivals: tuple[Rival, ...] = ()
    """The runners-up, and the closest fit with each number of constants. Fewest constants first."""
    steps: tuple[Step, ...] = ()
    """Ever better and larger laws, ending with this one."""
    adequate: bool = False
    """Whether it leaves only noise, or under a hundredth of the variance."""
    note: str = ""
    """A sentence or two on how far to trust it."""
    glitches: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """The times of each variable's stray readings, which count as missing, in `match` too."""
    source: str = ""
    """Who suggested the form: the search, a textbook, or whoever gave it as a candidate."""
    doubts: tuple[str, ...] = ()
    """Sentences. Empty only where there is no doubt."""
    trajectories: Sequence[Trajectory] = ()
    """What it was found in."""

    @property
    def tied(self) -> bool:
        """Whether the data cannot tell it from a rival."""
        return any(rival.tied for rival in self.rivals)

    @cached_property
    def next_experiment(self) -> dict[str, float] | None:
        """The start that would best tell it from its rivals, or None where none is needed."""
        live = [rival.law for rival in self.rivals if rival.tied or rival.behind < _LIVE]
        return next_experiment(self, live, self.trajectories) if self.doubts and live else None
