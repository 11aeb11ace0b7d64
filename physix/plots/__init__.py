"""Pictures of records, drawn with matplotlib: whole figures for files, inline SVG for the page."""

from physix.plots.chart import Chart, Series
from physix.plots.charts import (
    comparison_charts,
    fit_charts,
    held_out_charts,
    match_chart,
    record_charts,
    shown_turn,
)
from physix.plots.figures import (
    chart_figure,
    comparison_figure,
    figure_bytes,
    record_figure,
    save_comparison_plot,
    save_figure,
    save_record_plot,
)
from physix.plots.svg import chart_svg

__all__ = [
    "Chart",
    "Series",
    "chart_figure",
    "chart_svg",
    "comparison_charts",
    "comparison_figure",
    "figure_bytes",
    "fit_charts",
    "held_out_charts",
    "match_chart",
    "record_charts",
    "record_figure",
    "save_comparison_plot",
    "save_figure",
    "save_record_plot",
    "shown_turn",
]
