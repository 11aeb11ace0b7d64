"""Simulating a turn's curves again from its record, which stores the law but not the curves."""

from dataclasses import replace

from physix.episode.record import EpisodeRecord, TurnRecord
from physix.numerics.simulation import Simulation
from physix.problems.problem import Problem
from physix.replies.proposal import Proposal
from physix.verifier.proposal_to_law import read_proposal, simulate_runs


def predictions(record: EpisodeRecord, turn: TurnRecord) -> list[Simulation]:
    """The curves that `turn` was scored on, one for each experiment that there was by then."""
    if not turn.equation:
        return []
    experiments = record.problem.experiments[: len(turn.initials)]
    runs = tuple(run.trajectory(record.problem.variables) for run in experiments)
    problem = Problem(record.system_id, record.seed, hint="", experiments=runs)
    equation = read_proposal(problem, Proposal(turn.equation, turn.params))
    equation = replace(equation, between=turn.between)
    return simulate_runs(problem, equation, turn.params, turn.initials, turn.per_run)
