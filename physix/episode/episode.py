"""One problem, played turn by turn.

Each reply is parsed, the experiment that it asks for is run, and its law is simulated and scored.
When the episode is over, the best law is judged on experiments that the player never saw.
"""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from physix.episode.record import (
    MAX_TURNS,
    EpisodeRecord,
    ProblemRecord,
    Record,
    Status,
    TruthRecord,
    VerdictRecord,
)
from physix.episode.turn import Observation, Turn, write_reply
from physix.errors import InputError, check_whole_number
from physix.numerics.fitting.fit_result import with_errors
from physix.numerics.law import Law
from physix.problems.catalogue import DEFAULT_SYSTEM
from physix.problems.problem import Problem
from physix.replies.proposal import MAX_REPLY_CHARS, Proposal, experiment_alone, parse_reply
from physix.verifier.assessment import assess
from physix.verifier.decide_verdict import judge
from physix.verifier.forecast import forecast
from physix.verifier.proposal_to_law import try_fitted, try_proposal, with_fitted_constants
from physix.verifier.reward import Reward
from physix.verifier.rules import CLASSIC, DISCOVERY, SCORING_VERSION, rules_named
from physix.verifier.verdict_types import Verdict

DEFAULT_TURNS = 8
_FURTHER_EQUATIONS = (
    " Your reply held further equations, which were not scored. Give the one law as JSON."
)
_NO_EXPERIMENTS_LEFT = 'No experiments are left. Give your law without "experiment".'

_LawMaker = Callable[[Problem, Proposal], Law]
"""Gives a proposal its constants and simulates it. Raises `InputError` if it cannot."""


class Episode:
    """Shows an observation, scores replies to it, and gives a verdict once it is over.

    `seed=None` draws one. `noise` is a share of each curve's spread. `blind` hides the hint and
    the variables' names. A `Problem` in place of `system_id` has settled those three already.
    `show_fitted=False` saves the fit that classic turns carry for display. A program may pin the
    `scoring_version` that it expects, and is refused if that is not today's.
    """

    def __init__(
        self,
        system_id: str | Problem = DEFAULT_SYSTEM,
        seed: int | None = None,
        max_turns: int = DEFAULT_TURNS,
        rules: str = CLASSIC,
        *,
        noise: float | None = None,
        blind: bool = False,
        show_fitted: bool = True,
        scoring_version: int = SCORING_VERSION,
    ) -> None:
        self.scoring_version = self._checked_version(scoring_version)
        self.rules = rules
        self.ruleset = rules_named(rules)
        self.max_turns = check_whole_number(max_turns, "The turn budget", 1, MAX_TURNS)
        if isinstance(system_id, Problem):
            self.problem = self.ruleset.check(system_id)
        else:
            self.problem = self.ruleset.pose(system_id, seed, noise, blind)
        self._first_experiments = self.problem.experiments
        self.turns: list[Turn] = []
        self._show_fitted = show_fitted and not self.ruleset.fits_constants
        self._ended = False
        self._verdict: Verdict | None = None
        # `end` may come from another thread while `step` is still scoring.
        self._lock = threading.Lock()

    @staticmethod
    def _checked_version(version: int) -> int:
        if version != SCORING_VERSION:
            raise InputError(
                f"New episodes have scoring version {SCORING_VERSION}, not {version!r:.20}. "
                "`physix rescore` judges older results again."
            )
        return version

    @classmethod
    def on(cls, problem: Problem, max_turns: int = DEFAULT_TURNS, rules: str = DISCOVERY) -> Self:
        """An episode on any problem, such as one from a measured file."""
        return cls(problem, max_turns=max_turns, rules=rules)

    @property
    def seed(self) -> int | None:
        return self.problem.seed

    @property
    def observation(self) -> Observation:
        problem = self.problem
        return Observation(
            hint=problem.hint,
            variables=problem.variables,
            experiments=problem.experiments,
            rules=self.rules,
            max_turns=self.max_turns,
            history=tuple(turn.as_attempt() for turn in self.turns),
            allowed=problem.allowed if self.ruleset.chooses_experiments else None,
            experiments_left=self.experiments_left,
        )

    @property
    def experiments_left(self) -> int:
        return self.ruleset.own_experiments - sum(bool(turn.experiment) for turn in self.turns)

    @property
    def status(self) -> Status:
        if self.turns and self.turns[-1].done:
            last = self.turns[-1]
            if last.converged:
                return "converged"
            return "ended" if last.final else "out_of_turns"
        return "ended" if self._ended else "running"

    @property
    def done(self) -> bool:
        return self.status != "running"

    @property
    def best_turn(self) -> Turn | None:
        """The turn that the verdict judges. None until a reply has been readable."""
        readable = [turn for turn in self.turns if turn.law]
        if self.ruleset.chooses_experiments:
            # Earlier laws were scored on fewer experiments, so only the last one counts.
            return readable[-1] if readable else None
        return max(readable, key=lambda turn: (turn.converged, turn.merit), default=None)

    @property
    def verdict(self) -> Verdict | None:
        """None until the episode is over."""
        if self.done and self._verdict is None:
            self._verdict = self._judge()
        return self._verdict

    def step(
        self,
        text: str,
        *,
        latency_s: float = 0.0,
        tokens: int | None = None,
        fault: str | None = None,
        reasoning: str = "",
        usage: Mapping[str, int] | None = None,
        cut_off: bool = False,
        player: str | None = None,
        note: str = "",
    ) -> Turn:
        """Score a reply. An unreadable one is an ordinary turn, and `fault` may say why it is."""
        self._check_open()
        turn, problem = self._answer(text, self._law_from, fault=fault)
        turn = replace(
            turn,
            latency_s=latency_s,
            tokens=tokens,
            reasoning=_valid_unicode(reasoning),
            usage=usage,
            cut_off=cut_off,
            player=player,
            note=note,
        )
        return self._commit(turn, problem)

    def adopt(self, law: Law, rationale: str = "") -> Turn:
        """Play `law`, which was fitted to these experiments elsewhere, without fitting it again."""

        def as_fitted(problem: Problem, proposal: Proposal) -> Law:
            return try_fitted(problem, proposal, law)

        reply = write_reply(law.equation, law.params, rationale)
        turn, problem = self._answer(reply, as_fitted)
        return self._commit(turn, problem)

    def preview(self, text: str, params: Mapping[str, float] | None = None) -> Turn:
        """What `step` would answer, at no cost. `params` overrides the reply's own values.

        It runs no experiment, and takes no law as final.
        """

        def with_params(problem: Problem, proposal: Proposal) -> Law:
            values = {**proposal.params, **(params or {})}
            return self._law_from(problem, replace(proposal, params=values))

        turn, _ = self._answer(text, with_params, is_preview=True)
        return turn

    def end(self) -> None:
        with self._lock:
            self._ended = True

    @property
    def record(self) -> EpisodeRecord:
        verdict = self.verdict
        problem = self.problem
        best = self.best_turn.turn if self.best_turn else None
        return EpisodeRecord(
            format=self._lowest_format(),
            episode_id=self.episode_id,
            system_id=problem.system_id,
            seed=problem.seed,
            rules=self.rules,
            player=None,
            max_turns=self.max_turns,
            status=self.status,
            error=None,
            scoring_version=self.scoring_version,
            problem=ProblemRecord(**problem.to_dict()),
            turns=[turn.record for turn in self.turns],
            best_turn=best,
            truth=TruthRecord(**problem.truth.to_dict()) if verdict and problem.truth else None,
            verdict=VerdictRecord(**verdict.to_dict(), turn=best) if verdict else None,
        )

    def to_dict(self) -> Record:
        return self.record.to_dict()

    @cached_property
    def episode_id(self) -> str:
        """The same for any two episodes that begin with the same data under the same rules."""
        digest = hashlib.sha256(self.rules.encode())
        for run in self._first_experiments:
            for name, values in run.values.items():
                # NaN has many bit patterns, so all gaps are given the same one.
                canonical = np.where(np.isnan(values), np.nan, values)
                digest.update(name.encode() + canonical.tobytes())
        return digest.hexdigest()[:8]

    def with_experiment(self, start: Mapping[str, float]) -> Problem:
        """The problem as that experiment would leave it. Raises `InputError` if it cannot run."""
        if not self.experiments_left:
            raise InputError(_NO_EXPERIMENTS_LEFT)
        problem = self.problem.with_experiment(start)
        moves = any(np.ptp(y) for y in problem.experiments[-1].values.values())
        if not moves:
            raise InputError("The experiment was not run: nothing moves from that start.")
        return problem

    def _answer(
        self, text: str, make_law: _LawMaker, *, is_preview: bool = False, fault: str | None = None
    ) -> tuple[Turn, Problem]:
        """The turn for a reply, and the problem as that turn would leave it. Changes no state.

        A reply that cannot be scored earns nothing, and its experiment is not run.
        """
        if not isinstance(text, str):
            raise InputError(f"A reply is text, not {type(text).__name__}.")
        # One character past the limit is kept, so that a replay refuses the reply too.
        text = _valid_unicode(text[: MAX_REPLY_CHARS + 1])
        number = len(self.turns) + 1
        problem = self.problem
        # The two requests are to run an experiment, and to take a law as final.
        takes_requests = self.ruleset.chooses_experiments and not is_preview

        try:
            # Since scoring version 2, a reply may ask for an experiment and give no law.
            if takes_requests and self.scoring_version > 1:
                start = experiment_alone(text)
                if start:
                    problem = self.with_experiment(start)
                    turn = Turn(number, text, Reward(), "The experiment was run.")
                    return replace(turn, experiment=problem.experiments[-1].initial), problem
            proposal = self._parse(text)
        except InputError as error:
            # If the reply was blank or cut short, the reader's error only repeats the fault.
            return Turn(number, text, Reward(), fault or str(error)), problem

        experiment = None
        try:
            if takes_requests and proposal.experiment:
                problem = self.with_experiment(proposal.experiment)
                experiment = problem.experiments[-1].initial
            law = make_law(problem, proposal)
        except InputError as error:
            feedback = f"{fault} {error}" if fault else str(error)
            turn = Turn(number, text, Reward(), feedback, rationale=proposal.rationale)
            return turn, self.problem

        if self.ruleset.fits_constants:
            # Computed at exactly the recorded constants, so that an audit gets the same errors.
            law = with_errors(law, problem.experiments)
        is_last = takes_requests and (proposal.final or number == self.max_turns)
        best_match = max((turn.reward.match for turn in self.turns), default=0.0)
        assessment = assess(
            problem, self.rules, law, best_match, last=is_last, version=self.scoring_version
        )
        feedback = assessment.feedback
        if proposal.in_doubt:
            feedback += _FURTHER_EQUATIONS
        turn = Turn(
            turn=number,
            raw_completion=text,
            reward=assessment.reward,
            mismatch_summary=feedback,
            law=law,
            rationale=proposal.rationale,
            converged=assessment.converged,
            merit=assessment.merit,
            residual=assessment.residual,
            experiment=experiment,
            final=takes_requests and proposal.final,
            constants_fitted=self.ruleset.fits_constants,
        )
        return turn, problem

    def _commit(self, turn: Turn, problem: Problem) -> Turn:
        """Add the turn to the episode, and go on with `problem`."""
        fitted = None
        if turn.law and self._show_fitted:
            fitted = self._fitted_for_display(turn.law)
        done = turn.converged or turn.final or turn.turn == self.max_turns
        turn = replace(turn, done=done, fitted=fitted)
        with self._lock:
            self._check_open()
            self.problem = problem
            self.turns.append(turn)
        return turn

    # `rescoring.Replay` overrides the next three methods, to take their results from a record.

    def _parse(self, text: str) -> Proposal:
        return parse_reply(text)

    def _law_from(self, problem: Problem, proposal: Proposal) -> Law:
        return try_proposal(problem, proposal, self.rules)

    def _fitted_for_display(self, law: Law) -> Law | None:
        return with_fitted_constants(self.problem, law)

    def _lowest_format(self) -> int:
        """The lowest record format that can hold this episode."""
        problem = self.problem
        if self.ruleset.chooses_experiments:
            return 2
        for run in (*problem.experiments, *problem.held_out):
            has_gaps = any(np.isnan(y).any() for y in run.values.values())
            if has_gaps or run.inputs:
                return 2
        for turn in self.turns:
            if turn.law and _needs_format_2(turn.law, problem):
                return 2
        return 1

    def _check_open(self) -> None:
        if self.done:
            raise InputError(f"This episode is over ({self.status}). Start a new one.")

    def _judge(self) -> Verdict:
        problem = self.problem
        best = self.best_turn
        law = best.law if best else None
        if not problem.truth:
            return forecast(problem, law)
        return judge(problem, problem.truth, law, self.scoring_version)


def _needs_format_2(law: Law, problem: Problem) -> bool:
    """Whether the law has hidden states, outputs, or constants that differ from run to run."""
    equation = law.equation
    hidden_states = set(equation.variables) - {*problem.variables, *equation.rate_of.values()}
    return bool(hidden_states or equation.outputs or law.per_run)


def _valid_unicode(text: str) -> str:
    """Replaces lone surrogates, which cannot be written as UTF-8."""
    return text.encode(errors="replace").decode()
