"""The trajectories that many equations are fitted to, with their tables made only once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from physix.equations.equation import Equation
from physix.equations.tree import Name
from physix.numerics.samples import Samples
from physix.numerics.trajectory import Trajectory


class Runs(tuple[Trajectory, ...]):
    """Trajectories that cache their `Samples`, so that all fits to them share the splines."""

    @classmethod
    def of(cls, runs: Sequence[Trajectory]) -> Runs:
        return runs if isinstance(runs, cls) else cls(runs)

    def samples_for(self, equation: Equation) -> Samples:
        """`Samples.for_equation`. Equations with the same columns share one table."""
        outputs = [
            (output, formula.name if isinstance(formula, Name) else None)
            for output, formula in equation.outputs.items()
        ]
        key = (equation.variables, *outputs, *equation.rate_of.items())
        if key not in self._tables:
            self._tables[key] = Samples.for_equation(equation, self)
        return self._tables[key]

    @cached_property
    def _tables(self) -> dict[object, Samples]:
        return {}
