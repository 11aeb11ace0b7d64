"""The sources of candidates, each put to `selection` on whatever runs it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from physix.equations import Equation
from physix.errors import InputError
from physix.lab.forms import about_offsets
from physix.numerics import Law, Trajectory, fit_trajectories
from physix.search import search
from physix.selection import Candidate, Discovery, Rival, select

MAX_RIVALS = 4


@dataclass(frozen=True, eq=False)
class Answer:
    law: Law
    rivals: tuple[Rival, ...] = ()
    remarks: tuple[str, ...] = ()


def of_search(
    runs: Sequence[Trajectory], candidates: Sequence[Candidate], cancelled: Callable[[], bool]
) -> Answer:
    return _answer(search(runs, candidates=candidates, cancelled=cancelled))


def of_candidates(runs: Sequence[Trajectory], candidates: Sequence[Candidate]) -> Answer:
    return _answer(select(runs, candidates))


def of_form(runs: Sequence[Trajectory], equation: Equation) -> Answer:
    shifted, offsets = about_offsets(equation, runs)
    forms = [
        Candidate(equation, equation.stated),
        Candidate(shifted, {**equation.stated, **offsets}),
    ]
    try:
        chosen = select(runs, forms)
    except InputError:
        return Answer(fit_trajectories(equation, runs))
    return Answer(fit_trajectories(chosen.equation, runs, guess=chosen.params))


def _answer(found: Discovery) -> Answer:
    rivals = sorted(found.rivals, key=lambda rival: (not rival.tied, rival.behind))
    return Answer(found, tuple(rivals[:MAX_RIVALS]))
