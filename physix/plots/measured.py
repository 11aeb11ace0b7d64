"""Charts of a measured file, and of the law found for it.

A long series is thinned by min-max decimation, which keeps its outline. A formula's argument that
spans decades, as a dose does, is drawn on a logarithmic axis.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from physix.lab.finding import Finding
from physix.lab.measuring.measurements import Measurements
from physix.numerics.law import Law
from physix.numerics.prediction import Band
from physix.plots.chart import Chart, Series, limits_around
from physix.tables.table import Column

# About one for each pixel of a wide chart. Decimation keeps two points of each.
_BUCKETS = 1500
# Up to this many rows are drawn as dots, since a line would hide how few they are.
_FEW_ROWS = 60
# The points that are added to a law's curve where the samples are sparse.
_CURVE_POINTS = 300


def recording_charts(measurements: Measurements) -> list[Chart]:
    """The whole run with its window picked out, and any further runs that are fitted with it.

    Glitches are left out, since one would flatten all the rest.
    """
    recording = measurements.recording
    kept = ~np.isin(recording.t, measurements.glitches)
    return [
        _recording_chart(measurements, symbol, recording.t[kept], y[kept])
        for symbol, y in {**recording.values, **recording.inputs}.items()
    ]


def law_charts(finding: Finding) -> list[Chart]:
    """Every run, with the law's curve and its 95% band."""
    measurements = finding.measurements
    runs = measurements.experiments
    bands = [_band(finding.law, index, measurements) for index in range(len(runs))]
    charts = []
    for symbol in measurements.columns:
        series = [_dots(run.t, run.values[symbol], "measured", "data") for run in runs]
        series += _left_out(measurements, symbol)
        series += [_line_with_band(band, symbol) for band in bands]
        chart = _chart(measurements, symbol, series)
        charts.append(_with_window(chart, measurements, is_shaded=measurements.was_cut))
    return charts


def input_charts(measurements: Measurements) -> list[Chart]:
    charts = []
    for symbol, column in measurements.inputs.items():
        if _is_argument(measurements, column):
            continue
        series = [
            _line(run.t, run.inputs[symbol], "input", "goal") for run in measurements.experiments
        ]
        charts.append(_chart(measurements, symbol, series))
    return charts


def residual_charts(finding: Finding) -> list[Chart]:
    measurements = finding.measurements
    runs = measurements.experiments
    ends = np.array([min(run.t[0] for run in runs), max(run.t[-1] for run in runs)])
    zero_line = Series(ends, np.zeros(2), "", "a", "dashed")
    charts = []
    for symbol in measurements.columns:
        series = []
        for run, curve in zip(runs, finding.law.curves, strict=True):
            residuals = run.values[symbol] - curve.values[symbol]
            series.append(_dots(run.t, residuals, "measured − law", "data"))
        charts.append(_chart(measurements, symbol, [*series, zero_line]))
    return charts


def forecast_charts(finding: Finding) -> list[Chart]:
    """Empty if nothing was held out."""
    verdict = finding.verdict
    charts = []
    for run, curve in zip(verdict.held_out, verdict.predicted, strict=False):
        for symbol, y in run.values.items():
            held_out = _dots(run.t, y, "held out", "data")
            forecast = _line(curve.t, curve.values[symbol], "forecast", "b")
            chart = _chart(finding.measurements, symbol, [held_out, forecast])
            # A flat tail spans so little that a good forecast could lie outside it. So the limits
            # take in the forecast too, as far as it stays within the range of the fitted data.
            fitted = finding.measurements.trajectory.values[symbol]
            in_view = np.clip(forecast.y, np.nanmin(fitted), np.nanmax(fitted))
            y_limits = limits_around(np.concatenate([y, in_view]))
            charts.append(replace(chart, y_limits=y_limits))
    return charts


def _recording_chart(
    measurements: Measurements, symbol: str, t: np.ndarray, y: np.ndarray
) -> Chart:
    before = t < measurements.window.start
    after = t > measurements.window.end
    inside = ~(before | after)
    draw = _dots if inside.sum() <= _FEW_ROWS else _line

    # The first series sets the limits. It is two corners with a gap between, so it draws nothing.
    corners_t = np.array([t[0], np.nan, t[-1]])
    corners_y = np.array([np.nanmin(y), np.nan, np.nanmax(y)])
    series = [Series(corners_t, corners_y, "", "data")]
    for rows in (before, after):
        if rows.any():
            series.append(_dots(t[rows], y[rows], "left out", "data"))
    for run in measurements.further_runs:
        columns = {**run.values, **run.inputs}
        series.append(draw(run.t, columns[symbol], "further runs", "b"))
    series.append(draw(t[inside], y[inside], "used", "a"))
    return _with_window(_chart(measurements, symbol, series), measurements, is_shaded=True)


def _left_out(measurements: Measurements, symbol: str) -> list[Series]:
    """The glitches and the stretches that PhysiX left out of the fit by itself."""
    t = measurements.recording.t
    y = measurements.recording.values[symbol]
    series = []
    is_glitch = np.isin(t, measurements.glitches)
    if is_glitch.any():
        # A series of this colour does not set the chart's limits.
        series.append(_dots(t[is_glitch], y[is_glitch], "glitch, left out", "b"))
    is_fitted = np.zeros(len(t), dtype=bool)
    for run_number, window in measurements.stretches:
        if run_number == measurements.run:
            is_fitted |= (window.start <= t) & (t <= window.end)
    is_cut = ~is_fitted & ~is_glitch
    if is_cut.any() and measurements.was_cut:
        series.append(_dots(t[is_cut], y[is_cut], "left out", "new"))
    return series


def _band(law: Law, index: int, measurements: Measurements) -> Band:
    """The law's curve for one run, with more points where a line would show corners."""
    run = measurements.experiments[index]
    t = run.t
    if _has_log_axis(measurements):
        t = np.union1d(t, np.geomspace(t[t > 0][0], t[-1], _CURVE_POINTS))
    elif len(t) < _CURVE_POINTS / len(measurements.experiments) ** 0.5:
        t = np.union1d(t, np.linspace(t[0], t[-1], _CURVE_POINTS))
    inputs = {name: np.interp(t, run.t, run.inputs[name]) for name in law.equation.inputs}
    return law.predict(t, inputs=inputs or None, run=index)


def _chart(measurements: Measurements, symbol: str, series: Sequence[Series]) -> Chart:
    column = measurements.all_columns[symbol]
    if column.is_run and measurements.further_runs:
        # The header names only one of the runs, such as a well, so the symbol is shown instead.
        column = replace(column, label=symbol)
    x_label = measurements.time.caption
    if _has_log_axis(measurements):
        x_label = f"log₁₀ of {x_label}"
        series = [_with_log_x(each) for each in series]
    return Chart(x_label, column.caption, tuple(series))


def _with_log_x(series: Series) -> Series:
    positive = np.where(series.x > 0, series.x, np.nan)
    with np.errstate(all="ignore"):
        return replace(series, x=np.log10(positive))


def _has_log_axis(measurements: Measurements) -> bool:
    """Whether x is a formula's argument that spans decades, with most samples at its low end."""
    x = measurements.trajectory.t
    is_argument = any(_is_argument(measurements, column) for column in measurements.inputs.values())
    if not is_argument or x[0] < 0:
        return False
    return bool(np.median(x) < x[-1] / 20 and x[x > 0][0] < x[-1] / 300)


def _is_argument(measurements: Measurements, column: Column) -> bool:
    """Whether an input is the column of the x axis again, as a formula's argument is."""
    return column.position == measurements.time.position


def _with_window(chart: Chart, measurements: Measurements, is_shaded: bool) -> Chart:
    """Let a visitor drag across the chart, and shade what is left out of the first run."""
    chart = replace(chart, is_selectable=not _has_log_axis(measurements))
    if not is_shaded:
        return chart
    return replace(chart, shaded=tuple((each.start, each.end) for each in measurements.left_out))


def _dots(t: np.ndarray, y: np.ndarray, label: str, colour: str) -> Series:
    rows = _rows_to_draw(y)
    return Series(t[rows], y[rows], label, colour, "dots")


def _line(t: np.ndarray, y: np.ndarray, label: str, colour: str) -> Series:
    rows = _rows_to_draw(y)
    return Series(t[rows], y[rows], label, colour, "line")


def _line_with_band(band: Band, symbol: str) -> Series:
    y = band.values[symbol]
    rows = _rows_to_draw(y)
    spread = (band.lower[symbol][rows], band.upper[symbol][rows])
    return Series(band.t[rows], y[rows], "law, 95% band", "a", spread=spread)


def _rows_to_draw(y: np.ndarray) -> np.ndarray:
    """The finite rows or, if they are many, those of each bucket's lowest and highest value."""
    rows = np.flatnonzero(np.isfinite(y))
    if len(rows) <= 2 * _BUCKETS:
        return rows
    bucket_size = math.ceil(len(rows) / _BUCKETS)
    padding = -len(rows) % bucket_size
    buckets = np.pad(y[rows], (0, padding), mode="edge").reshape(-1, bucket_size)
    # Shape (n_buckets, 2): where each bucket's two extremes are, the earlier first.
    within_bucket = np.sort(np.column_stack([buckets.argmin(axis=1), buckets.argmax(axis=1)]))
    bucket_starts = bucket_size * np.arange(len(buckets))
    extremes = (bucket_starts[:, None] + within_bucket).ravel()
    return rows[np.minimum(extremes, len(rows) - 1)]
