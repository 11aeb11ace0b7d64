"""The charts of records. Each function gives one chart for each variable, the main one first."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from physix.episode import CONVERGED, Record, predictions
from physix.plots.chart import Chart, Series

Turn = Mapping[str, Any]


def shown_turn(record: Record) -> Turn | None:
    """The best turn once the episode is over. Until then, the latest that could be read."""
    if record["truth"] or record["verdict"]:
        best = [turn for turn in record["turns"] if turn["turn"] == record["best_turn"]]
        if best:
            return best[0]
    return next((turn for turn in reversed(record["turns"]) if not turn["error"]), None)


def fit_charts(record: Record, turns: Mapping[str, Turn | None]) -> list[Chart]:
    """The observed data, under the prediction of each of one or two `turns`, keyed by label."""
    problem = record["problem"]
    curves = [
        (label, colour, predictions(record, turn))
        for (label, turn), colour in zip(turns.items(), "ab", strict=False)
        if turn
    ]

    def chart(name: str) -> Chart:
        observed = [
            _series(experiment["t"], experiment["values"][name], "observed", "data", "dots")
            for experiment in problem["experiments"]
        ]
        predicted = [
            Series(simulation.t, simulation.values[name], label, colour)
            for label, colour, simulations in curves
            for simulation in simulations
        ]
        return Chart("t", name, (*observed, *predicted))

    return [chart(name) for name in problem["variables"]]


def record_charts(record: Record) -> list[Chart]:
    """Observed against predicted."""
    turn = shown_turn(record)
    return fit_charts(record, {f"predicted, turn {turn['turn']}": turn} if turn else {})


def comparison_charts(records: Mapping[str, Record]) -> list[Chart]:
    """The predictions of two runs, keyed by label, over the data that both saw."""
    turns = {label: shown_turn(record) for label, record in records.items()}
    return fit_charts(next(iter(records.values())), turns)


def held_out_charts(record: Record) -> list[Chart]:
    """The best turn against the truth from new starts. Empty until there is a verdict."""
    experiments = (record["verdict"] or {}).get("experiments") or []
    truth = "true law" if record["truth"] else "held out"

    def chart(name: str) -> Chart:
        true = [_series(e["t"], e["values"][name], truth, "data", "band") for e in experiments]
        predicted = [
            _series(e["t"], e["predicted"][name], "predicted", "a", "line")
            for e in experiments
            if name in (e.get("predicted") or {})
        ]
        return Chart("t", name, (*true, *predicted))

    return [chart(name) for name in record["problem"]["variables"]] if experiments else []


def match_chart(records: Mapping[str, Record]) -> Chart:
    """Match by turn, for one or two runs keyed by label."""
    last = max(2, *(len(record["turns"]) for record in records.values()))
    classic = all(record["rules"] == "classic" for record in records.values())
    # The first series spans the turns. Discovery rules have no fixed match to reach.
    goal, label = (CONVERGED, f"converged at {CONVERGED}") if classic else (np.nan, "")
    series = [_series([0.8, last + 0.2], [goal, goal], label, "goal", "dashed")]
    for (label, record), colour in zip(records.items(), "ab", strict=False):
        matches = [turn["reward"]["match"] for turn in record["turns"]]
        turns = range(1, len(matches) + 1)
        series += [_series(turns, matches, label, colour, style) for style in ("dots", "line")]
    return Chart("turn", "match", tuple(series), y_limits=(-0.06, 1.06), whole_x=True)


def _series(x: Iterable[float], y: Sequence[float | None], *look: Any) -> Series:
    return Series(np.array(list(x), dtype=float), np.array(y, dtype=float), *look)
