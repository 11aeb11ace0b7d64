"""The episode's answer to one reply."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from physix.episode.observation import Attempt
from physix.episode.record import FittedRecord, RewardRecord, TurnRecord
from physix.equations import to_latex
from physix.numerics import ERRORS_METHOD, Law
from physix.verifier import Reward


@dataclass(frozen=True, eq=False)
class Turn:
    turn: int
    raw_completion: str
    reward: Reward
    mismatch_summary: str
    law: Law | None = None
    """Exactly what was scored. None if the reply held no readable law."""
    rationale: str = ""
    converged: bool = False
    merit: float = -math.inf
    done: bool = False
    """Whether this turn ended the episode, by converging, or as the final or the last one."""
    fitted: Law | None = None
    """Under classic rules, the same form with fitted constants. No player is told."""
    latency_s: float = 0.0
    tokens: int | None = None
    reasoning: str = ""
    usage: Mapping[str, int] | None = None
    cut_off: bool = False
    experiment: Mapping[str, float] | None = None
    """The start of the experiment that was run for this turn, before its law was fitted."""
    final: bool = False
    """Whether the player stood by this law, under rules that let it."""
    constants_fitted: bool = False

    @property
    def equation(self) -> str:
        return self.law.equation.text() if self.law else ""

    @property
    def params(self) -> dict[str, float]:
        return dict(self.law.params) if self.law else {}

    @property
    def error(self) -> str | None:
        """Why the reply could not be read."""
        return None if self.law else self.mismatch_summary

    def as_attempt(self) -> Attempt:
        feedback = self.mismatch_summary
        return Attempt(self.equation, self.params, self.reward.match, feedback, self.experiment)

    @cached_property
    def record(self) -> TurnRecord:
        law = self.law
        return TurnRecord(
            turn=self.turn,
            equation=self.equation,
            params=self.params,
            rationale=self.rationale,
            raw_completion=self.raw_completion,
            latency_s=self.latency_s,
            mismatch_summary=self.mismatch_summary,
            done=self.done,
            reward=RewardRecord(**asdict(self.reward)),
            error=self.error,
            latex=to_latex(law.equation) if law else [],
            rhs=law.rhs if law else {},
            initials=[dict(initial) for initial in law.initials] if law else [],
            errors=finite_errors(law) if law else {},
            fitted=_fitted_record(self.fitted) if self.fitted else None,
            tokens=self.tokens,
            reasoning=self.reasoning,
            usage=dict(self.usage) if self.usage else None,
            cut_off=self.cut_off,
            experiment=dict(self.experiment) if self.experiment else None,
            final=self.final,
            errors_method=ERRORS_METHOD if self.constants_fitted else None,
            per_run={name: list(values) for name, values in law.per_run.items()} if law else {},
            held=list(law.held) if law else [],
        )

    def to_dict(self) -> dict[str, Any]:
        return self.record.to_dict()


def finite_errors(law: Law) -> dict[str, float]:
    return {name: error for name, error in law.errors.items() if math.isfinite(error)}


def _fitted_record(law: Law) -> FittedRecord:
    latex = to_latex(law.equation, law.params)
    return FittedRecord(match=law.match, params=dict(law.params), latex=latex)
