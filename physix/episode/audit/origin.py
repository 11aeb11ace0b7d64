"""Whether a record's data is what its system and seed give."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from physix.episode.audit.claims import TOLERANCE, differences
from physix.episode.record import EpisodeRecord
from physix.equations import constant_values, read_equation
from physix.errors import InputError
from physix.numerics import simulate
from physix.problems import Problem, Truth, get_system
from physix.verifier.trial import mean_match

_MISMATCH = "The record was edited, or the system has changed"


def stored_problem(record: EpisodeRecord) -> Problem:
    """As the record has it, with every experiment that was run."""
    shown, truth = record.problem, None
    if record.truth:
        try:
            equation = read_equation(record.truth.equation, shown.variables, record.truth.params)
            truth = Truth(equation, constant_values(equation, record.truth.params))
        except InputError as error:
            raise InputError(f"The record is damaged at truth: {error}") from None
    held_out = record.verdict.experiments if record.verdict else []
    return Problem(
        record.system_id,
        record.seed,
        shown.hint,
        tuple(run.trajectory(shown.variables) for run in shown.experiments),
        tuple(run.trajectory(shown.variables) for run in held_out),
        truth,
        shown.noise,
        shown.blind,
        {name: (low, high) for name, (low, high) in (shown.allowed or {}).items()} or None,
    )


def is_known(system_id: str) -> bool:
    try:
        return bool(get_system(system_id))
    except InputError:
        return False


def doubts_on_origin(record: EpisodeRecord, stored: Problem) -> Iterator[str]:
    """For a known system, which is posed again."""
    if stored.seed is None or stored.noise is None:
        yield f"{_MISMATCH}: a problem of {stored.system_id} has a seed and a noise."
        return
    rules = replace(record.ruleset, experiments=len(stored.experiments))
    try:
        posed = rules.pose(stored.system_id, stored.seed, stored.noise, stored.blind)
        for run in stored.experiments[1:] if rules.chooses_experiments else ():
            posed = posed.with_experiment(run.initial or {})
    except InputError as error:
        yield f"{_MISMATCH}: it cannot be posed again. {error}"
        return
    claimed, true = (_facts(problem, over=bool(record.verdict)) for problem in (stored, posed))
    parts = dict.fromkeys(str(place[0]) for place, _, _ in differences(claimed, true))
    if parts:
        source = f"{stored.system_id} with seed {stored.seed}"
        yield f"{_MISMATCH}: it differs from {source} in its {', '.join(parts)}."


def _facts(problem: Problem, over: bool) -> dict[str, Any]:
    truth = problem.truth
    secrets = {
        "true law": truth and {"equation": truth.equation.text(), "params": dict(truth.params)},
        "held-out data": [run.to_dict() for run in problem.held_out],
    }
    return problem.to_dict() | (secrets if over else {})


def doubts_on_truth(problem: Problem) -> Iterator[str]:
    """This much can be asked of any system, known or not."""
    if not (truth := problem.truth):
        return
    # Noise keeps the true law from a perfect match, by the square of its share.
    slack = 2 * min(problem.noise or 0, 1) ** 2
    for what, runs, allowed in (
        ("data", problem.experiments, slack),
        ("held-out data", problem.held_out, 0),
    ):
        runs = tuple(run for run in runs if run.initial)
        curves = [simulate(truth.equation, truth.params, run.initial or {}, run.t) for run in runs]
        if runs and mean_match(runs, curves) < 1 - allowed - TOLERANCE:
            yield f"The {what} does not follow from the true law that the record states."
