"""An equation while it is being typed: read, given values by its sliders, and drawn."""

import json
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from physix.episode import EpisodeRecord, write_reply
from physix.equations import Equation, parse_reply, to_latex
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
        try:
            positions = _SLIDERS.validate_json(sliders or "{}")
        except ValidationError:
            raise InputError("Each constant needs a finite number.") from None
        moved = {name: now for name, (now, began) in positions.items() if began == typed.get(name)}
        values = typed | moved
        params = {name: values.get(name, FIRST_VALUE) for name in equation.constants}
        return cls(equation, params, typed)

    def reply(self) -> str:
        return write_reply(self.equation, self.params)

    def typeset(self) -> str:
        return views.equation(to_latex(self.equation), self.equation.text())

    def sliders(self) -> str:
        """page.js gives each slider a range to suit its value."""
        return "".join(
            f'<div class="px-constant">{views.mathml(symbol(name))}'
            f'<input type="range" aria-label="{views.escape(name)}">'
            f'<input type="number" step="any" name="{views.escape(name)}" value="{value:.15g}" '
            f'data-typed="{json.dumps(self.typed.get(name))}" '
            f'aria-label="Value of {views.escape(name)}"></div>'
            for name, value in self.params.items()
        )

    def plot(self, record: EpisodeRecord) -> str:
        """Only simulated. Scoring and fitting are what a turn is spent on."""
        initials = [
            run.initial
            or {name: run.values.get(name, [0.0])[0] for name in self.equation.variables}
            for run in record.problem.experiments
        ]
        turn = {"equation": self.equation.text(), "params": self.params, "initials": initials}
        return views.observed_panel(record, fit_charts(record, {"your draft": turn}))
