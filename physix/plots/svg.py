"""Charts as inline SVG, cheap enough to draw for a crowd at every turn.

Nearly all of a figure's 100 ms goes into building its axes and measuring their text. Here
matplotlib chooses the ticks and draws the lines with no figure, and the browser sets the text.
"""

import io
import re
from collections.abc import Iterable

import numpy as np
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.lines import Line2D
from matplotlib.ticker import Locator, ScalarFormatter
from matplotlib.transforms import Bbox, BboxTransform, Transform

from physix.plots.chart import COLOURS, PLAIN_POWERS, Chart, Limits, locators, to_line

WIDTH, HEIGHT = 560, 200
LEFT, RIGHT, TOP, BOTTOM = 36, WIDTH - 8, 12, HEIGHT - 22

_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_PATH = re.compile(r"<path [^>]*/>")
_NEEDLESS_DIGITS = re.compile(r"(?<=\.\d\d)\d+(?= )")


def chart_svg(chart: Chart) -> str:
    """An `<svg>` element without axis titles or legend, coloured by CSS variables (`--plot-a`)."""
    x_limits, y_limits = chart.limits()
    x_locator, y_locator = locators(chart.whole_x)
    xs, x_labels, x_scale = _ticks(x_locator, x_limits, (LEFT, RIGHT))
    ys, y_labels, y_scale = _ticks(y_locator, y_limits, (BOTTOM, TOP))
    grid = [f"M{x:.1f} {TOP}V{BOTTOM}" for x in xs] + [f"M{LEFT} {y:.1f}H{RIGHT}" for y in ys]
    labels = [
        *(_text(x, BOTTOM + 10, label, "middle") for x, label in zip(xs, x_labels, strict=True)),
        *(_text(LEFT - 5, y, label, "end") for y, label in zip(ys, y_labels, strict=True)),
        _text(RIGHT, HEIGHT - 2, x_scale, "end"),
        _text(LEFT, TOP - 6, y_scale, "start"),
    ]

    # The renderer counts upwards from the bottom.
    area = Bbox.from_extents(LEFT, HEIGHT - BOTTOM, RIGHT, HEIGHT - TOP)
    to_page = BboxTransform(Bbox(np.transpose([x_limits, y_limits])), area)
    curves = _paths((to_line(series, y_limits) for series in chart.series), to_page)
    width, height = RIGHT - LEFT, BOTTOM - TOP
    # The inner <svg> clips the curves. A clip path would need an id that is unique on the page.
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" preserveAspectRatio="none" aria-hidden="true">'
        f'<path d="{"".join(grid)}" style="stroke: var(--plot-grid)"/>{"".join(labels)}'
        f'<svg x="{LEFT}" y="{TOP}" width="{width}" height="{height}" '
        f'viewBox="{LEFT} {TOP} {width} {height}">{curves}</svg></svg>'
    )


def _ticks(locator: Locator, limits: Limits, ends: Limits) -> tuple[np.ndarray, list[str], str]:
    """Their places between `ends`, their labels, and the factor or offset that those share."""
    values = [v for v in locator.tick_values(*limits) if limits[0] <= v <= limits[1]]
    formatter = ScalarFormatter(useMathText=False)
    formatter.set_powerlimits(PLAIN_POWERS)
    formatter.create_dummy_axis()
    formatter.axis.set_view_interval(*limits)  # type: ignore[union-attr]
    labels = formatter.format_ticks(values)
    return np.interp(values, limits, ends), labels, formatter.get_offset()


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return text and f'<text x="{x:.1f}" y="{y:.1f}" dy=".35em" text-anchor="{anchor}">{text}</text>'


def _paths(lines: Iterable[Line2D], to_page: Transform) -> str:
    out = io.StringIO()
    renderer = RendererSVG(WIDTH, HEIGHT, out, metadata=_NO_METADATA)
    for line in sorted(lines, key=Line2D.get_zorder):
        line.set_transform(to_page)
        if line.get_marker() == "o":
            _markers_to_strokes(line)
        line.draw(renderer)
    renderer.finalize()
    svg = _NEEDLESS_DIGITS.sub("", "".join(_PATH.findall(out.getvalue())))
    for name, colour in COLOURS.items():
        svg = svg.replace(colour, f"var(--plot-{name})")
    return svg


def _markers_to_strokes(line: Line2D) -> None:
    """Dots as strokes of no length: one path, where markers would be an element each."""
    x, y = np.repeat(line.get_xydata(), 3, axis=0).T
    y[2::3] = np.nan
    line.set(data=(x, y), marker="none", linestyle="-", solid_capstyle="round")
    line.set_linewidth(line.get_markersize())
    line.get_path().should_simplify = False
