"""Constants, starts and derived quantities, with their units, for all runs and for each alone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from physix.equations.dimensions import constant_units, unit_of
from physix.equations.equation import Equation, shown_name
from physix.equations.reader import read_equation
from physix.equations.tree import PI, Expr, names_in, substitute
from physix.equations.units import DEGREE, factor, in_si_units, powers, size_in_si
from physix.errors import InputError
from physix.lab.measuring.measurements import Measurements
from physix.numerics.fitting.assumptions import with_assumptions
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.law import Law
from physix.numerics.r_squared import r_squared
from physix.numerics.simulation import Simulation
from physix.numerics.trajectory import Trajectory
from physix.signals.glitches import is_flat
from physix.wording import listed, rounded

TOGETHER, UNDETERMINED = "all together", "not determined"
EXPLAINS = 0.5
"""A law explains a run if its R² there is over this."""


@dataclass(frozen=True)
class Quantity:
    name: str
    value: float
    error: float | None = None
    """The standard error. None if it is held, or the data does not determine it."""
    unit: str = ""
    run: str = ""
    """The run that it belongs to. Empty if it is shared."""
    held: bool = False
    determined: bool = True
    """False where other values would fit as well."""
    mixes_units: bool = False
    """Whether its unit may hold those of stated values, beside the data's."""

    @property
    def text(self) -> str:
        """`9.81 ± 0.02 m/s²`."""
        text = f"{rounded(self.value, self.error)} {self.unit}".strip()
        if self.in_si:
            text = f"{text} = {self.in_si.text}"
        return text if self.determined else f"{text} ({UNDETERMINED})"

    @property
    def in_si(self) -> Quantity | None:
        """Where its unit is a mixture that nobody would choose, such as cm/ms² or s·N·m/rpm."""
        symbols = powers(self.unit) if self.unit else {}
        if len(symbols) < 2:
            return None
        size = size_in_si(self.unit)
        has_brief_time = any((factor(symbol, "s") or 1) < 1 for symbol in symbols)
        is_mixture = (self.mixes_units or has_brief_time) and DEGREE not in symbols
        if not (is_mixture and self.determined and size) or size == 1:
            return None
        error = self.error and self.error * size
        return Quantity(self.name, self.value * size, error, in_si_units(self.unit))

    @property
    def remark(self) -> str:
        return ", ".join(filter(None, [self.run, "held" if self.held else ""]))


def constants_of(law: Law, units: Mapping[str, str], runs: Sequence[str]) -> list[Quantity]:
    """`runs` labels the runs that `law` was fitted to."""
    own, errors = constant_units(law.equation, units), _errors(law)
    undetermined = _undetermined(law)
    return [
        Quantity(
            c,
            law.params_of(i)[c],
            errors[i].get(c),
            own.get(c, ""),
            run,
            c in law.held,
            c not in undetermined[i],
            _has_stated_units(law, units),
        )
        for c in law.params
        for i, run in enumerate(runs if c in law.per_run else [""])
    ]


def starts_of(law: Law, units: Mapping[str, str], runs: Sequence[str]) -> list[Quantity]:
    own, variables = constant_units(law.equation, units), law.equation.variables
    labels = runs if len(runs) > 1 else [""]
    return [
        Quantity(shown_name(x, variables), value, errors.get(x), own.get(x, ""), run)
        for run, start, errors in zip(labels, law.initials, _errors(law), strict=True)
        for x, value in start.items()
    ]


def _errors(law: Law) -> list[dict[str, float]]:
    return [law.errors_of(run) for run in range(len(law.initials))]


def _undetermined(law: Law) -> list[set[str]]:
    """In each run."""
    runs = range(len(law.curves))
    shared = {*law.undetermined} - {*(law.per_run if len(runs) > 1 else ())}
    return [shared | {*law.undetermined_in(run)} for run in runs]


def matches_of(law: Law, runs: Sequence[Trajectory]) -> list[float]:
    """Each run's R², averaged over what was measured."""

    def match(run: Trajectory, curve: Simulation) -> float:
        scores = []
        for name, y in run.values.items():
            if (kept := np.isfinite(y)).any():
                is_blank = is_flat(y[kept]) or not curve.ok
                scores.append(0.0 if is_blank else r_squared(y[kept], curve.values[name][kept]))
        return float(np.mean(scores))

    return [match(run, curve) for run, curve in zip(runs, law.curves, strict=True)]


def derived_of(
    law: Law, formulas: Mapping[str, Expr], units: Mapping[str, str], runs: Sequence[str]
) -> list[Quantity]:
    """One that depends on a start, or on a constant of each run, is given for each."""
    found, undetermined = [], _undetermined(law)
    for name, formula in formulas.items():
        unit = unit_of(formula, law.equation, units) or ""
        shared = len(runs) == 1 or {*law.per_run, *law.initial}.isdisjoint(names_in(formula))
        for index, run in enumerate([""] if shared else runs):
            value, error = law.derive(formula, index)
            firm = error is not None and error < abs(value)
            determined = firm or undetermined[index].isdisjoint(names_in(formula))
            mixes = _has_stated_units(law, units)
            found.append(Quantity(name, value, error, unit, run, False, determined, mixes))
    return found


def _has_stated_units(law: Law, units: Mapping[str, str]) -> bool:
    return any(name in units for name in law.equation.stated)


def read_formulas(
    texts: Mapping[str, str], equation: Equation, stated: Mapping[str, float]
) -> dict[str, Expr]:
    """In constants, `stated` values and earlier formulas. A variable stands for its start."""
    own = (*equation.constants, *equation.variables, *stated)
    formulas: dict[str, Expr] = {}
    for name, text in texts.items():
        try:
            known = dict.fromkeys([*own, *formulas], 1.0)
            read = read_equation(f"derived' = {text}", params=known)
        except InputError as error:
            raise InputError(f"Cannot derive {name}. {error}") from None
        formula = substitute(read.rates[0], {**read.stated, **formulas})
        if strangers := [x for x in names_in(formula) if x not in (*own, PI)]:
            has = listed(equation.constants, 9) or "none"
            text = f"Cannot derive {name}: {strangers[0]} is not a constant of the law"
            remedy = f"State a value beside your own equation, as in '…, {strangers[0]} = 75 cm'"
            raise InputError(f"{text}, which has {has}. {remedy}.", ("derive", "equation"))
        formulas[name] = formula
    return formulas


@dataclass(frozen=True)
class Row:
    run: str
    quantities: tuple[Quantity, ...]
    match: float = 0.0
    number: int = 0
    """Of its run in the file."""

    @property
    def fault(self) -> str:
        """Why its values are not to be used. Empty if they are."""
        if self.match < EXPLAINS:
            return "no fit"
        loose = [each.name for each in self.quantities if not each.determined]
        return f"{listed(loose)} {UNDETERMINED}" if loose else ""

    def cell(self, name: str) -> str:
        known = (q for q in self.quantities if q.name == name and not np.isnan(q.value))
        return next((rounded(q.value, q.error) for q in known), "")


def units_in(rows: Sequence[Row]) -> dict[str, str]:
    return {each.name: each.unit for row in rows for each in row.quantities}


def tabulate(
    law: Law,
    measurements: Measurements,
    knowledge: Knowledge,
    formulas: Mapping[str, Expr],
    units: Mapping[str, str],
) -> Iterator[Row]:
    """The form of `law` fitted to each run by itself, and then what `law` shares among them."""
    labels = measurements.run_labels

    def row(name: str, fitted: Law, runs: tuple[str, ...]) -> Row:
        found = (*constants_of(fitted, units, runs), *derived_of(fitted, formulas, units, runs))
        return Row(name, tuple(each for each in found if not each.run), fitted.match)

    names = [f"{n}: {label}" for n, label in zip(measurements.run_numbers, labels, strict=True)]
    if len(names) == 1:
        yield row(names[0], law, labels)
        return
    held = {name: law.params[name] for name in law.held}
    for index, (name, run) in enumerate(zip(names, measurements.experiments, strict=True)):
        guess = {c: value for c, value in law.params_of(index).items() if c not in held}
        own = replace(
            knowledge,
            guess=guess,
            fixed=held,
            per_run=(),
            between=law.between,
            noise_model=law.noise_model,
        )
        fit = fit_equation(law.equation, [run], replace(own, noise_model=None))
        yield row(name, with_assumptions(fit, [run], own), ("",))
    if (shared := row(TOGETHER, law, labels)).quantities:
        yield shared
