"""Choosing a law for runs: the user's form, a named law that they picked, or the best of all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from physix.errors import InputError
from physix.lab.form import TypedForm, about_offsets, in_symbols
from physix.lab.measurements import Measurements
from physix.lab.options import Options
from physix.numerics.assumptions import fit_assuming, with_assumptions
from physix.numerics.knowledge import Knowledge
from physix.numerics.quick_fit import with_errors
from physix.numerics.trajectory import Trajectory
from physix.search.law_catalogue import laws
from physix.search.named_fits import Naming
from physix.search.searching import search
from physix.selection.conclusion import Discovery, Rival, select
from physix.selection.doubts import doubts_about
from physix.selection.evidence import Evidence
from physix.selection.named_or_free import Contender, ranked, verdict_on
from physix.selection.pool import Candidate
from physix.wording import listed

OWN_FORM = "your equation"
# Nats by which a form with an offset must be better to put the user's own in doubt.
_CLEARLY = 3.0


@dataclass(frozen=True, eq=False)
class Chooser:
    measurements: Measurements
    options: Options
    form: TypedForm | None
    proposed: Sequence[Candidate] = ()
    """The forms of a language model."""
    report: Callable[..., None] = lambda *_: None
    """Is told each stage, and the catalogue's answer."""
    cancelled: Callable[[], bool] = bool
    searches: bool = True

    def choose(self, runs: Sequence[Trajectory]) -> Discovery:
        if self.form or self.options.law:
            return self._as_asked(runs)
        self.report("Trying the named laws")
        named = [] if self.options.known else self._named(runs)
        self.report("Searching for a better law", verdict_on(named, runs) if named else None)
        units = self.measurements.units
        if self.searches:
            found = search(
                runs,
                candidates=self.proposed,
                known=in_symbols(self.options.known, self.measurements)[0] or None,
                units=units,
                progress=lambda _, activity: self.report(activity),
                cancelled=self.cancelled,
                named=named,
            )
        else:
            found = verdict_on(
                named, runs, select(runs, self.proposed, units=units) if self.proposed else None
            )
        if any(found.curves is each.law.curves for each in named):
            return found
        return found.with_law(with_assumptions(with_errors(found, runs), runs, self._knowledge))

    def guess(self, runs: Sequence[Trajectory]) -> Discovery | None:
        """Without the search."""
        if self.form:
            return self._as_asked(runs, with_rival=False)
        return verdict_on(named, runs) if (named := self._named(runs)) else None

    @property
    def _knowledge(self) -> Knowledge:
        return Knowledge(between=self.options.between, noise_model=self.options.noise_model)

    def _named(self, runs: Sequence[Trajectory]) -> list[Contender]:
        read, picked = self.measurements, self.options.law
        headers = {x: column.header for x, column in read.columns.items()}
        entries = [laws()[picked]] if picked else None
        return Naming(Evidence(runs, read.units), headers, self._knowledge, entries).contenders(
            self.cancelled
        )

    def _as_asked(self, runs: Sequence[Trajectory], with_rival: bool = True) -> Discovery:
        if not (form := self.form):
            return self._picked(runs)
        self.report("Fitting your equation")
        law = fit_assuming(form.equation, runs, form.knowledge)
        found = Discovery.of(
            law, source=OWN_FORM, doubts=doubts_about(law, runs) if law.ok else law.notes[:1]
        )
        shifted, offsets = about_offsets(form.equation, runs)
        if not (with_rival and form.may_shift and offsets):
            return found
        # Where runs have constants of their own, as a class's have, each has its own zero too.
        per_run = form.knowledge.per_run and (*form.knowledge.per_run, *offsets)
        moved = fit_assuming(shifted, runs, replace(form.knowledge, guess=offsets, per_run=per_run))
        if not (law.match and moved.ok) or len(moved.undetermined) > len(law.undetermined):
            return found
        first, *others = ranked(
            [Contender(law, OWN_FORM), Contender(moved, "with an offset")], runs
        )
        rival = Rival(
            moved, others[0].behind if others and first.law is law else 0.0, False, "with an offset"
        )
        found = replace(found, rivals=(rival,) if others else ())
        if first.law is moved and others and others[0].behind > _CLEARLY:
            doubt = (
                f"With the offset {listed([*offsets])} it fits clearly better, "
                f"at R² {moved.match:.5f}. Either a sensor's zero is off, "
                "or this form is not the law."
            )
            return replace(found, doubts=(*found.doubts, doubt))
        return found

    def _picked(self, runs: Sequence[Trajectory]) -> Discovery:
        entry = laws()[self.options.law]
        self.report(f"Fitting {entry.name}")
        if not (named := self._named(runs)):
            inputs = "an input" if entry.form.equation.inputs else "no input"
            raise InputError(
                f"“{entry.name}” cannot be fitted to this data. It is {entry.equation}, with "
                f"{listed(entry.measured)} measured and {inputs}, and requires "
                f"{listed(entry.requires, 9) or 'nothing'}.",
                ("law",),
            )
        best = named[0]
        return replace(verdict_on(named, runs), **best.naming, doubts=doubts_about(best.law, runs))
