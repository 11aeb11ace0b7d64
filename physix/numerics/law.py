"""`physix.Law`: an equation with its constants fitted, and how far they can be trusted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from physix.equations.dimensions import constant_units
from physix.equations.equation import Equation, to_latex
from physix.equations.printing import symbol
from physix.equations.tree import Expr
from physix.errors import InputError
from physix.numerics.arguments import Columns, as_inputs, as_numbers, as_times, as_units
from physix.numerics.error_propagation import Uncertainty
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.noise_models import CONSTANT
from physix.numerics.prediction import Band, Predictor, inputs_for_prediction
from physix.numerics.simulation import Simulation
from physix.wording import Note, listed, sentence, typeset

if TYPE_CHECKING:
    import sympy

# The values of `Law.status`.
OK = "ok"
NOT_SIMULATED = "not_simulated"
NOT_CONVERGED = "not_converged"
POOR = "poor"
CHAOTIC = "chaotic"

GOOD_MATCH = 0.9
"""A law with this match has kept in step with its data."""
# A residual this many times the noise gets a note.
_FAR_ABOVE_NOISE = 3.0
_FAILURES = {
    NOT_SIMULATED: "The fit failed: no constants were found with which the law can be simulated "
    "to the end. Check the form, or give starting values.",
    NOT_CONVERGED: "The fit was still improving when its work was spent, so the constants are not "
    "final. Hold or bound some of them, or start again from these.",
    POOR: "The fit is poor. Either the form is not the law, or its constants were missed: if you "
    "know roughly what they are, give starting values.",
    CHAOTIC: "The motion is chaotic, so no one curve follows it all. The constants come from "
    "shorter stretches, and the match is low even if they are right.",
}


@dataclass(frozen=True, eq=False)
class Law:
    equation: Equation
    params: Mapping[str, float]
    """The value of each constant."""
    initials: tuple[Mapping[str, float], ...]
    """The state at the first time of each trajectory."""
    curves: tuple[Simulation, ...]
    """The law, simulated at the times of each trajectory."""
    match: float
    """R² of each measured variable, averaged over variables and trajectories."""
    errors: Mapping[str, float]
    """The standard error of each fitted constant that the data determines."""
    inseparable: tuple[tuple[str, ...], ...]
    """Groups of constants that the data determines only together, or, alone, not at all."""
    _: KW_ONLY
    status: str = OK
    """Or how the fit failed: not_simulated, not_converged, poor or chaotic."""
    held: tuple[str, ...] = ()
    """The constants that were not fitted."""
    kept: tuple[str, ...] = ()
    """Those held at a stated value only because the data cannot separate them from others."""
    moved: Mapping[str, float] = field(default_factory=dict)
    """The stated values that served only as starting guesses."""
    at_bounds: tuple[str, ...] = ()
    """The constants that ended on one of their bounds."""
    per_run: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """The constants that have a value for each trajectory. `params` has the first."""
    twin: Mapping[str, float] = field(default_factory=dict)
    """Quite other values that fit as well, as when two hidden stages can swap their rates."""
    excess: float = 1.0
    """What the fit leaves, as a multiple of the white noise in it, for the worst variable."""
    units: Mapping[str, str] = field(default_factory=dict)
    """See `with_units`."""
    uncertainty: Uncertainty | None = None
    """None where no errors could be estimated."""
    noise_model: str = CONSTANT
    """How the noise was taken to grow with the value: constant, relative or counts."""
    vague: tuple[str, ...] = ()
    """The constants whose error exceeds their value, and any value that they could need."""
    assumptions: tuple[Note, ...] = ()
    """What the fit chose or converted on the user's behalf."""

    @property
    def between(self) -> str:
        return self.equation.between

    @property
    def held_values(self) -> dict[str, float]:
        return {name: self.params[name] for name in self.held}

    @cached_property
    def undetermined(self) -> list[str]:
        """The constants that the data does not determine.

        A constant with a value for each run counts only if most runs leave it undetermined.
        """
        names = {*self.vague, *(name for group in self.inseparable for name in group)}
        if self.per_run:
            run_count = len(self.curves)
            counts = Counter(name for run in range(run_count) for name in self.undetermined_in(run))
            names |= {name for name, runs in counts.items() if 2 * runs > run_count}
        return [name for name in self.params if name in names]

    def undetermined_in(self, run: int) -> list[str]:
        """The run's own constants whose error exceeds their value, and the other runs' too."""
        if self.uncertainty is None or len(self.curves) == 1:
            return []
        errors = self.uncertainty.errors([*self.per_run], run)
        return [
            name
            for name, values in self.per_run.items()
            if errors.get(name, np.inf) > max(abs(values[run]), np.median(np.abs(values)))
        ]

    @property
    def ok(self) -> bool:
        return self.status == OK

    @property
    def initial(self) -> Mapping[str, float]:
        return self.initials[0]

    @property
    def rhs(self) -> dict[str, str]:
        """Exactly what was simulated, in Python syntax."""
        return self.equation.rhs(self.params)

    @property
    def covariance(self) -> np.ndarray:
        """Of the constants, in the order of `params`. 0 if held, and NaN if undetermined."""
        if self.uncertainty is None:
            return np.full((len(self.params),) * 2, np.nan)
        return self.uncertainty.covariance(list(self.params))

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on what a reader of the constants should know."""
        notes = [_FAILURES[self.status]] if not self.ok else []
        if self.ok and self.excess > _FAR_ABOVE_NOISE:
            notes.append(
                f"What the fit leaves is {self.excess:.0f} times the scatter between neighbouring "
                "samples. The form misses something, or the noise drifts."
            )
        if self.ok and self.uncertainty is None and len(self.held) < len(self.params):
            notes.append("No errors can be given. That takes more samples than there are unknowns.")
        return (*notes, *map(sentence, self.remarks))

    @property
    def remarks(self) -> Iterator[Note]:
        """On how it was fitted, and on single constants."""
        yield from self.assumptions
        for group in self.inseparable:
            if len(group) == 1:
                yield Note(f"The data does not determine {group[0]}")
                continue
            text = f"The data cannot separate {listed(group, 9)}. State the ones that you know"
            yield Note(text, ("hold",))
        for name in self.vague:
            yield Note(f"The data does not determine {name}")
        if self.twin:
            text = f"The data is fitted as well by {_in_words(self.twin)}. A limit chooses"
            yield Note(text, ("bounds",))
        if self.kept:
            kept = _in_words({name: self.params[name] for name in self.kept})
            yield Note(f"Kept {kept} as stated, since the data cannot separate it from the rest")
        if self.moved:
            text = f"Took {_in_words(self.moved)} as a starting guess, and fitted it"
            yield Note(text, ("hold",))
        if self.at_bounds:
            names = listed(self.at_bounds, 9)
            yield Note(f"The fit ends on the limit of {names}, so the data wants more", ("bounds",))

    def to_dict(self) -> dict[str, Any]:
        """As every record and result holds a law."""
        return {
            "equation": self.equation.text(),
            "params": dict(self.params),
            "rhs": self.rhs,
            "latex": to_latex(self.equation),
            "initial": dict(self.initial),
            "initials": [dict(start) for start in self.initials],
            "match": self.match,
            "errors": {name: error for name, error in self.errors.items() if np.isfinite(error)},
            "held": list(self.held),
            "between": self.between,
            "noise_model": self.noise_model,
            "per_run": {name: list(values) for name, values in self.per_run.items()},
        }

    def with_units(self, units: Mapping[str, str]) -> Self:
        """With the unit of each constant that follows from those of `t` and the columns."""
        return replace(self, units=constant_units(self.equation, as_units(units)))

    def with_errors_of(self, other: Law) -> Law:
        """For the same fit, simulated afresh."""
        return replace(
            self,
            errors=other.errors,
            inseparable=other.inseparable,
            held=other.held,
            uncertainty=other.uncertainty,
        )

    def params_of(self, run: int) -> dict[str, float]:
        return {**self.params, **{name: values[run] for name, values in self.per_run.items()}}

    @property
    def per_run_errors(self) -> dict[str, tuple[float, ...]]:
        """NaN where a value is undetermined."""
        errors = [self.errors_of(run) for run in range(len(self.curves))]
        return {name: tuple(run.get(name, np.nan) for run in errors) for name in self.per_run}

    def errors_of(self, run: int) -> dict[str, float]:
        """Of each constant, and each variable's start, that was fitted and is determined."""
        names = (*self.params, *self.equation.variables)
        return self.uncertainty.errors(names, run) if self.uncertainty else dict(self.errors)

    def derive(self, formula: Expr, run: int = 0) -> tuple[float, float | None]:
        """The value of a formula of the constants, starts and stated values, and its error if any.

        A ratio of constants may well be determined where neither of them is.
        """
        program = compile_equation(Equation(("",), (formula,)))
        known = {**self.equation.stated, **self.initials[run], **self.params_of(run)}
        for name in program.constants:
            if name not in known:
                raise InputError(f"'{name}' is not in the law, which has: {', '.join(known)}.")
        values = [known[name] for name in program.constants]
        value, *slopes = program.evaluate(values, np.zeros(1), np.zeros(1))[0, 0].tolist()
        if self.uncertainty is None:
            return value, None
        gradient = dict(zip(program.constants, slopes, strict=True))
        error = float(self.uncertainty.error(gradient, run))
        return value, error if 0 < error < np.inf else None

    def predict(
        self,
        t: ArrayLike,
        initial: Mapping[str, float] | None = None,
        inputs: Columns | None = None,
        run: int = 0,
    ) -> Band:
        """The curves at the times `t`, with a 95% band.

        They are those of the trajectory `run`, before, within or beyond its samples, unless
        `initial` gives another start at `t[0]`. `inputs` are sampled at `t`, and may be left out
        within the times that were fitted.
        """
        if run not in range(len(self.curves)):
            raise InputError(f"run must be from 0 to {len(self.curves) - 1}, not {run!r:.40}.")
        times = as_times([t] if isinstance(t, Real) else t)
        given_start = as_numbers(initial, "initial")
        for name in given_start:
            if name not in self.equation.variables:
                raise InputError(f"'{name}' is not a variable of the equation.")

        fitted = self.curves[run]
        start_time = times[0] if given_start else fitted.t[0]
        grid, drives = inputs_for_prediction(
            self.equation.inputs, times, as_inputs(times, inputs), fitted, start_time
        )
        predictor = Predictor(
            equation=self.equation,
            params=self.params_of(run),
            start={**self.initials[run], **given_start},
            start_time=start_time,
            exact=frozenset(given_start),
            uncertainty=self.uncertainty,
            run=run,
        )
        return predictor.band(times, grid, drives)

    def to_sympy(self) -> dict[str, sympy.Expr]:
        """Each variable's rate, with the fitted values filled in."""
        from physix.equations.symbolic import to_sympy  # SymPy takes half a second to import.

        filled = self.equation.filled(self.params).with_delays_written()
        return {name: to_sympy(rate) for name, rate in filled.items()}

    @property
    def summary(self) -> str:
        """The equation with its values, and how well it fits."""
        law = self.equation.filled(self.params).text(digits=4)
        failure = "" if self.ok else f", {self.status.replace('_', ' ')}"
        return f"{law} (match {self.match:.4f}{failure})"

    def __repr__(self) -> str:
        return f"<Law {self.summary}>"

    def _repr_latex_(self) -> str:
        """For notebooks."""
        values = [
            f"{symbol(name)} = {typeset(value, self.errors.get(name), self.units.get(name, ''))}"
            for name, value in self.params.items()
        ]
        failure = "" if self.ok else rf"\quad \text{{({self.status.replace('_', ' ')})}}"
        lines = [*to_latex(self.equation), *values, f"R^2 = {self.match:.4f}{failure}"]
        return r"$\displaystyle \begin{array}{l} " + r" \\ ".join(lines) + r" \end{array}$"


def _in_words(values: Mapping[str, float]) -> str:
    return listed([f"{name} = {value:.4g}" for name, value in values.items()], 9)
