"""Which named laws may describe a dataset, and whether a fit of one meets what its law requires."""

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
from physix.numerics.fitting.fit_result import Fit
from physix.numerics.fitting.knowledge import ALL
from physix.numerics.trajectory import Trajectory
from physix.numerics.unit_conversion import need_kelvin
from physix.search.named.catalogue import NamedLaw, laws, own_ids
from physix.search.named.modifiers import BASELINE, INPUT, LAG, LAG_TIME, OWN_LEVELS, NamedForm
from physix.selection.candidate import OWN_FIELD, BaseLaw, Candidate
from physix.selection.dataset import Dataset
from physix.signals.cycles import swings_and_period
from physix.signals.noise import noise_level

SOURCE = "the catalogue of named laws"

# Prices, as minus a log prior.
USUAL_BASELINE = 1.0
"""For a baseline under a law that often has one."""
_OTHER_MODIFIER = 2.5
# For a law of one kind of quantity, where the column's unit does not confirm that kind.
_UNCONFIRMED_UNIT = 2.5

# A curve rises if it climbs above its start by this share of its range, and likewise falls.
_VISIBLE_CHANGE = 0.1
# Noise can pass for a cycle or two, so only more rule out the laws that never oscillate.
_CLEAR_CYCLES = 2.5
# A lag of over this share of the record is no effect of the sensor, and makes another law.
_LONGEST_LAG = 0.2


@dataclass(frozen=True, eq=False)
class Variant:
    """A named law in the data's names, with some modifiers."""

    base_law: BaseLaw
    entry: NamedLaw
    unmodified: NamedForm
    unit_cost: float
    modifiers: frozenset[str] = frozenset()
    asked_per_run: Collection[str] = ()
    """The constants that the user wants for each run, or `ALL`."""

    @cached_property
    def form(self) -> NamedForm:
        return self.unmodified.with_modifiers(self.modifiers)

    @cached_property
    def per_run(self) -> tuple[str, ...]:
        """The constants with a value for each run. A dead time is always shared."""
        equation = self.form.equation
        dead_times = names_in(*equation.delays.values())
        wanted = (
            equation.constants
            if ALL in self.asked_per_run
            else (*self.asked_per_run, *self.form.per_run)
        )
        return tuple(
            name for name in equation.constants if name in wanted and name not in dead_times
        )

    def with_modifier(self, modifier: str) -> Variant:
        return replace(self, modifiers=self.modifiers | {modifier})

    @cached_property
    def key(self) -> object:
        """The same for variants that differ only in the names of their constants."""
        numbered = {name: f"c{i}" for i, name in enumerate(self.form.equation.constants)}
        equation = self.form.equation.rename(numbered)
        bounds = sorted((numbered.get(name, name), ends) for name, ends in self.form.bounds.items())
        per_run = [numbered[name] for name in self.per_run]
        return equation, *equation.outputs.values(), *equation.delays.values(), *bounds, *per_run

    def candidate(self, fit: Fit) -> Candidate:
        """`fit` is of this variant, or of another with the same key."""
        modifiers_cost = _OTHER_MODIFIER * len(self.modifiers)
        if BASELINE in self.modifiers and self.entry.baseline == "optional":
            modifiers_cost += USUAL_BASELINE - _OTHER_MODIFIER
        return Candidate(
            fit=fit,
            equation=replace(self.form.equation, between=fit.equation.between),
            source=SOURCE,
            cost=self.unit_cost + modifiers_cost,
            base_law=self.base_law,
            name=self.form.full_name(self.entry.name),
            formulas=self.form.derived,
            bounds=self.form.bounds,
        )

    @np.errstate(all="ignore")
    def requirements_met_by(self, candidate: Candidate) -> bool:
        """Whether its constants meet the law's inequalities, and its curve has the law's shape."""
        if not candidate.fit.ok:
            return False
        # Where each run has its own constants, the first may be a blank, so any run will do.
        runs = candidate.unknowns if self.per_run else candidate.unknowns[:1]
        if not any(map(self._meets_conditions, runs)):
            return False
        samples = candidate.fit.samples
        if LAG in self.modifiers and runs[0].get(LAG_TIME, 0) > _LONGEST_LAG * samples.span:
            return False

        predicted = candidate.fit.predicted[:, samples.variables.index(self.form.measured[0])]
        curves = [(samples.t[first:end], predicted[first:end]) for first, end in samples.runs]
        if self.entry.swings and not any(_cycles(t, y, noise=0.0) for t, y in curves):
            return False
        if self.entry.curve is None:
            return True
        sign = 1 if self.entry.curve == "rises" else -1
        return any((sign * (y - y[0])).max() > _VISIBLE_CHANGE * np.ptp(y) for _, y in curves)

    def _meets_conditions(self, unknowns: Mapping[str, float]) -> bool:
        """Strictly: a constant that ends on its bound has switched its term off."""
        return all(
            compute(larger, unknowns) > compute(smaller, unknowns)
            for larger, smaller in self.form.conditions
        )


def variants_for(
    dataset: Dataset, runs: Sequence[Trajectory], law_id: str = "", per_run: Collection[str] = ()
) -> Iterator[Variant]:
    """Each law that suits the data's shape and units, also on a baseline if it often has one.

    `runs` may be fewer samples of the dataset. With `law_id`, only that law is tried.
    """
    users_own = own_ids()
    for each_id, entry in _entries_to_try(dataset, runs, law_id).items():
        field = OWN_FIELD if each_id in users_own else entry.field
        base_law = BaseLaw(each_id, entry.name, entry.about, field, entry.common)
        for form in _in_the_datas_names(entry, dataset):
            if field in ("heat", OWN_FIELD):
                form = form.in_kelvin(dataset.units)
            form = form.in_degrees(dataset.units)
            if not suits(form.equation, dataset):
                continue
            is_confirmed = _has_unit(entry.unit, dataset.units.get(form.measured[0], ""))
            unit_cost = 0.0 if is_confirmed else _UNCONFIRMED_UNIT
            variant = Variant(base_law, entry, form, unit_cost, asked_per_run=per_run)
            yield variant

            runs_may_differ = len(runs) > 1 and not per_run and (entry.common or law_id)
            if runs_may_differ and form.may_take(OWN_LEVELS):
                yield variant.with_modifier(OWN_LEVELS)
            if entry.baseline == "optional" and form.may_take(BASELINE):
                yield variant.with_modifier(BASELINE)
                if ALL in per_run:
                    # The wells of a plate share their medium, and so may share one baseline.
                    all_but_baseline = replace(variant, asked_per_run=form.equation.constants)
                    yield all_but_baseline.with_modifier(BASELINE)


def suits(equation: Equation, dataset: Dataset) -> bool:
    """Whether it models all that was measured, in units that agree."""
    measured = {*dataset.measured}
    modelled = {*equation.variables, *equation.outputs}
    has_name_clash = len({*equation.variables}) < len(equation.variables)
    if has_name_clash or not modelled >= measured:
        return False
    if modelled > measured and not dataset.may_hide_states:
        return False
    return not (need_kelvin(equation, dataset.units) or clashes(equation, dataset.units))


def field_from_units(dataset: Dataset) -> str | None:
    """The field that the measured columns' units leave no doubt about."""
    units = [dataset.units.get(name, "") for name in dataset.positions]
    if all(unit in ("°C", "°F") for unit in units):
        return "heat"
    if all(unit.endswith(("Bq", "Ci")) for unit in units):
        return "radioactivity"
    return None


def _entries_to_try(
    dataset: Dataset, runs: Sequence[Trajectory], law_id: str
) -> dict[str, NamedLaw]:
    if law_id:
        return {each_id: entry for each_id, entry in laws().items() if each_id == law_id}
    cycles = max(_cycles(run.t, run.values[dataset.positions[0]]) for run in runs)
    # By `NamedLaw.swings`.
    may_suit = {None: True, True: cycles > 0, False: cycles < _CLEAR_CYCLES}
    return {
        each_id: entry
        for each_id, entry in laws().items()
        if not entry.variant_of and may_suit[entry.swings]
    }


def _in_the_datas_names(entry: NamedLaw, dataset: Dataset) -> Iterator[NamedForm]:
    """Once for each way to match the law's x, y and z with the measured columns."""
    form = entry.form
    if len(form.measured) != len(dataset.positions):
        return
    if len(form.equation.inputs) != len(dataset.inputs):
        return
    for columns in permutations(dataset.positions):
        names = dict(zip(form.measured, columns, strict=True))
        if dataset.inputs:
            names[INPUT] = dataset.inputs[0]
        yield form.renamed(names)


def _has_unit(wanted: str, unit: str) -> bool:
    if not wanted:
        return True
    if not unit:
        return False
    return is_angle(unit) if is_angle(wanted) else factor(unit, wanted) is not None


def _cycles(t: np.ndarray, y: np.ndarray, noise: float | None = None) -> float:
    """How many it goes through. `noise` is a share of its range, and by default is estimated."""
    kept = np.isfinite(y)
    t = t[kept]
    y = y[kept]
    if len(y) < 3 or not np.ptp(y):
        return 0.0
    y = y / np.ptp(y)
    if noise is None:
        noise = noise_level(t, y)
    swings, period = swings_and_period(t, y, noise)
    if not period:
        return 0.0
    # Noise crosses often and quickly, but does not go far.
    sides = np.sign(swings[np.abs(swings) > _VISIBLE_CHANGE])
    return max(1.0, np.count_nonzero(np.diff(sides)) / 2)
