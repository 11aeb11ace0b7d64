"""Charts as inline SVG, cheap enough to draw for a crowd at every turn.

Nearly all of a figure's cost lies in its axes and their numbers, which do not change during an
episode. So the frame is drawn once and kept, and a turn draws only its lines.
"""

import io
import re
from collections.abc import Iterable
from functools import cache, lru_cache

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox, BboxTransform

from physix.plots.chart import COLOURS, DRAWING, Chart, Limits, set_scales, style_axes, to_line

WIDTH, HEIGHT = 560, 200
# Fixed margins, since a layout engine would draw everything twice.
PLOT_AREA = Bbox.from_extents(36, 22, WIDTH - 8, HEIGHT - 12)

_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
# Ids would clash between the charts of a page, and the page has its own fonts.
_UNWANTED = re.compile(r' (id|clip-path)="[^"]*"|font-[a-z]+: [^;"]*;? ?|(?<=\.\d\d)\d+(?= )')


def chart_svg(chart: Chart) -> str:
    """An `<svg>` element without axis titles or legend, coloured by CSS variables (`--plot-a`)."""
    x_limits, y_limits = chart.limits()
    to_page = BboxTransform(Bbox(np.transpose([x_limits, y_limits])), PLOT_AREA)
    lines = [_without_markers(to_line(series, y_limits)) for series in chart.series]
    for line in lines:
        line.set_transform(to_page)
    with DRAWING:
        frame = _frame(x_limits, y_limits, chart.whole_x)
        curves = _render(sorted(lines, key=Artist.get_zorder))
    left, top, width, height = PLOT_AREA.x0, HEIGHT - PLOT_AREA.y1, *PLOT_AREA.size
    # The inner <svg> clips the curves.
    return (
        f'<svg viewBox="0 0 {WIDTH} {HEIGHT}" aria-hidden="true">{frame}'
        f'<svg x="{left}" y="{top}" width="{width}" height="{height}" '
        f'viewBox="{left} {top} {width} {height}">{curves}</svg></svg>'
    )


@lru_cache(maxsize=256)
def _frame(x_limits: Limits, y_limits: Limits, whole_x: bool) -> str:
    axes = _axes()
    set_scales(axes, x_limits, y_limits, whole_x)
    return _render([axes.xaxis, axes.yaxis])


@cache
def _axes() -> Axes:
    """Used again for every frame: building axes costs twice as much as drawing them."""
    figure = Figure(figsize=(WIDTH / 72, HEIGHT / 72), dpi=72)
    FigureCanvasSVG(figure)
    axes = figure.add_axes(PLOT_AREA.transformed(figure.transFigure.inverted()).bounds)
    style_axes(axes)
    return axes


def _without_markers(line: Line2D) -> Line2D:
    """Dots as strokes of no length: one path, where markers would be an element each."""
    if line.get_marker() == "o":
        x, y = np.repeat(line.get_xydata(), 3, axis=0).T
        y[2::3] = np.nan
        line.set(data=(x, y), marker="none", linestyle="-", solid_capstyle="round")
        line.set_linewidth(line.get_markersize())
    return line


def _render(artists: Iterable[Artist]) -> str:
    out = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none", "path.simplify": False}):
        renderer = RendererSVG(WIDTH, HEIGHT, out, metadata=_NO_METADATA)
        for artist in artists:
            artist.draw(renderer)
        renderer.finalize()
    body = out.getvalue().partition("</defs>")[2].rpartition("</g>")
    svg = _UNWANTED.sub("", body[0] + body[1])
    for name, colour in COLOURS.items():
        svg = svg.replace(colour, f"var(--plot-{name})")
    return svg
