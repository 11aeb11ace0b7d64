"""A named law as it is fitted: in the data's names and units, and with modifiers for the rig.

A modifier is an effect of the apparatus that any law may take, at a price in prior: a baseline, a
delay, a part that follows the input at once, or a sensor's lag. Each rewrites the law's equation.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import chain, count

from physix.equations.degrees import angles_to_convert, for_degrees, formula_for_degrees
from physix.equations.equation import Equation, rate_name
from physix.equations.tree import TIME, Call, Expr, Name, Number, heaviside, substitute, walk
from physix.numerics.unit_conversion import need_kelvin, raised
from physix.wording import listed

# What the catalogue calls the measured variables, and the input.
MEASURED = ("x", "y", "z")
INPUT = "u"

MODIFIERS = BASELINE, DELAY, FEEDTHROUGH, LAG = "baseline", "delay", "feedthrough", "lag"
"""In the order in which they act on the signal."""
OWN_LEVELS = "own levels"
"""A modifier for several runs that each head for another level, as under a square wave."""
_IN_WORDS = {
    DELAY: "a delay",
    FEEDTHROUGH: "direct feed-through",
    LAG: "a sensor lag",
    OWN_LEVELS: "a level for each run",
}

# The names that modifiers add. The suffixes go on the name of a measured variable.
BASELINE_SUFFIX = "_0"
TRUE_SUFFIX = "_true"
DELAY_TIME = "t_lag"
DEAD_TIME = "theta"
DIRECT_GAIN = "K_direct"
LAG_TIME = "tau_sensor"


@dataclass(frozen=True, eq=False)
class NamedForm:
    equation: Equation
    measured: tuple[str, ...]
    conditions: tuple[tuple[Expr, Expr], ...]
    """Inequalities. In each pair the first is the larger."""
    formulas: Mapping[str, Expr]
    """Quantities to derive from the constants."""
    modifiers: tuple[str, ...] = ()
    per_run: tuple[str, ...] = ()

    def full_name(self, name: str) -> str:
        """The law's `name`, followed by the modifiers."""
        parts = [name]
        if BASELINE in self.modifiers:
            parts.append("on a baseline")
        others = [_IN_WORDS[modifier] for modifier in self.modifiers if modifier != BASELINE]
        if others:
            parts.append(f"with {listed(others)}")
        return ", ".join(parts)

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        """From those of its conditions that set one name against a number."""
        bounds: dict[str, tuple[float, float]] = {}
        unbounded = (-math.inf, math.inf)
        for larger, smaller in self.conditions:
            match larger, smaller:
                case Name(name), Number(low):
                    _, high = bounds.get(name, unbounded)
                    bounds[name] = low, high
                case Number(high), Name(name):
                    low, _ = bounds.get(name, unbounded)
                    bounds[name] = low, high
        return bounds

    @property
    def derived(self) -> dict[str, Expr]:
        """`formulas`, in which a law that sets in at once has a delay of 0."""
        no_delay = {} if DELAY_TIME in self.equation.constants else {DELAY_TIME: 0.0}
        return {name: substitute(formula, no_delay) for name, formula in self.formulas.items()}

    # Adapting it to the data.

    def renamed(self, columns: Mapping[str, str]) -> NamedForm:
        """In the names of the data. A name of its own that the data has taken gains a suffix."""
        names = {**columns, **{rate_name(x): rate_name(name) for x, name in columns.items()}}
        # `T_0` and `T0` are shown alike, so they clash too.
        taken = {name.replace("_", "") for name in names.values()}
        own = {*self.equation.variables, *self.equation.constants} - {*names}
        clashing = [name for name in own if name.replace("_", "") in taken]
        return self._with_names(names | {name: f"{name}_law" for name in clashing})

    def in_kelvin(self, units: Mapping[str, str]) -> NamedForm:
        """For data in °C or °F, where the law takes powers of the absolute temperature."""
        temperatures = need_kelvin(self.equation, units)
        if not temperatures:
            return self
        offset = 273.15 if "C" in units[temperatures[0]] else 459.67
        return self._substituted({name: Name(name) + offset for name in raised(self.equation)})

    def in_degrees(self, units: Mapping[str, str]) -> NamedForm:
        """For an angle in degrees, where the law takes its sine."""
        angles = angles_to_convert(self.equation, units)
        formulas = {name: formula_for_degrees(each, angles) for name, each in self.formulas.items()}
        return replace(self, equation=for_degrees(self.equation, angles), formulas=formulas)

    # Modifiers.

    def may_take(self, modifier: str) -> bool:
        """False where the modifier would change nothing, or has nothing to act on."""
        if modifier == BASELINE:
            return not all(map(self._has_own_level, self.measured))
        if modifier == DELAY:
            return not self.equation.delays
        if len(self.measured) != 1:
            return False
        if modifier == OWN_LEVELS:
            return len(self._levels(self.measured[0])) == 1
        if modifier == FEEDTHROUGH:
            return bool(self.equation.inputs)
        return True

    def with_modifiers(self, modifiers: Collection[str]) -> NamedForm:
        in_order = {
            OWN_LEVELS: NamedForm._with_own_levels,
            BASELINE: NamedForm._on_baseline,
            DELAY: NamedForm._delayed,
            FEEDTHROUGH: NamedForm._with_feedthrough,
            LAG: NamedForm._with_lag,
        }
        form = self
        for modifier, apply in in_order.items():
            if modifier in modifiers:
                form = replace(apply(form), modifiers=(*form.modifiers, modifier))
        return form

    def _with_own_levels(self) -> NamedForm:
        return replace(self, per_run=tuple(self._levels(self.measured[0])))

    def _on_baseline(self) -> NamedForm:
        form = self
        for x in self.measured:
            if self._has_own_level(x):
                continue
            baseline = Name(form._unused_name(x + BASELINE_SUFFIX))
            if x in form.equation.outputs:
                form = form._with_output(x, form.equation.outputs[x] + baseline)
            else:
                form = form._substituted({x: Name(x) - baseline})
        return form

    def _delayed(self) -> NamedForm:
        """An input acts after a dead time. With no input, the law itself sets in late."""
        equation = self.equation
        if equation.inputs:
            dead_time = Name(self._unused_name(DEAD_TIME))
            delayed = replace(equation, delays=dict.fromkeys(equation.inputs, dead_time))
            return replace(self, equation=delayed)._requiring_positive(dead_time)
        has_begun = heaviside(Name(TIME) - Name(self._unused_name(DELAY_TIME)))
        rates = [
            rate if x in equation.rate_of else rate * has_begun for x, rate in equation.items()
        ]
        return replace(self, equation=replace(equation, rates=tuple(rates)))

    def _with_feedthrough(self) -> NamedForm:
        """The reading gains a part that is proportional to the input."""
        (x,) = self.measured
        (u,) = self.equation.inputs
        form = self._with_reading_as_output()
        direct = Name(form._unused_name(DIRECT_GAIN)) * Name(u)
        return form._with_output(x, form.equation.outputs[x] + direct)

    def _with_lag(self) -> NamedForm:
        """The reading relaxes towards the true value."""
        (x,) = self.measured
        form = self._with_reading_as_output()
        equation = form.equation
        lag_time = Name(form._unused_name(LAG_TIME))
        lagging = replace(
            equation,
            variables=(*equation.variables, x),
            rates=(*equation.rates, (equation.outputs[x] - Name(x)) / lag_time),
            outputs={},
        )
        return replace(form, equation=lagging)._requiring_positive(lag_time)

    def _has_own_level(self, x: str) -> bool:
        """Whether a baseline under `x` would change nothing, as where no rate holds `x`."""
        is_absent = x not in (*self.equation.names, *self.equation.outputs)
        return is_absent or bool(self._levels(x))

    def _levels(self, x: str) -> set[str]:
        """Constants such as `c` in `x - c`. Empty unless `x` stands only in such differences."""
        nodes = [node for side in self.equation.sides for node in walk(side)]
        differences = [
            node.arguments
            for node in nodes
            if isinstance(node, Call) and node.function == "-" and Name(x) in node.arguments
        ]
        levels = [c for pair in differences for c in self.equation.constants if Name(c) in pair]
        return {*levels} if len(levels) == nodes.count(Name(x)) else set()

    # Small changes to the equation.

    def _with_reading_as_output(self) -> NamedForm:
        """With the measured variable as a formula of a hidden one, which then follows the law."""
        (x,) = self.measured
        if x in self.equation.outputs:
            return self
        true_value = self._unused_name(x + TRUE_SUFFIX)
        hidden = self._with_names({x: true_value, rate_name(x): rate_name(true_value)})
        return replace(hidden, measured=self.measured)._with_output(x, Name(true_value))

    def _with_output(self, name: str, formula: Expr) -> NamedForm:
        outputs = {**self.equation.outputs, name: formula}
        return replace(self, equation=replace(self.equation, outputs=outputs))

    def _requiring_positive(self, constant: Name) -> NamedForm:
        return replace(self, conditions=(*self.conditions, (constant, Number(0.0))))

    def _unused_name(self, name: str) -> str:
        taken = {*self.equation.variables, *self.equation.names, *self.measured}
        options = chain([name], (f"{name}_{number}" for number in count(2)))
        return next(option for option in options if option not in taken)

    def _with_names(self, names: Mapping[str, str]) -> NamedForm:
        form = self._substituted({old: Name(new) for old, new in names.items()})
        measured = tuple(names.get(x, x) for x in self.measured)
        return replace(form, equation=self.equation.rename(names), measured=measured)

    def _substituted(self, changes: Mapping[str, Expr]) -> NamedForm:
        conditions = [(substitute(a, changes), substitute(b, changes)) for a, b in self.conditions]
        formulas = {name: substitute(formula, changes) for name, formula in self.formulas.items()}
        equation = self.equation.substitute(changes)
        return replace(self, equation=equation, conditions=tuple(conditions), formulas=formulas)
