"""Fitting every named law that could suit the data, with no starting values."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import permutations

import numpy as np

from physix.equations.dimensions import clashes
from physix.equations.equation import Equation
from physix.equations.forms import same_form
from physix.equations.tree import Name, compute
from physix.numerics.assumptions import with_assumptions
from physix.numerics.fitting import fit_form, refine, with_moments
from physix.numerics.initial_guess import linear_constants
from physix.numerics.knowledge import Knowledge
from physix.numerics.law import FOLLOWS, Law, simulated_law
from physix.numerics.multistart import best_estimates
from physix.numerics.noise_models import CONSTANT
from physix.numerics.program import compile_equation
from physix.numerics.quick_fit import best_estimate, better
from physix.numerics.samples import Samples
from physix.numerics.shooting import Estimate, Shooter
from physix.numerics.trajectory import Trajectory
from physix.numerics.unit_conversion import needs_other_units
from physix.search.law_catalogue import INPUT, NamedForm, NamedLaw, laws
from physix.selection.doubts import ADEQUATE_MATCH
from physix.selection.evidence import Evidence
from physix.selection.named_or_free import Contender, ranked
from physix.selection.structure import structure_of
from physix.signals.cycles import swings_and_period
from physix.signals.glitches import is_flat
from physix.signals.noise import noise_level

# Every law is fitted to about so many samples, and the best few to all of them.
_SCREENED_SAMPLES, _FINALISTS = 120, 4
# Shares of the work that a user's own form gets.
_EFFORT, _EFFORT_IF_HIDDEN = 0.02, 0.01
_PROMISING = 0.3
# In standard errors.
_SIGNIFICANT = 2.0
# Nats by which a law is likelier if it is common. Then by the columns' names and units: if they
# suit it, if they say nothing, and if they suit only laws of other kinds.
_COMMON = 2.0
_SUITED, _UNSAID, _FOREIGN = 3.0, -2.0, -8.0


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
        screened = []
        fits: dict[object, Law | None] = {}
        if self._has_a_still_column:
            return []
        for form in self._forms():
            if cancelled():
                return []
            equation = form.equation
            # Laws that differ only in their names are fitted once.
            plain = equation.rename({c: f"c{i}" for i, c in enumerate(equation.constants)})
            key = plain, *plain.outputs.values(), *map(form.bounds.get, equation.constants)
            if key not in fits:
                fits[key] = self._screened(form, [*filter(None, fits.values())])
            if (law := fits[key]) and _meets(form, law := _as(equation, law)):
                foreign = form.entry.columns not in ("", *self._suited)
                screened.append(Contender(law, form.name, self._odds(form.entry), form, foreign))
        order = ranked(screened, self._few)
        # Until the inputs' course and the noise are settled, a needless term can stand in for them.
        fewest = min((c.size for c in order[:_FINALISTS]), default=0)
        shorter = [c for c in order if c.size < fewest and c.law.match > ADEQUATE_MATCH][:1]
        chosen = [*order[:_FINALISTS], *shorter]
        finalists = self._ranked([self._completed(c, self.knowledge) for c in chosen])
        if finalists and (lead := finalists[0].law).noise_model != CONSTANT:
            # The noise is the data's, so a rival is not to lose for want of the same weights.
            alike = replace(self.knowledge, between=lead.between, noise_model=lead.noise_model)
            for i, c in enumerate(finalists):
                if c.law.noise_model == CONSTANT:
                    noted = replace(c, law=replace(c.law, assumptions=lead.assumptions))
                    finalists[i] = self._completed(noted, alike)
        return self._ranked(finalists)

    def _ranked(self, finalists: Sequence[Contender]) -> list[Contender]:
        sound = [c for c in finalists if c.law.uncertainty and _meets(c.form, c.law)]
        return ranked(sound, self.evidence.trajectories)

    def with_form_of(self, free: Law, named: Sequence[Contender]) -> Sequence[Contender]:
        """`named`, and a law that the screening missed if the search has found its very form."""
        runs, found = self.evidence.trajectories, free.equation.filled(free.params)
        if named and 1 - named[0].law.match < 2 * (1 - free.match):
            return named
        for form in self._forms():
            equation = form.equation
            generic = equation.filled({c: np.log(n + 3) for n, c in enumerate(equation.constants)})
            # `same_form` leaves frequencies free, but no fit makes sin(x) into sin(k*x).
            reachable = _scaled_waves(free.equation) <= _scaled_waves(equation)
            if same_form(found, generic, equation.variables) and reachable:
                law = fit_form(equation, runs, Knowledge(bounds=form.bounds))
                if law.uncertainty and _meets(form, law):
                    return ranked([Contender(law, form.name, 0.0, form), *named], runs)
        return named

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
        if len({*equation.variables}) < len(equation.variables):
            return False
        if not has >= {*evidence.measured} or (
            has > {*evidence.measured} and not evidence.may_hide_rates
        ):
            return False
        return not (
            needs_other_units(equation, evidence.units) or clashes(equation, evidence.units)
        )

    def _odds(self, entry: NamedLaw) -> float:
        odds = _COMMON if entry.common else 0.0
        if not entry.columns:
            return odds
        if entry.columns in self._suited:
            return odds + _SUITED
        return odds + (_FOREIGN if self._suited else _UNSAID)

    @cached_property
    def _suited(self) -> set[str]:
        """The entries' patterns that a column's header or unit matches."""
        units = self.evidence.units
        # A column's letter says nothing: v may be a speed or a voltage.
        headers = {x: re.sub(r"^[A-Za-z]\b", "", header) for x, header in self.headers.items()}
        texts = [f"{headers.get(x, '')} {units.get(x, '')}" for x in self.evidence.positions]
        return {
            entry.columns
            for entry in laws().values()
            for text in texts
            if entry.columns and re.search(entry.columns, text.strip(), re.IGNORECASE)
        }

    @cached_property
    def _few(self) -> list[Trajectory]:
        runs = self.evidence.thinned
        return [
            run.averaged(run.thinning(usual=max(20, _SCREENED_SAMPLES // len(runs))).rows)
            for run in runs
        ]

    @property
    def _has_a_still_column(self) -> bool:
        """No named law has one, and each would fit it with a term of next to nothing."""
        return any(
            all(_is_still(run.t, run.values.get(x, np.nan * run.t)) for run in self._few)
            for x in self.evidence.measured
        )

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

    def _screened(self, form: NamedForm, earlier: Sequence[Law]) -> Law | None:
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
        guess = with_moments(equation, self._few, knowledge, self._baseline(form))
        hidden = {*equation.variables} - {*self.evidence.measured, *equation.rate_of.values()}
        is_linear = len(linear_constants(equation)) == len(equation.constants)
        # Slopes lead straight to constants that enter linearly. Others may need further starts.
        if hidden or not (is_linear or form.has_baseline or form.entry.columns not in self._suited):
            found = best_estimates(
                shooter, equation, guess, _EFFORT_IF_HIDDEN if hidden else 2 * _EFFORT
            )[0]
        else:
            found = best_estimate(shooter, equation, guess, _EFFORT)
        shooter.limit = np.inf
        if start := _from_parts(shooter, equation, earlier):
            found = better(samples, found, shooter.descend(program, start, iterations=15))
        if not found.ok:
            return None
        found = _in_order(form, shooter, found)
        law = simulated_law(equation, found.by_name(program)[0], samples, found.starts)
        # Over many swings, the small budget ends before the phase is right throughout.
        if self._swings and _PROMISING < law.match < FOLLOWS:
            return refine(law, self._few, knowledge)
        return law

    def _baseline(self, form: NamedForm) -> dict[str, float]:
        """A swing is centred on it, and anything else lies just above it."""
        if not form.has_baseline:
            return {}
        y = self._few[0].values[x := self.evidence.positions[0]]
        low, high = np.nanmin(y), np.nanmax(y)
        return {f"{x}_0": float(np.nanmean(y) if self._swings else low - 0.02 * (high - low))}

    def _completed(self, contender: Contender, knowledge: Knowledge) -> Contender:
        runs, form = self.evidence.trajectories, contender.form
        knowledge = replace(knowledge, bounds=form.bounds)
        law = with_assumptions(refine(contender.law, runs, knowledge), runs, knowledge)
        return _earned(replace(contender, law=law, odds=self._odds(form.entry)))


def _scaled_waves(equation: Equation) -> set[str]:
    parts = (part for _, shape in structure_of(equation).terms for part in shape.parts)
    return {part.function for part in parts if part.scaled and part.function in ("sin", "cos")}


def _from_parts(shooter: Shooter, equation: Equation, fits: Sequence[Law]) -> Estimate | None:
    """The best start among the fits of shorter laws, with the further constants at zero."""
    program, zeros = compile_equation(equation), dict.fromkeys(equation.constants, 0.0)
    starts = (
        Estimate.named(
            program, shooter.samples.runs, [{**zeros, **law.params, **x} for x in law.initials]
        )
        for law in fits
        if law.equation.variables == equation.variables and {*law.params} < {*zeros}
        if law.match > FOLLOWS
    )
    tried = (shooter.descend(program, start, iterations=0) for start in starts)
    return min(tried, key=lambda estimate: estimate.misfit, default=None)


def _in_order(form: NamedForm, shooter: Shooter, found: Estimate) -> Estimate:
    """Two rates that can change places are put in the order that the entry requires."""
    program = compile_equation(form.equation)
    for larger, smaller in form.conditions:
        if not (isinstance(larger, Name) and isinstance(smaller, Name)):
            continue
        a, b, rows = larger.name, smaller.name, found.by_name(program)
        if {a, b} <= {*program.constants} and rows[0][a] < rows[0][b]:
            constants = {c: rows[0][{a: b, b: a}.get(c, c)] for c in program.constants}
            # The hidden starts follow first, or the rates would slide back.
            fixed = compile_equation(form.equation.filled(constants))
            start = Estimate.named(fixed, shooter.samples.runs, rows)
            moved = Shooter(shooter.samples).descend(fixed, start)
            rows = [row | constants for row in moved.by_name(fixed)]
            found = shooter.descend(program, Estimate.named(program, shooter.samples.runs, rows))
    return found


def _is_still(t: np.ndarray, y: np.ndarray) -> bool:
    t, y = t[np.isfinite(y)], y[np.isfinite(y)]
    return len(y) < 2 or is_flat(y) or (len(y) > 30 and noise_level(t, y) > 0.8 * y.std())


def _earned(contender: Contender) -> Contender:
    """A law with a term that the data does not ask for gains nothing by being well known."""
    law = contender.law
    signed = (c for c in contender.form.bounds if c in law.params)
    idle = any(abs(law.params[c]) < _SIGNIFICANT * law.errors.get(c, np.inf) for c in signed)
    return replace(contender, odds=contender.odds - _COMMON - 1) if idle else contender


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
