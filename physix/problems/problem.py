"""What a player is asked to explain, and what is kept from it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from physix.equations import Equation, to_latex
from physix.numerics import Trajectory

BLIND_HINT = "Nothing is known about this system but its data."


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


@dataclass(frozen=True, eq=False)
class Problem:
    system_id: str
    seed: int | None
    hint: str
    experiments: tuple[Trajectory, ...]
    held_out: tuple[Trajectory, ...] = ()
    """Only the verdict reads these. They are free of noise where there is a `truth`."""
    truth: Truth | None = None
    """None for measurements."""
    noise: float | None = None
    """As a share of each curve's standard deviation. None where it is not known."""
    blind: bool = False

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.experiments[0].values)

    def blinded(self) -> Problem:
        """With no hint, and the variables named u1, u2, ..."""
        names = {name: f"u{number}" for number, name in enumerate(self.variables, 1)}

        def renamed(run: Trajectory) -> Trajectory:
            initial = run.initial and {names[name]: value for name, value in run.initial.items()}
            return Trajectory(run.t, {names[name]: y for name, y in run.values.items()}, initial)

        return replace(
            self,
            hint=BLIND_HINT,
            experiments=tuple(map(renamed, self.experiments)),
            held_out=tuple(map(renamed, self.held_out)),
            truth=self.truth and Truth(self.truth.equation.rename(names), self.truth.params),
            blind=True,
        )

    def to_dict(self) -> dict[str, Any]:
        """The visible part alone."""
        return {
            "hint": self.hint,
            "variables": list(self.variables),
            "noise": self.noise,
            "blind": self.blind,
            "experiments": [experiment.to_dict() for experiment in self.experiments],
        }
