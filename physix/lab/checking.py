"""The check on a law: part of the measurements is held out, and forecast from the rest."""

from dataclasses import dataclass, replace

from physix.episode import Episode, Record, Turn
from physix.episode.audit.finding import same_law
from physix.lab.measuring import Measurements
from physix.numerics import Law, Trajectory
from physix.problems import Problem
from physix.verifier import Verdict
from physix.verifier.verdict import PREDICTS
from physix.wording import quoted

SYSTEM_ID = "measured"
HELD_OUT_SHARE = 0.2
_FEWEST_HELD_OUT, _FEWEST_SHOWN = 3, 8


@dataclass(frozen=True, eq=False)
class Check:
    turn: Turn
    verdict: Verdict
    record: Record
    revised: bool
    doubts: tuple[str, ...]


def pose(measurements: Measurements) -> Problem:
    """Holds out the run chosen for that, or the last of several, or the last stretch of one."""
    runs, other = measurements.experiments, measurements.other
    problem = Problem(SYSTEM_ID, None, _hint(measurements), runs)
    if other is None and len(runs) > 1:
        runs, other = runs[:-1], runs[-1]
    if other is not None:
        return replace(problem, experiments=runs, held_out=(_apart(other, runs[0]),))
    run = runs[0]
    shown = len(run.t) - max(round(HELD_OUT_SHARE * len(run.t)), _FEWEST_HELD_OUT)
    if shown < _FEWEST_SHOWN:
        return problem
    head, tail = run.rows(slice(shown)), run.rows(slice(shown, None))
    return replace(problem, experiments=(head,), held_out=(tail,))


def _apart(run: Trajectory, before: Trajectory) -> Trajectory:
    """A run that starts later would be taken for the continuation of the one `before`."""
    return replace(run, t=run.t - run.t[0] + before.t[0]) if run.t[0] > before.t[-1] else run


def check(problem: Problem, law: Law, first: Law, player: str) -> Check:
    """`first` is what the selection that gave `law` chose on the part that `problem` shows."""
    episode = Episode.on(problem, 1)
    turn = episode.adopt(first, "Chosen and fitted without the held-out data.")
    verdict = episode.verdict
    assert verdict
    revised = not same_law(law, first)
    doubts: tuple[str, ...] = ()
    if revised:
        doubts = (f"Without the held-out data another form is chosen: {first.equation.shown()}.",)
    elif verdict.held_out and verdict.label != PREDICTS:
        doubts = (verdict.meaning,)
    return Check(turn, verdict, episode.to_dict() | {"player": player}, revised, doubts)


def _hint(measurements: Measurements) -> str:
    columns = {"t": measurements.series.time, **measurements.columns}
    legend = [f"{symbol} is {quoted(column.caption)}" for symbol, column in columns.items()]
    legend += [f"{u} is the input {quoted(c.caption)}" for u, c in measurements.inputs.items()]
    return (
        f"Measurements from a laboratory file: {', '.join(legend)}. The sensor's zero may be off, "
        "and the law may be of second order in what was measured."
    )
