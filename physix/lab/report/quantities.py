"""A law's constants, starts and derived quantities, each with its error and its unit.

Throughout, `units` holds the known units, of the columns and of stated values. The others follow by
dimensional analysis. `run_labels` names each of the runs that the law was fitted to.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from physix.equations.dimensions import constant_units, unit_of
from physix.equations.equation import shown_name
from physix.equations.tree import Expr, names_in
from physix.equations.units import DEGREE, factor, in_si_units, powers, size_in_si
from physix.numerics.law import Law
from physix.wording import rounded

UNDETERMINED = "not determined"
# The labels of a quantity that all the runs share: it is listed once, under no run.
_SHARED = ("",)


@dataclass(frozen=True)
class Quantity:
    name: str
    value: float
    error: float | None = None
    """The standard error. None if it is held, or the data does not determine it."""
    unit: str = ""
    run: str = ""
    """The label of the run that it belongs to. Empty if the runs share it."""
    held: bool = False
    """Whether it kept a given value, and was not fitted."""
    determined: bool = True
    """False where other values would fit as well."""
    mixes_units: bool = False
    """Whether its unit may combine those of the user's stated values with the data's."""

    @property
    def text(self) -> str:
        """Such as `9.81 ± 0.02 m/s²`."""
        text = f"{rounded(self.value, self.error)} {self.unit}".strip()
        if self.in_si:
            text = f"{text} = {self.in_si.text}"
        return text if self.determined else f"{text} ({UNDETERMINED})"

    @property
    def in_si(self) -> Quantity | None:
        """The same in SI units, if its unit is an awkward one such as cm/ms². Otherwise None."""
        if not (self.determined and self._has_awkward_unit):
            return None
        size = size_in_si(self.unit)
        if not size or size == 1:
            return None
        error = None if self.error is None else self.error * size
        return Quantity(self.name, self.value * size, error, in_si_units(self.unit))

    @property
    def _has_awkward_unit(self) -> bool:
        """Whether it is a compound unit that mixes sources, or has a time shorter than a second."""
        symbols = powers(self.unit) if self.unit else {}
        if len(symbols) < 2 or DEGREE in symbols:
            return False
        return self.mixes_units or any(_is_fraction_of_second(symbol) for symbol in symbols)

    @property
    def remark(self) -> str:
        """What to show beside it: its run, and whether it was held."""
        remarks = []
        if self.run:
            remarks.append(self.run)
        if self.held:
            remarks.append("held")
        return ", ".join(remarks)


def _is_fraction_of_second(symbol: str) -> bool:
    seconds = factor(symbol, "s")
    return bool(seconds and seconds < 1)


def with_unit_in_brackets(name: str, unit: str) -> str:
    """A heading such as `k (1/s)`, or the name alone if there is no unit."""
    return f"{name} ({unit})" if unit else name


def constants_of(law: Law, units: Mapping[str, str], run_labels: Sequence[str]) -> list[Quantity]:
    """A constant that differs between the runs is listed for each."""
    all_units = constant_units(law.equation, units)
    errors = _errors_by_run(law)
    undetermined = _undetermined_by_run(law)
    mixes_units = _has_stated_units(law, units)

    constants = []
    for name in law.params:
        labels = run_labels if name in law.per_run else _SHARED
        for index, label in enumerate(labels):
            constant = Quantity(
                name,
                value=law.params_of(index)[name],
                error=errors[index].get(name),
                unit=all_units.get(name, ""),
                run=label,
                held=name in law.held,
                determined=name not in undetermined[index],
                mixes_units=mixes_units,
            )
            constants.append(constant)
    return constants


def starts_of(law: Law, units: Mapping[str, str], run_labels: Sequence[str]) -> list[Quantity]:
    """The start of every variable of the first run, then of the second, and so on."""
    all_units = constant_units(law.equation, units)
    labels = run_labels if len(run_labels) > 1 else _SHARED

    starts = []
    for label, initial, errors in zip(labels, law.initials, _errors_by_run(law), strict=True):
        for name, value in initial.items():
            start = Quantity(
                shown_name(name, law.equation.variables),
                value=value,
                error=errors.get(name),
                unit=all_units.get(name, ""),
                run=label,
            )
            starts.append(start)
    return starts


def derived_of(
    law: Law, formulas: Mapping[str, Expr], units: Mapping[str, str], run_labels: Sequence[str]
) -> list[Quantity]:
    """A quantity that depends on a start, or on a constant of each run, is listed for each run."""
    undetermined = _undetermined_by_run(law)
    mixes_units = _has_stated_units(law, units)
    differs_by_run = {*law.per_run, *law.initial}

    derived = []
    for name, formula in formulas.items():
        unit = unit_of(formula, law.equation, units) or ""
        names = names_in(formula)
        is_shared = len(run_labels) == 1 or differs_by_run.isdisjoint(names)
        labels = _SHARED if is_shared else run_labels
        for index, label in enumerate(labels):
            value, error = law.derive(formula, index)
            # A ratio such as k/m may be well determined although k and m are not.
            has_small_error = error is not None and error < abs(value)
            quantity = Quantity(
                name,
                value=value,
                error=error,
                unit=unit,
                run=label,
                determined=has_small_error or undetermined[index].isdisjoint(names),
                mixes_units=mixes_units,
            )
            derived.append(quantity)
    return derived


def _errors_by_run(law: Law) -> list[dict[str, float]]:
    return [law.errors_of(run) for run in range(len(law.initials))]


def _undetermined_by_run(law: Law) -> list[set[str]]:
    """For each run, the constants that the data does not determine, shared ones included."""
    run_count = len(law.curves)
    shared = set(law.undetermined)
    if run_count > 1:
        shared -= set(law.per_run)
    return [shared | set(law.undetermined_in(run)) for run in range(run_count)]


def _has_stated_units(law: Law, units: Mapping[str, str]) -> bool:
    """Whether the user gave a unit with any stated value."""
    return any(name in units for name in law.equation.stated)
