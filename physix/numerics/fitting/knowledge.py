"""What is known of a law's constants before it is fitted: guesses, held values and bounds."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from physix.equations.equation import BETWEEN, Equation
from physix.equations.tree import names_in
from physix.errors import InputError, check_choice
from physix.numerics.arguments import as_number, as_numbers
from physix.numerics.fitting.shooting import Shooter
from physix.numerics.fitting.stepper import Stepper
from physix.numerics.law import Law
from physix.numerics.noise_models import NOISE_MODELS
from physix.numerics.runs import Runs

ALL = "all"
"""Stands for every constant, or every run."""
Bounds = Mapping[str, tuple[float | None, float | None]]


@dataclass(frozen=True)
class Knowledge:
    guess: Mapping[str, float] = field(default_factory=dict)
    """Starting values. They replace any that are stated beside the equation."""
    fixed: Mapping[str, float] = field(default_factory=dict)
    """Constants that are held at these values."""
    hold: Collection[str] = ()
    """Constants that are held at their stated value, or at their guess."""
    bounds: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """Of constants or of starts."""
    per_run: Collection[str] = ()
    """Constants that have a value of their own in each run."""
    between: str | None = None
    """What the inputs do between their samples. None leaves it to the data."""
    noise_model: str | None = None
    """How the noise grows with the value. None leaves it to the data."""
    errors: Mapping[str, float] = field(default_factory=dict)
    """The standard errors of stated values. Such a value was measured, and so is held."""

    @classmethod
    def from_arguments(
        cls,
        guess: object,
        fixed: object,
        hold: object,
        bounds: object,
        per_run: object,
        between: object,
        noise_model: object,
    ) -> Knowledge:
        """From those of `physix.fit`. Raises `InputError` for one of the wrong kind."""
        if not isinstance(bounds, Mapping | None):
            raise InputError("bounds must map names to (lowest, highest), such as {'k': (0, 5)}.")
        return cls(
            guess=as_numbers(guess, "guess"),
            fixed=as_numbers(fixed, "fixed"),
            hold=_as_names(hold, "hold"),
            bounds={name: _as_range(ends, name) for name, ends in (bounds or {}).items()},
            per_run=_as_names(per_run, "per_run"),
            between=_as_choice(between, "between", BETWEEN),
            noise_model=_as_choice(noise_model, "noise_model", NOISE_MODELS),
        )

    @classmethod
    def of_law(cls, law: Law) -> Knowledge:
        """What `law` was fitted under, but for its bounds."""
        return cls(fixed=law.held_values, per_run=tuple(law.per_run), noise_model=law.noise_model)

    @property
    def names(self) -> list[str]:
        return [*self.fixed, *self.guess, *self.hold, *self.bounds, *self.per_run]

    def held(self, equation: Equation) -> dict[str, float]:
        """The constants that are not to be fitted. Raises `InputError` for a contradiction."""
        self._check_names(equation)
        values = {**equation.stated, **self.guess, **self.fixed}
        for name in self.hold:
            if name not in values:
                raise InputError(
                    f"{name} cannot be held, since it has no value. State one beside the equation, "
                    f"as in '..., {name} = 1.5'."
                )
        held = {name: values[name] for name in (*self.hold, *self.fixed)}

        for name in self.per_run:
            if name in held:
                raise InputError(f"{name} cannot be both held and fitted for each run.")
        for name in names_in(*equation.delays.values()):
            if name in self.per_run:
                raise InputError(f"The dead time {name} is shared by all runs.")
        for name, (low, high) in self.bounds.items():
            if not low <= high:
                raise InputError(f"The bounds of {name} run from {low:g} down to {high:g}.")
            if name in held and not low <= held[name] <= high:
                raise InputError(f"{name} is held at {held[name]:g}, outside its bounds.")
            if low == high:
                held[name] = low
        return held

    def _check_names(self, equation: Equation) -> None:
        bounded_starts = self.bounds.keys() & equation.variables
        for name in self.names:
            if name not in equation.constants and name not in bounded_starts:
                constants = ", ".join(equation.constants) or "none"
                raise InputError(
                    f"{name!r:.40} is not a constant of the equation. It has: {constants}."
                )

    def allows(self, name: str, value: float) -> bool:
        low, high = self.bounds.get(name, (-math.inf, math.inf))
        return low <= value <= high

    def shooter(self, form: Equation, runs: Runs) -> Shooter:
        """One that fits `form` to `runs` within these bounds."""
        samples = runs.samples_for(form)
        unknowns = (*samples.variables, *form.constants)
        ranges = [self.bounds.get(name, (-math.inf, math.inf)) for name in unknowns]
        stepper = Stepper(np.array(ranges, dtype=float).T)
        return Shooter(samples, stepper=stepper, allows_stiff=True)


def _as_choice(value: object, role: str, choices: tuple[str, ...]) -> str | None:
    return None if value is None else check_choice(value, role, choices)


def _as_names(names: object, role: str) -> tuple[str, ...]:
    if names is None:
        return ()
    if isinstance(names, str):
        return (names,)
    if isinstance(names, Iterable) and not isinstance(names, Mapping):
        given = tuple(names)
        if all(isinstance(name, str) for name in given):
            return tuple(dict.fromkeys(given))
    raise InputError(f"{role} must list names of constants, such as ['k'].")


def _as_range(ends: object, name: str) -> tuple[float, float]:
    if isinstance(ends, str) or not isinstance(ends, Sequence | np.ndarray) or len(ends) != 2:
        raise InputError(f"The bounds of {name} must be (lowest, highest), such as (0, 5).")
    return _as_bound(ends[0], -math.inf, name), _as_bound(ends[1], math.inf, name)


def _as_bound(end: object, open_end: float, name: str) -> float:
    if end is None or end == open_end:
        return open_end
    return as_number(end, "A bound of", name)
