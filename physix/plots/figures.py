"""Whole figures, for files."""

import io
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from physix.episode import EpisodeRecord
from physix.errors import InputError
from physix.files import write_whole
from physix.plots.chart import (
    COLOURS,
    SHADE_OPACITY,
    Chart,
    in_reach,
    locators,
    style_axes,
    to_line,
)
from physix.plots.charts import (
    AnyRecord,
    comparison_charts,
    held_out_charts,
    match_chart,
    record_charts,
)

# matplotlib's text layout shares state between figures, and fails under threads.
_DRAWING = threading.Lock()


def chart_figure(columns: Mapping[str, Sequence[Chart]]) -> Figure:
    """Columns of charts, keyed by title. Empty columns are left out."""
    columns = {title: charts for title, charts in columns.items() if charts}
    rows = max(map(len, columns.values()))
    figure = Figure(figsize=(6.4 * len(columns), 1.0 + 2.4 * rows), layout="constrained")
    grid = figure.add_gridspec(1, len(columns))
    for column, (title, charts) in enumerate(columns.items()):
        stack = grid[column].subgridspec(len(charts), 1).subplots(sharex=True, squeeze=False)[:, 0]
        for axes, chart in zip(stack, charts, strict=True):
            _draw(chart, axes)
        stack[-1].set_xlabel(charts[-1].x_label)
        stack[0].set_title(title, loc="left", pad=24, fontweight="bold", parse_math=False)
        handles = [to_line(series, (0, 1)) for series in charts[0].legend()]
        legend = stack[0].legend(
            handles=handles, loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False
        )
        legend.set_in_layout(False)
        for text in legend.get_texts():
            text.set(parse_math=False, fontsize=8)
    return figure


def record_figure(record: AnyRecord) -> Figure:
    """Observed against predicted, and beside it the held-out experiments of the verdict."""
    record = EpisodeRecord.read(record)
    label = record.verdict and record.verdict.label
    return chart_figure(
        {_title(record): record_charts(record), f"Held out: {label}": held_out_charts(record)}
    )


def comparison_figure(both: Mapping[str, Any]) -> Figure:
    """Both predictions over the observed data, and match by turn."""
    records = {side.upper(): EpisodeRecord.read(both[side]) for side in "ab"}
    figure = chart_figure(
        {_title(records["A"]): comparison_charts(records), "Match by turn": [match_chart(records)]}
    )
    # Model ids are too long for a legend.
    players = (f"{side}: {record.player}" for side, record in records.items())
    figure.suptitle("      ".join(players), fontsize=10, parse_math=False)
    return figure


def figure_bytes(figure: Figure, file_format: str = "png") -> bytes:
    if file_format not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"Cannot save a plot as '.{file_format}'. Use .png, .svg or .pdf.")
    out = io.BytesIO()
    with _DRAWING:
        figure.savefig(out, format=file_format, dpi=150)
    return out.getvalue()


def save_figure(figure: Figure, path: str | Path) -> None:
    """In the format that the suffix of `path` names."""
    write_whole(path, figure_bytes(figure, Path(path).suffix.lstrip(".").lower() or "png"))


def save_record_plot(record: AnyRecord, path: str | Path) -> None:
    save_figure(record_figure(record), path)


def save_comparison_plot(both: Mapping[str, Any], path: str | Path) -> None:
    save_figure(comparison_figure(both), path)


def _draw(chart: Chart, axes: Axes) -> None:
    x_limits, y_limits = chart.limits()
    x_locator, y_locator = locators(chart.whole_x)
    style_axes(axes)
    axes.set(xlim=x_limits, ylim=y_limits, ylabel=chart.y_label)
    axes.xaxis.set_major_locator(x_locator)
    axes.yaxis.set_major_locator(y_locator)
    for series in chart.series:
        if series.spread:
            low, high = (in_reach(end, y_limits) for end in series.spread)
            shade = axes.fill_between(series.x, low, high, alpha=SHADE_OPACITY, linewidth=0)
            shade.set_color(COLOURS[series.colour])
        axes.add_line(to_line(series, y_limits))


def _title(record: EpisodeRecord) -> str:
    seed = "" if record.seed is None else f", seed {record.seed}"
    return f"{record.system_id}{seed}"
