"""The sources of candidates, each put to `selection` on whatever runs it is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from physix.lab.forms import Form, about_offsets
from physix.numerics import Knowledge, Law, Trajectory, fit_form, with_errors
from physix.search import search
from physix.selection import Candidate, Discovery, Rival, best_of, doubts_about, select
from physix.wording import Remark, listed

OWN_FORM = "your equation"
MAX_RIVALS = 4


@dataclass(frozen=True, eq=False)
class Answer:
    law: Law
    source: str
    doubts: tuple[str, ...]
    rivals: tuple[Rival, ...] = ()
    remarks: tuple[str, ...] = ()
    knowledge: Knowledge = field(default_factory=Knowledge)


def of_search(runs: Sequence[Trajectory], **options: Any) -> Answer:
    return _answer(search(runs, **options))


def of_candidates(
    runs: Sequence[Trajectory], candidates: Sequence[Candidate], units: Mapping[str, str]
) -> Answer:
    return _answer(select(runs, candidates, units=units))


def _answer(found: Discovery) -> Answer:
    rivals = sorted(found.rivals, key=lambda rival: (not rival.tied, rival.behind))
    law = with_errors(found, found.trajectories)
    return Answer(law, found.source, found.doubts, tuple(rivals[:MAX_RIVALS]))


def of_form(runs: Sequence[Trajectory], form: Form) -> Answer:
    law, remarks = fit_form(form.equation, runs, form.knowledge), []
    shifted, offsets = about_offsets(form.equation, runs)
    if form.may_shift and offsets:
        moved = fit_form(shifted, runs, _with_offsets(form.knowledge, offsets))
        if best_of([law, moved], runs) is moved:
            law = moved
            text = f"Added the offset {listed([*offsets])} to the equation, since the data needs it"
            remarks.append(Remark(f"{text}, as if a sensor's zero were off", "--as-written"))
    doubts = doubts_about(law, runs) if law.ok else law.notes[:1]
    return Answer(law, OWN_FORM, doubts, (), tuple(remarks), form.knowledge)


def _with_offsets(knowledge: Knowledge, offsets: Mapping[str, float]) -> Knowledge:
    """Where runs have constants of their own, as a class's have, each has its own zero too."""
    per_run = knowledge.per_run and (*knowledge.per_run, *offsets)
    return replace(knowledge, guess=offsets, per_run=per_run)
