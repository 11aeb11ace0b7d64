"""The law that a visitor is typing on the Play tab: its text, and a slider for each constant.

static/play.js sends a group of sliders as JSON, such as `{"k": [3.5, 2]}`: for each name, the
slider's value, and the value that the text gave when the slider was made, or null.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from physix.episode import EpisodeRecord, write_reply
from physix.episode.turn import Turn
from physix.equations.equation import Equation, shown_name, to_latex
from physix.equations.printing import symbol
from physix.errors import InputError
from physix.problems.experiments import short
from physix.problems.problem import Problem
from physix.replies.proposal import parse_reply
from physix.ui import views
from physix.verifier.proposal_to_law import read_proposal
from physix.verifier.reward import Reward

# Of a constant that neither the text nor a slider gives a value.
DEFAULT_VALUE = 1.0

_Finite = Annotated[float, Field(allow_inf_nan=False)]
_SLIDERS_JSON = TypeAdapter(dict[str, tuple[_Finite | None, _Finite | None]])
# The advice to a model that ends some of the reader's messages, which is of no use to a person:
# ` Reply like {"equation": ...}`, or a last sentence that mentions JSON.
_ADVICE_TO_MODEL = re.compile(r" (Reply like \{.*|[^.]*JSON[^.]*\.)$")
_NO_NUMBER = "Put a finite number in the box beside each slider."


@dataclass(frozen=True)
class TypedLaw:
    equation: Equation
    params: dict[str, float]
    """The value to use for each constant."""
    typed: dict[str, float]
    """The values that the text itself gives."""

    @classmethod
    def read(cls, problem: Problem, text: str, sliders: str) -> "TypedLaw":
        """A slider overrides a typed value, until another value is typed."""
        if "=" not in text:
            raise InputError("An equation needs an equals sign, as in x'' = -k*x.")
        try:
            proposal = parse_reply(text)
        except InputError as error:
            raise InputError(_ADVICE_TO_MODEL.sub("", str(error))) from None
        equation = read_proposal(problem, proposal)
        typed = {**equation.stated, **proposal.params}

        values = dict(typed)
        for name, (value, typed_earlier) in _parse_sliders(sliders).items():
            if name in equation.constants and typed_earlier == typed.get(name):
                values[name] = _require_number(value)
        params = {name: values.get(name, DEFAULT_VALUE) for name in equation.constants}
        return cls(equation, params, typed)

    def with_values(self, fitted: Mapping[str, float]) -> "TypedLaw":
        """Values that the fit changed are rounded to what a slider's box shows."""
        params = dict(self.params)
        for name, value in self.params.items():
            if name in fitted and fitted[name] != value:
                params[name] = float(f"{fitted[name]:.6g}")
        return replace(self, params=params)

    def retyped(self) -> "TypedLaw":
        """The same law, with each typed value replaced by that of its slider."""
        typed = {name: self.params[name] for name in self.typed if name in self.params}
        return replace(self, typed=typed)

    @property
    def contradicts_its_text(self) -> bool:
        """Whether a slider has moved away from the value that the text gives."""
        return any(self.params.get(name, value) != value for name, value in self.typed.items())

    def text(self) -> str:
        values = [f"{name} = {value:.15g}" for name, value in self.typed.items()]
        return "; ".join([self.equation.text(), *values])

    def reply(self, experiment: Mapping[str, float] | None = None, final: bool = False) -> str:
        return write_reply(self.equation, self.params, experiment=experiment, final=final)

    def typeset(self) -> str:
        return views.equation(to_latex(self.equation), self.equation.text())

    def sliders(self) -> str:
        markup = []
        for name, value in self.params.items():
            attributes = {"data-typed": json.dumps(self.typed.get(name))}
            markup.append(views.slider(name, symbol(name), value, attributes, spoken=name))
        return "".join(markup)

    def plot(self, record: EpisodeRecord) -> str:
        """The law's curve over the data. It is not scored or fitted, which would cost a turn."""
        initials = [
            run.initial or self._first_samples(run.values) for run in record.problem.experiments
        ]
        law = {"equation": self.equation.text(), "params": self.params, "initials": initials}
        blank_turn = Turn(0, "", Reward(), "").record
        return views.observed_panel(record, draft=blank_turn.model_copy(update=law))

    def _first_samples(self, measured: Mapping[str, list[float | None]]) -> dict[str, float]:
        """The first measured value of each variable, or zero where there is none."""
        return {name: measured.get(name, [0.0])[0] or 0.0 for name in self.equation.variables}


def start_sliders(problem: Problem, start: Mapping[str, float]) -> str:
    """A slider for each variable, over the range that an experiment may start in."""
    markup = []
    for name, (low, high) in (problem.allowed or {}).items():
        value = start.get(name, short(0.25 * low + 0.75 * high))
        label = shown_name(name, problem.variables)
        latex = symbol(label.rstrip("'"), label.count("'"))
        attributes = {"min": low, "max": high}
        markup.append(views.slider(name, latex, value, attributes, spoken=f"start of {label}"))
    return "".join(markup)


def read_sliders(text: str) -> dict[str, float]:
    return {name: _require_number(value) for name, (value, _) in _parse_sliders(text).items()}


def _parse_sliders(text: str) -> dict[str, tuple[float | None, float | None]]:
    try:
        return _SLIDERS_JSON.validate_json(text or "{}")
    except ValidationError:
        raise InputError(_NO_NUMBER) from None


def _require_number(value: float | None) -> float:
    """An empty box is sent as null."""
    if value is None:
        raise InputError(_NO_NUMBER)
    return value
