"""A search in progress and its finding, as HTML. All that a file or a model wrote is escaped."""

import binascii
import re
from collections.abc import Iterable, Mapping, Sequence

from physix.episode import Turn
from physix.equations import to_latex
from physix.equations.latex import symbol
from physix.lab import Finding
from physix.lab.quantities import Quantity
from physix.numerics import Law
from physix.numerics.rounding import rounded
from physix.players.player import Writing
from physix.plots.measured import forecast_charts, input_charts, law_charts, residual_charts
from physix.ui import views
from physix.ui.views import Tone, escape, mathml
from physix.ui.views.transcript import live_card
from physix.ui.your_data.file_view import notes_list, scrolling_table
from physix.ui.your_data.folded import for_page

_EXPORTS = {
    "report.html": "Report",
    "constants.csv": "Constants",
    "figure.png": "Figure",
    "predictions.csv": "Predictions",
    "law.tex": "LaTeX",
    "law.py": "SciPy script",
    "record.json": "Record",
    "transcript.json": "The model's turns",
}


def progress_view(activity: str, turns: Sequence[Turn], writing: Writing | None) -> str:
    tried = "".join(_candidate(turn.law) for turn in turns if turn.law)
    live = live_card(len(turns) + 1, writing) if writing else ""
    body = f'<p class="px-activity" role="status">{escape(activity)}…</p>{tried}{live}'
    return views.panel(
        "Looking for the law", body, '<span class="px-phase px-running">running</span>'
    )


def finding_view(finding: Finding, files: Mapping[str, bytes]) -> str:
    """With no `files` yet, it leaves out all that waits on them."""
    key = finding.record["episode_id"]
    curves = law_charts(finding) + input_charts(finding.measurements)
    parts = [
        _law_panel(finding, files),
        views.charts_panel("Data and law", curves, f"{key} law"),
        _checks(finding, key),
        _each_run_panel(finding) if files else "",
        _rivals_panel(finding),
    ]
    if finding.transcript:
        title = "The model's turns, on the data that was not held out"
        parts.append(views.fold(title, views.transcript(finding.transcript), key))
    return f'<div class="px-stack px-finding">{"".join(parts)}</div>'


def _law_panel(finding: Finding, files: Mapping[str, bytes]) -> str:
    law, (label, tone) = finding.law, _standing(finding)
    quantities = (*finding.constants, *finding.derived)
    buttons = "".join(
        views.download_button(text, _download_name(finding, name), files[name])
        for name, text in _EXPORTS.items()
        if name in files
    )
    buttons = buttons or '<span class="px-note">Preparing…</span>'
    body = (
        views.equation(to_latex(law.equation), law.equation.text())
        + _chips(each for each in quantities if not each.run)
        + _by_run([each for each in quantities if each.run])
        + f'<p class="px-meaning"><strong>R² {law.match:.5f}.</strong> '
        + f"{escape(finding.conclusion)}</p>"
        + _doubts(finding)
        + f'<p class="px-note">{escape(_origin(finding))} ± is a standard error.</p>'
        + notes_list(finding.remarks)
        + f'<footer class="px-exports"><h4>Export</h4>{buttons}</footer>'
    )
    aside = f'<span class="px-label px-{tone}">{label}</span>{_edit_button(law)}'
    return views.panel("The law", body, aside)


def _download_name(finding: Finding, name: str) -> str:
    """`pendulum-3f2a-report.html`, so that a folder of them can be told apart."""
    stem = re.sub(r"\W+", "_", finding.measurements.name.split(".")[0])[:40]
    law = repr((finding.law.equation.text(), finding.law.params)).encode()
    return f"{stem}-{binascii.crc_hqx(law, 0):04x}-{name}"


def _standing(finding: Finding) -> tuple[str, Tone]:
    label = finding.verdict.label
    if finding.checked and label == "missed":
        return "does not fit", "bad"
    if finding.tied:
        return "cannot tell", "warn"
    if not finding.checked:
        return "unchecked", "warn"
    if label == "fits_only":
        return "fits only", "warn"
    if finding.doubts:
        return "in doubt", "warn"
    return ("weakly checked", "info") if finding.weakly_checked else ("forecast holds", "good")


def _origin(finding: Finding) -> str:
    runs, window = finding.measurements.experiments, finding.measurements.window
    start = ", ".join(f"{each.name} = {each.text}" for each in finding.starts)
    fitted = f"to {len(runs)} runs" if runs[1:] else f"from {start} at t = {window.start:.10g}"
    return f"Form: {finding.source}. Fitted {fitted}."


def _doubts(finding: Finding) -> str:
    doubts = [for_page(doubt) for doubt in finding.doubts if doubt != finding.conclusion]
    return views.notice("\n".join(doubts), "warn", "Doubts") if doubts else ""


def _chips(quantities: Iterable[Quantity]) -> str:
    entries = "".join(
        f"<li>{mathml(symbol(each.name))} = {escape(each.text)}"
        f"{' <small>held</small>' * each.held}</li>"
        for each in quantities
    )
    return entries and f'<ul class="px-constants">{entries}</ul>'


def _by_run(quantities: Sequence[Quantity]) -> str:
    """`quantities` hold each name once for every run, in the order of the runs."""
    names = dict.fromkeys(each.name for each in quantities)
    columns = [[each for each in quantities if each.name == name] for name in names]
    rows = [(row[0].run, row, "") for row in zip(*columns, strict=True)]
    return _quantity_table("Constants that differ between runs", rows, "") if rows else ""


def _each_run_panel(finding: Finding) -> str:
    if all(each.run for each in finding.constants) or len(finding.table) < 2:
        return ""
    rows = [(row.run, row.quantities, f"{row.match:.4f}") for row in finding.table]
    note = '<p class="px-note">The same form, fitted to each run by itself.</p>'
    return views.panel("Each run alone", note + _quantity_table("Each run alone", rows, "R²"))


def _quantity_table(
    label: str, rows: Sequence[tuple[str, Sequence[Quantity], str]], last_head: str
) -> str:
    units = {each.name: each.unit for _, quantities, _ in rows for each in quantities}
    heads = "".join(
        f"<th>{mathml(symbol(name))}{unit and f' ({escape(unit)})'}</th>"
        for name, unit in units.items()
    )
    body = ""
    for run, quantities, last in rows:
        values = {each.name: rounded(each.value, each.error) for each in quantities}
        cells = "".join(f"<td>{values.get(name, '')}</td>" for name in units)
        body += f"<tr><th>{escape(run)}</th>{cells}<td>{last}</td></tr>"
    return scrolling_table(label, f"<th>Run</th>{heads}<th>{last_head}</th>", body)


def _checks(finding: Finding, key: str) -> str:
    verdict = finding.verdict
    checks = views.charts_panel("Residuals", residual_charts(finding), f"{key} residuals")
    if charts := forecast_charts(finding):
        title = f"Forecast{' by another form' * finding.revised}: R² {verdict.held_out_match:.4f}"
        title = "Forecast: a weak check" if finding.weakly_checked else title
        said = verdict.meaning in (finding.conclusion, *finding.doubts)
        footer = "" if said else f'<p class="px-note">{escape(verdict.meaning)}</p>'
        checks += views.charts_panel(title, charts, f"{key} forecast", footer)
    return f'<div class="px-pair">{checks}</div>'


def _rivals_panel(finding: Finding) -> str:
    rows = "".join(
        _candidate(
            rival.law,
            '<span class="px-badge px-warn">ties</span>' * rival.tied
            + f'<span class="px-note">{escape(rival.source)}</span>'
            + _edit_button(rival.law),
        )
        for rival in finding.rivals
    )
    return rows and views.panel("Rival laws", rows)


def _candidate(law: Law, aside: str = "") -> str:
    typeset = views.equation(to_latex(law.equation, law.params, digits=3), law.equation.text())
    return f'<div class="px-candidate">{typeset}{aside}<b>R² {law.match:.5f}</b></div>'


def _edit_button(law: Law) -> str:
    """See your_data.js."""
    form = escape(law.equation.shown())
    return f'<button type="button" class="px-action" data-form="{form}">Edit this form</button>'
