"""An equation while it is being typed: read, given values by its sliders, and drawn."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from physix.episode import EpisodeRecord, write_reply
from physix.equations import Equation, parse_reply, to_latex
from physix.equations.equation import shown_name
from physix.equations.latex import symbol
from physix.errors import InputError
from physix.plots import fit_charts
from physix.problems import Problem
from physix.ui import views
from physix.verifier.trial import read_proposal

FIRST_VALUE = 1.0

_Finite = Annotated[float, Field(allow_inf_nan=False)]
_SLIDERS = TypeAdapter(dict[str, tuple[_Finite, _Finite | None]])


@dataclass(frozen=True)
class Draft:
    equation: Equation
    params: dict[str, float]
    typed: dict[str, float]
    """The values that the text itself gives."""

    @classmethod
    def read(cls, problem: Problem, text: str, sliders: str) -> "Draft":
        """`sliders` is JSON: for each constant, its slider's value and the typed one it began at.

        A slider overrides a typed value, until that is typed anew.
        """
        proposal = parse_reply(text)
        equation = read_proposal(problem, proposal)
        typed = {**equation.stated, **proposal.params}
        positions = read_sliders(sliders)
        moved = {name: now for name, (now, began) in positions.items() if began == typed.get(name)}
        values = typed | moved
        params = {name: values.get(name, FIRST_VALUE) for name in equation.constants}
        return cls(equation, params, typed)

    def reply(self, experiment: Mapping[str, float] | None = None, final: bool = False) -> str:
        return write_reply(self.equation, self.params, experiment=experiment, final=final)

    def typeset(self) -> str:
        return views.equation(to_latex(self.equation), self.equation.text())

    def sliders(self) -> str:
        return "".join(
            _slider(name, symbol(name), value, f'data-typed="{json.dumps(self.typed.get(name))}"')
            for name, value in self.params.items()
        )

    def plot(self, record: EpisodeRecord) -> str:
        """Only simulated. Scoring and fitting are what a turn is spent on."""
        initials = [
            run.initial
            or {name: run.values.get(name, [0.0])[0] or 0.0 for name in self.equation.variables}
            for run in record.problem.experiments
        ]
        turn = {"equation": self.equation.text(), "params": self.params, "initials": initials}
        return views.observed_panel(record, fit_charts(record, {"your draft": turn}), draft=turn)


def read_sliders(text: str) -> dict[str, tuple[float, float | None]]:
    try:
        return _SLIDERS.validate_json(text or "{}")
    except ValidationError:
        raise InputError("Each slider needs a finite number.") from None


def start_sliders(problem: Problem, start: Mapping[str, float]) -> str:
    """One for each variable, over the range that an experiment may start in."""
    sliders = []
    for name, (low, high) in (problem.allowed or {}).items():
        value = start.get(name, 0.0 if low <= 0 <= high else (low + high) / 2)
        label, ends = shown_name(name, problem.variables), f'min="{low}" max="{high}"'
        latex = symbol(label.rstrip("'"), label.count("'"))
        sliders.append(_slider(name, latex, value, ends, f"start of {label}"))
    return "".join(sliders)


def _slider(name: str, latex: str, value: float, attributes: str, label: str = "") -> str:
    """The box holds the exact value. play.js fits the slider to it, or to its `min` and `max`."""
    name, label = views.escape(name), views.escape(label or name)
    return (
        f'<div class="px-constant">{views.mathml(latex)}<input type="range" aria-label="{label}">'
        f'<input type="number" step="any" name="{name}" value="{value:.15g}" {attributes} '
        f'aria-label="Value of {label}"></div>'
    )
