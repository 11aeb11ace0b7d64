"""Charts as inline SVG, cheap enough to draw for a crowd at every turn.

Nearly all of a figure's 100 ms goes into building its axes and measuring their text. Here
matplotlib chooses the ticks and thins the lines with no figure, and the browser sets the text.
"""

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
    in_reach,
    locators,
    to_line,
)

WIDTH, HEIGHT = 560, 200
LEFT, RIGHT, TOP, BOTTOM = 36, WIDTH - 8, 12, HEIGHT - 22

_VARIABLES = {colour: f"var(--plot-{name})" for name, colour in COLOURS.items()}
_COMMANDS = {Path.MOVETO: "M", Path.LINETO: "L"}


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

    area = Bbox.from_extents(LEFT, BOTTOM, RIGHT, TOP)
    to_page = BboxTransform(Bbox(np.transpose([x_limits, y_limits])), area)
    lines = sorted((to_line(series, y_limits) for series in chart.series), key=Line2D.get_zorder)
    curves = "".join(_shade(series, y_limits, to_page) for series in chart.series)
    curves += "".join(_path(line, to_page) for line in lines)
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


def _path(line: Line2D, to_page: Transform) -> str:
    points = to_page.transform(line.get_xydata())
    width = line.get_linewidth()
    if line.get_marker() == "o":
        # Strokes of no length: one path, where circles would be an element each.
        dots = points[np.isfinite(points).all(axis=1)].tolist()
        steps, width = "".join(f"M{x:.1f} {y:.1f}h0" for x, y in dots), line.get_markersize()
    else:
        steps = _steps(points)
    stroke = 'stroke-dasharray="5 3"' if line.is_dashed() else 'stroke-linecap="round"'
    return (
        f'<path d="{steps}" fill="none" stroke="{_VARIABLES[str(line.get_color())]}" {stroke} '
        f'stroke-width="{width}" opacity="{line.get_alpha() or 1}"/>'
    )


def _shade(series: Series, y_limits: Limits, to_page: Transform) -> str:
    if series.spread is None:
        return ""
    rows = np.column_stack([series.x, *(in_reach(end, y_limits) for end in series.spread)])
    rows = rows[np.isfinite(rows).all(axis=1)]
    outline = to_page.transform(np.concatenate([rows[:, [0, 1]], rows[::-1, [0, 2]]]))
    fill = f"var(--plot-{series.colour})"
    return f'<path d="{_steps(outline)}" fill="{fill}" opacity="{SHADE_OPACITY}"/>'


def _steps(points: np.ndarray) -> str:
    """A line through `points`, broken at gaps, and without those too close to tell apart."""
    path = Path(points).cleaned(remove_nans=True, simplify=True)
    steps = zip(np.asarray(path.codes).tolist(), np.asarray(path.vertices).tolist(), strict=True)
    return "".join(f"{_COMMANDS[code]}{x:.1f} {y:.1f}" for code, (x, y) in steps if code)
