"""The part of an audit that checks a record's data and its true law.

The true law is simulated, and must give the data. A system that is in the catalogue is also posed
again from the seed, and must give the same problem.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from physix.episode.audit_fields import TOLERANCE, differences
from physix.episode.record import EpisodeRecord
from physix.equations.equation import constant_values
from physix.equations.reader import read_equation
from physix.errors import InputError
from physix.numerics.simulation import simulate
from physix.numerics.trajectory import Trajectory
from physix.problems.catalogue import get_system
from physix.problems.problem import Problem
from physix.problems.system import Truth
from physix.verifier.proposal_to_law import mean_match

_MISMATCH = "The record was edited, or the system has changed"


def stored_problem(record: EpisodeRecord) -> Problem:
    """The problem as the record states it, with every experiment that was run."""
    truth = _stored_truth(record)
    shown = record.problem
    held_out = record.verdict.experiments if record.verdict else []
    allowed = None
    if shown.allowed:
        allowed = {name: (low, high) for name, (low, high) in shown.allowed.items()}
    return Problem(
        system_id=record.system_id,
        seed=record.seed,
        hint=shown.hint,
        experiments=tuple(run.trajectory(shown.variables) for run in shown.experiments),
        held_out=tuple(run.trajectory(shown.variables) for run in held_out),
        truth=truth,
        noise=shown.noise,
        blind=shown.blind,
        allowed=allowed,
    )


def _stored_truth(record: EpisodeRecord) -> Truth | None:
    if not record.truth:
        return None
    params = record.truth.params
    try:
        equation = read_equation(record.truth.equation, record.problem.variables, params)
        return Truth(equation, constant_values(equation, params))
    except InputError as error:
        raise InputError(f"The record is damaged at truth: {error}") from None


def truth_discrepancies(problem: Problem) -> Iterator[str]:
    """Report data that the stated true law does not give. The system need not be known."""
    if not problem.truth:
        return
    # Noise of relative size s lowers the true law's R² by about s². Twice that is allowed.
    noise_allowance = 2 * min(problem.noise or 0, 1) ** 2
    if _misses(problem.truth, problem.experiments, noise_allowance):
        yield "The data does not follow from the true law that the record states."
    if _misses(problem.truth, problem.held_out, allowance=0):
        yield "The held-out data does not follow from the true law that the record states."


def _misses(truth: Truth, runs: Sequence[Trajectory], allowance: float) -> bool:
    """Whether R² is over `allowance` short of 1, on those runs whose start is known."""
    runs = tuple(run for run in runs if run.initial)
    if not runs:
        return False
    curves = [simulate(truth.equation, truth.params, run.initial or {}, run.t) for run in runs]
    return mean_match(runs, curves) < 1 - allowance - TOLERANCE


def is_known_system(system_id: str) -> bool:
    try:
        get_system(system_id)
    except InputError:
        return False
    return True


def origin_discrepancies(record: EpisodeRecord, stored: Problem) -> Iterator[str]:
    """Pose a known system again from the record's seed, and report how `stored` differs."""
    if stored.seed is None or stored.noise is None:
        yield f"{_MISMATCH}: a problem of {stored.system_id} has a seed and a noise."
        return
    rules = replace(record.ruleset, experiments=len(stored.experiments))
    try:
        posed = rules.pose(stored.system_id, stored.seed, stored.noise, stored.blind)
        if rules.chooses_experiments:
            for run in stored.experiments[1:]:
                posed = posed.with_experiment(run.initial or {})
    except InputError as error:
        yield f"{_MISMATCH}: it cannot be posed again. {error}"
        return

    is_over = bool(record.verdict)
    found = differences(_comparable(stored, is_over), _comparable(posed, is_over))
    differing_parts = dict.fromkeys(str(difference.place[0]) for difference in found)
    if differing_parts:
        source = f"{stored.system_id} with seed {stored.seed}"
        yield f"{_MISMATCH}: it differs from {source} in its {', '.join(differing_parts)}."


def _comparable(problem: Problem, is_over: bool) -> dict[str, Any]:
    """What a record holds of a problem. The truth and the held-out data come only at the end."""
    parts = problem.to_dict()
    if not is_over:
        return parts
    true_law = None
    if problem.truth:
        true_law = {"equation": problem.truth.equation.text(), "params": dict(problem.truth.params)}
    held_out = [run.to_dict() for run in problem.held_out]
    return parts | {"true law": true_law, "held-out data": held_out}
