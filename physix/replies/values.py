"""Collects the values and definitions in a reply that go with its law.

A reply may give a constant as a value (`k = 4 N/m`), as a definition (`k = w^2`), or through a
relation (`k/m = 4`). Formulas are read from the least trusted to the most, so the last one wins.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from math import isclose
from typing import NamedTuple

from physix.equations.equation import Equation
from physix.equations.expansion import expand
from physix.equations.greek import GREEK
from physix.equations.tokens import FUNCTIONS
from physix.equations.tree import PI, TIME
from physix.equations.values import NUMBER, number_and_unit, si_value
from physix.errors import InputError
from physix.replies.formulas import Formula
from physix.replies.markup import EDGE
from physix.replies.same_law import ROUNDING_RTOL, agree, derivative_orders, try_reading
from physix.replies.stance import Stance
from physix.replies.words import COMMON_WORDS, has_words

_NAME = re.compile(r"(?<![A-Za-z_])[A-Za-z]\w*")
_ASSIGNED = re.compile(r"([A-Za-z]\w*)(?:\(t\))?")  # `k` or `F(t)`
_NUMBER = re.compile(rf"{NUMBER}(?:\s*[*x]\s*10\^\(?-?\d+\)?)?")  # `0.3` or `3 x 10^-1`
_RANGE = re.compile(rf"{NUMBER} ?[-,] ?[\d.]+")  # `3-5` or `0,3`
# What the words after a number may add to it: `per second`, or `or 5`.
_UNIT_IN_WORDS = re.compile(r"[ \0]*((?:per )?[\w°%/^()*-]+)")
_SECOND_NUMBER = re.compile(r"[ \0]*(?:or|to) [-.]?\d[\d.]*")
_NOT_UNITS = COMMON_WORDS | {"a", "I"}

_TRUST = {
    Stance.FINAL: 3,
    Stance.PLAIN: 2,
    Stance.OPTION: 2,
    Stance.PAST: 1,
    Stance.ASIDE: 0,
    Stance.RETRACTED: 0,
}


class _Relation(NamedTuple):
    """`expression = value`, as in `k/m = 4`."""

    expression: str
    value: float


class StatedValues:
    """All that `formulas` say of each name. `law` holds the chosen ones, once they are known."""

    def __init__(self, formulas: Sequence[Formula], law: Sequence[Formula] = ()) -> None:
        self._law = "; ".join(" = ".join(formula.primed) for formula in law)
        self._names_in_law = set(_NAME.findall(self._law))
        self._variables = {*derivative_orders(self._law), *(formula.sides[0] for formula in law)}
        # Each value as text, with its unit, and the formula that gave it.
        self._quantities: dict[str, str] = {}
        self._sources: dict[str, Formula] = {}
        self._definitions: dict[str, list[Formula]] = {}
        self._relations: list[_Relation] = []

        law_passages = {formula.passage for formula in law}
        if "''" in self._law:
            self._variables |= {f"{v}{x}" for x in self._variables for v in ("v", "v_", "d")}
            # The 0.3 of "it starts at v = 0.3" is no value for the v of a second-order law.
            formulas = [f for f in formulas if f.sides[0] != "v" or f.passage in law_passages]
        for formula in _by_rising_trust(formulas, law_passages):
            if formula.answer is None and "'" not in formula.primed[0]:
                self._record(formula)

    @property
    def numbers(self) -> dict[str, float]:
        """The values that are plain numbers, or in SI units."""
        found = {name: si_value(text) for name, text in self._quantities.items()}
        return {name: number for name, number in found.items() if number is not None}

    def for_law(self, keep_unused: bool) -> tuple[list[str], dict[str, str]]:
        """The definitions that the law needs, and the text of each value."""
        definitions: dict[str, str] = {}
        text = self._law
        # A definition may use names that need definitions in their turn.
        while True:
            added = {}
            for name in sorted(self._definitions.keys() - definitions.keys()):
                if keep_unused or self._is_used(name, text):
                    definition = self._best_definition(name)
                    if definition:
                        added[name] = definition.text
            if not added:
                break
            definitions |= added
            text = "; ".join([self._law, *definitions.values()])

        quantities = {
            name: quantity
            for name, quantity in self._quantities.items()
            if name not in definitions and (keep_unused or self._is_used(name, text))
        }
        for name, value in self._from_relations(text, definitions).items():
            quantities[name] = repr(value)
        return list(definitions.values()), quantities

    def _record(self, formula: Formula) -> None:
        quantity = self._quantity(formula)
        if not quantity:
            self._record_definition(formula)
            return
        # In a chain such as `w = 2*pi/T = 3.4`, every side has the value.
        for side in formula.sides[:-1]:
            assigned = _ASSIGNED.fullmatch(side)
            if not assigned:
                number = si_value(quantity)
                if number is not None:
                    self._relations.append(_Relation(side, number))
            elif self._can_be_given(assigned[1]):
                self._record_quantity(assigned[1], quantity, formula)

    def _can_be_given(self, name: str) -> bool:
        return name not in self._variables and name not in (TIME, PI)

    def _record_definition(self, formula: Formula) -> None:
        assigned = _ASSIGNED.fullmatch(formula.sides[0])
        if assigned and self._can_be_given(assigned[1]) and not has_words(formula.sides[-1]):
            self._definitions.setdefault(assigned[1], []).append(formula.between(0, -1))

    def _record_quantity(self, name: str, quantity: str, formula: Formula) -> None:
        """A later value replaces an earlier one, unless the two are offered side by side."""
        source = self._sources.get(name)
        is_side_by_side = source is not None and (
            source.passage == formula.passage or formula.lead.strip() == "or"
        )
        conflicts = is_side_by_side and _are_different(self._quantities[name], quantity)
        if conflicts and self._is_used(name, self._law):
            raise InputError(f"'{name}' is given two different values. Keep one.")
        self._quantities[name] = quantity
        self._sources[name] = formula

    def _quantity(self, formula: Formula) -> str | None:
        """The right side if it is a value. A range counts, so that it can be refused later."""
        text = formula.sides[-1].rstrip(" -")
        if _NUMBER.fullmatch(text):
            return self._extended_by_words(text, formula.tail)
        if _RANGE.fullmatch(text) or si_value(text) is not None:
            return text
        if number_and_unit(text, self._names_in_law):
            return text
        number = _NUMBER.match(text)
        if not number:
            return None
        # One word may describe the number: `k = 4 - stiffness`.
        rest = text[number.end() :]
        return number[0] if has_words(rest) and rest.strip(" -").isalpha() else None

    def _extended_by_words(self, number: str, tail: str) -> str:
        """`number`, with the unit or the second number that the words after it begin with."""
        second = _SECOND_NUMBER.match(tail)
        if second:
            return number + second[0].replace(EDGE, "")
        unit = _UNIT_IN_WORDS.match(tail)
        if not unit or unit[1] in _NOT_UNITS:
            return number
        with_unit = f"{number} {unit[1]}"
        return with_unit if number_and_unit(with_unit, self._names_in_law) else number

    def _is_used(self, name: str, text: str) -> bool:
        """Whether `text` holds `name`, whole or as a factor of a product such as `kx`."""
        whole_names = {*self._quantities, *self._definitions, *FUNCTIONS, *GREEK}
        for used in _NAME.findall(text):
            if used.replace("_", "") == name.replace("_", ""):
                return True
            # The k of `k_x` is no factor.
            if used not in whole_names and name in used.replace(f"{name}_", ""):
                return True
        return False

    def _best_definition(self, name: str) -> Formula | None:
        """The last definition of `name`, for preference one that uses only known names.

        None if `name` has a value too, unless it depends on the state, as `r = sqrt(1 + x^2)` does.
        """
        definitions = self._definitions[name]
        complete = [each for each in definitions if self._uses_only_known_names(each)]
        if name not in self._quantities:
            return (complete or definitions)[-1]
        varying = [f for f in complete if self._variables & set(_NAME.findall(f.sides[1]))]
        if varying and "'" not in varying[-1].primed[1]:
            return varying[-1]
        return None

    def _uses_only_known_names(self, definition: Formula) -> bool:
        known = {*self._quantities, *self._definitions, *self._variables, *FUNCTIONS, TIME, PI}
        known = {name.replace("_", "") for name in known}
        return all(name.replace("_", "") in known for name in _NAME.findall(definition.primed[1]))

    def _from_relations(self, text: str, defined: Collection[str]) -> dict[str, float]:
        """The constants of the law `text` that only `2*gamma = 0.6` or `k/m = 4` gives.

        `k/m = 4` leaves m free. So the relations are solved twice, with different values for the
        free constants, and the solution is used only if both give the same law.
        """
        if not self._relations:
            return {}
        numbers = self.numbers
        law = try_reading(text, numbers)
        if not law:
            return {}
        missing = set(law.constants) - {*self._quantities, *self._variables, *defined}
        one = self._solve_relations(missing, numbers, free_value=1.0)
        other = self._solve_relations(missing, numbers, free_value=2.0)
        if one == other:
            return one
        unsolved = dict.fromkeys(set(law.constants) - set(one), 1.5)  # Any value will do.
        is_same_law = agree(law.filled(unsolved | one), law.filled(unsolved | other), 1e-9)
        return one if is_same_law else {}

    def _solve_relations(
        self, missing: set[str], numbers: Mapping[str, float], free_value: float
    ) -> dict[str, float]:
        """Each relation gives one constant. Any other that it mentions is set to `free_value`."""
        solved: dict[str, float] = {}
        for expression, value in reversed(self._relations):
            # The reader takes only laws, so the expression is read as the rate of a dummy.
            relation = try_reading(f"relation' = {expression}", {**numbers, **solved})
            if not relation or not relation.constants or set(relation.constants) - missing:
                continue
            name, *others = relation.constants
            free = dict.fromkeys(others, free_value)
            solution = _solve_power(relation.filled(free), value)
            if solution is not None:
                solved |= free
                solved[name] = solution
        return solved


def _are_different(one: str, other: str) -> bool:
    """Whether both quantities are numbers, and further apart than rounding explains."""
    first = si_value(one)
    second = si_value(other)
    if first is None or second is None:
        return False
    return not isclose(first, second, rel_tol=ROUNDING_RTOL)


def _by_rising_trust(formulas: Sequence[Formula], law_passages: set[int]) -> list[Formula]:
    """A value is trusted more beside the chosen law, and less beside any other law."""
    passages_with_laws = {formula.passage for formula in formulas if "'" in formula.primed[0]}

    def trust(formula: Formula) -> int:
        level = _TRUST[formula.stance]
        if formula.passage in law_passages:
            return max(level, _TRUST[Stance.PLAIN])
        if law_passages and formula.passage in passages_with_laws:
            return min(level, _TRUST[Stance.PAST])
        return level

    return sorted(formulas, key=trust)


def _solve_power(relation: Equation, value: float) -> float | None:
    """The real k for which the relation's rate, a*k**n, is `value`. None for any other form."""
    try:
        (term,) = expand(relation.rates[0])
        (factor,) = term.factors
        solution = (value / term.coefficient.real) ** (1 / factor.exponent.real)
    except (ArithmeticError, ValueError):
        return None
    return solution if factor.base.kind == "name" and isinstance(solution, float) else None
