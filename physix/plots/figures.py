"""Whole matplotlib figures of a record, a comparison or a benchmark, and saving them as files."""

import io
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.ticker import PercentFormatter

from physix.bench.report import shares
from physix.bench.summary import Summary
from physix.episode.record import EpisodeRecord
from physix.errors import InputError
from physix.files import write_output
from physix.plots.chart import (
    COLOURS,
    PLAIN_POWERS,
    SHADE_OPACITY,
    Chart,
    clip_to_drawable,
    locators,
    to_line,
)
from physix.plots.records import comparison_charts, held_out_charts, match_chart, record_charts

# matplotlib's text layout shares state between figures, and fails under threads.
_DRAWING = threading.Lock()


def chart_figure(
    columns: Mapping[str, Sequence[Chart]], beside: Callable[[Axes], None] | None = None
) -> Figure:
    """Columns of charts, keyed by title. Empty columns are left out. `beside` draws one more."""
    columns = {title: charts for title, charts in columns.items() if charts}
    n_rows = max(len(charts) for charts in columns.values())
    n_columns = len(columns) + 1 if beside else len(columns)
    figure = Figure(figsize=(6.4 * n_columns, 1.0 + 2.4 * n_rows), layout="constrained")
    grid = figure.add_gridspec(1, n_columns)
    if beside:
        beside(figure.add_subplot(grid[-1]))
    for index, (title, charts) in enumerate(columns.items()):
        _draw_column(grid[index], title, charts)
    return figure


def record_figure(record: EpisodeRecord) -> Figure:
    """Observed against predicted, and beside it the held-out experiments of the verdict."""
    label = record.verdict and record.verdict.label
    return chart_figure(
        {_title(record): record_charts(record), f"Held out: {label}": held_out_charts(record)}
    )


def comparison_figure(a: EpisodeRecord, b: EpisodeRecord) -> Figure:
    """Both predictions over the observed data, and match by turn."""
    records = {"A": a, "B": b}
    figure = chart_figure(
        {_title(a): comparison_charts(records), "Match by turn": [match_chart(records)]}
    )
    # Model ids are too long for a legend.
    players = (f"{side}: {record.player}" for side, record in records.items())
    figure.suptitle("      ".join(players), fontsize=10, parse_math=False)
    return figure


def bench_figure(summary: Summary) -> Figure:
    """A bar for each player's share of each outcome, with its 95% interval."""
    players = summary["players"]
    outcomes = shares(summary)
    height = 1.4 + len(outcomes) * (0.3 + 0.12 * len(players))
    figure = Figure(figsize=(7.5, height), layout="constrained")
    axes = figure.subplots()
    _style_axes(axes)
    # The bars of one outcome together take 0.8 of its row.
    thickness = 0.8 / len(players)
    for index, player in enumerate(players):
        rates = [by_player[index] or {} for by_player in outcomes.values()]
        value = np.array([rate.get("value", 0.0) for rate in rates])
        low = np.array([rate.get("low", 0.0) for rate in rates])
        high = np.array([rate.get("high", 0.0) for rate in rates])
        axes.barh(
            y=np.arange(len(outcomes)) + (index + 0.5) * thickness - 0.4,
            width=value,
            height=0.9 * thickness,
            xerr=(value - low, high - value),
            color=_player_colour(index),
            ecolor=COLOURS["text"],
            label=f"{player['model']} ({player['episodes']} episodes)",
        )
    axes.set_yticks(range(len(outcomes)), list(outcomes))
    axes.invert_yaxis()
    axes.set(xlim=(0, 1.02), xlabel="Share of episodes, with 95% interval")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    title = f"{summary['rules']} rules, noise {summary['noise']:g}"
    axes.set_title(title, loc="left", fontweight="bold")
    legend = figure.legend(loc="outside lower center", ncols=2, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def figure_bytes(figure: Figure, file_format: str = "png") -> bytes:
    if file_format not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"Cannot save a plot as '.{file_format}'. Use .png, .svg or .pdf.")
    out = io.BytesIO()
    with _DRAWING:
        figure.savefig(out, format=file_format, dpi=150)
    return out.getvalue()


def save_figure(figure: Figure, path: str | Path) -> None:
    """Save in the format that the suffix of `path` names, or as PNG if it has none."""
    file_format = Path(path).suffix.lstrip(".").lower() or "png"
    write_output(path, figure_bytes(figure, file_format))


def _draw_column(place: SubplotSpec, title: str, charts: Sequence[Chart]) -> None:
    """Stack `charts` on a shared x axis, under the title and the first chart's legend."""
    stack = place.subgridspec(len(charts), 1).subplots(sharex=True, squeeze=False)[:, 0]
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


def _draw(chart: Chart, axes: Axes) -> None:
    x_limits, y_limits = chart.limits()
    x_locator, y_locator = locators(chart.whole_x)
    _style_axes(axes)
    axes.set(xlim=x_limits, ylim=y_limits, ylabel=chart.y_label)
    axes.xaxis.set_major_locator(x_locator)
    axes.yaxis.set_major_locator(y_locator)
    for start, end in chart.shaded:
        axes.axvspan(start, end, color=COLOURS["data"], alpha=SHADE_OPACITY, linewidth=0)
    for series in chart.series:
        if series.spread:
            low, high = (clip_to_drawable(end, y_limits) for end in series.spread)
            shade = axes.fill_between(series.x, low, high, alpha=SHADE_OPACITY, linewidth=0)
            shade.set_color(COLOURS[series.colour])
        axes.add_line(to_line(series, y_limits))


def _title(record: EpisodeRecord) -> str:
    seed = "" if record.seed is None else f", seed {record.seed}"
    return f"{record.system_id}{seed}"


def _style_axes(axes: Axes) -> None:
    axes.spines[:].set_visible(False)
    axes.grid(color=COLOURS["grid"], linewidth=0.7)
    axes.set_axisbelow(True)
    axes.tick_params(length=0, pad=6, labelcolor=COLOURS["text"])
    axes.ticklabel_format(scilimits=PLAIN_POWERS)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set(color=COLOURS["text"], parse_math=False)


def _player_colour(index: int) -> str:
    """The page's colours for the first three players, and matplotlib's for the rest."""
    first_colours = (COLOURS["a"], COLOURS["b"], COLOURS["goal"])
    return first_colours[index] if index < len(first_colours) else f"C{index + 2}"
