"""Which named laws may describe a dataset, and whether a fit of one meets what it requires."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations

import numpy as np

from physix.equations.dimensions import clashes
from physix.equations.equation import Equation
from physix.equations.tree import compute, names_in
from physix.equations.units import factor, is_angle
from physix.numerics.fit_result import Fit
from physix.numerics.knowledge import ALL
from physix.numerics.trajectory import Trajectory
from physix.numerics.unit_conversion import need_kelvin
from physix.search.named.catalogue import NamedLaw, laws, own_ids
from physix.search.named.modifiers import BASELINE, INPUT, LAG, LAG_TIME, OWN_LEVELS, NamedForm
from physix.selection.candidate import OWN_FIELD, Candidate, Origin
from physix.selection.dataset import Dataset
from physix.signals.cycles import swings_and_period
from physix.signals.noise import noise_level

SOURCE = "the catalogue of named laws"
# Prices, as minus a log prior: of a baseline under a law that often has one, of any other
# modifier, and of a law for one kind of quantity where the column's unit does not confirm it.
USUAL_BASELINE, MODIFIER, UNCONFIRMED_UNIT = 1.0, 2.5, 2.5
# A curve rises if it climbs above its start by this share of its range, and likewise falls.
_VISIBLE_CHANGE = 0.1
_CLEAR_CYCLES = 2.5
# A lag of over this share of the record is no effect of the sensor, and makes another law.
_LONGEST_LAG = 0.2


@dataclass(frozen=True, eq=False)
class Variant:
    """A named law in the data's names, with some modifiers."""

    origin: Origin
    entry: NamedLaw
    plain: NamedForm
    unit_cost: float
    modifiers: frozenset[str] = frozenset()
    asked_per_run: Collection[str] = ()
    """The constants that the user wants for each run, or `ALL`."""

    @cached_property
    def form(self) -> NamedForm:
        return self.plain.with_modifiers(self.modifiers)

    @cached_property
    def per_run(self) -> tuple[str, ...]:
        equation, asked = self.form.equation, self.asked_per_run
        free = [c for c in equation.constants if c not in names_in(*equation.delays.values())]
        return tuple(c for c in free if ALL in asked or c in (*asked, *self.form.per_run))

    def with_modifier(self, modifier: str) -> Variant:
        return replace(self, modifiers=self.modifiers | {modifier})

    @cached_property
    def key(self) -> object:
        """The same for variants that differ only in the names of their constants."""
        equation = self.form.equation
        numbered = {name: f"c{i}" for i, name in enumerate(equation.constants)}
        plain = equation.rename(numbered)
        bounds = sorted((numbered.get(x, x), ends) for x, ends in self.form.bounds.items())
        own = [numbered[name] for name in self.per_run]
        return plain, *plain.outputs.values(), *plain.delays.values(), *bounds, *own

    def candidate(self, fit: Fit) -> Candidate:
        is_usual = BASELINE in self.modifiers and self.entry.baseline == "optional"
        prices = USUAL_BASELINE * is_usual + MODIFIER * (len(self.modifiers) - is_usual)
        return Candidate(
            fit,
            replace(self.form.equation, between=fit.equation.between),
            SOURCE,
            self.unit_cost + prices,
            self.origin,
            self.form.called(self.entry.name),
            self.form.derived,
            self.form.bounds,
        )

    @np.errstate(all="ignore")
    def is_met_by(self, candidate: Candidate) -> bool:
        """A constant that ends on its bound has switched its term off, and so fails too."""
        if not candidate.fit.ok:
            return False
        # Where each run has its own constants, the first may be a blank.
        runs, conditions = candidate.unknowns[: None if self.per_run else 1], self.form.conditions
        if not any(all(compute(a, run) > compute(b, run) for a, b in conditions) for run in runs):
            return False
        samples = candidate.fit.samples
        if LAG in self.modifiers and runs[0].get(LAG_TIME, 0) > _LONGEST_LAG * samples.span:
            return False
        predicted = candidate.fit.predicted[:, samples.variables.index(self.form.measured[0])]
        curves = [(samples.t[first:end], predicted[first:end]) for first, end in samples.runs]
        if self.entry.swings and not any(_cycles(t, y, noise=0.0) for t, y in curves):
            return False
        sign = {None: 0, "rises": 1, "falls": -1}[self.entry.curve]
        return not sign or any(
            (sign * (y - y[0])).max() > _VISIBLE_CHANGE * np.ptp(y) for _, y in curves
        )


def variants_for(
    dataset: Dataset, runs: Sequence[Trajectory], law_id: str = "", per_run: Collection[str] = ()
) -> Iterator[Variant]:
    """Each law that suits the data's shape and units, also on a baseline if it often has one.

    `runs` may be fewer samples of the dataset. With `law_id`, only that law is tried.
    """
    own = own_ids()
    cycles = max(_cycles(run.t, run.values[dataset.positions[0]]) for run in runs)
    # Noise can pass for a swing or two, so only more rule out the laws that never swing.
    may_suit = {None: True, True: cycles > 0, False: cycles < _CLEAR_CYCLES}
    for each_id, entry in laws().items():
        is_tried = each_id == law_id if law_id else not entry.variant_of
        if not is_tried or not (law_id or may_suit[entry.swings]):
            continue
        field = OWN_FIELD if each_id in own else entry.field
        origin = Origin(each_id, entry.name, entry.about, field, entry.common)
        for form in _in_the_datas_names(entry, dataset):
            is_thermal = field in ("heat", OWN_FIELD)
            form = form.in_kelvin(dataset.units) if is_thermal else form
            form = form.in_degrees(dataset.units)
            if not suits(form.equation, dataset):
                continue
            is_confirmed = _has_unit(entry.unit, dataset.units.get(form.measured[0], ""))
            unit_cost = 0.0 if is_confirmed else UNCONFIRMED_UNIT
            variant = Variant(origin, entry, form, unit_cost, asked_per_run=per_run)
            yield variant
            may_differ = len(runs) > 1 and not per_run and (entry.common or law_id)
            if may_differ and form.may_take(OWN_LEVELS):
                yield variant.with_modifier(OWN_LEVELS)
            if entry.baseline == "optional" and form.may_take(BASELINE):
                yield variant.with_modifier(BASELINE)
                if ALL in per_run:
                    # The wells of a plate share their medium, and so may share one baseline.
                    constants = form.equation.constants
                    yield replace(variant, asked_per_run=constants).with_modifier(BASELINE)


def suits(equation: Equation, dataset: Dataset) -> bool:
    measured, modelled = {*dataset.measured}, {*equation.variables, *equation.outputs}
    if len({*equation.variables}) < len(equation.variables) or not modelled >= measured:
        return False
    if modelled > measured and not dataset.may_hide_rates:
        return False
    return not (need_kelvin(equation, dataset.units) or clashes(equation, dataset.units))


def field_from_units(dataset: Dataset) -> str | None:
    """The field that the measured columns' units leave no doubt about."""
    units = [dataset.units.get(name, "") for name in dataset.positions]
    if all(unit in ("°C", "°F") for unit in units):
        return "heat"
    return "radioactivity" if all(unit.endswith(("Bq", "Ci")) for unit in units) else None


def _in_the_datas_names(entry: NamedLaw, dataset: Dataset) -> Iterator[NamedForm]:
    form, inputs = entry.form, dataset.inputs
    if len(form.measured) != len(dataset.positions) or len(form.equation.inputs) != len(inputs):
        return
    for order in permutations(dataset.positions):
        names: Mapping[str, str] = dict(
            zip((*form.measured, INPUT), (*order, *inputs), strict=False)
        )
        yield form.renamed(names)


def _has_unit(wanted: str, unit: str) -> bool:
    if not (wanted and unit):
        return not wanted
    return is_angle(unit) if is_angle(wanted) else factor(unit, wanted) is not None


def _cycles(t: np.ndarray, y: np.ndarray, noise: float | None = None) -> float:
    """How many it goes through. `noise` is a share of its range, and by default is estimated."""
    t, y = t[np.isfinite(y)], y[np.isfinite(y)]
    if len(y) < 3 or not np.ptp(y):
        return 0.0
    y = y / np.ptp(y)
    noise = noise_level(t, y) if noise is None else noise
    swings, period = swings_and_period(t, y, noise)
    if not period:
        return 0.0
    # Noise crosses often and quickly, but does not go far.
    crossings = np.count_nonzero(np.diff(np.sign(swings[np.abs(swings) > _VISIBLE_CHANGE])))
    return max(1.0, crossings / 2)
