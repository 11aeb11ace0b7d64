"""A file, a search in progress and a finding, as HTML. All that a file holds is escaped."""

from collections.abc import Sequence

from physix.episode import Turn
from physix.equations import to_latex
from physix.equations.latex import symbol
from physix.lab import Finding
from physix.lab.measuring import Measurements
from physix.numerics import Law
from physix.plots.measured import (
    export_files,
    forecast_charts,
    law_charts,
    recording_charts,
    residual_charts,
)
from physix.tables import Table
from physix.ui import views
from physix.ui.views import escape
from physix.ui.views.markup import mathml
from physix.ui.your_data.desk import Desk
from physix.wording import Remark, listed

_EXPORTS = {
    "law.tex": "LaTeX",
    "law.py": "SciPy script",
    "figure.png": "Figure",
    "predictions.csv": "Predictions",
    "record.json": "Record",
}
_LABELS = {
    "predicts": ("forecast holds", "good"),
    "fits_only": ("fits only", "warn"),
    "missed": ("does not fit", "bad"),
}
_MOST_COLUMNS_SHOWN = 30
# The controls that lie folded away, by the option of the command line that each stands for.
FOLDED = {
    "--decimal": "Decimal mark",
    "--dates": "Dates",
    "--encoding": "Encoding",
    "--interval": "Time between rows",
}


def for_page(message: str) -> str:
    """Notes name options of the command line. The page has a control for each."""
    if not isinstance(message, Remark):
        return message
    controls = listed([f"“{FOLDED[flag]}”" for flag in message.flags if flag in FOLDED])
    return message.text + (f" ({controls}, under “File format”)." if controls else ".")


def data_view(desk: Desk) -> str:
    found, parts = desk.measurements, []
    if desk.error:
        title = "This needs your help" if desk.table else "This file cannot be read"
        parts.append(views.notice(for_page(desk.error), "bad", title))
    if found:
        footer = _legend(found) + _notes(found.notes)
        parts.append(views.charts_panel(desk.name, recording_charts(found), "recording", footer))
    if desk.table:
        parts.append(views.panel("First rows", _preview(desk.table, found)))
    return f'<div class="px-stack">{"".join(parts)}</div>'


def _legend(found: Measurements) -> str:
    columns = {"t": found.series.time, **found.columns}
    entries = "".join(
        f"<li>{mathml(symbol(name))} is {escape(column.caption)}</li>"
        for name, column in columns.items()
    )
    size = f"{found.rows:,} rows, {len(found.trajectory.t):,} points used"
    return f'<ul class="px-constants">{entries}<li>{size}</li></ul>'


def _notes(notes: Sequence[str]) -> str:
    items = "".join(f"<li>{escape(for_page(note))}</li>" for note in notes)
    return items and f'<ul class="px-remarks">{items}</ul>'


def _preview(table: Table, found: Measurements | None) -> str:
    chosen = {"t": found.series.time, **found.columns} if found else {}
    roles = {column.position: name for name, column in chosen.items()}
    columns = table.columns[:_MOST_COLUMNS_SHOWN]
    marks = [' class="px-chosen"' * (column.position in roles) for column in columns]
    heads = "".join(
        f"<th{mark}><small>{c.position}{f' → {roles[c.position]}' if mark else ''}</small>"
        f"{escape(c.header[:60])}</th>"
        for c, mark in zip(columns, marks, strict=True)
    )
    rows = "".join(
        f"<tr><th>{line}</th>"
        + "".join(
            f"<td{mark}>{escape(cell[:40])}</td>" for cell, mark in zip(row, marks, strict=False)
        )
        + "</tr>"
        for line, row in zip(table.lines, table.preview, strict=False)
    )
    return (
        '<div class="px-table" tabindex="0" role="region" aria-label="First rows"><table>'
        f"<thead><tr><th><small>line</small></th>{heads}</tr></thead><tbody>{rows}</tbody>"
        "</table></div>"
    )


def progress_view(activity: str, turns: Sequence[Turn]) -> str:
    tried = "".join(_candidate(turn.law, "") for turn in turns if turn.law)
    body = f'<p class="px-activity" role="status">{escape(activity)}…</p>{tried}'
    return views.panel(
        "Looking for the law", body, '<span class="px-phase px-running">running</span>'
    )


def finding_view(finding: Finding) -> str:
    verdict, key = finding.verdict, finding.record["episode_id"]
    checks = views.charts_panel("Residuals", residual_charts(finding), f"{key} residuals")
    if charts := forecast_charts(finding):
        title = f"Forecast: R² {verdict.held_out_match:.4f}"
        title = "Forecast: a weak check" if finding.weakly_checked else title
        said = verdict.meaning == finding.conclusion
        footer = "" if said else f'<p class="px-note">{escape(verdict.meaning)}</p>'
        checks += views.charts_panel(title, charts, f"{key} forecast", footer)
    turns = views.fold(
        "Each turn, on the data that was not held out", views.transcript(finding.record), key
    )
    parts = (
        _law_panel(finding),
        views.charts_panel("Data and law", law_charts(finding), f"{key} law"),
        f'<div class="px-pair">{checks}</div>',
        _rivals_panel(finding),
        turns,
    )
    return f'<div class="px-stack px-finding">{"".join(parts)}</div>'


def _law_panel(finding: Finding) -> str:
    law, window = finding.law, finding.measurements.window
    label, tone = _LABELS[finding.verdict.label]
    if finding.tied:
        label, tone = "cannot tell", "warn"
    elif not finding.checked:
        label, tone = "unchecked", "warn"
    elif finding.weakly_checked:
        label, tone = "weakly checked", "info"
    start = ", ".join(f"{name} = {views.number(value)}" for name, value in law.initial.items())
    files = export_files(finding)
    buttons = "".join(
        views.download_button(text, name, files[name]) for name, text in _EXPORTS.items()
    )
    body = (
        views.equation(to_latex(law.equation), law.equation.text())
        + views.constants(law.params, law.errors)
        + f'<p class="px-meaning"><strong>R² {law.match:.5f}.</strong> '
        + f"{escape(finding.conclusion)}</p>"
        + f'<p class="px-note">By {escape(finding.record["player"])}, from {escape(start)} at '
        + f"t = {window.start:.10g}. ± is a standard error.</p>"
        + _notes(finding.remarks)
        + f'<footer class="px-exports"><h4>Export</h4>{buttons}</footer>'
    )
    return views.panel("The law", body, f'<span class="px-label px-{tone}">{label}</span>')


def _rivals_panel(finding: Finding) -> str:
    rows = "".join(_candidate(rival.law, "ties" * rival.tied) for rival in finding.rivals)
    return rows and views.panel("Rival laws", rows)


def _candidate(law: Law, remark: str) -> str:
    badge = remark and f'<span class="px-badge px-warn">{remark}</span>'
    typeset = views.equation(to_latex(law.equation, law.params, digits=3), law.equation.text())
    return f'<div class="px-candidate">{typeset}{badge}<b>R² {law.match:.5f}</b></div>'
