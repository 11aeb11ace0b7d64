"""One problem, played turn by turn."""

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
from physix.verifier.forecast import forecast
from physix.verifier.rules import CLASSIC, DISCOVERY, SCORING_VERSION, Reward, rules_named
from physix.verifier.trial import assess, try_fitted, try_proposal, with_fitted_constants
from physix.verifier.verdict import Verdict, judge

DEFAULT_TURNS = 8
_IN_DOUBT = " Your reply held further equations, which were not scored. Give the one law as JSON."
_NONE_LEFT = 'No experiments are left. Give your law without "experiment".'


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
        self.rules, self.ruleset = rules, rules_named(rules)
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
        problem, history = self.problem, tuple(turn.as_attempt() for turn in self.turns)
        return Observation(
            problem.hint,
            problem.variables,
            problem.experiments,
            self.rules,
            self.max_turns,
            history,
            problem.allowed if self.ruleset.chooses_experiments else None,
            self.experiments_left,
        )

    @property
    def experiments_left(self) -> int:
        return self.ruleset.own_experiments - sum(bool(turn.experiment) for turn in self.turns)

    @property
    def status(self) -> Status:
        if self.turns and (last := self.turns[-1]).done:
            return "converged" if last.converged else "ended" if last.final else "out_of_turns"
        return "ended" if self._ended else "running"

    @property
    def done(self) -> bool:
        return self.status != "running"

    @property
    def best_turn(self) -> Turn | None:
        """The one that the verdict is of. None until a reply has been readable."""
        readable = [turn for turn in self.turns if turn.law]
        if self.ruleset.chooses_experiments:
            del readable[:-1]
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
        turn, problem = self._answer(text, self._try, in_earnest=True, fault=fault)
        told = replace(
            turn,
            latency_s=latency_s,
            tokens=tokens,
            reasoning=reasoning.encode(errors="replace").decode(),
            usage=usage,
            cut_off=cut_off,
            player=player,
            note=note,
        )
        return self._take(told, problem)

    def adopt(self, law: Law, rationale: str = "") -> Turn:
        """A turn that holds `law` as it was fitted elsewhere, to these experiments."""

        def as_fitted(problem: Problem, proposal: Proposal) -> Law:
            return try_fitted(problem, proposal, law)

        reply = write_reply(law.equation, law.params, rationale)
        return self._take(*self._answer(reply, as_fitted, in_earnest=True))

    def preview(self, text: str, params: Mapping[str, float] | None = None) -> Turn:
        """What `step` would answer, at no cost. `params` overrides the reply's own values.

        It runs no experiment, and takes no law as final.
        """

        def overridden(problem: Problem, proposal: Proposal) -> Law:
            values = {**proposal.params, **(params or {})}
            return self._try(problem, replace(proposal, params=values))

        return self._answer(text, overridden, in_earnest=False)[0]

    def end(self) -> None:
        with self._lock:
            self._ended = True

    @property
    def record(self) -> EpisodeRecord:
        verdict, problem = self.verdict, self.problem
        best = self.best_turn.turn if self.best_turn else None
        return EpisodeRecord(
            format=self._format,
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
                digest.update(name.encode() + np.where(np.isnan(values), np.nan, values).tobytes())
        return digest.hexdigest()[:8]

    def _answer(
        self,
        text: str,
        trial: Callable[[Problem, Proposal], Law],
        in_earnest: bool,
        fault: str | None = None,
    ) -> tuple[Turn, Problem]:
        """The turn, and the problem with the experiment that it asked for. A bad turn runs none."""
        if not isinstance(text, str):
            raise InputError(f"A reply is text, not {type(text).__name__}.")
        # One character past the limit is kept, so that a replay refuses the reply too.
        text = text[: MAX_REPLY_CHARS + 1].encode(errors="replace").decode()
        number, problem = len(self.turns) + 1, self.problem
        may_ask = in_earnest and self.ruleset.chooses_experiments
        try:
            if may_ask and self.scoring_version > 1 and (start := experiment_alone(text)):
                problem = self.with_experiment(start)
                ran, feedback = problem.experiments[-1].initial, "The experiment was run."
                return Turn(number, text, Reward(), feedback, experiment=ran), problem
            proposal = self._read(text)
        except InputError as error:
            # Of a reply that is blank or cut short, the reader could only say so again.
            return Turn(number, text, Reward(), fault or str(error)), problem
        rationale = proposal.rationale
        try:
            if start := proposal.experiment if may_ask else None:
                problem = self.with_experiment(start)
            law = trial(problem, proposal)
        except InputError as error:
            feedback = f"{fault} {error}" if fault else str(error)
            return Turn(number, text, Reward(), feedback, rationale=rationale), self.problem
        if fitted := self.ruleset.fits_constants:
            # Taken at the very constants that the record holds, so that an audit can take them too.
            law = with_errors(law, problem.experiments)
        final = may_ask and proposal.final
        last = final or (may_ask and number == self.max_turns)
        best_match = max((turn.reward.match for turn in self.turns), default=0.0)
        found = assess(
            problem, self.rules, law, best_match, last=last, version=self.scoring_version
        )
        feedback = found.feedback + (_IN_DOUBT if proposal.in_doubt else "")
        turn = Turn(
            number, text, found.reward, feedback, law, rationale, found.converged, found.merit
        )
        turn = replace(turn, residual=found.residual)
        ran = problem.experiments[-1].initial if start else None
        return replace(turn, experiment=ran, final=final, constants_fitted=fitted), problem

    def _take(self, turn: Turn, problem: Problem) -> Turn:
        turn = replace(
            turn,
            done=turn.converged or turn.final or turn.turn == self.max_turns,
            fitted=self._at_its_best(turn.law) if turn.law and self._show_fitted else None,
        )
        with self._lock:
            self._check_open()
            self.problem = problem
            self.turns.append(turn)
        return turn

    def _at_its_best(self, law: Law) -> Law | None:
        return with_fitted_constants(self.problem, law)

    def _read(self, text: str) -> Proposal:
        return parse_reply(text)

    def with_experiment(self, start: Mapping[str, float]) -> Problem:
        """The problem as that experiment would leave it. Raises `InputError` if it cannot run."""
        if not self.experiments_left:
            raise InputError(_NONE_LEFT)
        problem = self.problem.with_experiment(start)
        moves = any(np.ptp(y) for y in problem.experiments[-1].values.values())
        if not moves:
            raise InputError("The experiment was not run: nothing moves from that start.")
        return problem

    def _try(self, problem: Problem, proposal: Proposal) -> Law:
        return try_proposal(problem, proposal, self.rules)

    @property
    def _format(self) -> int:
        """The lowest that can hold this episode."""
        problem, laws = self.problem, [turn.law for turn in self.turns if turn.law]
        runs = (*problem.experiments, *problem.held_out)
        gaps = any(np.isnan(y).any() for run in runs for y in run.values.values())
        hidden = any(
            {*law.equation.variables} - {*problem.variables, *law.equation.rate_of.values()}
            or law.equation.outputs
            or law.per_run
            for law in laws
        )
        driven = any(run.inputs for run in runs)
        return 2 if self.ruleset.chooses_experiments or gaps or hidden or driven else 1

    def _check_open(self) -> None:
        if self.done:
            raise InputError(f"This episode is over ({self.status}). Start a new one.")

    def _judge(self) -> Verdict:
        problem, best = self.problem, self.best_turn
        law = best.law if best else None
        if not problem.truth:
            return forecast(problem, law)
        return judge(problem, problem.truth, law, self.scoring_version)
