"""Draws a chart as inline SVG for the page, with matplotlib's ticks and line styles.

It makes no matplotlib figure, whose axes and text take 100 ms, and so is fast enough to run for
many visitors at every turn.
"""

from typing import NamedTuple

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.ticker import Locator, ScalarFormatter
from matplotlib.transforms import Bbox, BboxTransform, Transform

from physix.plots.chart import (
    COLOURS,
    PLAIN_POWERS,
    SHADE_OPACITY,
    Chart,
    Limits,
    Series,
    clip_to_drawable,
    locators,
    to_line,
)

WIDTH = 560
HEIGHT = 200
# The edges of the plotting area. In SVG, y grows downwards.
LEFT = 36
RIGHT = WIDTH - 8
TOP = 12
BOTTOM = HEIGHT - 22

_CSS_VARIABLES = {colour: f"var(--plot-{name})" for name, colour in COLOURS.items()}
_SVG_COMMANDS = {Path.MOVETO: "M", Path.LINETO: "L"}


class _Ticks(NamedTuple):
    positions: np.ndarray
    labels: list[str]
    scale: str
    """The factor or offset that the labels share, if any."""


def chart_svg(chart: Chart) -> str:
    """An `<svg>` element without axis titles or legend, coloured by CSS variables (`--plot-a`)."""
    x_limits, y_limits = chart.limits()
    x_locator, y_locator = locators(chart.whole_x)
    x_ticks = _ticks(x_locator, x_limits, ends=(LEFT, RIGHT))
    y_ticks = _ticks(y_locator, y_limits, ends=(BOTTOM, TOP))
    ends = f' data-from="{x_limits[0]!r}" data-to="{x_limits[1]!r}"' if chart.is_selectable else ""
    width = RIGHT - LEFT
    height = BOTTOM - TOP
    # The inner <svg> clips the curves. A clip path would need an id that is unique on the page.
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" preserveAspectRatio="none" aria-hidden="true"{ends}>'
        f"{_grid(x_ticks, y_ticks)}{_labels(x_ticks, y_ticks)}"
        f'<svg x="{LEFT}" y="{TOP}" width="{width}" height="{height}" '
        f'viewBox="{LEFT} {TOP} {width} {height}">{_curves(chart, x_limits, y_limits)}</svg></svg>'
    )


def _ticks(locator: Locator, limits: Limits, ends: Limits) -> _Ticks:
    """`ends` are the positions in the picture of the two `limits`."""
    low, high = limits
    values = [value for value in locator.tick_values(low, high) if low <= value <= high]
    formatter = ScalarFormatter(useMathText=False)
    formatter.set_powerlimits(PLAIN_POWERS)
    formatter.create_dummy_axis()
    formatter.axis.set_view_interval(low, high)  # type: ignore[union-attr]
    labels = formatter.format_ticks(values)
    return _Ticks(np.interp(values, limits, ends), labels, formatter.get_offset())


def _grid(x_ticks: _Ticks, y_ticks: _Ticks) -> str:
    vertical = "".join(f"M{x:.1f} {TOP}V{BOTTOM}" for x in x_ticks.positions)
    horizontal = "".join(f"M{LEFT} {y:.1f}H{RIGHT}" for y in y_ticks.positions)
    return f'<path d="{vertical}{horizontal}" style="stroke: var(--plot-grid)"/>'


def _labels(x_ticks: _Ticks, y_ticks: _Ticks) -> str:
    texts = []
    for x, label in zip(x_ticks.positions, x_ticks.labels, strict=True):
        texts.append(_text(x, BOTTOM + 10, label, anchor="middle"))
    for y, label in zip(y_ticks.positions, y_ticks.labels, strict=True):
        texts.append(_text(LEFT - 5, y, label, anchor="end"))
    texts.append(_text(RIGHT, HEIGHT - 2, x_ticks.scale, anchor="end"))
    texts.append(_text(LEFT, TOP - 6, y_ticks.scale, anchor="start"))
    return "".join(texts)


def _text(x: float, y: float, text: str, anchor: str) -> str:
    if not text:
        return ""
    return f'<text x="{x:.1f}" y="{y:.1f}" dy=".35em" text-anchor="{anchor}">{text}</text>'


def _curves(chart: Chart, x_limits: Limits, y_limits: Limits) -> str:
    """From back to front: the shaded ranges of x, the intervals, and the lines and dots."""
    data_area = Bbox(np.transpose([x_limits, y_limits]))
    to_page = BboxTransform(data_area, Bbox.from_extents(LEFT, BOTTOM, RIGHT, TOP))
    lines = [to_line(series, y_limits) for series in chart.series]
    paths = [_shaded_range(span, x_limits) for span in chart.shaded]
    paths += [_shaded_interval(series, y_limits, to_page) for series in chart.series]
    paths += [_line(line, to_page) for line in sorted(lines, key=Line2D.get_zorder)]
    return "".join(paths)


def _line(line: Line2D, to_page: Transform) -> str:
    points = to_page.transform(line.get_xydata())
    if line.get_marker() == "o":
        # A dot is a stroke of no length. So all are one path, and not a <circle> each.
        dots = points[np.isfinite(points).all(axis=1)].tolist()
        commands = "".join(f"M{x:.1f} {y:.1f}h0" for x, y in dots)
        width = line.get_markersize()
    else:
        commands = _path_commands(points)
        width = line.get_linewidth()
    colour = _CSS_VARIABLES[str(line.get_color())]
    stroke = 'stroke-dasharray="5 3"' if line.is_dashed() else 'stroke-linecap="round"'
    return (
        f'<path d="{commands}" fill="none" stroke="{colour}" {stroke} '
        f'stroke-width="{width}" opacity="{line.get_alpha() or 1}"/>'
    )


def _shaded_interval(series: Series, y_limits: Limits, to_page: Transform) -> str:
    if series.spread is None:
        return ""
    lower, upper = (clip_to_drawable(end, y_limits) for end in series.spread)
    finite = np.isfinite(series.x) & np.isfinite(lower) & np.isfinite(upper)
    lower_edge = np.column_stack([series.x, lower])[finite]
    upper_edge = np.column_stack([series.x, upper])[finite]
    outline = to_page.transform(np.concatenate([lower_edge, upper_edge[::-1]]))
    fill = f"var(--plot-{series.colour})"
    return f'<path d="{_path_commands(outline)}" fill="{fill}" opacity="{SHADE_OPACITY}"/>'


def _shaded_range(span: Limits, x_limits: Limits) -> str:
    left, right = np.interp(span, x_limits, (LEFT, RIGHT))
    outline = f"M{left:.1f} {TOP}H{right:.1f}V{BOTTOM}H{left:.1f}z"
    paint = f'fill="var(--plot-data)" opacity="{SHADE_OPACITY}"'
    return f'<path class="px-left-out" d="{outline}" {paint}/>'


def _path_commands(points: np.ndarray) -> str:
    """A line through `points`, broken at gaps, and without those too close to tell apart."""
    path = Path(points).cleaned(remove_nans=True, simplify=True)
    codes = np.asarray(path.codes).tolist()
    vertices = np.asarray(path.vertices).tolist()
    return "".join(
        f"{_SVG_COMMANDS[code]}{x:.1f} {y:.1f}"
        for code, (x, y) in zip(codes, vertices, strict=True)
        if code  # The last is `Path.STOP`, which is zero.
    )
