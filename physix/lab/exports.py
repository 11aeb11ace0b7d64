"""A finding as files. Each holds exactly the law that was scored, and headers only as text."""

import csv
import io
import math
from collections.abc import Iterable, Sequence

import numpy as np

from physix.episode import dump_record
from physix.equations import to_latex
from physix.equations.latex import symbol
from physix.lab.finding import Finding
from physix.lab.quantities import Quantity
from physix.lab.script import script
from physix.numerics.rounding import rounded
from physix.wording import quoted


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
    columns = {"t": measurements.series.time, **measurements.columns, **measurements.inputs}
    lines = [f"From {quoted(measurements.name, 80)}, with R^2 = {finding.law.match:.6f}."]
    lines += [f"{name} is {quoted(column.caption, 80)}." for name, column in columns.items()]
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
        + r" \\" * (number < len(lines))
        + f"  % {quoted(unit)[1:-1]}" * bool(unit)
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
        table = {"run": np.full(len(run.t), number)} if len(measurements.experiments) > 1 else {}
        table[f"t: {measurements.series.time.caption}"] = run.t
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
    """A row for each of `Finding.table`. A run's label follows its number, and so stays text."""
    units = {each.name: each.unit for row in finding.table for each in row.quantities}
    headers = ["run"]
    for name, unit in units.items():
        headers += [f"{name} ({unit})" if unit else name, f"{name} error"]

    def cells(quantities: Sequence[Quantity]) -> list[float | None]:
        found = {each.name: (each.value, each.error) for each in quantities}
        return [cell for name in units for cell in found.get(name, (None, None))]

    rows = ([row.run, *cells(row.quantities), row.match] for row in finding.table)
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
