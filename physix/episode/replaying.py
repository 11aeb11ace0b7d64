"""Playing a record's replies again, with the fits and experiments that the record holds."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from physix.episode.episode import Episode
from physix.episode.record import EpisodeRecord, TurnRecord
from physix.equations.equation import constant_values
from physix.errors import InputError
from physix.numerics.law import Law
from physix.numerics.trajectory import Trajectory
from physix.problems.experiments import check_start
from physix.problems.problem import Problem
from physix.replies.proposal import Proposal, parse_reply
from physix.verifier.proposal_to_law import read_proposal, try_fitted, try_values
from physix.verifier.rules import SCORING_VERSION

# Line breaks, or spaces after punctuation: "Try this: x' = -x. Done" has three clauses.
_CLAUSE_BREAK = re.compile(r"\n+|(?<=[.:;,!?}$`])\s+")
_MAX_CLAUSES_IN_PASSAGE = 10
# A reply with more passages than this is not searched, and is assumed to hold the stored law.
_MAX_PASSAGES = 300


class Replay(Episode):
    """An episode that plays a record's replies as soon as it is made.

    It fits nothing and runs no experiment, but takes those results from the record. A change to
    the fitter or to a system therefore alters no score.
    """

    def __init__(self, record: EpisodeRecord, problem: Problem, version: int) -> None:
        # Under experiment rules, all runs after the first were asked for during the episode.
        self._requested_runs: tuple[Trajectory, ...] = ()
        if record.ruleset.chooses_experiments:
            self._requested_runs = problem.experiments[1:]
            problem = replace(problem, experiments=problem.experiments[:1])
        try:
            super().__init__(
                problem, max_turns=record.max_turns, rules=record.rules, scoring_version=version
            )
        except InputError as error:
            raise InputError(f"The record is damaged at rules: {error}") from None
        self.turns_read_differently: list[int] = []
        """The numbers of an older record's turns in which today's reader finds another law."""
        self._is_older_version = record.scoring_version < SCORING_VERSION

        for turn in record.turns:
            if self.done:
                break
            self._stored_turn = turn
            self.step(turn.raw_completion)
        if record.status == "ended" or record.verdict:
            self.end()

    @staticmethod
    def _checked_version(version: int) -> int:
        """Unlike a new episode, a replay may have an older scoring version."""
        return version

    def _parse(self, text: str) -> Proposal:
        """As today's reader does, unless an older reader's result is plausible and differs."""
        stored = self._stored_turn
        if not self._is_older_version or self._reads_as_stored(text):
            return parse_reply(text)
        # An older reader may have chosen another of the reply's laws, but it made none up.
        if stored.equation and not _mentions_law(text, stored, self.problem):
            return parse_reply(text)

        self.turns_read_differently.append(len(self.turns) + 1)
        if not stored.equation:
            raise InputError(stored.mismatch_summary)
        return Proposal(
            stored.equation, stored.params, stored.rationale, stored.experiment, stored.final
        )

    def _reads_as_stored(self, text: str) -> bool:
        """Whether today's reader finds the stored law in `text`, or fails as the old one did."""
        stored = self._stored_turn
        try:
            proposal = parse_reply(text)
            equation = read_proposal(self.problem, proposal)
            if self.ruleset.fits_constants:
                params = stored.params
            else:
                params = constant_values(equation, proposal.params)
        except InputError:
            return not stored.equation
        return equation.text() == stored.equation and params == stored.params

    def with_experiment(self, start: Mapping[str, float]) -> Problem:
        """The problem with the record's next experiment added."""
        problem = self.problem
        start = check_start(start, problem.allowed or {})
        n_added = len(problem.experiments) - 1
        if not self._stored_turn.experiment or n_added >= len(self._requested_runs):
            raise InputError(self._stored_turn.error or "The record lacks the experiment.")
        run = replace(self._requested_runs[n_added], initial=start)
        return replace(problem, experiments=(*problem.experiments, run))

    def _law_from(self, problem: Problem, proposal: Proposal) -> Law:
        if self.ruleset.fits_constants and self._stored_turn.equation:
            return try_fitted(problem, proposal, self._stored_turn)
        return super()._law_from(problem, proposal)

    def _fitted_for_display(self, law: Law) -> Law | None:
        fitted = self._stored_turn.fitted
        if not fitted:
            return None
        try:
            form, _ = law.equation.with_numbers_named()
            return try_values(self.problem, form, fitted.params)
        except InputError:
            return None


def _mentions_law(text: str, turn: TurnRecord, problem: Problem) -> bool:
    """Whether `text`, or a passage of it, reads as the equation that `turn` stores."""
    passages = _passages(text)
    if len(passages) > _MAX_PASSAGES:
        return True
    for passage in [slice(None), *passages]:
        with suppress(InputError):
            proposal = parse_reply(text[passage].rstrip(" \n.,;"))
            equation = read_proposal(problem, replace(proposal, params=turn.params))
            if equation.text() == turn.equation:
                return True
    return False


def _passages(text: str) -> list[slice]:
    """Each run of consecutive clauses whose first clause may begin an equation or a JSON object."""
    bounds = [0, *(found.end() for found in _CLAUSE_BREAK.finditer(text)), len(text)]
    passages = []
    for i, start in enumerate(bounds[:-1]):
        ends = bounds[i + 1 : i + 1 + _MAX_CLAUSES_IN_PASSAGE]
        first_clause = text[start : ends[0]]
        if "=" in first_clause or "{" in first_clause:
            passages += [slice(start, end) for end in ends]
    return passages
