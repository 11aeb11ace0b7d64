"""Charts of an episode's record: the data under a law's curves, and the match by turn."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from physix.episode.curves import predictions
from physix.episode.record import EpisodeRecord, TurnRecord
from physix.equations.equation import shown_name
from physix.numerics.simulation import Simulation
from physix.plots.chart import Chart, Series, Style
from physix.verifier.rules import CONVERGED

# The colours of the first and the second run or turn in a chart.
_SIDE_COLOURS = ("a", "b")


class _Prediction(NamedTuple):
    label: str
    colour: str
    simulations: Sequence[Simulation]
    """One for each experiment."""


def fit_charts(record: EpisodeRecord, turns: Mapping[str, TurnRecord | None]) -> list[Chart]:
    """The observed data, under the prediction of each of one or two `turns`, keyed by label."""
    predicted = []
    for (label, turn), colour in zip(turns.items(), _SIDE_COLOURS, strict=False):
        if turn:
            predicted.append(_Prediction(label, colour, predictions(record, turn)))
    return _observed_and_predicted([record], predicted)


def record_charts(record: EpisodeRecord) -> list[Chart]:
    """The observed data, under the prediction of the turn on show."""
    turn = record.turn_on_show
    return fit_charts(record, {f"predicted, turn {turn.turn}": turn} if turn else {})


def comparison_charts(records: Mapping[str, EpisodeRecord]) -> list[Chart]:
    """The predictions of two runs, keyed by label, over the data that they saw."""
    predicted = []
    for (label, record), colour in zip(records.items(), _SIDE_COLOURS, strict=False):
        if record.turn_on_show:
            predicted.append(_Prediction(label, colour, predictions(record, record.turn_on_show)))
    return _observed_and_predicted(list(records.values()), predicted)


def held_out_charts(record: EpisodeRecord) -> list[Chart]:
    """The best turn against the truth from new starts. Empty until there is a verdict."""
    experiments = record.verdict.experiments if record.verdict else []
    if not experiments:
        return []
    truth_label = "true law" if record.truth else "held out"
    charts = []
    for name in record.problem.variables:
        series = [
            _series(run.t, run.values[name], truth_label, "data", "band") for run in experiments
        ]
        for run in experiments:
            if name in run.predicted:
                series.append(_series(run.t, run.predicted[name], "predicted", "a", "line"))
        charts.append(_chart(record, name, series))
    return charts


def match_chart(records: Mapping[str, EpisodeRecord]) -> Chart:
    """Match by turn, for one or two runs keyed by label."""
    last_turn = max(2, *(len(record.turns) for record in records.values()))
    # The goal's line comes first, and so sets the limits of x even where it is not drawn.
    span = [0.8, last_turn + 0.2]
    if any(record.ruleset.fits_constants for record in records.values()):
        # Under these rules there is no fixed match to reach.
        series = [_series(span, [np.nan, np.nan], "", "goal", "dashed")]
    else:
        goal_label = f"converged at {CONVERGED}"
        series = [_series(span, [CONVERGED, CONVERGED], goal_label, "goal", "dashed")]
    for (label, record), colour in zip(records.items(), _SIDE_COLOURS, strict=False):
        matches = [turn.reward.match for turn in record.turns]
        turns = range(1, len(matches) + 1)
        series.append(_series(turns, matches, label, colour, "dots"))
        series.append(_series(turns, matches, label, colour, "line"))
    return Chart("turn", "match", tuple(series), y_limits=(-0.06, 1.06), whole_x=True)


def _observed_and_predicted(
    records: Sequence[EpisodeRecord], predicted: Sequence[_Prediction]
) -> list[Chart]:
    """A chart for each variable, with every experiment that any of `records` holds."""
    first, *others = records
    experiments = list(first.problem.experiments)
    for other in others:
        experiments += [
            run for run in other.problem.experiments if run not in first.problem.experiments
        ]
    # Where one player has asked for experiments, the latest has a colour of its own.
    marks_latest = not others and any(turn.experiment for turn in first.turns)

    charts = []
    for name in first.problem.variables:
        series = [
            _series(run.t, run.values[name], "observed", "data", "dots") for run in experiments
        ]
        if marks_latest:
            series[-1] = replace(series[-1], label=f"experiment {len(experiments)}", colour="new")
        for label, colour, simulations in predicted:
            series += [Series(run.t, run.values[name], label, colour) for run in simulations]
        charts.append(_chart(first, name, series))
    return charts


def _chart(record: EpisodeRecord, name: str, series: Sequence[Series]) -> Chart:
    return Chart("t", shown_name(name, record.problem.variables), tuple(series))


def _series(
    x: Iterable[float], y: Sequence[float | None], label: str, colour: str, style: Style
) -> Series:
    """From a record's lists, in which None marks a missing sample."""
    return Series(np.array(list(x), dtype=float), np.array(y, dtype=float), label, colour, style)
