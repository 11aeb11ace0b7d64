"""Fitting every named law that could suit the data, with no starting values."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import permutations

import numpy as np

from physix.equations.dimensions import clashes
from physix.equations.equation import Equation
from physix.equations.tree import Name, compute
from physix.numerics.assumptions import with_assumptions
from physix.numerics.conversion import needs_other_units
from physix.numerics.fitting import refine, with_moments
from physix.numerics.knowledge import Knowledge
from physix.numerics.law import Law, simulated_law
from physix.numerics.multistart import best_estimates
from physix.numerics.program import compile_equation
from physix.numerics.quick_fit import best_estimate
from physix.numerics.samples import Samples
from physix.numerics.shooting import Shooter
from physix.numerics.trajectory import Trajectory
from physix.search.named_laws import INPUT, NamedForm, NamedLaw, laws
from physix.selection.evidence import Evidence
from physix.selection.known_laws import Contender, ranked
from physix.signals.cycles import swings_and_period
from physix.signals.noise import noise_level

# Every law is fitted to about so many samples, and the best few to all of them.
_SCREENED_SAMPLES, _FINALISTS = 120, 4
# Shares of the work that a user's own form gets.
_EFFORT, _EFFORT_IF_HIDDEN = 0.02, 0.01
# Nats by which a law is likelier if it is common, and if the columns' names or units suit it.
_COMMON, _SUITED, _UNSUITED = 2.0, 1.5, -1.0
# And by which it is less likely on a baseline, beyond the cost of any constant.
_BASELINE = -0.5


@dataclass(frozen=True, eq=False)
class Naming:
    """What the catalogue is asked."""

    evidence: Evidence
    headers: Mapping[str, str] = field(default_factory=dict)
    knowledge: Knowledge = field(default_factory=Knowledge)
    entries: Sequence[NamedLaw] | None = None
    """Where the user has picked. None for all that may suit."""

    @np.errstate(all="ignore")
    def contenders(self, cancelled: Callable[[], bool] = bool) -> list[Contender]:
        """The named laws that can be fitted, best first."""
        runs, screened = self.evidence.trajectories, []
        fits: dict[object, Law | None] = {}
        for form in self._forms():
            if cancelled():
                return []
            equation = form.equation
            # Laws that differ only in their names are fitted once.
            plain = equation.rename({c: f"c{i}" for i, c in enumerate(equation.constants)})
            key = plain, *plain.outputs.values(), *map(form.bounds.get, equation.constants)
            if key not in fits:
                fits[key] = self._screened(form)
            if (law := fits[key]) and _meets(form, law := _as(equation, law)):
                screened.append(Contender(law, form.name, self._odds(form), form))
        order = ranked(screened, self._few)
        finalists = [replace(c, law=self._completed(c)) for c in order[:_FINALISTS]]
        return ranked([c for c in finalists if c.law.uncertainty and _meets(c.form, c.law)], runs)

    def _forms(self) -> Iterator[NamedForm]:
        evidence = self.evidence
        positions, inputs = evidence.positions, evidence.inputs
        for entry in self.entries or laws().values():
            if len(entry.measured) != len(positions) or len(entry.form.equation.inputs) != len(
                inputs
            ):
                continue
            if not self.entries and entry.swings not in (None, self._swings):
                continue
            for form in entry.forms():
                for order in permutations(positions):
                    names = dict(zip(entry.measured, order, strict=True))
                    renamed = form.renamed(
                        names | dict.fromkeys([INPUT] if inputs else [], "".join(inputs))
                    )
                    renamed = renamed.on_scale(evidence.units)
                    if self._suits(renamed.equation):
                        yield renamed

    def _suits(self, equation: Equation) -> bool:
        evidence, has = self.evidence, {*equation.variables, *equation.outputs}
        if not has >= {*evidence.measured} or (
            has > {*evidence.measured} and not evidence.may_hide_rates
        ):
            return False
        return not (
            needs_other_units(equation, evidence.units) or clashes(equation, evidence.units)
        )

    def _odds(self, form: NamedForm) -> float:
        entry, units = form.entry, self.evidence.units
        odds = (_COMMON if entry.common else 0.0) + (_BASELINE if form.has_baseline else 0.0)
        if not entry.columns:
            return odds
        texts = (
            f"{self.headers.get(x, '')} {units.get(x, '')}".strip() for x in self.evidence.positions
        )
        suited = any(re.search(entry.columns, text, re.IGNORECASE) for text in texts)
        return odds + (_SUITED if suited else _UNSUITED)

    @cached_property
    def _few(self) -> list[Trajectory]:
        runs = self.evidence.thinned
        return [
            run.averaged(run.thinning(usual=max(20, _SCREENED_SAMPLES // len(runs))).rows)
            for run in runs
        ]

    @cached_property
    def _swings(self) -> bool:
        """Whether the first position goes there and back in any run."""
        for run in self._few:
            y = run.values[self.evidence.positions[0]]
            if (kept := np.isfinite(y)).sum() > 2:
                t, y = run.t[kept], y[kept] / (np.ptp(y[kept]) or 1.0)
                if swings_and_period(t, y, noise_level(t, y))[1]:
                    return True
        return False

    @cached_property
    def _samples(self) -> dict[object, Samples]:
        """By the variables that they are for. Laws that share those share the smoothing."""
        return {}

    def _screened(self, form: NamedForm) -> Law | None:
        equation, knowledge = form.equation, Knowledge(bounds=form.bounds)
        key = equation.variables, *equation.outputs, *equation.rate_of.items()
        samples = self._samples.get(key) or self._samples.setdefault(
            key, Samples.under(equation, self._few)
        )
        stepper = knowledge.stepper((*samples.variables, *equation.constants))
        shooter, program = (
            Shooter(samples, tolerance=1e-5, stepper=stepper),
            compile_equation(equation),
        )
        guess = with_moments(equation, self._few, knowledge, {})
        if {*equation.variables} - {*self.evidence.measured, *equation.rate_of.values()}:
            found = best_estimates(shooter, equation, guess, _EFFORT_IF_HIDDEN)[0]
        else:
            found = best_estimate(shooter, equation, guess, _EFFORT)
        if not found.ok:
            return None
        law = simulated_law(equation, found.by_name(program)[0], samples, found.starts)
        for larger, smaller in form.conditions:
            # Two rates that can change places are put in the order that the entry gives.
            if isinstance(larger, Name) and isinstance(smaller, Name) and not _meets(form, law):
                a, b = larger.name, smaller.name
                if {a, b} <= {*law.params}:
                    swapped = {**law.params, a: law.params[b], b: law.params[a]}
                    found = best_estimate(replace(shooter, limit=np.inf), equation, swapped, 0.0)
                    law = simulated_law(equation, found.by_name(program)[0], samples, found.starts)
        return law

    def _completed(self, contender: Contender) -> Law:
        runs = self.evidence.trajectories
        knowledge = replace(self.knowledge, bounds=contender.form.bounds if contender.form else {})
        return with_assumptions(refine(contender.law, runs, knowledge), runs, knowledge)


def _as(equation: Equation, law: Law) -> Law:
    """The same fit, under the names of `equation`."""
    params = dict(zip(equation.constants, law.params.values(), strict=True))
    return replace(law, equation=equation, params=params)


def _meets(form: NamedForm | None, law: Law) -> bool:
    """A constant that ends on its bound has switched its term off, and so fails too."""
    values = {**law.initial, **law.params}
    return law.match > 0 and all(
        compute(a, values) > compute(b, values) for a, b in (form.conditions if form else ())
    )
