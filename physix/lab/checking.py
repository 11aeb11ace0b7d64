"""The check on a law: part of the measurements is held out, and forecast from the rest."""

from dataclasses import replace

from physix.episode import Episode, write_reply
from physix.equations import same_form
from physix.lab.answers import Answer
from physix.lab.finding import Finding
from physix.lab.measuring import Measurements
from physix.numerics import Law
from physix.problems import Problem
from physix.verifier.forecast import split
from physix.wording import listed, quoted

SYSTEM_ID = "measured"
HELD_OUT_SHARE = 0.2
_FEWEST_HELD_OUT, _FEWEST_SHOWN = 3, 8


def pose(measurements: Measurements) -> Problem:
    """Holds out the other run or, if there is none, the last stretch of this one."""
    run, other = measurements.trajectory, measurements.other
    problem = Problem(SYSTEM_ID, None, _hint(measurements), (run,))
    if other is not None:
        # A run that starts later would be taken for the continuation of this one.
        late = other.t[0] - run.t[0] if other.t[0] > run.t[-1] else 0.0
        return replace(problem, held_out=(replace(other, t=other.t - late),))
    shown = len(run.t) - max(round(HELD_OUT_SHARE * len(run.t)), _FEWEST_HELD_OUT)
    if shown < _FEWEST_SHOWN:
        return problem
    head, tail = split(run, shown)
    return replace(problem, experiments=(head,), held_out=(tail,))


def check(
    measurements: Measurements, problem: Problem, answer: Answer, first: Law, player: str
) -> Finding:
    """`first` is the law that the same selection chose on what `problem` shows."""
    episode = Episode.on(problem, 1)
    episode.step(write_reply(first.equation, first.params, "Chosen without the held-out data."))
    assert episode.verdict
    law = answer.law
    alike = same_form(law.equation.filled(law.params), first.equation.filled(first.params), ())
    record = episode.to_dict() | {"player": player}
    remarks = (*answer.remarks, *_remarks(law))
    return Finding(measurements, law, answer.rivals, episode.verdict, record, remarks, not alike)


def _remarks(law: Law) -> list[str]:
    remarks = [
        f"The data determines {listed(group, 9)} only together. Give one of them as a number."
        if len(group) > 1
        else f"The data does not determine {group[0]}."
        for group in law.inseparable
    ]
    if not law.curves[0].ok:
        remarks.append(f"The law cannot be simulated to the end: {law.curves[0].status}.")
    return remarks


def _hint(measurements: Measurements) -> str:
    columns = {"t": measurements.series.time, **measurements.columns}
    legend = ", ".join(f"{symbol} is {quoted(c.caption)}" for symbol, c in columns.items())
    return (
        f"Measurements from a laboratory file: {legend}. The sensor's zero may be off, "
        "and the law may be of second order in what was measured."
    )
