"""The variables over which one search runs, and turning its forms into equations.

A dataset has one search space, or two: a second in which each position has a hidden rate, so that
its laws are of second order.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, reduce
from operator import add

from physix.equations.equation import Equation, rate_name
from physix.equations.reader import read_equation
from physix.equations.tree import Expr, Name, Number, signed_terms
from physix.errors import InputError
from physix.search.draft import Draft
from physix.search.free.forms import Constant, Form, Term, name_of, power_of, term_expr
from physix.search.free.pool import PoolFit
from physix.selection.dataset import Dataset

SOURCE = "search"
MAX_VARIABLES = 6


@dataclass(frozen=True, eq=False, kw_only=True)
class FormDraft(Draft):
    """A `Form` as an equation."""

    form: Form
    constants: Mapping[str, Constant]
    """By their placeholders in the equation."""


def values_of(fit: PoolFit[FormDraft]) -> dict[Constant, float]:
    return {fit.draft.constants[name]: value for name, value in fit.values.items()}


@dataclass(frozen=True, eq=False)
class SearchSpace:
    """What all forms of one search have in common. Variables are referred to by their number."""

    variables: tuple[str, ...]
    inputs: tuple[str, ...]
    rate_of: Mapping[int, int]
    """Rates by their positions, whether measured or not."""
    hidden_rate_of: Mapping[int, int]
    """The rates that were not measured. The equation for such a position is fixed: x' = v."""
    known_terms: Mapping[int, Expr]
    """What the user says that some rates hold."""
    stated: Mapping[str, float]
    """Guesses at the constants in those terms."""
    in_degrees: frozenset[int]
    """The quantities that are angles in degrees."""
    _drafts: dict[Form, FormDraft] = field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the quantities that a term may hold."""
        return (*self.variables, *self.inputs)

    @cached_property
    def rows(self) -> list[int]:
        """The rates that are to be found."""
        return [row for row in range(len(self.variables)) if row not in self.hidden_rate_of]

    @cached_property
    def empty_form(self) -> Form:
        return Form(((),) * len(self.variables))

    def origin(self, i: int) -> Constant:
        """The value from which a centred variable counts."""
        return Constant(f"{self.names[i]}_0", ())

    def rate_term(self, position: int) -> Term:
        """The `v` of x' = v."""
        return Term(power_of(self.rate_of[position], len(self.names)))

    def draft(self, form: Form) -> FormDraft:
        """Always the same object for the same form, so that it can be a key."""
        if form not in self._drafts:
            self._drafts[form] = self._new_draft(form)
        return self._drafts[form]

    def _new_draft(self, form: Form) -> FormDraft:
        origins = tuple(
            self.origin(i) if i in form.centred else None for i in range(len(self.names))
        )
        constants = [origin for origin in origins if origin]
        rates = {}
        for row, (x, terms) in enumerate(zip(self.variables, form.rows, strict=True)):
            summands = [self.known_terms[row]] if row in self.known_terms else []
            if row in self.hidden_rate_of:
                summands.append(Name(self.variables[self.hidden_rate_of[row]]))
            else:
                for term in sorted(terms, key=_writing_order):
                    summands.append(_summand(row, term, self.names, origins))
            rates[x] = reduce(add, summands) if summands else Number(0.0)
            for term in terms:
                constants += [term.coefficient(row), *term.constants]

        equation = Equation.of(rates, self.inputs)
        by_name = {name_of(constant).name: constant for constant in constants}
        known = [term for rate in self.known_terms.values() for _, term in signed_terms(rate)]
        return FormDraft(
            equation,
            source=SOURCE,
            letters={name: constant.letter for name, constant in by_name.items()},
            required=frozenset(known),
            form=form,
            constants={name: by_name.get(name) or Constant(name) for name in equation.constants},
        )


@lru_cache(maxsize=8192)
def _summand(
    row: int, term: Term, names: tuple[str, ...], origins: tuple[Constant | None, ...]
) -> Expr:
    """The term with its coefficient."""
    quantities = [
        Name(name) - name_of(origin) if origin else Name(name)
        for name, origin in zip(names, origins, strict=True)
    ]
    return term_expr(term, quantities, name_of(term.coefficient(row)))


def _writing_order(term: Term) -> tuple:
    """Monomials first, by rising degree."""
    return len(term.factors), sum(term.powers), term.factors, [-power for power in term.powers]


def search_spaces(dataset: Dataset, known: str | Equation | None = None) -> list[SearchSpace]:
    """The one with the fewest hidden rates and, if there can be one, the one with the most."""
    measured = dataset.measured
    quantities = len(measured) + len(dataset.inputs)
    if quantities > MAX_VARIABLES:
        raise InputError(
            f"The search takes at most {MAX_VARIABLES} variables and inputs, not {quantities}."
        )
    given = _read_known_terms(known, dataset) if known else Equation((), ())
    needed = {x: v for x, v in given.rate_of.items() if v not in measured}
    spaces = [_space(dataset, given, needed)]

    settled = {*dataset.rate_of, *given.variables}
    possible = needed | {x: rate_name(x) for x in dataset.positions if x not in settled}
    names = (*measured, *possible.values(), *dataset.inputs)
    names_are_free = len(set(names)) == len(names)
    has_room = len(measured) + len(possible) <= MAX_VARIABLES
    if possible != needed and names_are_free and has_room and dataset.may_hide_states:
        spaces.append(_space(dataset, given, possible))
    return spaces


def _space(dataset: Dataset, given: Equation, hidden_rate_of: Mapping[str, str]) -> SearchSpace:
    variables = (*dataset.measured, *hidden_rate_of.values())
    names = (*variables, *dataset.inputs)
    rate_of = {**dataset.rate_of, **hidden_rate_of}

    def by_number(rates: Mapping[str, str]) -> dict[int, int]:
        return {names.index(x): names.index(v) for x, v in rates.items()}

    # A given x' = v says nothing new where v is already known to be the rate of x.
    known_terms = {
        names.index(x): rate
        for x, rate in given.items()
        if x not in rate_of or rate_of[x] != given.rate_of.get(x)
    }
    return SearchSpace(
        variables=variables,
        inputs=dataset.inputs,
        rate_of=by_number(rate_of),
        hidden_rate_of=by_number(hidden_rate_of),
        known_terms=known_terms,
        stated=given.stated,
        in_degrees=frozenset(i for i, name in enumerate(names) if name in dataset.in_degrees),
    )


def _read_known_terms(known: str | Equation, dataset: Dataset) -> Equation:
    """With the dataset's names for rates. It may leave out variables, whose rates are then free."""
    measured = dataset.measured
    if not isinstance(known, Equation):
        known = read_equation(known, params=dict.fromkeys(measured, 1.0), inputs=dataset.inputs)
    position_of = {v: x for v, x in known.derivatives.items() if x in measured}
    for name in (*known.variables, *known.outputs):
        if name not in measured and name not in position_of:
            raise InputError(
                f"The known terms are of '{name}', which was not measured. "
                f"Write them for: {', '.join(measured)}."
            )
    names = {v: dataset.rate_of.get(x, rate_name(x, measured)) for v, x in position_of.items()}
    return replace(known.rename(names), stated=known.stated)
