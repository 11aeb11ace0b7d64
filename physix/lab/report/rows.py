"""Tables of constants with a row for each run: from the joint fit, or from a fit to each run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from physix.equations.tree import Expr
from physix.lab.measuring.measurements import Measurements
from physix.lab.report.quantities import UNDETERMINED, Quantity, constants_of, derived_of
from physix.lab.run_matches import MIN_RUN_MATCH, matches_of
from physix.numerics.fitting.assumptions import with_assumptions
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.law import Law
from physix.numerics.trajectory import Trajectory
from physix.wording import listed, rounded

TOGETHER = "all together"
"""The label of a row that comes from the joint fit to all the runs."""


@dataclass(frozen=True)
class Row:
    run: str
    """The run's label."""
    quantities: tuple[Quantity, ...]
    match: float = 0.0
    """The R² of the fit to this run."""
    number: int = 0
    """The run's number in the file, from 1. Only the rows of a joint fit have one."""

    @property
    def fault(self) -> str:
        """Why its values are not to be used. Empty if they are."""
        if self.match < MIN_RUN_MATCH:
            return "no fit"
        undetermined = [quantity.name for quantity in self.quantities if not quantity.determined]
        return f"{listed(undetermined)} {UNDETERMINED}" if undetermined else ""

    def cell(self, name: str) -> str:
        """That quantity's value and error, as text. Empty if this row has no value for it."""
        for quantity in self.quantities:
            if quantity.name == name and not math.isnan(quantity.value):
                return rounded(quantity.value, quantity.error)
        return ""


def units_in(rows: Sequence[Row]) -> dict[str, str]:
    """The unit of each quantity, by its name. These are the table's columns, in order."""
    return {quantity.name: quantity.unit for row in rows for quantity in row.quantities}


def rows_of_joint_fit(
    law: Law, measurements: Measurements, quantities: Sequence[Quantity]
) -> list[Row]:
    """Arranges by run those of the law's `quantities` that differ between runs. Empty if none do.

    A blank run, which was not fitted, gets a row of NaN.
    """
    columns: dict[str, list[Quantity]] = {}
    for quantity in quantities:
        if quantity.run:
            columns.setdefault(quantity.name, []).append(quantity)
    if not columns:
        return []

    cells_by_run = zip(*columns.values(), strict=True)
    matches = matches_of(law, measurements.experiments)
    rows = []
    for cells, match, number in zip(cells_by_run, matches, measurements.run_numbers, strict=True):
        rows.append(Row(cells[0].run, cells, match, number))
    if not measurements.blanks:
        return rows

    for number in measurements.blanks:
        label = measurements.runs[number - 1].label
        cells = tuple(
            Quantity(quantity.name, math.nan, unit=quantity.unit, run=label)
            for quantity in rows[0].quantities
        )
        rows.append(Row(label, cells, match=0.0, number=number))
    return sorted(rows, key=lambda row: row.number)


def rows_of_separate_fits(
    law: Law,
    measurements: Measurements,
    knowledge: Knowledge,
    formulas: Mapping[str, Expr],
    units: Mapping[str, str],
) -> tuple[Row, ...]:
    """Fits the form of `law` to each run by itself. A last row holds what `law` shares."""

    def row_of_shared(title: str, fitted: Law, run_labels: Sequence[str]) -> Row:
        constants = constants_of(fitted, units, run_labels)
        derived = derived_of(fitted, formulas, units, run_labels)
        shared = tuple(quantity for quantity in (*constants, *derived) if not quantity.run)
        return Row(title, shared, fitted.match)

    labels = measurements.run_labels
    titles = [
        f"{number}: {label}" for number, label in zip(measurements.run_numbers, labels, strict=True)
    ]
    if len(titles) == 1:
        return (row_of_shared(titles[0], law, labels),)

    rows = []
    for index, run in enumerate(measurements.experiments):
        alone = _fit_alone(law, index, run, knowledge)
        rows.append(row_of_shared(titles[index], alone, run_labels=[""]))
    together = row_of_shared(TOGETHER, law, labels)
    if together.quantities:
        rows.append(together)
    return tuple(rows)


def _fit_alone(law: Law, index: int, run: Trajectory, knowledge: Knowledge) -> Law:
    """Fits `run`, which is at `index` in the joint fit `law`, starting from its constants there."""
    held = {name: law.params[name] for name in law.held}
    guess = {name: value for name, value in law.params_of(index).items() if name not in held}
    knowledge = replace(
        knowledge,
        guess=guess,
        fixed=held,
        per_run=(),
        between=law.between,
        noise_model=law.noise_model,
    )
    fit = fit_equation(law.equation, [run], replace(knowledge, noise_model=None))
    return with_assumptions(fit, [run], knowledge)
