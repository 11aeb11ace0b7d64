"""A finding as one HTML page that needs no other file and no network."""

import base64
from collections.abc import Iterable, Sequence
from html import escape

from latex2mathml.converter import convert

from physix.equations import to_latex
from physix.lab import Finding
from physix.numerics.rounding import rounded

_PAGE = """\
<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #0f172a; margin: 2rem auto; padding: 0 1rem;
  max-width: 60rem; }}
h2 {{ font-size: 1.15rem; margin: 1.8rem 0 .5rem; }}
math {{ font-size: 1.35rem; margin: .6rem 0; }}
img {{ width: 100%; }}
section {{ overflow-x: auto; break-inside: avoid; }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; }}
th, td {{ text-align: left; padding: .25rem 1.5rem .25rem 0; border-bottom: 1px solid #e2e8f0; }}
</style>
</head>
<body>
<h1>{title}</h1>
{sections}
</body>
</html>
"""


def report(finding: Finding, figure_png: bytes) -> str:
    picture = base64.b64encode(figure_png).decode()
    sections = {
        "Law": _law(finding),
        "How far to trust it": _trust(finding),
        "Figure": f'<img alt="Data and law" src="data:image/png;base64,{picture}">',
        "Each run alone": _runs(finding) if len(finding.table) > 1 else "",
        "Rivals": _rivals(finding),
        "Data": _data(finding),
        "Notes": _list([*finding.measurements.notes, *finding.remarks]),
    }
    return _PAGE.format(
        title=escape(f"The law of {finding.measurements.name}"),
        sections="\n".join(
            f"<section><h2>{title}</h2>\n{body}</section>"
            for title, body in sections.items()
            if body
        ),
    )


def _law(finding: Finding) -> str:
    law = finding.law
    typeset = "".join(convert(line, xmlns="", display="block") for line in to_latex(law.equation))
    rows = [(each.name, each.text, each.remark) for each in finding.constants]
    rows += [(each.name, each.text, each.remark or "derived") for each in finding.derived]
    if len(law.initials) == 1:
        rows += [(each.name, each.text, "at the start") for each in finding.starts]
    return (
        f"{typeset}\n<p><code>{escape(law.equation.shown())}</code></p>\n"
        + _table(("Quantity", "Value ± standard error", ""), rows)
        + _paragraph(f"R² is {law.match:.5f}. The form is from {finding.source}.")
    )


def _trust(finding: Finding) -> str:
    verdict = finding.verdict
    forecast = f"The forecast of the held-out data has R² {verdict.held_out_match:.4f}."
    doubts = [doubt for doubt in finding.doubts if doubt != finding.conclusion]
    return _paragraph(f"{finding.conclusion} {forecast * finding.checked}") + _list(doubts)


def _runs(finding: Finding) -> str:
    units = {each.name: each.unit for row in finding.table for each in row.quantities}
    rows = []
    for row in finding.table:
        values = {each.name: rounded(each.value, each.error) for each in row.quantities}
        rows.append([row.run, *(values.get(name, "") for name in units), f"{row.match:.4f}"])
    headers = (f"{name} ({unit})" if unit else name for name, unit in units.items())
    return _table(("Run", *headers, "R²"), rows)


def _rivals(finding: Finding) -> str:
    rows = [
        (rival.law.equation.shown(), f"{rival.law.match:.5f}", "ties" * rival.tied)
        for rival in finding.rivals
    ]
    return _table(("Form", "R²", ""), rows)


def _data(finding: Finding) -> str:
    measurements, window = finding.measurements, finding.measurements.window
    rows = [("t", measurements.series.time.caption, f"from {window.start:g} to {window.end:g}")]
    rows += [(x, column.caption, "measured") for x, column in measurements.columns.items()]
    rows += [(u, column.caption, "input") for u, column in measurements.inputs.items()]
    return _table(("Symbol", "Column", ""), rows)


def _paragraph(text: str) -> str:
    return f"<p>{escape(text.strip())}</p>\n"


def _list(items: Sequence[str]) -> str:
    return f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>\n" if items else ""


def _table(headers: Iterable[str], rows: Sequence[Iterable[str]]) -> str:
    def line(tag: str, cells: Iterable[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    body = "".join(line("td", row) for row in rows)
    return body and f"<table>\n{line('th', headers)}{body}</table>\n"
