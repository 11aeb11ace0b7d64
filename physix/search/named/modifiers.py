"""A named law as it is fitted: in the data's names, and with any modifiers for the rig.

A modifier is an effect of the apparatus that any law may take, each at a price in prior.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import count

from physix.equations.degrees import angles_to_convert, for_degrees, formula_for_degrees
from physix.equations.equation import Equation, rate_name
from physix.equations.tree import TIME, Call, Expr, Name, Number, heaviside, substitute, walk
from physix.numerics.unit_conversion import need_kelvin, raised
from physix.wording import listed

MEASURED, INPUT = ("x", "y", "z"), "u"
MODIFIERS = BASELINE, DELAY, FEEDTHROUGH, LAG = "baseline", "delay", "feedthrough", "lag"
"""In the order in which they act on the signal."""
OWN_LEVELS = "own levels"
"""A modifier for several runs that each head for another level, as under a square wave."""
_WORDS = {
    DELAY: "a delay",
    FEEDTHROUGH: "direct feed-through",
    LAG: "a sensor lag",
    OWN_LEVELS: "a level for each run",
}
# The names that they add. The first two are suffixes to a measured variable's.
LEVEL, TRUE = "_0", "_true"
DELAY_TIME, DIRECT_GAIN, LAG_TIME = "t_lag", "K_direct", "tau_sensor"
DEAD_TIME = "theta"


@dataclass(frozen=True, eq=False)
class NamedForm:
    equation: Equation
    measured: tuple[str, ...]
    conditions: tuple[tuple[Expr, Expr], ...]
    """In each pair the first is the larger."""
    formulas: Mapping[str, Expr]
    modifiers: tuple[str, ...] = ()
    per_run: tuple[str, ...] = ()

    def called(self, name: str) -> str:
        """The law's `name`, with the modifiers."""
        parts = [name, "on a baseline"] if BASELINE in self.modifiers else [name]
        others = [_WORDS[modifier] for modifier in self.modifiers if modifier != BASELINE]
        return ", ".join([*parts, f"with {listed(others)}"] if others else parts)

    @property
    def bounds(self) -> dict[str, tuple[float, float]]:
        """Those of its conditions that set one name against a number."""
        bounds: dict[str, tuple[float, float]] = {}
        for larger, smaller in self.conditions:
            match larger, smaller:
                case Name(name), Number(low):
                    bounds[name] = low, bounds.get(name, (0, float("inf")))[1]
                case Number(high), Name(name):
                    bounds[name] = bounds.get(name, (-float("inf"), 0))[0], high
        return bounds

    def may_take(self, modifier: str) -> bool:
        """False where the modifier would change nothing, or has nothing to act on."""
        if modifier == BASELINE:
            return not all(map(self._has_own_level, self.measured))
        if modifier == OWN_LEVELS:
            return len(self.measured) == 1 and len(self._levels(self.measured[0])) == 1
        if modifier == DELAY:
            return not self.equation.delays
        if modifier == FEEDTHROUGH:
            return bool(self.equation.inputs) and len(self.measured) == 1
        return len(self.measured) == 1

    def with_modifiers(self, modifiers: Collection[str]) -> NamedForm:
        steps = {
            OWN_LEVELS: NamedForm._with_own_levels,
            BASELINE: NamedForm._on_baseline,
            DELAY: NamedForm._delayed,
            FEEDTHROUGH: NamedForm._with_feedthrough,
            LAG: NamedForm._with_lag,
        }
        form = self
        for modifier in (each for each in steps if each in modifiers):
            form = replace(steps[modifier](form), modifiers=(*form.modifiers, modifier))
        return form

    def renamed(self, columns: Mapping[str, str]) -> NamedForm:
        """In the names of the data. A name of its own that the data has taken gains a suffix."""
        names = {**columns, **{rate_name(x): rate_name(name) for x, name in columns.items()}}
        taken = {name.replace("_", "") for name in names.values()}
        own = {*self.equation.variables, *self.equation.constants} - {*names}
        return self._renamed(names | {x: f"{x}_law" for x in own if x.replace("_", "") in taken})

    def in_kelvin(self, units: Mapping[str, str]) -> NamedForm:
        """For data in °C or °F, where the law takes powers of the absolute temperature."""
        warm = need_kelvin(self.equation, units)
        if not warm:
            return self
        zero = 273.15 if "C" in units[warm[0]] else 459.67
        return self._substituted({name: Name(name) + zero for name in raised(self.equation)})

    def in_degrees(self, units: Mapping[str, str]) -> NamedForm:
        """For an angle in degrees, where the law takes its sine."""
        angles = angles_to_convert(self.equation, units)
        formulas = {name: formula_for_degrees(each, angles) for name, each in self.formulas.items()}
        return replace(self, equation=for_degrees(self.equation, angles), formulas=formulas)

    @property
    def derived(self) -> dict[str, Expr]:
        """`formulas`, in which a law that sets in at once has a delay of 0."""
        zero = {} if DELAY_TIME in self.equation.constants else {DELAY_TIME: 0.0}
        return {name: substitute(each, zero) for name, each in self.formulas.items()}

    def _has_own_level(self, x: str) -> bool:
        """Also where the law is the same at every level, since `x` is not in it."""
        is_absent = x not in (*self.equation.names, *self.equation.outputs)
        return is_absent or bool(self._levels(x))

    def _levels(self, x: str) -> set[str]:
        """Empty unless `x` stands only in differences from a constant, as in `x - x_end`."""
        nodes = [node for side in self.equation.sides for node in walk(side)]
        levels = [
            name
            for node in nodes
            if isinstance(node, Call) and node.function == "-" and Name(x) in node.arguments
            for name in self.equation.constants
            if Name(name) in node.arguments
        ]
        return {*levels} if len(levels) == nodes.count(Name(x)) else set()

    def _with_own_levels(self) -> NamedForm:
        return replace(self, per_run=tuple(self._levels(self.measured[0])))

    def _on_baseline(self) -> NamedForm:
        form = self
        for x in (x for x in self.measured if not self._has_own_level(x)):
            level = Name(form._fresh(x + LEVEL))
            if x in form.equation.outputs:
                form = form._with_output(x, form.equation.outputs[x] + level)
            else:
                form = form._substituted({x: Name(x) - level})
        return form

    def _delayed(self) -> NamedForm:
        """An input acts after a dead time. With no input, the law itself sets in late."""
        equation = self.equation
        if equation.inputs:
            dead_time = Name(self._fresh(DEAD_TIME))
            delayed = replace(equation, delays=dict.fromkeys(equation.inputs, dead_time))
            return replace(self, equation=delayed)._requiring(dead_time)
        started = heaviside(Name(TIME) - Name(self._fresh(DELAY_TIME)))
        rates = (rate if x in equation.rate_of else rate * started for x, rate in equation.items())
        return replace(self, equation=replace(equation, rates=tuple(rates)))

    def _with_feedthrough(self) -> NamedForm:
        (x,), (u,) = self.measured, self.equation.inputs
        form = self._as_output()
        direct = Name(form._fresh(DIRECT_GAIN)) * Name(u)
        return form._with_output(x, form.equation.outputs[x] + direct)

    def _with_lag(self) -> NamedForm:
        """The reading relaxes towards the true value."""
        (x,), form = self.measured, self._as_output()
        equation, lag_time = form.equation, Name(form._fresh(LAG_TIME))
        lagging = replace(
            equation,
            variables=(*equation.variables, x),
            rates=(*equation.rates, (equation.outputs[x] - Name(x)) / lag_time),
            outputs={},
        )
        return replace(form, equation=lagging)._requiring(lag_time)

    def _as_output(self) -> NamedForm:
        """With the measured variable as a formula of a hidden one, which keeps the law."""
        (x,) = self.measured
        if x in self.equation.outputs:
            return self
        true = self._fresh(x + TRUE)
        hidden = self._renamed({x: true, rate_name(x): rate_name(true)})
        return replace(hidden, measured=self.measured)._with_output(x, Name(true))

    def _with_output(self, name: str, formula: Expr) -> NamedForm:
        outputs = {**self.equation.outputs, name: formula}
        return replace(self, equation=replace(self.equation, outputs=outputs))

    def _requiring(self, positive: Name) -> NamedForm:
        return replace(self, conditions=(*self.conditions, (positive, Number(0.0))))

    def _fresh(self, name: str) -> str:
        taken = {*self.equation.variables, *self.equation.names, *self.measured}
        numbered = (f"{name}_{number}" for number in count(2))
        return name if name not in taken else next(n for n in numbered if n not in taken)

    def _renamed(self, names: Mapping[str, str]) -> NamedForm:
        form = self._substituted({old: Name(new) for old, new in names.items()})
        measured = tuple(names.get(x, x) for x in self.measured)
        return replace(form, equation=self.equation.rename(names), measured=measured)

    def _substituted(self, changes: Mapping[str, Expr]) -> NamedForm:
        conditions = ((substitute(a, changes), substitute(b, changes)) for a, b in self.conditions)
        formulas = {name: substitute(formula, changes) for name, formula in self.formulas.items()}
        equation = self.equation.substitute(changes)
        return replace(self, equation=equation, conditions=tuple(conditions), formulas=formulas)
