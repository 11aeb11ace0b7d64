"""The description length of a form in nats: rare terms cost more, and repeated ones less."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from math import comb, log

from physix.equations.tree import TIME, compute, names_in
from physix.selection.form_prior import FormPrior
from physix.selection.structure import CLOCK, ONE, Applied, Kind, Piece, Shape, Structure, names_of

_WAVES = ("sin", "cos", "tan", "cot")
_OF_PURE_NUMBERS = (*_WAVES, "exp", "tanh", "sinh", "cosh")
_FAMILY = {"cos": "sin", "saturation": "/"}


@dataclass(frozen=True, eq=False)
class FormCosts:
    """The prior, for laws of these variables."""

    prior: FormPrior
    variables: tuple[str, ...]
    inputs: tuple[str, ...]
    rate_of: Mapping[str, str]
    """Rates by their positions, whether measured or not."""
    hidden: frozenset[str]
    """The variables that were not measured."""
    amounts: frozenset[str] = frozenset()
    """The variables and inputs that were never negative."""
    dimensioned: frozenset[str] = frozenset()
    angles: frozenset[str] = frozenset()
    """Both by their units."""
    _alone: dict[tuple[Shape, str], float] = field(default_factory=dict)

    def form_cost(self, structure: Structure, idle: Set[str] = frozenset()) -> float:
        """Without the terms whose coefficients are `idle`, where a rate has others."""
        rows = {}
        for x, row in structure.rows.items():
            kept = [p for p in row if not idle or idle.isdisjoint(names_in(p.coefficient))]
            rows[x] = [piece.shape for piece in kept or row]
        prior, placed = self.prior, [(shape, x) for x, row in rows.items() for shape in row]
        # Cheapest first, so that the order of the variables does not matter.
        placed.sort(key=lambda term: self.term_cost(*term))
        shapes = [shape for shape, _ in placed]
        cost = sum(self.term_cost(shape, x, shapes[:i]) for i, (shape, x) in enumerate(placed))
        cost += prior.restates * sum(_restates(row, x) for x, row in rows.items())
        for position, rate in self.rate_of.items():
            if rate in self.hidden and (force := [names_of(shape) for shape in rows[rate]]):
                cost += prior.only_rate * all(n == {TIME} or n & self.hidden for n in force)
                cost += prior.place * any(position in names for names in force)
        costs = {Kind.ORIGIN: prior.origin + 2 * log(self._positions), Kind.PLACE: prior.shift}
        cost += sum(costs.get(role.kind, 0.0) for role in structure.roles.values())
        cost += prior.unused_input * len(set(self.inputs) - names_of(*shapes))
        return cost + prior.hidden * len(self.hidden)

    def sign_cost(self, structure: Structure, values: Mapping[str, float]) -> float:
        """For the fitted signs that make little sense, and for amounts that follow no kinetics."""
        centred = {role.of for role in structure.roles.values() if role.kind == Kind.ORIGIN}
        cost, drains, amounts = 0.0, 0, self.amounts - centred
        for x, row in structure.rows.items():
            if x in self.rate_of.values():
                frictions = [p.coefficient for p in row if _is_friction(p.shape, x)]
                pushes = frictions and all(compute(c, values) > 0 for c in frictions)
                # Another term in the rate may brake, as van der Pol's does.
                alone = len(frictions) == sum(x in names_of(p.shape) for p in row)
                cost += self.prior.pushing_friction * bool(pushes and alone)
            elif x in amounts and x not in self.rate_of:
                steady = [p for p in row if _is_steady(p.shape, x, amounts)]
                losses = [p.shape for p in steady if compute(p.coefficient, values) < 0]
                # y - b*y/(L - x) is a gain that saturates as x nears its total.
                gains = {p.shape for p in steady} - {*losses}
                drains += sum(x not in names_of(s) or Shape(s.powers) not in gains for s in losses)
                cost += self._growth_cost(row, x, values) if self.kinetic else 0.0
        measured = [x for x in self.variables if x not in self.hidden]
        if len(measured) > 1 and self.amounts >= set(measured):
            exponents = [c for c, role in structure.roles.items() if role.kind == Kind.EXPONENT]
            rational = all(_is_rational(shape) for _, shape in structure.terms)
            rational &= all(values[c] > 0 for c in exponents)
            cost += self.prior.not_kinetic * bool(drains or centred or self.hidden or not rational)
            cost += self.prior.not_kinetic * any(TIME in names_of(s) for _, s in structure.terms)
        in_denominators = (
            c for c, role in structure.roles.items() if role.kind == Kind.DENOMINATOR
        )
        cost += self.prior.pole * sum(values[name] < 0 for name in in_denominators)
        return cost + self.prior.drain * drains

    def _growth_cost(self, row: Iterable[Piece], x: str, values: Mapping[str, float]) -> float:
        own = (p for p in row if not p.shape.parts and {*p.shape.powers} == {x})
        gains = {len(p.shape.powers): bool(compute(p.coefficient, values) > 0) for p in own}
        runaways = sum(gain for power, gain in gains.items() if power > 1)
        return self.prior.runaway * runaways - self.prior.crowding * (gains == {1: True, 2: False})

    @cached_property
    def kinetic(self) -> bool:
        """Whether these are several amounts, as of chemicals or species, and none is a rate."""
        return len(self.variables) > 1 and not self.rate_of and self.amounts >= set(self.variables)

    def term_cost(self, shape: Shape, row: str, elsewhere: Collection[Shape] = ()) -> float:
        """In the rate of `row`. `elsewhere` holds the terms that have already been described."""
        return self.term_costs([shape], row, elsewhere)[0]

    def term_costs(
        self, shapes: Iterable[Shape], row: str, elsewhere: Collection[Shape]
    ) -> list[float]:
        prior, costs = self.prior, []
        link = Shape((self.rate_of[row],)) if row in self.rate_of else None
        met = [
            part for shape in elsewhere if shape.parts for part in _descriptions(shape)[-1].parts
        ]
        related = {_family(part) for part in met}
        for shape in shapes:
            if (cost := self._alone.get((shape, row))) is None:
                cost = self._alone[shape, row] = self._cheapest(shape, row, [])
            if shape in elsewhere:
                cost = min(cost, prior.repeated_term)
            elif related and any(
                _family(part) in related for part in _descriptions(shape)[-1].parts
            ):
                cost = self._cheapest(shape, row, met)
            costs.append((prior.any_term + prior.beside_rate * bool(link) + cost) * (shape != link))
        return costs

    @property
    def _positions(self) -> int:
        """How many quantities a function may be of."""
        return max(1, len(self.variables) + len(self.inputs) - len(self.rate_of))

    def _cheapest(self, shape: Shape, row: str, met: list[Applied]) -> float:
        cost = min(self._cost(reading, row, met) for reading in _descriptions(shape))
        return cost + self.prior.hump * _has_hump(shape)

    def _cost(self, shape: Shape, row: str, met: list[Applied]) -> float:
        cost = self._monomial_cost(shape, row)
        if self.kinetic:
            squared = len({*shape.powers}) < len(shape.powers)
            cost += self.prior.odd_square * (
                squared and (row not in shape.powers or any(shape.parts))
            )
            cost += self.prior.odd_order * sum(p.function in ("**", "sqrt") for p in shape.parts)
        for i, part in enumerate(shape.parts):
            alone = len(shape.powers) + len(shape.parts) == 1
            cost += self._part_cost(part, row, alone, [*met, *shape.parts[:i]])
        return cost

    def _monomial_cost(self, shape: Shape, row: str) -> float:
        prior, degree, force = self.prior, len(shape.powers), row in self.rate_of.values()
        plain = prior.kinetic_degrees if self.kinetic else prior.degrees
        plain = prior.force_degrees if force else plain
        shares = prior.multiplier_degrees if shape.parts else plain
        share = shares[min(degree, len(shares) - 1)] / 3 ** max(0, degree - len(shares) + 1)
        n, odds = len(self.variables) + len(self.inputs), 1.0 if force else prior.own_variable_odds
        with_own = comb(n + degree - 2, degree - 1) if degree else 0
        total = comb(n + degree - 1, degree) + (odds - 1) * with_own
        return -log(share * (odds if row in shape.powers else 1.0) / total)

    def _part_cost(self, part: Applied, row: str, alone: bool, met: list[Applied]) -> float:
        prior, function, names = self.prior, part.function, names_of(*part.argument)
        rates, bare = set(self.rate_of.values()), all(len(s.powers) == 1 for s in part.argument)
        base = prior.functions.get(function, prior.rare_function)
        base = prior.scaled.get(function, base) if part.scaled else base
        inside = self._argument_cost(part, row) + prior.of_rate * bool(names & rates)
        if function in prior.frictions and names <= rates:
            base, inside = prior.frictions[function], prior.beside_rate * (row not in names)
        elif _family(part) == "sin" and part.argument == (CLOCK,):
            base, inside = prior.drive, 0.0
        elif function == "sin" and alone and bare and self._moved_by(row) == names:
            pendulum = prior.pendulum_of_angle if names <= self.angles else prior.pendulum
            base, inside = base if part.scaled else pendulum, 0.0
        if function in _OF_PURE_NUMBERS and names & self.dimensioned:
            waves = prior.wave_of_dimension * (function in _WAVES)
            return base + inside + (waves if part.scaled else prior.unit_clash)
        related = [
            other for other in met if (_family(other), other.scaled) == (_family(part), part.scaled)
        ]
        if any(other.argument == part.argument for other in related):
            return min(base + inside, prior.repeated_part)
        return (min(base, prior.repeated_function) if related else base) + inside

    def _moved_by(self, rate: str) -> set[str]:
        return {x for x, v in self.rate_of.items() if v == rate}

    def _argument_cost(self, part: Applied, row: str) -> float:
        prior, choice = self.prior, log(self._positions)
        if _is_distance(part.argument):
            return 1 + max(0.0, 2 * choice - log(2))
        summands = [shape for shape in part.argument if shape != ONE]
        # A saturation has a constant in its denominator, and 1/x or 1/(x + y) is rarer.
        cost = prior.square_inside * (_family(part) == "/" and ONE not in part.argument)
        cost += prior.summand_inside * max(0, len(summands) - 1)
        for shape in summands:
            if distinct := len(set(shape.powers)):
                cost += choice + prior.product_inside * (distinct - 1)
                cost += prior.square_inside * (len(shape.powers) - distinct)
            for inner in shape.parts:
                if inner.function == "**" and _family(part) == "/":
                    cost += prior.power_inside + self._argument_cost(inner, row)
                elif inner.function == "abs":
                    cost += prior.of_magnitude + self._argument_cost(inner, row)
                elif inner.function == TIME:
                    cost += prior.of_time
                else:
                    cost += self._part_cost(inner, row, False, [])
        return cost


def _family(part: Applied) -> str:
    return _FAMILY.get(part.function, part.function)


def _is_distance(argument: tuple[Shape, ...]) -> bool:
    squares = (len(s.powers) == 2 and len(set(s.powers)) == 1 and not s.parts for s in argument)
    return len(argument) > 1 and all(squares)


def _is_friction(shape: Shape, rate: str) -> bool:
    """Whether it depends on `rate` alone, and has its sign."""
    odd = len(shape.powers) + sum(part.function == "sign" for part in shape.parts)
    even = all(part.function in ("sign", "abs", "**") for part in shape.parts)
    return names_of(shape) == {rate} and even and odd % 2 == 1


def _has_hump(shape: Shape) -> bool:
    """Whether a variable stands above the bar, and to a higher power below it."""
    below = (s for part in shape.parts if part.function == "/" for s in part.argument)
    return any(0 < shape.powers.count(x) < s.powers.count(x) for s in below for x in s.powers)


def _is_rational(shape: Shape) -> bool:
    """Whether it is made of quotients, powers and Gompertz's `x*log(x)`, as rate laws are."""

    def allowed(part: Applied) -> bool:
        if part.function == "log":
            return names_of(*part.argument) <= {*shape.powers}
        lone_power = part.function in ("**", "sqrt") and len(part.argument) == 1
        return (part.function == "/" or lone_power) and all(map(_is_rational, part.argument))

    return all(map(allowed, shape.parts))


def _is_steady(shape: Shape, x: str, amounts: Set[str]) -> bool:
    """Whether it is positive even where the amount `x` has run out."""
    plain = all(part.function == "/" or x not in names_of(*part.argument) for part in shape.parts)
    positive = all(part.function in ("/", "**", "sqrt", "exp") for part in shape.parts)
    return x not in shape.powers and plain and positive and names_of(shape) <= amounts


def _restates(row: Collection[Shape], x: str) -> bool:
    """Whether the rate of `x` is a function of time, or that times one of `x`."""
    names = [names_of(shape) for shape in row]
    timed = bool(names) and all(TIME in each and each <= {TIME, x} for each in names)
    return timed or names_of(*row) == {TIME}


@lru_cache(maxsize=8192)
def _descriptions(shape: Shape) -> list[Shape]:
    """The ways to describe `shape`, as it stands and by idioms. It costs what the cheapest does."""
    idioms = (reading for idiom in _idioms(shape) for reading in _descriptions(idiom))
    return list(dict.fromkeys([shape, *idioms])) if len(shape.parts) <= 4 else [shape]


def _idioms(shape: Shape) -> Iterator[Shape]:
    for part in shape.parts:
        rest, inside = _without(shape, Shape((), (part,))), part.argument
        match part.function, inside:
            case "/", (Shape((), ()), Shape((), (Applied("exp", exponent),))):
                yield rest.times(Shape((), (Applied("logistic", exponent),)))
            case "/", (_, _, *_):
                # A summand over its sum is a share, as is x/(K + x), and so nearly is x/(K + x**2).
                for summand in inside:
                    if (left := _without(rest, summand)) != rest:
                        yield left.times(Shape((), (Applied("saturation", inside),)))
            case "abs", (Shape((x,), ()) as variable,) if x in rest.powers:
                yield _without(rest, variable).times(Shape((), (Applied("drag", inside),)))
            case "**", (Shape((), (Applied("abs", base),)),) if Applied("sign", base) in rest.parts:
                left = _without(rest, Shape((), (Applied("sign", base),)))
                yield left.times(Shape((), (Applied("odd power", base),)))
            case "sign", _ if any(
                Shape((), (Applied("abs", inside),)) in p.argument for p in rest.parts
            ):
                # The sign only makes a function of a magnitude odd, as a dead zone is.
                yield rest
            case "sqrt", _ if _is_distance(inside):
                yield rest.times(Shape((), (Applied("length", inside),)))


def _without(shape: Shape, other: Shape) -> Shape:
    """`shape` over the factors that it has in common with `other`."""
    powers, parts = list(shape.powers), list(shape.parts)
    for name in other.powers:
        if name in powers:
            powers.remove(name)
    for part in other.parts:
        if part in parts:
            parts.remove(part)
    return Shape(tuple(powers), tuple(parts))
