"""Charts of a measured file, and of the law found for it."""

import numpy as np
from matplotlib.figure import Figure

from physix.lab import Finding, text_exports
from physix.lab.measuring import Measurements
from physix.plots.chart import Chart, Series
from physix.plots.figures import chart_figure, figure_bytes

# Two points for each pixel of a wide chart.
_BUCKETS = 1500
# So few rows are shown one by one, since a line would hide how few they are.
_FEW = 60


def recording_charts(measurements: Measurements) -> list[Chart]:
    """The whole run, with the chosen window picked out. A glitch would flatten all the rest."""
    recording, window = measurements.recording, measurements.window
    sound = ~np.isin(recording.t, measurements.glitches)
    t = recording.t[sound]
    before, after = t < window.start, t > window.end
    inside = ~(before | after)

    def chart(symbol: str, y: np.ndarray) -> Chart:
        # Two corners with a gap between them draw nothing, and set the limits.
        corners = np.array([[t[0], np.nan, t[-1]], [y.min(), np.nan, y.max()]])
        left_out = [_dots(t[r], y[r], "left out", "data") for r in (before, after) if r.any()]
        draw = _dots if inside.sum() <= _FEW else _line
        used = draw(t[inside], y[inside], "used", "a")
        return _chart(
            measurements, symbol, Series(corners[0], corners[1], "", "data"), *left_out, used
        )

    return [chart(symbol, y[sound]) for symbol, y in recording.values.items()]


def law_charts(finding: Finding) -> list[Chart]:
    run, curve = finding.measurements.trajectory, finding.law.curves[0]
    return [
        _chart(
            finding.measurements,
            symbol,
            _dots(run.t, y, "measured", "data"),
            _line(curve.t, curve.values[symbol], "law"),
        )
        for symbol, y in run.values.items()
    ]


def residual_charts(finding: Finding) -> list[Chart]:
    run, curve = finding.measurements.trajectory, finding.law.curves[0]
    zero = Series(run.t[[0, -1]], np.zeros(2), "", "a", "dashed")
    return [
        _chart(
            finding.measurements,
            symbol,
            _dots(run.t, y - curve.values[symbol], "measured − law", "data"),
            zero,
        )
        for symbol, y in run.values.items()
    ]


def forecast_charts(finding: Finding) -> list[Chart]:
    """Empty if nothing was held out."""
    verdict = finding.verdict
    return [
        _chart(
            finding.measurements,
            symbol,
            _dots(run.t, y, "held out", "data"),
            _line(curve.t, curve.values[symbol], "forecast", "b"),
        )
        for run, curve in zip(verdict.held_out, verdict.predicted, strict=False)
        for symbol, y in run.values.items()
    ]


def finding_figure(finding: Finding) -> Figure:
    return chart_figure(
        {
            f"Law: R² = {finding.law.match:.4f}": law_charts(finding),
            "Residuals": residual_charts(finding),
            "Forecast": forecast_charts(finding),
        }
    )


def export_files(finding: Finding) -> dict[str, bytes]:
    """All that can be taken away, by file name: the text exports and the figure."""
    files = {name: text.encode() for name, text in text_exports(finding).items()}
    return files | {"figure.png": figure_bytes(finding_figure(finding))}


def _chart(measurements: Measurements, symbol: str, *series: Series) -> Chart:
    return Chart(measurements.series.time.caption, measurements.columns[symbol].caption, series)


def _dots(t: np.ndarray, y: np.ndarray, label: str, colour: str) -> Series:
    return Series(*_envelope(t, y), label, colour, "dots")


def _line(t: np.ndarray, y: np.ndarray, label: str, colour: str = "a") -> Series:
    return Series(*_envelope(t, y), label, colour)


def _envelope(t: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest point of each bucket, which draws the same picture as all of them."""
    if len(t) <= 2 * _BUCKETS:
        return t, y
    size = -(-len(t) // _BUCKETS)
    buckets = np.pad(np.nan_to_num(y), (0, -len(y) % size), mode="edge").reshape(-1, size)
    extremes = np.sort([buckets.argmin(axis=1), buckets.argmax(axis=1)], axis=0)
    rows = np.minimum((extremes + size * np.arange(len(buckets))).T.ravel(), len(t) - 1)
    return t[rows], y[rows]
