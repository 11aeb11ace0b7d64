"""A finding's predictions and constants as CSV tables.

A spreadsheet runs a cell that starts with `=` as a formula. So a header or a label from the user's
file never comes first in a cell: it follows a symbol or a run's number.
"""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from physix.lab.finding import Finding
from physix.lab.measuring.measurements import Measurements
from physix.lab.report.quantities import UNDETERMINED, with_unit_in_brackets
from physix.lab.report.rows import TOGETHER, Row, units_in
from physix.lab.run_matches import MIN_RUN_MATCH
from physix.numerics.simulation import Simulation


def predictions_csv(finding: Finding) -> str:
    """A row for each fitted sample, with the measured value, the law's and the residual."""
    headers: list[str] = []
    rows: list[Sequence[object]] = []
    for index, curve in enumerate(finding.law.curves):
        columns = _prediction_columns(finding.measurements, index, curve)
        headers = list(columns)
        rows += zip(*(column.tolist() for column in columns.values()), strict=True)
    return _csv(headers, rows)


def _prediction_columns(
    measurements: Measurements, index: int, curve: Simulation
) -> dict[str, np.ndarray]:
    """The columns of one run, by their headers. Every run has the same headers."""
    run = measurements.experiments[index]
    columns = {}
    if len(measurements.experiments) > 1:
        columns["run"] = np.full(len(run.t), measurements.run_numbers[index])
    columns[f"t: {measurements.time.caption}"] = run.t
    for symbol, column in measurements.inputs.items():
        columns[f"{symbol} input: {column.caption}"] = run.inputs[symbol]
    for symbol, column in measurements.columns.items():
        columns[f"{symbol} measured: {column.caption}"] = run.values[symbol]
        columns[f"{symbol} predicted"] = curve.values[symbol]
        columns[f"{symbol} residual"] = run.values[symbol] - curve.values[symbol]
    return columns


def constants_csv(finding: Finding) -> str:
    """A row for each run fitted alone and, where runs share constants, for the joint fit.

    If any value is not to be used, a last column names those of each row.
    """
    rows = list(finding.table)
    if finding.shares_constants:
        rows += [replace(row, run=f"{TOGETHER}: {row.run}") for row in finding.by_run]
    units = units_in(rows)
    has_unusable_values = any(_unusable_names(row) for row in rows)

    headers = ["run"]
    for name, unit in units.items():
        headers += [with_unit_in_brackets(name, unit), f"{name} error"]
    headers.append("R2")
    if has_unusable_values:
        headers.append(UNDETERMINED)

    table = []
    for row in rows:
        cells = [row.run, *_values_and_errors(row, units), row.match]
        if has_unusable_values:
            cells.append(" ".join(_unusable_names(row)))
        table.append(cells)
    return _csv(headers, table)


def _values_and_errors(row: Row, names: Iterable[str]) -> list[float | None]:
    """Two cells for each name. They are empty where the row lacks that quantity."""
    by_name = {quantity.name: quantity for quantity in row.quantities}
    cells: list[float | None] = []
    for name in names:
        quantity = by_name.get(name)
        cells += [quantity.value, quantity.error] if quantity else [None, None]
    return cells


def _unusable_names(row: Row) -> list[str]:
    """The quantities that are not determined, or all of them if the law does not fit the run."""
    if row.match < MIN_RUN_MATCH:
        return [quantity.name for quantity in row.quantities]
    return [quantity.name for quantity in row.quantities if not quantity.determined]


def _csv(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """NaN is written as an empty cell."""
    out = io.StringIO()
    # Text is quoted, so that a semicolon in it starts no new cell where that is the separator.
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(headers)
    for row in rows:
        writer.writerow(
            [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in row]
        )
    return out.getvalue()
