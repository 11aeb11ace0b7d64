"""The check on a law: fit it again without a part of the data, and forecast that part.

It only reports. The law stays the one that was chosen on all of the data.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from physix.episode.episode import Episode
from physix.episode.record import Record
from physix.lab.measuring.measurements import Measurements
from physix.lab.report.quantities import EXPLAINS, matches_of
from physix.lab.typed.form import TypedForm
from physix.numerics.fitting.budgets import NEAREST
from physix.numerics.fitting.fit_result import unknowns_of
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.law import Law
from physix.problems.problem import Problem
from physix.selection.discovery import Discovery
from physix.selection.doubts import Doubt, FitFailed, ForecastFails
from physix.verifier.forecast import ANOTHER_RUN, UNCHECKED, held_out_part, label_despite_noise
from physix.verifier.verdict import MISSED, PREDICTS, Verdict
from physix.wording import quoted

SYSTEM_ID = "measured"
HELD_OUT_SHARE = 0.2
_FEWEST_HELD_OUT, _FEWEST_SHOWN = 3, 8
# A forecast that is further off than the fit has failed only if its R² is also under this.
_FAILED_FORECAST = 0.95


@dataclass(frozen=True, eq=False)
class Check:
    verdict: Verdict
    record: Record
    """Of the law that was fitted without the held-out data, and of its forecast."""
    part: str
    """What was held out, in words."""
    label: str
    why_not: str
    """Why nothing was held out, if that is not for want of rows."""

    @classmethod
    def of(
        cls, found: Discovery, measurements: Measurements, form: TypedForm | None, player: str
    ) -> Check:
        may_hold_out_a_run, why_not = _may_hold_out_a_run(found, measurements), ""
        problem = split(measurements, may_hold_out_a_run)
        if not found.law.equation.variables:
            why_not = "A formula is fitted to all the rows, and no forecast is asked of it."
        elif not may_hold_out_a_run and _is_blank(found, measurements, 0):
            why_not = "The first run is a blank, so no forecast was tried."
        if why_not and not measurements.held_out:
            problem = replace(problem, experiments=measurements.experiments, held_out=())
        is_part_of_the_fit = problem.held_out and not measurements.held_out
        forecaster = _fitted_again(found, problem, form) if is_part_of_the_fit else found.law
        episode = Episode.on(problem, 1)
        episode.adopt(forecaster, "Fitted without the held-out data.")
        verdict, record = episode.verdict, episode.to_dict() | {"player": player}
        assert verdict
        label = verdict.label if found.misses else label_despite_noise(verdict, forecaster)
        label = label if verdict.held_out else UNCHECKED
        return cls(verdict, record, held_out_part(problem), label, why_not)

    @property
    def was_made(self) -> bool:
        return bool(self.verdict.held_out)

    @property
    def is_of_another_run(self) -> bool:
        return self.was_made and self.part == ANOTHER_RUN

    @property
    def doubt(self) -> Doubt | None:
        if self.label == MISSED:
            return FitFailed(self.verdict.meaning)
        holds = (
            self.label in (PREDICTS, UNCHECKED) or self.verdict.held_out_match > _FAILED_FORECAST
        )
        return None if holds else ForecastFails(self.part)

    @property
    def sentence(self) -> str:
        if self.doubt:
            return str(self.doubt)
        if self.label == UNCHECKED and self.why_not:
            return self.why_not
        if self.label == self.verdict.label == PREDICTS or self.label == UNCHECKED:
            return self.verdict.meaning
        if self.label == PREDICTS:
            return f"Fitted without {self.part}, this law forecasts it as closely as it fits."
        error = math.sqrt(1 - self.verdict.held_out_match)
        return (
            f"Fitted without {self.part}, this law forecasts it roughly: to {error:.0%} of the "
            "signal's spread."
        )


def _may_hold_out_a_run(found: Discovery, measurements: Measurements) -> bool:
    """A blank has nothing to forecast. Runs that share no constant say nothing of another."""
    if not found.law.per_run:
        return True
    shared = {*found.law.params} - {*found.law.per_run, *found.law.held}
    return bool(shared) and not _is_blank(found, measurements, -1)


def _is_blank(found: Discovery, measurements: Measurements, index: int) -> bool:
    return matches_of(found.law, measurements.experiments)[index] < EXPLAINS


def _fitted_again(found: Discovery, problem: Problem, form: TypedForm | None) -> Law:
    runs, limited = problem.experiments, form.knowledge if form else found.candidate
    knowledge = replace(Knowledge.of_law(found.law), bounds=limited.bounds if limited else {})
    start = unknowns_of(found.law)[: len(runs)]
    return fit_equation(
        found.law.equation, runs, knowledge, start=start, budget=NEAREST
    ).without_errors


def split(measurements: Measurements, may_hold_out_a_run: bool = True) -> Problem:
    """Holds out the run chosen for that, the last of several, or the first one's last stretch."""
    runs, other = measurements.experiments, measurements.held_out
    problem = Problem(SYSTEM_ID, None, _hint(measurements), runs)
    if other is None and len(runs) > 1 and may_hold_out_a_run:
        runs, other = runs[:-1], runs[-1]
    run = runs[0]
    if other is not None:
        # A run that starts later would be taken for the continuation of the first.
        if other.t[0] > run.t[-1]:
            other = replace(other, t=other.t - other.t[0] + run.t[0])
        return replace(problem, experiments=runs, held_out=(other,))
    shown = len(run.t) - max(round(HELD_OUT_SHARE * len(run.t)), _FEWEST_HELD_OUT)
    if shown < _FEWEST_SHOWN:
        return problem
    head, tail = run.rows(slice(shown)), run.rows(slice(shown, None))
    return replace(problem, experiments=(head, *runs[1:]), held_out=(tail,))


def _hint(measurements: Measurements) -> str:
    columns = {"t": measurements.time, **measurements.columns}
    legend = [f"{symbol} is {quoted(column.caption)}" for symbol, column in columns.items()]
    legend += [f"{u} is the input {quoted(c.caption)}" for u, c in measurements.inputs.items()]
    return (
        f"Measurements from a laboratory file: {', '.join(legend)}. The sensor's zero may be off, "
        "and the law may be of second order in what was measured."
    )
