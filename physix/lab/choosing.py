"""Choosing a law for some runs: the user's form, a named law that they picked, or the likeliest.

The likeliest is sought among the named laws first, which is quick. The search for free forms
follows, unless a named law leaves nothing to explain.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field

from physix.errors import InputError
from physix.lab.discover_options import Options
from physix.lab.measuring.measurements import Measurements
from physix.lab.typed.fitting import fit_typed_form, with_offset_rival
from physix.lab.typed.form import TypedForm
from physix.lab.typed.names import in_symbols
from physix.numerics.fitting.knowledge import ALL, Knowledge
from physix.numerics.trajectory import Trajectory
from physix.search.discover import Request, rank_all, rank_named
from physix.search.draft import Draft
from physix.search.named.catalogue import laws
from physix.search.named.one_more_term import leaves_nothing_to_explain
from physix.search.named.variants import field_from_units
from physix.search.workers import never_cancelled
from physix.selection.conclusion import conclude
from physix.selection.dataset import Dataset
from physix.selection.discovery import Discovery
from physix.selection.ranking import Ranking
from physix.wording import listed, quoted

_Runs = tuple[Trajectory, ...]


@dataclass(frozen=True, eq=False)
class Chooser:
    """Its methods take the runs, so that one chooser can try several cuts of the measurements."""

    measurements: Measurements
    options: Options
    form: TypedForm | None = None
    """The form that the user typed, if any."""
    proposed: Sequence[Draft] = ()
    """The forms that a language model proposed."""
    report: Callable[..., None] = lambda *_: None
    """Is called with the name of each stage and, before the search, with the best named law too."""
    cancelled: Callable[[], bool] = never_cancelled
    """Is polled, to stop the work. The default always says False."""
    may_search: bool = True
    """If False, only the named laws and the proposed forms compete."""
    _quick_choices: dict[_Runs, Discovery | None] = field(default_factory=dict, init=False)

    @property
    def uses_search(self) -> bool:
        return self.may_search and not (self.form or self.options.law)

    def choose(self, runs: Sequence[Trajectory]) -> Discovery:
        """Raises `InputError` if no law can be fitted."""
        if self.form:
            return self._fit_typed_form(self.form, runs)
        if self.options.law:
            return self._fit_picked_law(runs)
        return self._likeliest(runs)

    def quick_choice(self, runs: Sequence[Trajectory]) -> Discovery | None:
        """The user's form or the best named law, with no search. It is cached for these runs."""
        key = tuple(runs)
        if key not in self._quick_choices:
            self._quick_choices[key] = self._fit_without_search(runs)
        return self._quick_choices[key]

    def conclude(self, ranking: Ranking, runs: Sequence[Trajectory]) -> Discovery | None:
        """The winner of the ranking, in the user's field or else the one that the units imply."""
        dataset = self._dataset(runs)
        field_name = self.options.field or field_from_units(dataset)
        return conclude(ranking, dataset, field_name, self._knowledge)

    def _fit_without_search(self, runs: Sequence[Trajectory]) -> Discovery | None:
        if self.cancelled():
            raise CancelledError
        if self.form:
            return fit_typed_form(self.form, runs)
        ranking = rank_named(self._dataset(runs), self._knowledge, self.options.law, self.cancelled)
        return self.conclude(ranking, runs)

    def _fit_typed_form(self, form: TypedForm, runs: Sequence[Trajectory]) -> Discovery:
        self.report("Fitting your equation")
        found = self.quick_choice(runs)
        assert found
        return with_offset_rival(found, form, runs)

    def _fit_picked_law(self, runs: Sequence[Trajectory]) -> Discovery:
        named_law = laws()[self.options.law]
        constants = named_law.form.equation.constants
        for name in self.options.per_run:
            if name != ALL and name not in constants:
                raise InputError(
                    f"{quoted(name)} is not a constant of “{named_law.name}”, "
                    f"which has {listed(constants, 9)}.",
                    ("per_run",),
                )
        self.report(f"Fitting {named_law.name}")
        found = self.quick_choice(runs)
        if found is None:
            raise InputError(_why_law_is_unsuited(self.options.law), ("law",))
        return found

    def _likeliest(self, runs: Sequence[Trajectory]) -> Discovery:
        dataset = self._dataset(runs)
        known_terms, _ = in_symbols(self.options.known, self.measurements)

        # Where the user requires certain terms, no named law is tried.
        named_ranking = None
        if not known_terms:
            self.report("Trying the named laws")
            best_named = self.quick_choice(runs)
            if best_named and not self.proposed and _needs_no_search(best_named, dataset):
                return best_named
            named_ranking = best_named.ranking if best_named else Ranking.of([], dataset.thinned)
            self.report("Searching for a better law", best_named)

        request = Request(
            dataset,
            given=self.proposed,
            known=known_terms or None,
            knowledge=self._knowledge,
            effort=1.0 if self.may_search else 0.0,
            named=named_ranking,
        )
        ranking = rank_all(request, lambda _, activity: self.report(activity), self.cancelled)
        found = self.conclude(ranking, runs)
        if found is None:
            raise InputError("No law could be simulated over this data.")
        return found

    @property
    def _knowledge(self) -> Knowledge:
        return Knowledge(
            per_run=self.options.per_run,
            between=self.options.between,
            noise_model=self.options.noise_model,
        )

    def _dataset(self, runs: Sequence[Trajectory]) -> Dataset:
        return Dataset(runs, self.measurements.units)


def _needs_no_search(best_named: Discovery, dataset: Dataset) -> bool:
    """Whether it is a common law, with no doubt, that no free form could improve on."""
    if best_named.doubts or not best_named.candidate:
        return False
    return leaves_nothing_to_explain(best_named.candidate, dataset.thinned)


def _why_law_is_unsuited(law_id: str) -> str:
    """The message for a named law that cannot be fitted. It lists what the law needs."""
    named_law = laws()[law_id]
    inputs = "an input" if named_law.form.equation.inputs else "no input"
    requirements = list(named_law.requires)
    if named_law.curve:
        requirements.append(f"a curve that {named_law.curve}")
    return (
        f"“{named_law.name}” cannot be fitted to this data. It is {named_law.equation}, with "
        f"{listed(named_law.measured)} measured and {inputs}, and requires "
        f"{listed(requirements, 9) or 'nothing'}."
    )
