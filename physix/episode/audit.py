"""Scoring a stored record again, from nothing but the record."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from physix.episode.episode import Episode
from physix.episode.record import EpisodeRecord, Record, TurnRecord
from physix.equations import Proposal, constant_values, read_equation
from physix.errors import InputError
from physix.numerics import Law, simulate
from physix.problems import Problem, Truth
from physix.verifier.trial import mean_match, read_proposal, try_values

MAX_RECORD_BYTES = 50_000_000
UNCHECKED = "The verifier's sentences are shown as recorded, and are not checked."
"""They are what the player was told, in the words of the version that told it."""
# Another processor rounds differently, and a long simulation lets that grow.
_TOLERANCE = 1e-4
_RESCORED = ("turn", "equation", "params", "done", "reward", "error", "latex", "rhs", "initials")


@dataclass(frozen=True)
class Audit:
    record: Record
    """With the scores that follow from its data."""
    discrepancies: list[str]
    """Each claim that does not follow. Empty for a sound record."""


def replay(source: Mapping[str, Any] | Path | str) -> Audit:
    """Audit a record, its JSON text or its file. Raises `InputError` if it is damaged."""
    return audit_record(dict(source) if isinstance(source, Mapping) else load_json(source))


def audit_record(record: Any) -> Audit:
    """`replay`, for any value that JSON can hold."""
    stored = EpisodeRecord.read(record)
    episode = _Replay(_problem(stored), None, stored.max_turns, stored.rules, show_fitted=False)
    discrepancies = list(_doubts_on_truth(episode.problem))
    for turn in stored.turns:
        if episode.done:
            discrepancies.append(f"Turn {turn.turn} comes after the end of the episode.")
            break
        episode.stored_turn = turn
        episode.step(turn.raw_completion)
    if stored.status == "ended" or stored.verdict:
        episode.end()
    if episode.done and not stored.verdict:
        discrepancies.append("The episode is over, and the record leaves out its verdict.")
    rescored = _merged(record, episode.to_dict())
    return Audit(rescored, discrepancies + list(_differences(record, rescored)))


def load_json(source: Path | str) -> Any:
    try:
        if isinstance(source, str) and source.lstrip().startswith(("{", "[")):
            return json.loads(source)
        if Path(source).stat().st_size > MAX_RECORD_BYTES:
            raise InputError(f"The file is larger than {MAX_RECORD_BYTES // 10**6} MB.")
        return json.loads(Path(source).read_bytes())
    except OSError as error:
        raise InputError(f"The record cannot be opened: {error.strerror}.") from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"The record is damaged: it is not whole JSON ({error}).") from None


class _Replay(Episode):
    """Uses the constants that a fit once found, so that no change to fitting alters a score."""

    stored_turn: TurnRecord

    def _try(self, problem: Problem, proposal: Proposal) -> Law:
        turn = self.stored_turn
        if not (self.ruleset.fits_constants and turn.equation):
            return super()._try(problem, proposal)
        if len(turn.initials) != len(problem.experiments):
            raise InputError("The turn does not give a start for each experiment.")
        runs = zip(problem.experiments, turn.initials, strict=True)
        starts = [run.initial or fitted for run, fitted in runs]
        return try_values(problem, read_proposal(problem, proposal), turn.params, starts)


def _problem(stored: EpisodeRecord) -> Problem:
    shown, truth = stored.problem, None
    if stored.truth:
        try:
            equation = read_equation(stored.truth.equation, shown.variables, stored.truth.params)
            truth = Truth(equation, constant_values(equation, stored.truth.params))
        except InputError as error:
            raise InputError(f"The record is damaged at truth: {error}") from None
    experiments = tuple(run.trajectory() for run in shown.experiments)
    held_out = (
        tuple(run.trajectory() for run in stored.verdict.experiments) if stored.verdict else ()
    )
    return Problem(
        stored.system_id,
        stored.seed,
        shown.hint,
        experiments,
        held_out,
        truth,
        shown.noise,
        shown.blind,
    )


def _doubts_on_truth(problem: Problem) -> Iterator[str]:
    if not (truth := problem.truth):
        return
    # Noise keeps the true law from a perfect match, by the square of its share.
    slack = 2 * (problem.noise or 0) ** 2
    for what, runs, allowed in (
        ("data", problem.experiments, slack),
        ("held-out data", problem.held_out, 0),
    ):
        runs = tuple(run for run in runs if run.initial)
        curves = [simulate(truth.equation, truth.params, run.initial or {}, run.t) for run in runs]
        if runs and mean_match(runs, curves) < 1 - allowed - _TOLERANCE:
            yield f"The {what} does not follow from the true law that the record states."


def _merged(stored: Record, fresh: Record) -> Record:
    """`stored`, whole, with each score replaced by the one just computed."""
    turns = [
        old | {key: new[key] for key in _RESCORED}
        for old, new in zip(stored["turns"], fresh["turns"], strict=False)
    ]
    unfinished = fresh["status"] == "running" and stored["status"] in ("paused", "error")
    return stored | {
        "status": stored["status"] if unfinished else fresh["status"],
        "turns": turns,
        "best_turn": fresh["best_turn"],
        "truth": fresh["truth"],
        "verdict": stored["verdict"] and stored["verdict"] | fresh["verdict"],
    }


def _differences(stored: Record, fresh: Record) -> Iterator[str]:
    def claims(record: Record) -> Iterator[tuple[str, Any]]:
        yield "The status", record["status"]
        for number, turn in enumerate(record["turns"], 1):
            for key in ("turn", "equation", "params", "done", "rhs"):
                yield f"Turn {number}: {key}", turn.get(key)
            yield from ((f"Turn {number}: {key}", value) for key, value in turn["reward"].items())
        for key in ("label", "same_form", "held_out_match") if record["verdict"] else ():
            yield f"The verdict's {key}", record["verdict"][key]

    computed = dict(claims(fresh))
    for claim, value in claims(stored):
        actual = computed.get(claim, value)
        if isinstance(actual, float) and math.isclose(value, actual, abs_tol=_TOLERANCE):
            continue
        if value != actual:
            yield f"{claim} is recorded as {value!r:.80}, but comes out as {actual!r:.80}."
