"""A chart as plain data, and the colours and styles that `figures` and `svg` both draw it in."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

# Blue, orange and green stay distinct under the common kinds of colour blindness.
COLOURS = {
    "text": "#475569",
    "grid": "#e2e8f0",
    "data": "#64748b",
    "new": "#0d9488",
    "a": "#4f46e5",
    "b": "#ea580c",
    "goal": "#059669",
}

# More dots than this run together, and are drawn as a thin line.
MAX_DOTS = 1200

SHADE_OPACITY = 0.18

# Between these powers of ten, numbers on an axis are written out.
PLAIN_POWERS = (-3, 5)

Limits = tuple[float, float]
Style = Literal["dots", "line", "dashed", "band"]


@dataclass(frozen=True, eq=False)
class Series:
    x: np.ndarray
    y: np.ndarray
    label: str
    colour: str
    """A key of `COLOURS`."""
    style: Style = "line"
    spread: tuple[np.ndarray, np.ndarray] | None = None
    """The lower and upper ends of an interval around `y`, which is shaded."""


@dataclass(frozen=True, eq=False)
class Chart:
    x_label: str
    y_label: str
    series: tuple[Series, ...]
    y_limits: Limits | None = None
    whole_x: bool = False
    """Whether the ticks of x are whole numbers only."""
    shaded: tuple[Limits, ...] = ()
    """Ranges of x."""
    is_selectable: bool = False
    """Whether a visitor may drag across it to choose a range of x. See your_data.js."""

    def limits(self) -> tuple[Limits, Limits]:
        """The limits of x and of y.

        Only the data sets them, so that a wild prediction cannot squash it. The data is every
        series that has the colour of the first, or the colour "new".
        """
        data_colours = (self.series[0].colour, "new")
        data = [series for series in self.series if series.colour in data_colours]
        x_limits = _span(np.concatenate([series.x for series in data]), margin=0.015)
        if self.y_limits:
            return x_limits, self.y_limits
        return x_limits, limits_around(np.concatenate([series.y for series in data]))

    def legend(self) -> list[Series]:
        """One series for each label."""
        by_label = {series.label: series for series in self.series if series.label}
        return list(by_label.values())


def limits_around(y: np.ndarray) -> Limits:
    return _span(y, margin=0.15)


def _span(values: np.ndarray, margin: float) -> Limits:
    finite = values[np.isfinite(values)]
    low = float(finite.min()) if finite.size else 0.0
    high = float(finite.max()) if finite.size else 1.0
    pad = margin * ((high - low) or abs(high) or 1.0)
    return low - pad, high + pad


def locators(whole_x: bool) -> tuple[MaxNLocator, MaxNLocator]:
    """What places the ticks of x and of y."""
    x_locator = MaxNLocator(8, steps=[1, 2, 5], integer=whole_x)
    y_locator = MaxNLocator(6, steps=[1, 2, 2.5, 5])
    return x_locator, y_locator


def clip_to_drawable(y: np.ndarray, limits: Limits) -> np.ndarray:
    """Clip far outside `limits`, since renderers overflow on a curve that runs off to 1e300."""
    low, high = limits
    return np.clip(y, low - 50 * (high - low), high + 50 * (high - low))


def to_line(series: Series, y_limits: Limits) -> Line2D:
    y = clip_to_drawable(series.y, y_limits)
    line = Line2D(series.x, y, color=COLOURS[series.colour], label=series.label, snap=False)
    if series.style == "dashed":
        line.set(linewidth=1.2, dashes=(4, 2.5), zorder=2.6)
    elif series.style == "band":
        line.set(linewidth=5.5, alpha=0.4, solid_capstyle="round")
    elif series.style == "line":
        line.set(linewidth=1.8, solid_capstyle="round", zorder=2.5)
    elif len(y) > MAX_DOTS:
        line.set(linewidth=0.7)
    else:
        is_data = series.colour in ("data", "new")
        size = 5.0 if is_data else 8.0
        alpha = 0.55 if is_data else 1.0
        line.set(linestyle="none", marker="o", markersize=size, markeredgewidth=0, alpha=alpha)
    return line
