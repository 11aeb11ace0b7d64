"""A benchmark's summary as a figure."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from physix.bench.summary import Summary
from physix.bench.table import shares
from physix.plots.chart import COLOURS, style_axes


def bench_figure(summary: Summary) -> Figure:
    """Each player's share of each outcome, with its 95% interval."""
    players = summary["players"]
    outcomes = shares(summary)
    height = 1.4 + len(outcomes) * (0.3 + 0.12 * len(players))
    figure = Figure(figsize=(7.5, height), layout="constrained")
    axes = figure.subplots()
    style_axes(axes)
    thickness = 0.8 / len(players)
    for index, player in enumerate(players):
        rates = [line[index] or {} for line in outcomes.values()]
        value, low, high = (
            np.array([r.get(k, 0.0) for r in rates]) for k in ("value", "low", "high")
        )
        axes.barh(
            np.arange(len(outcomes)) + (index + 0.5) * thickness - 0.4,
            value,
            0.9 * thickness,
            xerr=(value - low, high - value),
            color=(COLOURS["a"], COLOURS["b"], COLOURS["goal"], f"C{index + 2}")[min(index, 3)],
            ecolor=COLOURS["text"],
            label=f"{player['model']} ({player['episodes']} episodes)",
        )
    axes.set_yticks(range(len(outcomes)), list(outcomes))
    axes.invert_yaxis()
    axes.set(xlim=(0, 1.02), xlabel="Share of episodes, with 95% interval")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_title(
        f"{summary['rules']} rules, noise {summary['noise']:g}", loc="left", fontweight="bold"
    )
    for text in figure.legend(loc="outside lower center", ncols=2, frameon=False).get_texts():
        text.set_parse_math(False)
    return figure
