"""The check on a law: fit it again without a part of the data, and forecast that part.

The forecast is judged by a one-turn episode, so that its record can be audited like any other.
The check only reports. The law stays the one that was chosen on all of the data.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from physix.episode.episode import Episode
from physix.episode.record import Record
from physix.lab.measuring.measurements import Measurements
from physix.lab.run_matches import MIN_RUN_MATCH, matches_of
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
from physix.verifier.verdict_types import MISSED, PREDICTS, Verdict
from physix.wording import quoted

_SYSTEM_ID = "measured"
# Where no whole run is held out, this share of the first run's rows is, from its end.
_HELD_OUT_SHARE = 0.2
_MIN_HELD_OUT_ROWS = 3
_MIN_FITTED_ROWS = 8
# A forecast that is further off than the fit still raises no doubt if its R² is over this.
_ROUGH_FORECAST_MATCH = 0.95


@dataclass(frozen=True, eq=False)
class Check:
    verdict: Verdict
    """The episode's judgement of the forecast."""
    record: Record
    """The episode's record: the law that was fitted without the held-out data, and its forecast."""
    part: str
    """What was held out, in words."""
    label: str
    """The verdict's label, with allowance made for noise. `UNCHECKED` if nothing was held out."""
    why_not: str
    """Why nothing was held out, where the reason is other than too few rows."""

    @classmethod
    def of(
        cls, found: Discovery, measurements: Measurements, form: TypedForm | None, player: str
    ) -> Check:
        """`form` is the user's, if they typed one. `player` is the name for the record."""
        may_hold_out_a_run = _may_hold_out_a_run(found.law, measurements)
        problem = split_for_check(measurements, may_hold_out_a_run)
        why_not = _reason_not_to_check(found.law, measurements, may_hold_out_a_run)

        # A run that the user chose for the check was never fitted, so it needs no second fit.
        forecaster = found.law
        if not measurements.held_out:
            if why_not:
                problem = replace(problem, experiments=measurements.experiments, held_out=())
            elif problem.held_out:
                forecaster = _refitted(found, problem, form)

        episode = Episode.on(problem, 1)
        episode.adopt(forecaster, "Fitted without the held-out data.")
        verdict = episode.verdict
        assert verdict
        return cls(
            verdict=verdict,
            record=episode.to_dict() | {"player": player},
            part=held_out_part(problem),
            label=_label(verdict, found, forecaster),
            why_not=why_not,
        )

    @property
    def was_made(self) -> bool:
        return bool(self.verdict.held_out)

    @property
    def is_of_another_run(self) -> bool:
        return self.was_made and self.part == ANOTHER_RUN

    @property
    def doubt(self) -> Doubt | None:
        """What the check holds against the law, if anything."""
        if self.label == MISSED:
            return FitFailed(self.verdict.meaning)
        if self.label in (PREDICTS, UNCHECKED):
            return None
        if self.verdict.held_out_match > _ROUGH_FORECAST_MATCH:
            return None
        return ForecastFails(self.part)

    @property
    def sentence(self) -> str:
        """The outcome, as the user is told it."""
        if self.doubt:
            return str(self.doubt)
        if self.label == UNCHECKED:
            return self.why_not or self.verdict.meaning
        if self.label == PREDICTS:
            if self.verdict.label == PREDICTS:
                return self.verdict.meaning
            return f"Fitted without {self.part}, this law forecasts it as closely as it fits."
        error = math.sqrt(1 - self.verdict.held_out_match)
        return (
            f"Fitted without {self.part}, this law forecasts it roughly: to {error:.0%} of the "
            "signal's spread."
        )


def _may_hold_out_a_run(law: Law, measurements: Measurements) -> bool:
    """Whether the other runs can forecast the last: it shares a constant, and is no blank."""
    if not law.per_run:
        return True
    shared = set(law.params) - set(law.per_run) - set(law.held)
    return bool(shared) and not _is_blank(law, measurements, run=-1)


def _reason_not_to_check(law: Law, measurements: Measurements, may_hold_out_a_run: bool) -> str:
    if not law.equation.variables:
        return "A formula is fitted to all the rows, and no forecast is asked of it."
    if not may_hold_out_a_run and _is_blank(law, measurements, run=0):
        return "The first run is a blank, so no forecast was tried."
    return ""


def _is_blank(law: Law, measurements: Measurements, run: int) -> bool:
    """Whether the law explains little of that run, as of a plate's well with no sample in it."""
    return matches_of(law, measurements.experiments)[run] < MIN_RUN_MATCH


def _refitted(found: Discovery, problem: Problem, form: TypedForm | None) -> Law:
    """The law, fitted from its present constants to the data that `problem` does not hold out."""
    knowledge = replace(Knowledge.of_law(found.law), bounds={})
    if form:
        knowledge = replace(knowledge, bounds=form.knowledge.bounds)
    elif found.candidate:
        knowledge = replace(knowledge, bounds=found.candidate.bounds)

    runs = problem.experiments
    start = unknowns_of(found.law)[: len(runs)]
    fit = fit_equation(found.law.equation, runs, knowledge, start=start, budget=NEAREST)
    return fit.without_errors


def _label(verdict: Verdict, found: Discovery, forecaster: Law) -> str:
    if not verdict.held_out:
        return UNCHECKED
    if found.fits_poorly:
        return verdict.label
    return label_despite_noise(verdict, forecaster)


def split_for_check(measurements: Measurements, may_hold_out_a_run: bool = True) -> Problem:
    """The measurements as a problem with a held-out part.

    That is the run that the user chose, or else the last of several runs, or else the end of the
    first run. Nothing is held out of a run that is too short.
    """
    runs = measurements.experiments
    problem = Problem(_SYSTEM_ID, None, _hint(measurements), runs)
    held_out = measurements.held_out
    if held_out is None and len(runs) > 1 and may_hold_out_a_run:
        held_out = runs[-1]
        runs = runs[:-1]
    first = runs[0]

    if held_out is not None:
        # A run that starts after the first one ends would be taken for its continuation.
        if held_out.t[0] > first.t[-1]:
            held_out = replace(held_out, t=held_out.t - held_out.t[0] + first.t[0])
        return replace(problem, experiments=runs, held_out=(held_out,))

    held_out_rows = max(round(_HELD_OUT_SHARE * len(first.t)), _MIN_HELD_OUT_ROWS)
    fitted_rows = len(first.t) - held_out_rows
    if fitted_rows < _MIN_FITTED_ROWS:
        return problem
    head = first.rows(slice(fitted_rows))
    tail = first.rows(slice(fitted_rows, None))
    return replace(problem, experiments=(head, *runs[1:]), held_out=(tail,))


def _hint(measurements: Measurements) -> str:
    """What a player is told about the problem."""
    columns = {"t": measurements.time, **measurements.columns}
    legend = [f"{symbol} is {quoted(column.caption)}" for symbol, column in columns.items()]
    for symbol, column in measurements.inputs.items():
        legend.append(f"{symbol} is the input {quoted(column.caption)}")
    return (
        f"Measurements from a laboratory file: {', '.join(legend)}. The sensor's zero may be off, "
        "and the law may be of second order in what was measured."
    )
