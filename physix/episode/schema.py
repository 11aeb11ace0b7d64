"""The shape of a stored record, for checking files that come from outside.

Unknown fields are allowed, so that a record may carry more than the episode needs.
"""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from physix.episode.episode import MAX_TURNS
from physix.numerics import Trajectory

Symbol = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
State = dict[Symbol, float]
_MAX_EXPERIMENTS = 100


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)


class Experiment(_Strict):
    t: list[float] = Field(min_length=3)
    values: dict[Symbol, list[float]] = Field(min_length=1)
    initial: State | None

    @model_validator(mode="after")
    def _is_a_time_series(self) -> Self:
        if any(len(values) != len(self.t) for values in self.values.values()):
            raise ValueError("its values and times differ in number")
        if (np.diff(self.t) < 0).any() or self.t[0] == self.t[-1]:
            raise ValueError("its times do not rise")
        if self.initial is not None and self.initial.keys() != self.values.keys():
            raise ValueError("its start and its values name different variables")
        return self

    def trajectory(self) -> Trajectory:
        values = {name: np.array(values) for name, values in self.values.items()}
        return Trajectory(np.array(self.t), values, self.initial)


class StoredProblem(_Strict):
    hint: str
    variables: list[Symbol]
    noise: float | None = Field(ge=0)
    blind: bool
    experiments: list[Experiment] = Field(min_length=1, max_length=_MAX_EXPERIMENTS)


class StoredReward(_Strict):
    match: float
    progress: float
    simplicity: float
    format: float
    total: float
    shape: float
    freq: float
    amplitude: float


class StoredFit(_Strict):
    match: float
    params: State


class StoredTurn(_Strict):
    turn: int
    equation: str
    params: dict[str, float]
    rationale: str
    raw_completion: str
    latency_s: float
    mismatch_summary: str
    done: bool
    reward: StoredReward
    initials: list[State]
    errors: State
    fitted: StoredFit | None
    tokens: int | None


class StoredTruth(_Strict):
    equation: str
    params: State


class StoredVerdict(_Strict):
    label: str
    same_form: bool | None
    held_out_match: float
    experiments: list[Experiment] = Field(max_length=_MAX_EXPERIMENTS)


class StoredRecord(_Strict):
    format: Literal[1]
    episode_id: str
    system_id: str
    seed: int | None
    rules: Literal["classic", "discovery"]
    player: str | None
    max_turns: int = Field(ge=1, le=MAX_TURNS)
    status: Literal["running", "paused", "converged", "out_of_turns", "ended", "error"]
    error: str | None
    scoring_version: int
    problem: StoredProblem
    turns: list[StoredTurn] = Field(max_length=MAX_TURNS)
    truth: StoredTruth | None
    verdict: StoredVerdict | None

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        held_out = self.verdict.experiments if self.verdict else []
        for run in (*self.problem.experiments, *held_out):
            if run.values.keys() != set(self.problem.variables):
                raise ValueError("an experiment holds other variables than the problem")
        if self.truth and not (held_out and all(run.initial for run in held_out)):
            raise ValueError("the true law comes without its held-out experiments")
        return self
