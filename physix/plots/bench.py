"""A benchmark's summary as a figure."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from physix.plots.chart import COLOURS, style_axes


def bench_figure(summary: Mapping[str, Any]) -> Figure:
    """Each player's share of each outcome, with its 95% interval."""
    players = summary["players"]
    outcomes = list(players[0]["rates"])
    height = 1.4 + 0.3 * len(outcomes) * max(1.4, len(players))
    figure = Figure(figsize=(7.5, height), layout="constrained")
    axes = figure.subplots()
    style_axes(axes)
    thickness = 0.8 / len(players)
    for index, player in enumerate(players):
        rates = [player["rates"][name] or {} for name in outcomes]
        value, low, high = (
            np.array([r.get(k, 0.0) for r in rates]) for k in ("value", "low", "high")
        )
        axes.barh(
            np.arange(len(outcomes)) + (index + 0.5) * thickness - 0.4,
            value,
            0.9 * thickness,
            xerr=(value - low, high - value),
            color=(COLOURS["a"], COLOURS["b"], COLOURS["goal"], f"C{index}")[min(index, 3)],
            ecolor=COLOURS["text"],
            label=f"{player['model']} ({player['episodes']} episodes)",
        )
    axes.set_yticks(
        range(len(outcomes)), [name.replace("odebench_", "ODEBench: ") for name in outcomes]
    )
    axes.invert_yaxis()
    axes.set(xlim=(0, 1.02), xlabel="Share of episodes, with 95% interval")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_title(
        f"{summary['rules']} rules, noise {summary['noise']:g}", loc="left", fontweight="bold"
    )
    for text in figure.legend(loc="outside lower center", ncols=2, frameon=False).get_texts():
        text.set_parse_math(False)
    return figure
