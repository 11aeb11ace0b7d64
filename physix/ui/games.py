"""An episode that a person or an outside agent plays, and an equation while it is being typed."""

import asyncio
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from physix.episode import EpisodeRecord, write_reply
from physix.episode.episode import Episode
from physix.episode.turn import Turn
from physix.equations.equation import Equation, shown_name, to_latex
from physix.equations.printing import symbol
from physix.errors import InputError
from physix.problems.problem import Problem, short
from physix.replies.proposal import parse_reply
from physix.ui import views
from physix.ui.quotas import NOBODY, Caller
from physix.ui.runs import record_size
from physix.verifier.rules import Reward
from physix.verifier.trial import read_proposal

FIRST_VALUE = 1.0

_Finite = Annotated[float, Field(allow_inf_nan=False)]
_SLIDERS = TypeAdapter(dict[str, tuple[_Finite | None, _Finite | None]])
_NO_NUMBER = "Put a finite number in the box beside each slider."


@dataclass(frozen=True)
class TypedLaw:
    equation: Equation
    params: dict[str, float]
    typed: dict[str, float]
    """The values that the text itself gives."""

    @classmethod
    def read(cls, problem: Problem, text: str, sliders: str) -> "TypedLaw":
        """`sliders` is JSON: for each constant, its slider's value and the typed one it began at.

        A slider overrides a typed value, until that is typed anew.
        """
        proposal = parse_reply(text)
        equation = read_proposal(problem, proposal)
        typed = {**equation.stated, **proposal.params}
        positions = _positions(sliders).items()
        moved = {c: now for c, (now, began) in positions if began == typed.get(c)}
        values = typed | _numbers({c: moved[c] for c in equation.constants if c in moved})
        params = {name: values.get(name, FIRST_VALUE) for name in equation.constants}
        return cls(equation, params, typed)

    def reply(self, experiment: Mapping[str, float] | None = None, final: bool = False) -> str:
        return write_reply(self.equation, self.params, experiment=experiment, final=final)

    def typeset(self) -> str:
        return views.equation(to_latex(self.equation), self.equation.text())

    def sliders(self) -> str:
        return "".join(
            views.slider(
                name, symbol(name), value, {"data-typed": json.dumps(self.typed.get(name))}, name
            )
            for name, value in self.params.items()
        )

    def plot(self, record: EpisodeRecord) -> str:
        """Only simulated. Scoring and fitting are what a turn is spent on."""
        initials = [
            run.initial
            or {name: run.values.get(name, [0.0])[0] or 0.0 for name in self.equation.variables}
            for run in record.problem.experiments
        ]
        law = {"equation": self.equation.text(), "params": self.params, "initials": initials}
        unscored = Turn(0, "", Reward(), "").record.model_copy(update=law)
        return views.observed_panel(record, draft=unscored)


def read_sliders(text: str) -> dict[str, float]:
    return _numbers({name: now for name, (now, _) in _positions(text).items()})


def _positions(text: str) -> dict[str, tuple[float | None, float | None]]:
    try:
        return _SLIDERS.validate_json(text or "{}")
    except ValidationError:
        raise InputError(_NO_NUMBER) from None


def _numbers(boxes: Mapping[str, float | None]) -> dict[str, float]:
    filled = {name: value for name, value in boxes.items() if value is not None}
    if len(filled) < len(boxes):
        raise InputError(_NO_NUMBER)
    return filled


def start_sliders(problem: Problem, start: Mapping[str, float]) -> str:
    """One for each variable, over the range that an experiment may start in."""
    sliders = []
    for name, (low, high) in (problem.allowed or {}).items():
        value = start.get(name, short(0.25 * low + 0.75 * high))
        label, ends = shown_name(name, problem.variables), {"min": low, "max": high}
        latex = symbol(label.rstrip("'"), label.count("'"))
        sliders.append(views.slider(name, latex, value, ends, f"start of {label}"))
    return "".join(sliders)


# The same reply again this soon after its score is a key that was held, not a move.
REPEAT_S = 1.0


class Game:
    def __init__(self, episode: Episode, owner: Caller = NOBODY) -> None:
        self.episode, self.owner = episode, owner
        self.record = _for_its_player(episode)
        self.lock = asyncio.Lock()
        """Held from reading a draft to showing what came of it."""
        self.last_law = ""
        self._posed = episode.problem
        self._last_reply, self._scored_at = "", 0.0

    @property
    def size(self) -> int:
        return record_size(self.record)

    @property
    def last_text(self) -> str:
        """The last law that was scored, as it could be typed."""
        law = next((turn for turn in reversed(self.record.turns) if turn.equation), None)
        if not law:
            return ""
        return "; ".join([law.equation, *(f"{c} = {v:.6g}" for c, v in law.params.items())])

    def step(self, reply: str) -> Turn:
        turn = self.episode.step(reply)
        self.record = _for_its_player(self.episode)
        return turn

    def play(self, draft: TypedLaw, experiment: Mapping[str, float] | None, final: bool) -> None:
        reply = draft.reply(experiment, final)
        if reply != self._last_reply or time.monotonic() - self._scored_at > REPEAT_S:
            self.step(reply)
            self.last_law = draft.reply()
            self._last_reply, self._scored_at = reply, time.monotonic()

    def end(self) -> None:
        self.episode.end()
        self.record = _for_its_player(self.episode)

    def twin(self) -> Episode:
        """The episode as it began, for another player."""
        return Episode.on(self._posed, self.episode.max_turns, self.episode.rules)


def _for_its_player(episode: Episode) -> EpisodeRecord:
    """Until the end, without the fitted constants, which would give the true ones away."""
    record = episode.record
    hidden = [turn.model_copy(update={"fitted": None}) for turn in record.turns]
    turns = record.turns if record.verdict else hidden
    return record.model_copy(update={"player": "you", "turns": turns})
