"""A form's description length in nats, which is minus its log prior.

Each term pays for its monomial and for its functions, at the rates in `prices.py`. A term or a
function that the form already holds is cheaper. `signs.py` adds what depends on the fitted values.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from math import comb, log

from physix.equations.tree import TIME, names_in
from physix.selection.free_forms import prices
from physix.selection.free_forms.idioms import descriptions, is_squared_distance
from physix.selection.free_forms.structure import (
    CLOCK,
    ONE,
    Function,
    Kind,
    Shape,
    Structure,
    names_of,
)

_WAVES = ("sin", "cos", "tan", "cot")
_OF_PURE_NUMBERS = (*_WAVES, "exp", "tanh", "sinh", "cosh")
# These count as one function when a form repeats them.
_SAME_FAMILY = {"cos": "sin", "saturation": "/"}


@dataclass(frozen=True, eq=False)
class FormCosts:
    """The costs of forms in these variables. A `row` is the variable whose rate holds a term."""

    variables: tuple[str, ...]
    inputs: tuple[str, ...]
    rate_of: Mapping[str, str]
    """Rates by their positions, whether measured or not."""
    hidden: frozenset[str]
    """The variables that were not measured."""
    amounts: frozenset[str] = frozenset()
    """The variables and inputs that were never negative."""
    dimensioned: frozenset[str] = frozenset()
    """Those whose unit has a dimension."""
    angles: frozenset[str] = frozenset()
    """Those whose unit is one of angles."""
    _costs_alone: dict[tuple[Shape, str], float] = field(default_factory=dict)

    @cached_property
    def kinetic(self) -> bool:
        """Whether these are several amounts, as of chemicals or species, and none is a rate."""
        return len(self.variables) > 1 and not self.rate_of and self.amounts >= set(self.variables)

    def form_cost(self, structure: Structure, negligible: Set[str] = frozenset()) -> float:
        """Without the terms whose coefficients are `negligible`, where a rate has others."""
        rows = {}
        for x, row in structure.rows.items():
            kept = row
            if negligible:
                kept = [each for each in row if negligible.isdisjoint(names_in(each.coefficient))]
            rows[x] = [summand.shape for summand in kept or row]

        # Cheapest first, so that the order of the variables does not matter.
        terms = [(shape, x) for x, row in rows.items() for shape in row]
        terms.sort(key=lambda term: self.term_cost(*term))
        shapes = [shape for shape, _ in terms]
        cost = sum(self.term_cost(shape, x, shapes[:i]) for i, (shape, x) in enumerate(terms))

        cost += prices.RESTATES_CURVE * sum(_restates_curve(row, x) for x, row in rows.items())
        for position, rate in self.rate_of.items():
            if rate not in self.hidden or not rows[rate]:
                continue
            forces = [names_of(shape) for shape in rows[rate]]
            if all(names == {TIME} or names & self.hidden for names in forces):
                cost += prices.FIRST_ORDER_IN_DISGUISE
            if any(position in names for names in forces):
                cost += prices.FORCE_OF_POSITION

        by_kind = {Kind.ORIGIN: prices.ORIGIN + 2 * self._choice_cost, Kind.PLACE: prices.PLACE}
        cost += sum(by_kind.get(role.kind, 0.0) for role in structure.roles.values())
        cost += prices.UNUSED_INPUT * len(set(self.inputs) - names_of(*shapes))
        return cost + prices.HIDDEN_STATE * len(self.hidden)

    def term_cost(self, shape: Shape, row: str, elsewhere: Collection[Shape] = ()) -> float:
        """`elsewhere` holds the terms that have already been described."""
        return self.term_costs([shape], row, elsewhere)[0]

    def term_costs(
        self, shapes: Iterable[Shape], row: str, elsewhere: Collection[Shape]
    ) -> list[float]:
        """`term_cost` for each of many terms."""
        # `x' = v` is free where v is known to be the rate of x, and anything beside it is dear.
        own_rate = Shape((self.rate_of[row],)) if row in self.rate_of else None
        base = prices.ANY_TERM + (prices.BESIDE_MEASURED_RATE if own_rate else 0.0)
        met = [function for shape in elsewhere for function in _idiomatic_functions(shape)]
        families_met = {_family(function) for function in met}

        costs = []
        for shape in shapes:
            cost = self._cost_alone(shape, row)
            if shape in elsewhere:
                cost = min(cost, prices.REPEATED_TERM)
            elif met and not families_met.isdisjoint(map(_family, _idiomatic_functions(shape))):
                cost = self._cheapest_description(shape, row, met)
            costs.append(0.0 if shape == own_rate else base + cost)
        return costs

    @cached_property
    def _choice_cost(self) -> float:
        """To say which of the positions and inputs a function is of."""
        return log(max(1, len(self.variables) + len(self.inputs) - len(self.rate_of)))

    def _cost_alone(self, shape: Shape, row: str) -> float:
        key = (shape, row)
        if key not in self._costs_alone:
            self._costs_alone[key] = self._cheapest_description(shape, row, [])
        return self._costs_alone[key]

    def _cheapest_description(self, shape: Shape, row: str, met: list[Function]) -> float:
        """`met` holds the functions that have already been described."""
        cost = min(self._description_cost(each, row, met) for each in descriptions(shape))
        return cost + prices.RISE_AND_FALL if _rises_and_falls(shape) else cost

    def _description_cost(self, shape: Shape, row: str, met: list[Function]) -> float:
        cost = self._monomial_cost(shape, row)
        if self.kinetic:
            has_square = len({*shape.powers}) < len(shape.powers)
            if has_square and (row not in shape.powers or shape.functions):
                cost += prices.UNUSUAL_SQUARE
            fractional = sum(function.name in ("**", "sqrt") for function in shape.functions)
            cost += prices.FRACTIONAL_ORDER * fractional
        is_alone = len(shape.powers) + len(shape.functions) == 1
        for i, function in enumerate(shape.functions):
            cost += self._function_cost(function, row, is_alone, [*met, *shape.functions[:i]])
        return cost

    def _monomial_cost(self, shape: Shape, row: str) -> float:
        """To say its degree, and then which monomial of that degree it is."""
        is_force = row in self.rate_of.values()
        shares: Sequence[float] = prices.DEGREE_SHARES
        if shape.functions:
            shares = prices.DEGREE_SHARES_BESIDE_FUNCTIONS
        elif is_force:
            shares = prices.DEGREE_SHARES_IN_FORCES
        elif self.kinetic:
            shares = prices.DEGREE_SHARES_IN_KINETICS
        degree = len(shape.powers)
        highest = len(shares) - 1
        # Each degree beyond the table is a third as likely as the one before.
        share = shares[min(degree, highest)] / 3 ** max(0, degree - highest)

        n = len(self.variables) + len(self.inputs)
        odds = 1.0 if is_force else prices.OWN_VARIABLE_ODDS
        monomial_count = comb(n + degree - 1, degree)
        with_own_variable = comb(n + degree - 2, degree - 1) if degree else 0
        total_weight = monomial_count + (odds - 1) * with_own_variable
        weight = odds if row in shape.powers else 1.0
        return -log(share * weight / total_weight)

    def _function_cost(
        self, function: Function, row: str, is_alone: bool, met: list[Function]
    ) -> float:
        """`is_alone` says that it is the whole of its term."""
        for_function, for_argument = self._function_and_argument(function, row, is_alone)
        cost = for_function + for_argument
        if function.name in _OF_PURE_NUMBERS and names_of(*function.argument) & self.dimensioned:
            if not function.scaled:
                return cost + prices.UNIT_CLASH
            return cost + prices.WAVE_OF_DIMENSIONED if function.name in _WAVES else cost

        kind = (_family(function), function.scaled)
        alike = [other for other in met if (_family(other), other.scaled) == kind]
        if any(other.argument == function.argument for other in alike):
            return min(cost, prices.REPEATED_FUNCTION_AND_ARGUMENT)
        if alike:
            return min(for_function, prices.REPEATED_FUNCTION) + for_argument
        return cost

    def _function_and_argument(
        self, function: Function, row: str, is_alone: bool
    ) -> tuple[float, float]:
        """The costs of saying which function it is, and what it is a function of."""
        names = names_of(*function.argument)
        rates = set(self.rate_of.values())
        if function.name in prices.FRICTIONS and names <= rates:
            of_other_rate = 0.0 if row in names else prices.BESIDE_MEASURED_RATE
            return prices.FRICTIONS[function.name], of_other_rate
        if _family(function) == "sin" and function.argument == (CLOCK,):
            return prices.DRIVE, 0.0

        price = prices.FUNCTIONS.get(function.name, prices.OTHER_FUNCTION)
        if function.scaled:
            price = prices.SCALED_FUNCTIONS.get(function.name, price)
        if is_alone and self._is_pendulum_force(function, row):
            if not function.scaled:
                price = prices.PENDULUM_OF_ANGLE if names <= self.angles else prices.PENDULUM
            return price, 0.0
        of_rate = prices.OF_RATE if names & rates else 0.0
        return price, self._argument_cost(function, row) + of_rate

    def _is_pendulum_force(self, function: Function, row: str) -> bool:
        """Whether it is the sine of the position whose rate `row` is."""
        positions = {x for x, v in self.rate_of.items() if v == row}
        is_linear = all(len(shape.powers) == 1 for shape in function.argument)
        return function.name == "sin" and is_linear and names_of(*function.argument) == positions

    def _argument_cost(self, function: Function, row: str) -> float:
        if is_squared_distance(function.argument):
            # Two variables are chosen, in either order.
            return 1 + max(0.0, 2 * self._choice_cost - log(2))
        is_quotient = _family(function) == "/"
        summands = [shape for shape in function.argument if shape != ONE]
        # A saturation has a constant in its denominator, and 1/x or 1/(x + y) is rarer.
        cost = prices.SQUARE_INSIDE if is_quotient and ONE not in function.argument else 0.0
        cost += prices.SUMMAND_INSIDE * max(0, len(summands) - 1)
        for shape in summands:
            distinct = len(set(shape.powers))
            if distinct:
                cost += self._choice_cost + prices.PRODUCT_INSIDE * (distinct - 1)
                cost += prices.SQUARE_INSIDE * (len(shape.powers) - distinct)
            for inner in shape.functions:
                if inner.name == "**" and is_quotient:
                    cost += prices.HILL_EXPONENT + self._argument_cost(inner, row)
                elif inner.name == "abs":
                    cost += prices.OF_MAGNITUDE + self._argument_cost(inner, row)
                elif inner.name == TIME:
                    cost += prices.OF_TIME
                else:
                    cost += self._function_cost(inner, row, is_alone=False, met=[])
        return cost


def _family(function: Function) -> str:
    return _SAME_FAMILY.get(function.name, function.name)


def _idiomatic_functions(shape: Shape) -> tuple[Function, ...]:
    return descriptions(shape)[-1].functions if shape.functions else ()


def _rises_and_falls(shape: Shape) -> bool:
    """Whether a variable stands in the numerator, and to a higher power in a denominator."""
    below = [each for f in shape.functions if f.name == "/" for each in f.argument]
    return any(
        0 < shape.powers.count(x) < summand.powers.count(x)
        for summand in below
        for x in summand.powers
    )


def _restates_curve(row: Collection[Shape], x: str) -> bool:
    """Whether the rate of `x` is a function of time, or each term is that times one of `x`."""
    if names_of(*row) == {TIME}:
        return True
    return bool(row) and all({TIME} <= names_of(shape) <= {TIME, x} for shape in row)
