"""What passes between a player and an episode: observations, replies and turns."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from physix.episode.record import FittedRecord, RewardRecord, TurnRecord
from physix.equations.equation import Equation, to_latex
from physix.numerics.error_propagation import ERRORS_METHOD
from physix.numerics.law import Law
from physix.numerics.trajectory import Trajectory
from physix.verifier.assessment import Residual
from physix.verifier.reward import Reward
from physix.verifier.rules import Rules, rules_named


@dataclass(frozen=True)
class Attempt:
    """An earlier turn, as its player may see it."""

    equation: str
    """Empty if the reply held none that could be read."""
    params: Mapping[str, float]
    """As scored: under discovery rules, the fitted values."""
    match: float
    feedback: str
    experiment: Mapping[str, float] | None = None
    """The start of the experiment that it ran."""
    residual: Residual | None = None
    """None under classic rules, and if the law could not be simulated."""

    @property
    def leaves_only_noise(self) -> bool:
        return self.residual is not None and self.residual.only_noise


@dataclass(frozen=True, eq=False)
class Observation:
    """All that a player may see. It holds neither the true law nor the held-out data."""

    hint: str
    variables: tuple[str, ...]
    """The measured variables, main one first."""
    experiments: tuple[Trajectory, ...]
    rules: str
    max_turns: int
    history: tuple[Attempt, ...] = ()
    allowed: Mapping[str, tuple[float, float]] | None = None
    """Under experiment rules, the range of each variable within which an experiment may start."""
    experiments_left: int = 0

    @property
    def ruleset(self) -> Rules:
        return rules_named(self.rules)

    @property
    def turn(self) -> int:
        """The turn about to be played, counted from 1."""
        return len(self.history) + 1

    def to_dict(self) -> dict[str, Any]:
        allowed = None
        if self.allowed is not None:
            allowed = {name: list(limits) for name, limits in self.allowed.items()}
        return {
            "hint": self.hint,
            "variables": list(self.variables),
            "experiments": [run.to_dict() for run in self.experiments],
            "rules": self.rules,
            "turn": self.turn,
            "max_turns": self.max_turns,
            "history": [asdict(attempt) for attempt in self.history],
            "allowed": allowed,
            "experiments_left": self.experiments_left,
        }


def write_reply(
    equation: Equation | str,
    params: Mapping[str, float],
    rationale: str = "",
    *,
    experiment: Mapping[str, float] | None = None,
    final: bool = False,
) -> str:
    """A reply in the JSON form that the prompt asks for, which `parse_reply` reads back."""
    reply: dict[str, Any] = {"equation": str(equation), "params": dict(params)}
    if rationale:
        reply["rationale"] = rationale
    if experiment:
        reply["experiment"] = dict(experiment)
    if final:
        reply["final"] = final
    return json.dumps(reply, ensure_ascii=False)


# The fields that a turn's record takes from `Law.to_dict`, with their values if there is no law.
_LAW_FIELDS: dict[str, Any] = {
    "equation": "",
    "params": {},
    "latex": [],
    "rhs": {},
    "initials": [],
    "errors": {},
    "per_run": {},
    "held": [],
    "between": "ramp",
    "noise_model": "constant",
}


@dataclass(frozen=True, eq=False)
class Turn:
    """A reply, and the episode's answer to it."""

    turn: int
    """Its number, counted from 1."""
    raw_completion: str
    """The reply, as the player wrote it."""
    reward: Reward
    mismatch_summary: str
    """The feedback for the player."""
    law: Law | None = None
    """Exactly what was scored. None if the reply held no readable law."""
    rationale: str = ""
    converged: bool = False
    merit: float = -math.inf
    """Ranks the turns of an episode. Higher is better."""
    done: bool = False
    """Whether this turn ended the episode, by converging, or as the final or the last one."""
    fitted: Law | None = None
    """Under classic rules, the same form with fitted constants. No player is told."""
    latency_s: float = 0.0
    tokens: int | None = None
    reasoning: str = ""
    usage: Mapping[str, int] | None = None
    cut_off: bool = False
    """Whether the reply ran into its token budget."""
    experiment: Mapping[str, float] | None = None
    """The start of the experiment that was run for this turn, before its law was fitted."""
    final: bool = False
    """Whether the player declared this law final, under rules that allow that."""
    constants_fitted: bool = False
    player: str | None = None
    note: str = ""
    residual: Residual | None = None

    @property
    def equation(self) -> str:
        return self.law.equation.text() if self.law else ""

    @property
    def params(self) -> dict[str, float]:
        return dict(self.law.params) if self.law else {}

    @property
    def error(self) -> str | None:
        """Why the reply could not be read."""
        return None if self.law or self.experiment else self.mismatch_summary

    def as_attempt(self) -> Attempt:
        return Attempt(
            equation=self.equation,
            params=self.params,
            match=self.reward.match,
            feedback=self.mismatch_summary,
            experiment=self.experiment,
            residual=self.residual,
        )

    @cached_property
    def record(self) -> TurnRecord:
        law = self.law.to_dict() if self.law else _LAW_FIELDS
        return TurnRecord(
            turn=self.turn,
            **{key: law[key] for key in _LAW_FIELDS},
            rationale=self.rationale,
            raw_completion=self.raw_completion,
            latency_s=self.latency_s,
            mismatch_summary=self.mismatch_summary,
            done=self.done,
            reward=RewardRecord(**asdict(self.reward)),
            error=self.error,
            fitted=_fitted_record(self.fitted) if self.fitted else None,
            tokens=self.tokens,
            reasoning=self.reasoning,
            usage=dict(self.usage) if self.usage else None,
            cut_off=self.cut_off,
            experiment=dict(self.experiment) if self.experiment else None,
            final=self.final,
            player=self.player,
            note=self.note,
            errors_method=ERRORS_METHOD if self.constants_fitted else None,
        )

    def to_dict(self) -> dict[str, Any]:
        return self.record.to_dict()


def _fitted_record(law: Law) -> FittedRecord:
    latex = to_latex(law.equation, law.params)
    return FittedRecord(match=law.match, params=dict(law.params), latex=latex)
