"""The result of a selection: the likeliest law, its rivals, and what speaks against it."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from physix.equations.tree import Expr
from physix.numerics.law import Law
from physix.numerics.trajectory import Trajectory
from physix.selection.candidate import Candidate
from physix.selection.design import next_experiment
from physix.selection.doubts import Doubt, FitFailed, LargeDiscrepancy
from physix.selection.ranking import Ranking
from physix.selection.steps import Step, steps_to

REAL_CHANCE = 0.02
"""A less probable rival is not shown to people, and needs no experiment to rule it out."""


@dataclass(frozen=True, eq=False)
class Rival:
    """A law that was ranked below the chosen one."""

    law: Law
    probability: float
    """Among the laws that were tried."""
    behind: float
    """The natural logarithm of the odds against it, beside the law that was chosen."""
    tied: bool
    """Whether it is likely enough to put the chosen law in doubt."""
    source: str = ""
    name: str | None = None
    id: str | None = None

    @property
    def label(self) -> str:
        """What people call it."""
        if self.name:
            return self.name
        return "A free form" if self.source == "search" else self.source

    @property
    def has_a_chance(self) -> bool:
        return self.probability >= REAL_CHANCE


@dataclass(frozen=True, eq=False, repr=False)
class Discovery:
    """The likeliest law, with its probability, rivals and doubts.

    The fields and methods of `law` can be read from the discovery too, as in `found.params`.
    """

    law: Law
    probability: float = 1.0
    """Among the laws that were tried."""
    rivals: tuple[Rival, ...] = ()
    """Likeliest first."""
    reasons_for_doubt: tuple[Doubt, ...] = ()
    adequate: bool = False
    """Whether the law leaves only noise, or under a hundredth of the variance."""
    note: str = ""
    """A sentence or two on how far to trust the law."""
    glitches: Mapping[str, tuple[float, ...]] = dataclasses.field(default_factory=dict)
    """The times of each variable's stray readings, which count as missing, also in R²."""
    source: str = ""
    """Who suggested the form: the search, the catalogue, or whoever gave it as a candidate."""
    trajectories: Sequence[Trajectory] = ()
    """The data in which the law was found."""
    field: str | None = None
    """What was measured, such as heat. It set the named laws' priors."""
    candidate: Candidate | None = None
    """The winner of `ranking`. None for a form that the user typed."""
    also_known_as: tuple[Candidate, ...] = ()
    """The other named laws that give the same curve."""
    ranking: Ranking | None = None
    """All the fitted candidates, which can be ranked again under another `field`."""

    def __getattr__(self, name: str) -> Any:
        # Copying and unpickling ask for attributes before `law` is set.
        if name == "law" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.law, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self.law)})

    def with_units(self, units: Mapping[str, str]) -> Discovery:
        """See `Law.with_units`."""
        return replace(self, law=self.law.with_units(units))

    def with_doubt(self, doubt: Doubt) -> Discovery:
        return replace(self, reasons_for_doubt=(*self.reasons_for_doubt, doubt))

    @property
    def fits_poorly(self) -> bool:
        """Whether there is a doubt on how the law fits."""
        about_fit = LargeDiscrepancy | FitFailed
        return any(isinstance(doubt, about_fit) for doubt in self.reasons_for_doubt)

    @property
    def name(self) -> str | None:
        """The named law's name, with its modifiers. None for a free form."""
        return self.candidate.name if self.candidate else None

    @property
    def id(self) -> str | None:
        return self.candidate.id if self.candidate else None

    @property
    def about(self) -> str:
        """The catalogue's sentence on the named law."""
        if not (self.candidate and self.candidate.base_law and self.name):
            return ""
        return self.candidate.base_law.about

    @property
    def formulas(self) -> Mapping[str, Expr]:
        """The quantities that users of the named law report, such as a half-life."""
        return self.candidate.formulas if self.candidate else {}

    @property
    def doubts(self) -> tuple[str, ...]:
        """Sentences. Empty only where there is no doubt."""
        return tuple(str(doubt) for doubt in self.reasons_for_doubt)

    @property
    def tied(self) -> bool:
        """Whether the data cannot tell the law from a rival."""
        return any(rival.tied for rival in self.rivals)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """Ever better and larger laws, ending with this one."""
        required = self.candidate.required if self.candidate else ()
        *earlier, last = steps_to(self.law, self.trajectories, required)
        if self.name:
            reason = last.reason if earlier else self.about
            last = Step(self.law, f"{self.name}. {reason}")
        return *earlier, last

    @cached_property
    def next_experiment(self) -> dict[str, float] | None:
        """The start that would best tell the law from its rivals, or None where none is needed."""
        rivals = [rival.law for rival in self.rivals if rival.tied or rival.has_a_chance]
        if not (self.doubts and rivals):
            return None
        return next_experiment(self.law, rivals, self.trajectories)

    def __repr__(self) -> str:
        return f"<Discovery {self.law.summary}>"

    def _repr_latex_(self) -> str:
        """For notebooks."""
        return self.law._repr_latex_()
