"""A problem: the experiments that a player is asked to explain, and those held out to judge it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from physix.errors import InputError
from physix.numerics.trajectory import Trajectory
from physix.problems.experiments import check_start, run_within, seeded_rng, with_noise
from physix.problems.system import Ranges, State, Truth

# As a share of each curve's standard deviation.
DEFAULT_NOISE = 0.02
BLIND_HINT = "Nothing is known about this system but its data."


@dataclass(frozen=True, eq=False)
class Problem:
    system_id: str
    seed: int | None
    """None for measurements."""
    hint: str
    experiments: tuple[Trajectory, ...]
    held_out: tuple[Trajectory, ...] = ()
    """Only the verdict reads these. They are free of noise where there is a `truth`."""
    truth: Truth | None = None
    """None for measurements."""
    noise: float | None = None
    """As a share of each curve's standard deviation. None where it is not known."""
    blind: bool = False
    """Whether the hint and the names of the variables are hidden."""
    allowed: Ranges | None = None
    """Where the player may start further experiments. None if it may not."""
    limits: Ranges = field(default_factory=dict)
    """Such an experiment stops when a variable leaves its range here."""

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.experiments[0].values)

    @property
    def measured(self) -> bool:
        """Whether it comes from a file, and not from a system and a seed."""
        return self.seed is None

    def with_experiment(self, start: State) -> Problem:
        """The problem with one more experiment, whose noise is fixed by the seed and its number.

        Raises `InputError`, in words for the player, if `start` cannot be used.
        """
        if not (self.allowed and self.truth):
            raise InputError("No further experiment can be run on this problem.")
        start = check_start(start, self.allowed)
        duration = self.experiments[0].t[-1]
        clean = run_within(self.limits, self.truth, start, duration)
        number = len(self.experiments) + 1
        rng = seeded_rng(self.system_id, self.seed or 0, number)
        run = with_noise(clean, self.noise or 0.0, rng)
        return replace(self, experiments=(*self.experiments, run))

    def blinded(self) -> Problem:
        """The problem with no hint, and the variables named u1, u2, ..."""
        names = {name: f"u{number}" for number, name in enumerate(self.variables, 1)}

        def rekeyed(by_name: Mapping[str, Any]) -> dict[str, Any]:
            return {names[name]: value for name, value in by_name.items()}

        def renamed(run: Trajectory) -> Trajectory:
            return Trajectory(run.t, rekeyed(run.values), run.initial and rekeyed(run.initial))

        return replace(
            self,
            hint=BLIND_HINT,
            experiments=tuple(map(renamed, self.experiments)),
            held_out=tuple(map(renamed, self.held_out)),
            truth=self.truth and Truth(self.truth.equation.rename(names), self.truth.params),
            blind=True,
            allowed=self.allowed and rekeyed(self.allowed),
            limits=rekeyed(self.limits),
        )

    def to_dict(self) -> dict[str, Any]:
        """Only what the player may see."""
        visible: dict[str, Any] = {
            "hint": self.hint,
            "variables": list(self.variables),
            "noise": self.noise,
            "blind": self.blind,
            "experiments": [experiment.to_dict() for experiment in self.experiments],
        }
        if self.allowed:
            visible["allowed"] = {name: list(span) for name, span in self.allowed.items()}
        return visible
