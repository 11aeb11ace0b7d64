"""The laws that the search can express: each rate is a sum of terms with free coefficients."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, reduce
from itertools import combinations_with_replacement
from operator import add, mul
from typing import NamedTuple

from physix.equations.equation import Equation, rate_name
from physix.equations.reader import read_equation
from physix.equations.tree import TIME, Call, Expr, Name, Number, call, signed_terms, step_argument
from physix.errors import InputError
from physix.search.free.functions import FAMILIES, USUAL
from physix.search.free.pool import Draft, PoolFit
from physix.selection.dataset import Dataset
from physix.selection.structure import Shape, decompose

SOURCE = "search"

Powers = tuple[int, ...]
"""A monomial, as the power of each quantity."""
MAX_VARIABLES = 6
FITTED = 0.0
"""Stands for the exponent of a factor, where that is a constant to be fitted."""


@cache
def monomials(n: int, degree: int) -> list[Powers]:
    picks = combinations_with_replacement(range(n), degree)
    return [tuple(map(picked.count, range(n))) for picked in picks]


def power_of(i: int, n: int, power: int = 1) -> Powers:
    return tuple(power * (j == i) for j in range(n))


class Constant(NamedTuple):
    letter: str
    """What it is called in the end, or "" for a coefficient."""
    of: tuple | None = None
    """What it belongs to, or None for one of a known term. Equal constants are one."""


@lru_cache(maxsize=16384)
def name_of(constant: Constant) -> Name:
    """Its stand-in within an equation, which is no name that anything else can have."""
    return Name(constant.letter if constant.of is None else repr(constant))


class Factor(NamedTuple):
    family: str
    argument: tuple[Powers, ...]
    owner: int = -1
    """The rate that introduced its constants. Factors with one owner share them."""
    exponent: float = 1.0
    folded: bool = False
    """Whether it is a function of its argument's magnitude."""

    @property
    def summands(self) -> tuple[Powers, ...]:
        """What a function of one variable has added to it, each with a fitted weight."""
        return self.argument[1:] if FAMILIES[self.family].arity == 1 else ()

    @property
    def constants(self) -> list[Constant]:
        """Its family's, then the weights, and then a fitted exponent."""
        place = (self.argument, self.owner)
        constants = [Constant(letter, place) for letter in FAMILIES[self.family].letters]
        constants += [Constant("", (*place, powers)) for powers in self.summands]
        if self.exponent == FITTED:
            constants.append(Constant("p", (*place, self.family)))
        return constants

    def expr(self, quantities: Sequence[Expr]) -> Expr:
        family, names = FAMILIES[self.family], [*map(name_of, self.constants)]
        arguments = [term_expr(Term(p), quantities) for p in self.argument[: family.arity]]
        weights = names[len(family.letters) :][: len(self.summands)]
        for powers, weight in zip(self.summands, weights, strict=True):
            arguments[0] += term_expr(Term(powers), quantities, weight)
        if self.folded:
            arguments[0] = call("abs", arguments[0])
        function = family.build(*arguments or [Name(TIME)], *names[: len(family.letters)])
        return _raised(function, names[-1] if self.exponent == FITTED else self.exponent)


def _raised(base: Expr, exponent: Expr | float) -> Expr:
    """With roots and reciprocals written as people write them."""
    if exponent == 1:
        return base
    if isinstance(base, Call) and base.function == "/" and base.arguments[0] == Number(1.0):
        denominator = base.arguments[1]
        if isinstance(exponent, float) and exponent < 0:
            return _raised(denominator, -exponent)
        return 1 / _raised(denominator, exponent)
    return call("sqrt", base) if exponent == 0.5 else base**exponent


class Term(NamedTuple):
    powers: Powers
    factors: tuple[Factor, ...] = ()

    @property
    def constants(self) -> list[Constant]:
        return list(dict.fromkeys(c for factor in self.factors for c in factor.constants))

    def coefficient(self, row: int) -> Constant:
        return Constant("", (row, self))

    def owned_by(self, row: int) -> Term:
        """With constants of its own, where it has none yet."""
        fresh = (f._replace(owner=row) if f.owner < 0 and f.constants else f for f in self.factors)
        return Term(self.powers, tuple(sorted(fresh)))


def term_expr(term: Term, quantities: Sequence[Expr], scale: Expr | None = None) -> Expr:
    """`scale` times the term, written with at most one fraction bar."""
    above = [] if scale is None else [scale]
    above += [x if p == 1 else x**p for x, p in zip(quantities, term.powers, strict=True) if p]
    below = []
    for factor in dict.fromkeys(term.factors):
        part, times = factor.expr(quantities), term.factors.count(factor)
        if times > 1:
            above.append(part**times)
        elif isinstance(part, Call) and part.function == "/" and not step_argument(part):
            if part.arguments[0] != Number(1.0):
                above.append(part.arguments[0])
            below.append(part.arguments[1])
        else:
            above += part.arguments if isinstance(part, Call) and part.function == "*" else [part]
    numerator = reduce(mul, above) if above else Number(1.0)
    return numerator / reduce(mul, below) if below else numerator


@lru_cache(maxsize=16384)
def shape_of(term: Term, names: tuple[str, ...]) -> Shape:
    """As the prior sees it."""
    if term.factors and any(term.powers):
        bare = Term((0,) * len(names), term.factors)
        return shape_of(bare, names).times(shape_of(Term(term.powers), names))
    return decompose(term_expr(term, [*map(Name, names)]), frozenset(names))[0][0].shape


@dataclass(frozen=True)
class Form:
    rows: tuple[tuple[Term, ...], ...]
    """The terms of each variable's rate, sorted."""
    centred: tuple[int, ...] = ()
    """Variables that count from a fitted origin."""

    def with_rows(self, rows: Mapping[int, Iterable[Term]]) -> Form:
        changed = (
            tuple(sorted({*rows[i]})) if i in rows else row for i, row in enumerate(self.rows)
        )
        return replace(self, rows=tuple(changed))

    def without(self, row: int, term: Term) -> Form:
        return self.with_rows({row: set(self.rows[row]) - {term}})

    @property
    def terms(self) -> list[tuple[int, Term]]:
        return [(row, term) for row, terms in enumerate(self.rows) for term in terms]

    @property
    def holds_apparatus(self) -> bool:
        return any(f.family not in USUAL for _, term in self.terms for f in term.factors)

    @property
    def plain(self) -> bool:
        """Whether it is a polynomial."""
        return not any(term.factors for terms in self.rows for term in terms)


class FittedForm(NamedTuple):
    form: Form
    values: Mapping[Constant, float]


@dataclass(frozen=True, eq=False, kw_only=True)
class Sketch(Draft):
    """A form, as selection takes it."""

    form: Form
    constants: Mapping[str, Constant]
    """By their stand-ins."""


def values_of(fit: PoolFit[Sketch]) -> dict[Constant, float]:
    return {fit.draft.constants[name]: value for name, value in fit.values.items()}


@dataclass(frozen=True, eq=False)
class Frame:
    """What all forms of one search have in common."""

    variables: tuple[str, ...]
    inputs: tuple[str, ...]
    rate_of: Mapping[int, int]
    """Rates by their positions, whether measured or not."""
    hidden: Mapping[int, int]
    """Those that were not. Their positions' rows are unused."""
    known: Mapping[int, Expr]
    """What some rates hold whatever their terms."""
    stated: Mapping[str, float]
    """Guesses at the constants in that."""
    degrees: frozenset[int]
    """The quantities that are angles in degrees."""
    _drafts: dict[Form, Sketch] = field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        """The quantities that a term may hold."""
        return (*self.variables, *self.inputs)

    @cached_property
    def rows(self) -> list[int]:
        """The rates that are to be found."""
        return [row for row in range(len(self.variables)) if row not in self.hidden]

    @cached_property
    def blank(self) -> Form:
        return Form(((),) * len(self.variables))

    def origin(self, i: int) -> Constant:
        return Constant(f"{self.names[i]}_0", ())

    def link(self, position: int) -> Term:
        """The variable that measures its rate."""
        return Term(power_of(self.rate_of[position], len(self.names)))

    def draft(self, form: Form) -> Sketch:
        if form not in self._drafts:
            self._drafts[form] = self._drafted(form)
        return self._drafts[form]

    def _drafted(self, form: Form) -> Sketch:
        origins = tuple(
            self.origin(i) if i in form.centred else None for i in range(len(self.names))
        )
        constants, rates = [*filter(None, origins)], {}
        for row, (x, terms) in enumerate(zip(self.variables, form.rows, strict=True)):
            summands = [
                _summand(row, term, self.names, origins) for term in sorted(terms, key=_order)
            ]
            if row in self.hidden:
                summands = [Name(self.variables[self.hidden[row]])]
            summands[:0] = [self.known[row]] if row in self.known else []
            rates[x] = reduce(add, summands) if summands else Number(0.0)
            constants += (c for term in terms for c in (term.coefficient(row), *term.constants))
        letters = {name_of(constant).name: constant.letter for constant in constants}
        by_name = {name_of(constant).name: constant for constant in constants}
        equation = Equation.of(rates, self.inputs)
        return Sketch(
            equation,
            source=SOURCE,
            letters=letters,
            required=frozenset(s for rate in self.known.values() for _, s in signed_terms(rate)),
            form=form,
            constants={name: by_name.get(name) or Constant(name) for name in equation.constants},
        )


@lru_cache(maxsize=8192)
def _summand(
    row: int, term: Term, names: tuple[str, ...], origins: tuple[Constant | None, ...]
) -> Expr:
    quantities = [
        Name(name) - name_of(origin) if origin else Name(name)
        for name, origin in zip(names, origins, strict=True)
    ]
    return term_expr(term, quantities, name_of(term.coefficient(row)))


def _order(term: Term) -> tuple:
    return len(term.factors), sum(term.powers), term.factors, [-p for p in term.powers]


def frames(dataset: Dataset, known: str | Equation | None = None) -> list[Frame]:
    """The one with the fewest hidden rates, and one with a rate for each variable that may have."""
    measured = dataset.measured
    if (count := len(measured) + len(dataset.inputs)) > MAX_VARIABLES:
        raise InputError(
            f"The search takes at most {MAX_VARIABLES} variables and inputs, not {count}."
        )
    given = _read(known, dataset) if known else Equation((), ())
    needed = {x: v for x, v in given.rate_of.items() if v not in measured}
    fixed = {*dataset.rate_of, *given.variables}
    hidden = needed | {x: rate_name(x) for x in dataset.positions if x not in fixed}

    def frame(hidden: Mapping[str, str]) -> Frame:
        variables, rate_of = (*measured, *hidden.values()), {**dataset.rate_of, **hidden}
        names = (*variables, *dataset.inputs)
        every, unseen = (
            {names.index(x): names.index(v) for x, v in rates.items()}
            for rates in (rate_of, hidden)
        )
        terms = {
            names.index(x): rate
            for x, rate in given.items()
            if x not in rate_of or rate_of[x] != given.rate_of.get(x)
        }
        degrees = frozenset(i for i, x in enumerate(names) if x in dataset.degrees)
        return Frame(variables, dataset.inputs, every, unseen, terms, given.stated, degrees)

    names = (*measured, *hidden.values(), *dataset.inputs)
    room = len(set(names)) == len(names) and len(measured) + len(hidden) <= MAX_VARIABLES
    possible = hidden != needed and room and dataset.may_hide_rates
    return [frame(needed), frame(hidden)] if possible else [frame(needed)]


def _read(known: str | Equation, dataset: Dataset) -> Equation:
    """It may leave out variables, whose rates are then all to be found."""
    measured = dataset.measured
    if not isinstance(known, Equation):
        known = read_equation(known, params=dict.fromkeys(measured, 1.0), inputs=dataset.inputs)
    rates = {v: x for v, x in known.derivatives.items() if x in measured}
    if strays := [x for x in (*known.variables, *known.outputs) if x not in (*measured, *rates)]:
        raise InputError(
            f"The known terms are of '{strays[0]}', which was not measured. "
            f"Write them for: {', '.join(measured)}."
        )
    names = {v: dataset.rate_of.get(x, rate_name(x, measured)) for v, x in rates.items()}
    return replace(known.rename(names), stated=known.stated)
