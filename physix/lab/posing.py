"""Measurements as a problem, with part of them held out."""

from dataclasses import replace

from physix.lab.measuring import Measurements
from physix.problems import Problem
from physix.verifier.forecast import split
from physix.wording import quoted

SYSTEM_ID = "measured"
HELD_OUT_SHARE = 0.2
_FEWEST_HELD_OUT, _FEWEST_SHOWN = 3, 8


def pose(measurements: Measurements) -> Problem:
    """The player sees neither the other run nor, if there is none, the last stretch of this one."""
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


def _hint(measurements: Measurements) -> str:
    columns = {"t": measurements.series.time, **measurements.columns}
    legend = ", ".join(f"{symbol} is {quoted(c.caption)}" for symbol, c in columns.items())
    return (
        f"Measurements from a laboratory file: {legend}. The sensor's zero may be off, "
        "and the law may be of second order in what was measured."
    )
