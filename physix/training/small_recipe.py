"""The recipe file of `physix train --recipe`. presets/physix-135m/recipe.toml explains it."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)

from physix.errors import InputError
from physix.files import PRESETS
from physix.problems.catalogue import GENERATED, SUITES, preset_systems
from physix.verifier.rules import rules_named

Share = Annotated[float, Field(ge=0, le=1)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Source(_Table):
    """One row of the mix: a group of systems under one set of rules."""

    systems: Literal["textbook", "mysteries", "generated"]
    rules: str
    blind: Share
    """The share of its episodes that are played without the hint."""
    weight: PositiveFloat

    @field_validator("rules")
    @classmethod
    def _known(cls, rules: str) -> str:
        return rules_named(rules).name

    @property
    def system_ids(self) -> list[str]:
        if self.systems == GENERATED:
            return list(SUITES[GENERATED]())
        # A mystery is a built-in system whose terms are drawn from `choices`.
        built_in = preset_systems("systems")
        if self.systems == "mysteries":
            return [name for name, system in built_in.items() if system.choices]
        return [name for name, system in built_in.items() if not system.choices]


class Plan(_Table):
    """The settings that depend on the hardware."""

    hours: PositiveFloat
    played: PositiveInt
    """The episodes in each round in which the model takes a turn."""
    demonstrated: NonNegativeInt
    """The episodes in each round that the teacher plays alone."""
    workers: NonNegativeInt
    """The processes that play the teacher's episodes. With 0, the main process does."""
    row_tokens: PositiveInt
    rows_per_step: PositiveInt
    mix: Annotated[list[Source], Field(min_length=1)]


class SmallRecipe(_Table):
    model: str
    lora_rank: PositiveInt
    start_from: str | None = None
    seed: NonNegativeInt
    rate: PositiveFloat
    free_exponents: dict[str, dict[str, str]] = {}
    cpu: Plan
    gpu: Plan

    @classmethod
    def read(cls, name: str) -> Self:
        """From a file, or from the preset of that name."""
        path = Path(name) if Path(name).is_file() else PRESETS / name / "recipe.toml"
        try:
            return cls.model_validate(tomllib.loads(path.read_text("utf-8")))
        except ValidationError as errors:
            error = errors.errors()[0]
            place = ".".join(map(str, error["loc"]))
            cause = f"{place}: {error['msg']}"
        except (OSError, ValueError) as error:
            cause = str(error)
        raise InputError(f"Cannot read the recipe '{name}': {cause}")
