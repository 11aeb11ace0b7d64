"""Choosing a law for runs: the user's form, a named law that they picked, or the best of all."""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field

from physix.errors import InputError
from physix.lab.measuring.measurements import Measurements
from physix.lab.options import Options
from physix.lab.typed.fitting import fit_own_form, with_offset_rival
from physix.lab.typed.form import TypedForm, in_symbols
from physix.numerics.fitting.knowledge import ALL, Knowledge
from physix.numerics.trajectory import Trajectory
from physix.search.discover import Request, rank_all, rank_named
from physix.search.draft import Draft
from physix.search.named.catalogue import laws
from physix.search.named.one_more_term import leaves_nothing_to_explain
from physix.search.named.variants import field_from_units
from physix.selection.conclusion import conclude
from physix.selection.dataset import Dataset
from physix.selection.discovery import Discovery
from physix.selection.ranking import Ranking
from physix.wording import listed, quoted


@dataclass(frozen=True, eq=False)
class Chooser:
    measurements: Measurements
    options: Options
    form: TypedForm | None
    proposed: Sequence[Draft] = ()
    """The forms of a language model."""
    report: Callable[..., None] = lambda *_: None
    """Is told each stage, and the catalogue's answer."""
    cancelled: Callable[[], bool] = bool
    searches: bool = True
    _guesses: dict[Sequence[Trajectory], Discovery | None] = field(default_factory=dict, init=False)

    @property
    def has_search(self) -> bool:
        return self.searches and not (self.form or self.options.law)

    def choose(self, runs: Sequence[Trajectory]) -> Discovery:
        if self.form:
            self.report("Fitting your equation")
            found = self.guess(runs)
            assert found
            return with_offset_rival(found, self.form, runs)
        if self.options.law:
            return self._picked(runs)

        dataset, named = self._dataset(runs), None
        known = in_symbols(self.options.known, self.measurements)[0] or None
        if not known:
            self.report("Trying the named laws")
            first = self.guess(runs)
            named = first.ranking if first else Ranking.of([], dataset.thinned)
            if first and not self.proposed and _leaves_nothing(first, dataset):
                return first
            self.report("Searching for a better law", first)
        effort = 1.0 if self.searches else 0.0
        request = Request(dataset, self.proposed, known, self._knowledge, effort, named)
        ranking = rank_all(request, lambda _, activity: self.report(activity), self.cancelled)
        found = self.conclude(ranking, runs)
        if found is None:
            raise InputError("No law could be simulated over this data.")
        return found

    def guess(self, runs: Sequence[Trajectory]) -> Discovery | None:
        """Without the search."""
        if (key := tuple(runs)) not in self._guesses:
            self._guesses[key] = self._guess(runs)
        return self._guesses[key]

    def _guess(self, runs: Sequence[Trajectory]) -> Discovery | None:
        if self.cancelled():
            raise CancelledError
        if self.form:
            return fit_own_form(self.form, runs)
        named = rank_named(self._dataset(runs), self._knowledge, self.options.law, self.cancelled)
        return self.conclude(named, runs)

    def conclude(self, ranking: Ranking, runs: Sequence[Trajectory]) -> Discovery | None:
        dataset = self._dataset(runs)
        measured = self.options.field or field_from_units(dataset)
        return conclude(ranking, dataset, measured, self._knowledge)

    @property
    def _knowledge(self) -> Knowledge:
        options = self.options
        return Knowledge(
            per_run=options.per_run, between=options.between, noise_model=options.noise_model
        )

    def _dataset(self, runs: Sequence[Trajectory]) -> Dataset:
        return Dataset(runs, self.measurements.units)

    def _picked(self, runs: Sequence[Trajectory]) -> Discovery:
        entry = laws()[self.options.law]
        constants = entry.form.equation.constants
        for name in (name for name in self.options.per_run if name not in (ALL, *constants)):
            text = f"{quoted(name)} is not a constant of “{entry.name}”, which has"
            raise InputError(f"{text} {listed(constants, 9)}.", ("per_run",))
        self.report(f"Fitting {entry.name}")
        found = self.guess(runs)
        if found is None:
            inputs = "an input" if entry.form.equation.inputs else "no input"
            needs = [*entry.requires, *([f"a curve that {entry.curve}"] if entry.curve else [])]
            raise InputError(
                f"“{entry.name}” cannot be fitted to this data. It is {entry.equation}, with "
                f"{listed(entry.measured)} measured and {inputs}, and requires "
                f"{listed(needs, 9) or 'nothing'}.",
                ("law",),
            )
        return found


def _leaves_nothing(named: Discovery, dataset: Dataset) -> bool:
    """Whether it is a common law, beyond doubt, that no free form could better."""
    if named.doubts or not named.candidate:
        return False
    return leaves_nothing_to_explain(named.candidate, dataset.thinned)
