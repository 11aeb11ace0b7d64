"""The schema of a record, which an episode writes, the front ends show and the audit reads.

Fields with a default came after the first release, or belong to one set of rules. Unknown fields
are kept, so that a record may carry more than the episode needs.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from physix.errors import InputError
from physix.numerics.trajectory import Trajectory
from physix.verifier.rules import SCORING_VERSION, Rules, rules_named

FORMAT = 2
"""The newest format. A record is written in format 1 where that can hold it."""
MAX_TURNS = 32
# Enough for a plate of 384 wells.
MAX_EXPERIMENTS = 400
_MAX_RIVALS = 100

Record = dict[str, Any]
"""An `EpisodeRecord` as JSON holds it, which is how exported functions take and give it."""

Symbol = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]*$")]
"""The name of a variable or a constant, such as `vx` or `T_room`."""
State = dict[Symbol, float]
Columns = dict[Symbol, list[float | None]]
"""The samples of each variable. None marks a gap."""
Status = Literal["running", "paused", "converged", "out_of_turns", "ended", "error"]


class RecordPart(BaseModel):
    """The base of a record and of each object within it."""

    model_config = ConfigDict(strict=True, allow_inf_nan=False, frozen=True, extra="allow")

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


class ExperimentRecord(RecordPart):
    t: list[float] = Field(min_length=3)
    values: Columns = Field(min_length=1)
    initial: State | None
    """The exact start, where it is known."""
    inputs: Columns = {}
    sigma: Columns = {}
    """The stated uncertainty of each sample."""

    @model_validator(mode="after")
    def _is_a_time_series(self) -> Self:
        columns = (*self.values.values(), *self.inputs.values(), *self.sigma.values())
        if any(len(column) != len(self.t) for column in columns):
            raise ValueError("its values and times differ in number")
        if (np.diff(self.t) < 0).any() or self.t[0] == self.t[-1]:
            raise ValueError("its times do not rise")
        return self

    @property
    def has_gaps_or_inputs(self) -> bool:
        return bool(self.inputs) or any(None in column for column in self.values.values())

    def trajectory(self, order: Sequence[str] = ()) -> Trajectory:
        """The run as arrays, with its variables in `order`, since JSON need not keep an order."""
        values = _as_arrays(self.values)
        if order:
            values = {name: values[name] for name in order}
        inputs = _as_arrays(self.inputs)
        sigma = _as_arrays(self.sigma)
        return Trajectory(np.array(self.t), values, self.initial, inputs, sigma)


def _as_arrays(columns: Columns) -> dict[str, np.ndarray]:
    """Gaps become NaN."""
    return {name: np.array(column, dtype=float) for name, column in columns.items()}


class HeldOutRecord(ExperimentRecord):
    predicted: Columns
    """None past where the law stopped. Empty if there was no law."""


class ProblemRecord(RecordPart):
    hint: str
    variables: list[Symbol]
    noise: float | None = Field(ge=0)
    blind: bool
    experiments: list[ExperimentRecord] = Field(min_length=1, max_length=MAX_EXPERIMENTS)
    allowed: dict[Symbol, Annotated[list[float], Field(min_length=2, max_length=2)]] | None = None
    """Under experiment rules, the lowest and the highest start of each variable."""


class RewardRecord(RecordPart):
    match: float
    progress: float
    simplicity: float
    format: float
    total: float
    shape: float
    freq: float
    amplitude: float


class FittedRecord(RecordPart):
    """Under classic rules, what a turn's form would score with fitted constants."""

    match: float
    params: State
    latex: list[str]


class TurnRecord(RecordPart):
    turn: int
    equation: str
    params: dict[str, float]
    rationale: str
    raw_completion: str
    """The reply, as the player wrote it."""
    latency_s: float
    mismatch_summary: str
    """The feedback that the player was given."""
    done: bool
    reward: RewardRecord
    error: str | None
    """Why the reply could not be scored."""
    latex: list[str]
    rhs: dict[Symbol, str]
    initials: list[State]
    """The start of each experiment's curve."""
    errors: State
    """The standard errors of the fitted constants."""
    fitted: FittedRecord | None
    tokens: int | None
    reasoning: str = ""
    usage: dict[str, int] | None = None
    """The tokens of the "input" and of the "output"."""
    cut_off: bool = False
    experiment: State | None = None
    final: bool = False
    errors_method: str | None = None
    per_run: dict[Symbol, list[float]] = {}
    """The constants that have a value of their own in each experiment."""
    held: list[Symbol] = []
    """The constants that the fit was not to move."""
    between: Literal["ramp", "hold"] = "ramp"
    noise_model: Literal["constant", "relative", "counts"] = "constant"
    player: str | None = None
    """Who played it, where that was a model or a built-in player."""
    note: str = ""
    """A remark on how the player was used, which is shown with the turn."""


class TruthRecord(RecordPart):
    equation: str
    params: State
    latex: list[str]


class VerdictRecord(RecordPart):
    label: str
    same_form: bool | None
    held_out_match: float
    meaning: str
    experiments: list[HeldOutRecord] = Field(max_length=MAX_EXPERIMENTS)
    turn: int | None
    extrapolation_error: float | None = None
    term_precision: float | None = None
    term_recall: float | None = None


class FoundLawRecord(RecordPart):
    """A law that `physix discover` reports for a file."""

    equation: str
    params: State
    rhs: dict[Symbol, str]
    latex: list[str]
    match: float
    initial: State
    initials: list[State] = []
    per_run: dict[Symbol, list[float]] = {}
    held: list[Symbol] = []
    errors: State = {}
    errors_method: str | None = None
    between: Literal["ramp", "hold"] = "ramp"
    noise_model: Literal["constant", "relative", "counts"] = "constant"


class RivalRecord(FoundLawRecord):
    tied: bool


class CheckRecord(RecordPart):
    """How well a found law forecast the part of the data that was held out."""

    label: str
    held_out_match: float | None
    weak: bool


class FindingRecord(RecordPart):
    """What the audit reads of `Finding.to_dict`."""

    law: FoundLawRecord
    rivals: list[RivalRecord] = Field(max_length=_MAX_RIVALS)
    points: int
    verdict: CheckRecord
    checked: bool
    cannot_tell: bool
    fitted_on_check: bool = False
    """Whether the held-out run is among those that `law` was fitted to."""


class EpisodeRecord(RecordPart):
    format: int = Field(ge=1)
    episode_id: str
    system_id: str
    seed: int | None
    rules: str
    player: str | None
    max_turns: int = Field(ge=1, le=MAX_TURNS)
    status: Status
    error: str | None
    """How the player's endpoint failed, unless it has answered since."""
    scoring_version: int = Field(ge=1)
    problem: ProblemRecord
    turns: list[TurnRecord] = Field(max_length=MAX_TURNS)
    best_turn: int | None
    truth: TruthRecord | None
    verdict: VerdictRecord | None
    discovery: FindingRecord | None = None

    @classmethod
    def read(cls, record: object) -> Self:
        """Validate any value that JSON can hold. Raises `InputError`, which locates the damage."""
        if not isinstance(record, Mapping) or "format" not in record:
            raise InputError('This is not a PhysiX record: it has no "format" field.')
        newest_known = {"format": FORMAT, "scoring_version": SCORING_VERSION}
        for field, newest in newest_known.items():
            if isinstance(record.get(field), int) and record[field] > newest:
                raise InputError(
                    f"The record has {field} {record[field]}, and this PhysiX knows {newest}. "
                    "Upgrade it."
                )
        try:
            return cls.model_validate(dict(record))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))[:80] or "the top"
            reason = first["msg"].removeprefix("Value error, ").rstrip(".")
            raise InputError(f"The record is damaged at {place}: {reason}.") from None

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        rules_named(self.rules)  # Raises if they are unknown.
        is_simulated = bool(self.truth) or self.seed is not None
        held_out = self.verdict.experiments if self.verdict else []
        for run in (*self.problem.experiments, *held_out):
            if run.values.keys() != set(self.problem.variables):
                raise ValueError("an experiment holds other variables than the problem")
            if is_simulated:
                if run.has_gaps_or_inputs:
                    raise ValueError("only measurements have gaps or inputs")
                if run.initial is not None and run.initial.keys() != run.values.keys():
                    raise ValueError("a start and its values name different variables")
        if self.truth and not (held_out and all(run.initial for run in held_out)):
            raise ValueError("the true law comes without its held-out experiments")
        return self

    @property
    def ruleset(self) -> Rules:
        return rules_named(self.rules)

    @property
    def is_from_first_release(self) -> bool:
        """That release wrote format 1, and none of the optional fields of a turn."""
        fields = TurnRecord.model_fields
        optional = {name for name, field in fields.items() if not field.is_required()}
        return self.format == 1 and not any(optional & turn.model_fields_set for turn in self.turns)

    @property
    def experiments_left(self) -> int:
        return self.ruleset.own_experiments - sum(bool(turn.experiment) for turn in self.turns)

    @property
    def best(self) -> TurnRecord | None:
        """The turn that the verdict judges, or would judge if the episode ended now."""
        return next((turn for turn in self.turns if turn.turn == self.best_turn), None)

    @property
    def turn_on_show(self) -> TurnRecord | None:
        """The best turn once the episode is over. Until then, the latest that could be read."""
        if self.verdict and self.best:
            return self.best
        return next((turn for turn in reversed(self.turns) if turn.equation), None)

    @property
    def hides_its_system(self) -> bool:
        """Whether the system's name would give a blind episode away."""
        return self.problem.blind and not self.verdict

    @property
    def best_match(self) -> float:
        return max((turn.reward.match for turn in self.turns), default=0.0)
