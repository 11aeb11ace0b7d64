"""Charts of a measured file, and of the law found for it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from physix.lab.finding import Finding
from physix.lab.measuring.measurements import Measurements
from physix.lab.report.plate import PlateMap
from physix.numerics.law import Law
from physix.numerics.prediction import Band
from physix.plots.chart import Chart, Series
from physix.plots.figures import chart_figure
from physix.tables.table import Column

# Two points for each pixel of a wide chart.
_BUCKETS = 1500
# So few rows are shown one by one, since a line would hide how few they are.
_FEW = 60
_SMOOTH = 300


def recording_charts(measurements: Measurements) -> list[Chart]:
    """The whole run with its window picked out, and any further runs that are fitted with it.

    Glitches are left out, since one would flatten all the rest.
    """
    recording, window = measurements.recording, measurements.window
    sound = ~np.isin(recording.t, measurements.glitches)
    t = recording.t[sound]
    before, after = t < window.start, t > window.end
    inside = ~(before | after)

    def chart(symbol: str, y: np.ndarray) -> Chart:
        # Two corners with a gap between them draw nothing, and set the limits.
        corners = np.array([[t[0], np.nan, t[-1]], [np.nanmin(y), np.nan, np.nanmax(y)]])
        left_out = [_dots(t[r], y[r], "left out", "data") for r in (before, after) if r.any()]
        draw = _dots if inside.sum() <= _FEW else _line
        used = draw(t[inside], y[inside], "used", colour="a")
        further = [
            draw(run.t, {**run.values, **run.inputs}[symbol], "further runs", colour="b")
            for run in measurements.further
        ]
        limits = Series(corners[0], corners[1], "", "data")
        drawn = _chart(measurements, symbol, limits, *left_out, *further, used)
        return _with_window(drawn, measurements, is_shaded=True)

    return [
        chart(symbol, y[sound]) for symbol, y in {**recording.values, **recording.inputs}.items()
    ]


def law_charts(finding: Finding) -> list[Chart]:
    """Every run, with the band in which the law's curve lies at 95%."""
    read = finding.measurements
    bands = [_band(finding.law, index, read) for index in range(len(read.experiments))]
    charts = (
        _chart(
            read,
            x,
            *(_dots(run.t, run.values[x], "measured", "data") for run in read.experiments),
            *_left_out(read, x),
            *(_line(b.t, b.values[x], "law, 95% band", b.lower[x], b.upper[x]) for b in bands),
        )
        for x in read.columns
    )
    return [_with_window(chart, read, read.was_cut) for chart in charts]


def _left_out(measurements: Measurements, x: str) -> Iterator[Series]:
    """What PhysiX cut away by itself. A glitch does not set the chart's limits."""
    t, y = measurements.recording.t, measurements.recording.values[x]
    stray = np.isin(t, measurements.glitches)
    if stray.any():
        yield _dots(t[stray], y[stray], "glitch, left out", "b")
    own = [window for number, window in measurements.stretches if number == measurements.run]
    cut = ~np.any([(each.start <= t) & (t <= each.end) for each in own], axis=0) & ~stray
    if cut.any() and measurements.was_cut:
        yield _dots(t[cut], y[cut], "left out", "new")


def _band(law: Law, index: int, measurements: Measurements) -> Band:
    """Between a few samples too, where a line through them would show corners."""
    run = measurements.experiments[index]
    t = run.t
    if _spans_decades(measurements):
        t = np.union1d(t, np.geomspace(t[t > 0][0], t[-1], _SMOOTH))
    elif len(t) < _SMOOTH / len(measurements.experiments) ** 0.5:
        t = np.union1d(t, np.linspace(t[0], t[-1], _SMOOTH))
    inputs = {u: np.interp(t, run.t, run.inputs[u]) for u in law.equation.inputs}
    return law.predict(t, inputs=inputs or None, run=index)


def input_charts(measurements: Measurements) -> list[Chart]:
    runs = measurements.experiments
    return [
        _chart(measurements, u, *(_line(r.t, r.inputs[u], "input", colour="goal") for r in runs))
        for u, column in measurements.inputs.items()
        if not _is_argument(measurements, [column])
    ]


def residual_charts(finding: Finding) -> list[Chart]:
    runs = list(zip(finding.measurements.experiments, finding.law.curves, strict=True))
    ends = np.array([min(run.t[0] for run, _ in runs), max(run.t[-1] for run, _ in runs)])
    return [
        _chart(
            finding.measurements,
            x,
            *(_dots(r.t, r.values[x] - c.values[x], "measured − law", "data") for r, c in runs),
            Series(ends, np.zeros(2), "", "a", "dashed"),
        )
        for x in finding.measurements.columns
    ]


def forecast_charts(finding: Finding) -> list[Chart]:
    """Empty if nothing was held out."""
    verdict = finding.verdict
    return [
        _chart(
            finding.measurements,
            symbol,
            _dots(run.t, y, "held out", "data"),
            _line(curve.t, curve.values[symbol], "forecast", colour="b"),
        )
        for run, curve in zip(verdict.held_out, verdict.predicted, strict=False)
        for symbol, y in run.values.items()
    ]


def finding_figure(finding: Finding) -> Figure:
    charts = []
    for fitted, left in zip(law_charts(finding), residual_charts(finding), strict=True):
        residuals = Chart(left.x_label, "residual", left.series)
        charts += [fitted, residuals]
    title = f"{finding.title or 'Law'}: R² = {finding.law.match:.4f}"
    charts += input_charts(finding.measurements)
    if plates := finding.plate_maps:
        return chart_figure({title: charts}, beside=partial(_draw_plate, plates[0]))
    return chart_figure({title: charts, "Forecast": forecast_charts(finding)})


def _draw_plate(plate: PlateMap, axes: Axes) -> None:
    axes.imshow(plate.shares, cmap="Blues", vmin=-0.1, vmax=1.6)
    axes.set_title(plate.caption, loc="left", pad=24, fontweight="bold", parse_math=False)
    axes.set_xticks(range(len(plate.columns)), [*map(str, plate.columns)])
    axes.set_yticks(range(len(plate.rows)), plate.rows)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    size = min(9.0, 80 / len(plate.columns))
    for row, column in np.ndindex(plate.values.shape):
        axes.text(column, row, plate.cell(row, column), ha="center", va="center", fontsize=size)


def _chart(measurements: Measurements, symbol: str, *series: Series) -> Chart:
    x_label, column = measurements.time.caption, measurements.all_columns[symbol]
    # One well's header does not speak for the others.
    is_one_of_many = column.is_run and measurements.further
    y_label = replace(column, label=symbol).caption if is_one_of_many else column.caption
    if not _spans_decades(measurements):
        return Chart(x_label, y_label, series)
    with np.errstate(all="ignore"):
        logs = tuple(replace(s, x=np.log10(np.where(s.x > 0, s.x, np.nan))) for s in series)
    return Chart(f"log₁₀ of {x_label}", y_label, logs)


def _spans_decades(measurements: Measurements) -> bool:
    """Whether a formula's argument does, as the doses of a dose response do."""
    x = measurements.trajectory.t
    if not _is_argument(measurements, measurements.inputs.values()) or x[0] < 0:
        return False
    return bool(np.median(x) < x[-1] / 20 and x[x > 0][0] < x[-1] / 300)


def _is_argument(measurements: Measurements, columns: Iterable[Column]) -> bool:
    """Whether one of them is the first column again, which a formula takes as an input."""
    return any(column.position == measurements.time.position for column in columns)


def _with_window(chart: Chart, measurements: Measurements, is_shaded: bool) -> Chart:
    """With what is left out of the first run shaded, and open to dragging across."""
    spans = tuple((each.start, each.end) for each in measurements.left_out) if is_shaded else ()
    return replace(chart, shaded=spans, is_selectable=not _spans_decades(measurements))


def _dots(t: np.ndarray, y: np.ndarray, label: str, colour: str) -> Series:
    rows = _envelope(y)
    return Series(t[rows], y[rows], label, colour, "dots")


def _line(t: np.ndarray, y: np.ndarray, label: str, *ends: np.ndarray, colour: str = "a") -> Series:
    """`ends` are those of its band, if it has one."""
    rows = _envelope(y)
    spread = (ends[0][rows], ends[1][rows]) if ends else None
    return Series(t[rows], y[rows], label, colour, spread=spread)


def _envelope(y: np.ndarray) -> np.ndarray:
    """The rows of the lowest and highest point of each bucket, which draw the same picture."""
    rows = np.flatnonzero(np.isfinite(y))
    if len(rows) <= 2 * _BUCKETS:
        return rows
    size = -(-len(rows) // _BUCKETS)
    buckets = np.pad(y[rows], (0, -len(rows) % size), mode="edge").reshape(-1, size)
    extremes = np.sort([buckets.argmin(axis=1), buckets.argmax(axis=1)], axis=0)
    return rows[np.minimum((extremes + size * np.arange(len(buckets))).T.ravel(), len(rows) - 1)]
