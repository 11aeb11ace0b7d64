"""A finding as files. Each holds exactly the law that was scored, and headers only as text."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from physix.episode.record import dump_record
from physix.equations.equation import to_latex
from physix.equations.printing import symbol
from physix.lab.finding import Finding
from physix.lab.report.quantities import EXPLAINS, TOGETHER, UNDETERMINED, Quantity, units_in
from physix.lab.report.script import script
from physix.numerics.noise_models import CONSTANT
from physix.wording import quoted, rounded

EXPORTS = {
    "report.html": "Report",
    "constants.csv": "Constants",
    "figure.png": "Figure",
    "predictions.csv": "Predictions",
    "law.tex": "LaTeX",
    "law.py": "SciPy script",
    "record.json": "Record",
    "transcript.json": "The model's turns",
}
"""Every file that an export may hold, and what the page calls it."""


def text_exports(finding: Finding) -> dict[str, str]:
    """By file name."""
    files = {
        "law.tex": latex(finding),
        "law.py": script(finding.law, finding.measurements.experiments, _legend(finding, "#")),
        "constants.csv": constants_csv(finding),
        "predictions.csv": predictions_csv(finding),
        "record.json": dump_record(finding.record | {"discovery": finding.to_dict()}),
    }
    return files | (
        {"transcript.json": dump_record(finding.transcript)} if finding.transcript else {}
    )


def _legend(finding: Finding, comment: str) -> str:
    measurements = finding.measurements
    columns = measurements.all_columns
    lines = [f"From {quoted(measurements.name, 80)}, with R^2 = {finding.law.match:.6f}."]
    lines += [f"{name} is {quoted(column.caption, 80)}." for name, column in columns.items()]
    law = finding.law
    lines += [f"The law is {quoted(finding.discovery.name, 80)}."] if finding.discovery.name else []
    lines += [f"The noise is taken as {law.noise_model}."] if law.noise_model != CONSTANT else []
    lines += [f"The data does not determine {name}." for name in law.undetermined]
    return "\n".join(f"{comment} {line}" for line in lines)


def latex(finding: Finding) -> str:
    """Of the first run, where runs differ. A unit may be any text, so it stands in a comment."""
    law, t0 = finding.law, _number(f"{finding.measurements.window.start:.10g}")
    lines = [(line, "") for line in to_latex(law.equation)]
    first = (finding.measurements.run_labels[0], "")
    for each in (each for each in (*finding.constants, *finding.derived) if each.run in first):
        lines.append(
            (f"{symbol(each.name)} = {_number(rounded(each.value, each.error))}", each.unit)
        )
    rates = {rate: x for x, rate in law.equation.rate_of.items()}
    for name, value in law.initial.items():
        variable = symbol(rates[name], dots=1) if name in rates else symbol(name)
        lines.append((f"{variable}({t0}) = {_number(rounded(value, None))}", ""))
    body = "\n".join(
        f"  {line.replace(' = ', ' &= ', 1)}"
        + (r" \\" if number < len(lines) else "")
        + (f"  % {quoted(unit)[1:-1]}" if unit else "")
        for number, (line, unit) in enumerate(lines, 1)
    )
    return f"{_legend(finding, '%')}\n\\begin{{align*}}\n{body}\n\\end{{align*}}\n"


def _number(text: str) -> str:
    mantissa, _, exponent = text.replace("±", r"\pm").partition("e")
    return f"{mantissa} \\times 10^{{{int(exponent)}}}" if exponent else mantissa


def predictions_csv(finding: Finding) -> str:
    """Each header starts with a symbol, so a spreadsheet never takes one for a formula."""
    measurements, tables = finding.measurements, []
    runs = zip(measurements.run_numbers, measurements.experiments, finding.law.curves, strict=True)
    for number, run, curve in runs:
        table = {"run": np.full(len(run.t), number)} if measurements.further else {}
        table[f"t: {measurements.time.caption}"] = run.t
        for name, column in measurements.inputs.items():
            table[f"{name} input: {column.caption}"] = run.inputs[name]
        for name, column in measurements.columns.items():
            table[f"{name} measured: {column.caption}"] = run.values[name]
            table[f"{name} predicted"] = curve.values[name]
            table[f"{name} residual"] = run.values[name] - curve.values[name]
        tables.append(table)
    rows = (zip(*(y.tolist() for y in table.values()), strict=True) for table in tables)
    return _csv(tables[0], (row for of_a_run in rows for row in of_a_run))


def constants_csv(finding: Finding) -> str:
    """A row for each that the page shows. A run's label never comes first, and so stays text."""
    joint = [replace(row, run=f"{TOGETHER}: {row.run}") for row in finding.by_run]
    table = [*finding.table, *(joint if finding.shares_constants else ())]
    units = units_in(table)
    headers = ["run"]
    for name, unit in units.items():
        headers += [f"{name} ({unit})" if unit else name, f"{name} error"]

    def cells(quantities: Sequence[Quantity]) -> list[float | None]:
        found = {each.name: (each.value, each.error) for each in quantities}
        return [cell for name in units for cell in found.get(name, (None, None))]

    rows = [[row.run, *cells(row.quantities), row.match] for row in table]
    loose = [
        " ".join(q.name for q in row.quantities if not q.determined or row.match < EXPLAINS)
        for row in table
    ]
    if any(loose):
        return _csv(
            [*headers, "R2", UNDETERMINED],
            ([*row, names] for row, names in zip(rows, loose, strict=True)),
        )
    return _csv([*headers, "R2"], rows)


def _csv(headers: Iterable[str], rows: Iterable[Sequence[object]]) -> str:
    out = io.StringIO()
    # Text is quoted, so that a semicolon in it starts no cell where that is the separator.
    writer = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(headers)
    writer.writerows(
        [None if isinstance(x, float) and math.isnan(x) else x for x in r] for r in rows
    )
    return out.getvalue()
