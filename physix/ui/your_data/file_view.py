"""What was read from a file, as HTML. All that a file holds is escaped."""

from collections.abc import Sequence

from physix.equations.latex import symbol
from physix.lab.measuring import Measurements
from physix.plots.measured import recording_charts
from physix.tables import Table
from physix.ui import views
from physix.ui.views import escape, mathml
from physix.ui.your_data.desk import Desk
from physix.ui.your_data.folded import for_page

_MOST_COLUMNS_SHOWN = 30


def file_view(desk: Desk) -> str:
    found, parts = desk.measurements, []
    if desk.error:
        title = "This needs your help" if desk.table else "This file cannot be read"
        parts.append(views.notice(for_page(desk.error), "bad", title))
    if found:
        footer = _legend(found) + notes_list(found.notes)
        parts.append(views.charts_panel(found.name, recording_charts(found), "recording", footer))
    if desk.table:
        parts.append(views.panel("First rows", _preview(desk.table, found)))
    return f'<div class="px-stack">{"".join(parts)}</div>'


def notes_list(notes: Sequence[str]) -> str:
    items = "".join(f"<li>{escape(for_page(note))}</li>" for note in notes)
    return items and f'<ul class="px-remarks">{items}</ul>'


def scrolling_table(label: str, heads: str, rows: str) -> str:
    """`heads` are the cells of its first row. Both they and `rows` are markup."""
    return (
        f'<div class="px-table" tabindex="0" role="region" aria-label="{escape(label)}"><table>'
        f"<thead><tr>{heads}</tr></thead><tbody>{rows}</tbody></table></div>"
    )


def _legend(found: Measurements) -> str:
    columns = {"t": found.series.time, **found.columns, **found.inputs}
    entries = "".join(
        f"<li>{mathml(symbol(name))} is {'the input ' * (name in found.inputs)}"
        f"{escape(column.caption)}</li>"
        for name, column in columns.items()
    )
    runs = found.experiments
    read = f"{len(runs)} runs" if len(runs) > 1 else f"{found.rows:,} rows"
    size = f"{read}, {sum(len(run.t) for run in runs):,} points used"
    return f'<ul class="px-constants">{entries}<li>{size}</li></ul>'


def _preview(table: Table, found: Measurements | None) -> str:
    roles = {}
    if found:
        chosen = {"t": found.series.time, **found.columns, **found.inputs}
        chosen |= {f"± {name}": column for name, column in found.uncertainties.items()}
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
    return scrolling_table("First rows", f"<th><small>line</small></th>{heads}", rows)
