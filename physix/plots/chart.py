"""A chart as plain data, and the matplotlib pieces that draw one."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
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


@dataclass(frozen=True, eq=False)
class Series:
    x: np.ndarray
    y: np.ndarray
    label: str
    colour: str
    """A key of `COLOURS`."""
    style: Literal["dots", "line", "dashed", "band"] = "line"
    spread: tuple[np.ndarray, np.ndarray] | None = None
    """The lower and upper ends of an interval around `y`, which is shaded."""


@dataclass(frozen=True, eq=False)
class Chart:
    x_label: str
    y_label: str
    series: tuple[Series, ...]
    """The first colour and new data set the limits, so that a wild guess cannot squash them."""
    y_limits: Limits | None = None
    whole_x: bool = False

    def limits(self) -> tuple[Limits, Limits]:
        reference = [s for s in self.series if s.colour in (self.series[0].colour, "new")]
        x = _span(np.concatenate([s.x for s in reference]), margin=0.015)
        return x, self.y_limits or _span(np.concatenate([s.y for s in reference]), margin=0.15)

    def legend(self) -> list[Series]:
        """One series for each label."""
        return list({s.label: s for s in self.series if s.label}.values())


def _span(values: np.ndarray, margin: float) -> Limits:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    pad = margin * ((high - low) or abs(high) or 1.0)
    return low - pad, high + pad


def style_axes(axes: Axes) -> None:
    axes.spines[:].set_visible(False)
    axes.grid(color=COLOURS["grid"], linewidth=0.7)
    axes.set_axisbelow(True)
    axes.tick_params(length=0, pad=6, labelcolor=COLOURS["text"])
    axes.ticklabel_format(scilimits=PLAIN_POWERS)
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set(color=COLOURS["text"], parse_math=False)


def locators(whole_x: bool) -> tuple[MaxNLocator, MaxNLocator]:
    return MaxNLocator(8, steps=[1, 2, 5], integer=whole_x), MaxNLocator(6, steps=[1, 2, 2.5, 5])


def in_reach(y: np.ndarray, limits: Limits) -> np.ndarray:
    """Renderers overflow on a curve that runs off to 1e300."""
    low, high = limits
    return np.clip(y, low - 50 * (high - low), high + 50 * (high - low))


def to_line(series: Series, y_limits: Limits) -> Line2D:
    y = in_reach(series.y, y_limits)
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
        size, alpha = (5.0, 0.55) if series.colour in ("data", "new") else (8.0, 1.0)
        line.set(linestyle="none", marker="o", markersize=size, markeredgewidth=0, alpha=alpha)
    return line
