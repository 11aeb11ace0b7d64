"""The charts of records. Each function gives one chart for each variable, the main one first."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from physix.episode import CONVERGED, EpisodeRecord, Record, TurnRecord, predictions
from physix.equations.equation import shown_name
from physix.plots.chart import Chart, Series

AnyRecord = EpisodeRecord | Record
AnyTurn = TurnRecord | Mapping[str, Any]


def turn_on_show(record: EpisodeRecord) -> TurnRecord | None:
    """The best turn once the episode is over. Until then, the latest that could be read."""
    latest = next((turn for turn in reversed(record.turns) if not turn.error), None)
    return (record.best if record.verdict else None) or latest


def shown_turn(record: Record) -> dict[str, Any] | None:
    """`turn_on_show`, for a plain record."""
    turn = turn_on_show(EpisodeRecord.read(record))
    return turn.to_dict() if turn else None


def fit_charts(record: AnyRecord, turns: Mapping[str, AnyTurn | None]) -> list[Chart]:
    """The observed data, under the prediction of each of one or two `turns`, keyed by label."""
    record = EpisodeRecord.read(record)
    return _charts({label: (record, turn) for label, turn in turns.items()}, record)


def record_charts(record: AnyRecord) -> list[Chart]:
    """Observed against predicted."""
    record = EpisodeRecord.read(record)
    turn = turn_on_show(record)
    return fit_charts(record, {f"predicted, turn {turn.turn}": turn} if turn else {})


def comparison_charts(records: Mapping[str, AnyRecord]) -> list[Chart]:
    """The predictions of two runs, keyed by label, over the data that they saw."""
    runs = {label: EpisodeRecord.read(record) for label, record in records.items()}
    return _charts({label: (run, turn_on_show(run)) for label, run in runs.items()}, *runs.values())


def held_out_charts(record: AnyRecord) -> list[Chart]:
    """The best turn against the truth from new starts. Empty until there is a verdict."""
    record = EpisodeRecord.read(record)
    experiments = record.verdict.experiments if record.verdict else []
    truth = "true law" if record.truth else "held out"

    def chart(name: str) -> Chart:
        true = [_series(e.t, e.values[name], truth, "data", "band") for e in experiments]
        predicted = [
            _series(e.t, e.predicted[name], "predicted", "a", "line")
            for e in experiments
            if name in e.predicted
        ]
        return _chart(record, name, *true, *predicted)

    return [chart(name) for name in record.problem.variables] if experiments else []


def match_chart(records: Mapping[str, AnyRecord]) -> Chart:
    """Match by turn, for one or two runs keyed by label."""
    runs = [EpisodeRecord.read(record) for record in records.values()]
    last = max(2, *(len(record.turns) for record in runs))
    # The first series spans the turns. Fitted constants have no fixed match to reach.
    fitted = any(record.ruleset.fits_constants for record in runs)
    goal, label = (np.nan, "") if fitted else (CONVERGED, f"converged at {CONVERGED}")
    series = [_series([0.8, last + 0.2], [goal, goal], label, "goal", "dashed")]
    for label, record, colour in zip(records, runs, "ab", strict=False):
        matches = [turn.reward.match for turn in record.turns]
        turns = range(1, len(matches) + 1)
        series += [_series(turns, matches, label, colour, style) for style in ("dots", "line")]
    return Chart("turn", "match", tuple(series), y_limits=(-0.06, 1.06), whole_x=True)


def _charts(
    turns: Mapping[str, tuple[EpisodeRecord, AnyTurn | None]], *records: EpisodeRecord
) -> list[Chart]:
    first, *others = (record.problem.experiments for record in records)
    experiments = [*first, *(run for runs in others for run in runs if run not in first)]
    looks = [("observed", "data")] * len(experiments)
    if not others and any(turn.experiment for turn in records[0].turns):
        looks[-1] = f"experiment {len(experiments)}", "new"
    curves = [
        (label, colour, simulation)
        for (label, (record, turn)), colour in zip(turns.items(), "ab", strict=False)
        for simulation in (predictions(record, turn) if turn else ())
    ]

    def chart(name: str) -> Chart:
        runs = zip(experiments, looks, strict=True)
        observed = [_series(run.t, run.values[name], *look, "dots") for run, look in runs]
        predicted = [
            Series(run.t, run.values[name], label, colour) for label, colour, run in curves
        ]
        return _chart(records[0], name, *observed, *predicted)

    return [chart(name) for name in records[0].problem.variables]


def _chart(record: EpisodeRecord, name: str, *series: Series) -> Chart:
    return Chart("t", shown_name(name, record.problem.variables), series)


def _series(x: Iterable[float], y: Sequence[float | None], *look: Any) -> Series:
    return Series(np.array(list(x), dtype=float), np.array(y, dtype=float), *look)
