"""The figure that is saved for a finding: its fit and residuals, and its forecast or plate map."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from physix.lab.finding import Finding
from physix.lab.report.plate import PlateMap
from physix.plots.chart import Chart
from physix.plots.figures import chart_figure
from physix.plots.measured import forecast_charts, input_charts, law_charts, residual_charts


def finding_figure(finding: Finding) -> Figure:
    charts = []
    for fit, residuals in zip(law_charts(finding), residual_charts(finding), strict=True):
        charts.append(fit)
        charts.append(Chart(residuals.x_label, "residual", residuals.series))
    charts += input_charts(finding.measurements)
    title = f"{finding.title or 'Law'}: R² = {finding.law.match:.4f}"
    plates = finding.plate_maps
    if plates:
        return chart_figure({title: charts}, beside=partial(_draw_plate, plates[0]))
    return chart_figure({title: charts, "Forecast": forecast_charts(finding)})


def _draw_plate(plate: PlateMap, axes: Axes) -> None:
    """A heat map of one constant over the wells of a plate, with each well's value."""
    # The colour scale is wider than the shares' 0 to 1, so that text is legible on every well.
    axes.imshow(plate.shares, cmap="Blues", vmin=-0.1, vmax=1.6)
    axes.set_title(plate.caption, loc="left", pad=24, fontweight="bold", parse_math=False)
    axes.set_xticks(range(len(plate.columns)), [str(number) for number in plate.columns])
    axes.set_yticks(range(len(plate.rows)), plate.rows)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    size = min(9.0, 80 / len(plate.columns))
    for row, column in np.ndindex(plate.values.shape):
        axes.text(column, row, plate.cell(row, column), ha="center", va="center", fontsize=size)
