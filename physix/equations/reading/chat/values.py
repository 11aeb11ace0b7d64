"""The values and definitions in a reply that go with its law."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from math import isclose

from physix.equations.expansion import expand
from physix.equations.reading.chat.likeness import ROUNDING, agree, attempt, differentiated
from physix.equations.reading.chat.mentions import Mention
from physix.equations.reading.chat.stance import Stance
from physix.equations.reading.chat.words import COMMON, has_words
from physix.equations.reading.functions import FUNCTIONS
from physix.equations.reading.notation import GREEK
from physix.equations.reading.quantities import NUMBER, read_quantity, with_unit
from physix.equations.tree import PI, TIME
from physix.errors import InputError

_NAME = re.compile(r"(?<![A-Za-z_])[A-Za-z]\w*")
_ASSIGNED = re.compile(r"([A-Za-z]\w*)(?:\(t\))?")
_BEGINS_WITH_NUMBER = re.compile(rf"{NUMBER}(?:\s*[*x]\s*10\^\(?-?\d+\)?)?")
_UNIT_IN_WORDS = re.compile(r"[ \0]*((?:per )?[\w°%/^()*-]+)")
_SECOND_NUMBER = re.compile(r"[ \0]*(?:or|to) [-.]?\d[\d.]*")
_RANGE = re.compile(rf"{NUMBER} ?[-,] ?[\d.]+")
_TRUST = {Stance.FINAL: 3, Stance.PLAIN: 2, Stance.OPTION: 2, Stance.PAST: 1}


class Values:
    """All that the reply says of each name. The last word on it counts."""

    def __init__(self, mentions: Sequence[Mention], law: Sequence[Mention] = ()) -> None:
        self._law = "; ".join(" = ".join(mention.primed) for mention in law)
        self._variables = {*differentiated(self._law), *(mention.sides[0] for mention in law)}
        if "''" in self._law:
            self._variables |= {f"{v}{x}" for x in self._variables for v in ("v", "v_", "d")}
        self._names = set(_NAME.findall(self._law))
        self.quantities: dict[str, str] = {}
        self._formulas: dict[str, list[Mention]] = {}
        self._relations: list[tuple[str, float]] = []
        own = {mention.passage for mention in law}
        # The 0.3 of "it starts at v = 0.3" is no value for the v of a second-order law.
        if "''" in self._law:
            mentions = [m for m in mentions if m.sides[0] != "v" or m.passage in own]
        rivals = {m.passage for m in mentions if "'" in m.primed[0]} - own if law else set()

        def trust(mention: Mention) -> int:
            level = _TRUST.get(mention.stance, 0)
            if mention.passage in own:
                return max(level, _TRUST[Stance.PLAIN])
            return min(level, _TRUST[Stance.PAST]) if mention.passage in rivals else level

        self._sources: dict[str, Mention] = {}
        for mention in sorted(mentions, key=trust):
            if mention.answer is None and "'" not in mention.primed[0]:
                self._note(mention)

    @property
    def numbers(self) -> dict[str, float]:
        found = {name: read_quantity(text) for name, text in self.quantities.items()}
        return {name: number for name, number in found.items() if number is not None}

    def _note(self, mention: Mention) -> None:
        quantity = self._quantity(mention)
        for side in mention.sides[: -1 if quantity else 1]:
            assigned = _ASSIGNED.fullmatch(side)
            if not assigned:
                if quantity and (number := read_quantity(quantity)) is not None:
                    self._relations.append((side, number))
            elif assigned[1] not in (*self._variables, TIME, PI):
                if quantity:
                    self._give(assigned[1], quantity, mention)
                elif not has_words(mention.sides[-1]):
                    self._formulas.setdefault(assigned[1], []).append(mention.between(0, -1))

    def _quantity(self, mention: Mention) -> str | None:
        """The right side if it is a value, with a unit or a second number that words add."""
        text = mention.sides[-1].rstrip(" -")
        if _BEGINS_WITH_NUMBER.fullmatch(text):
            if second := _SECOND_NUMBER.match(mention.tail):
                return text + second[0].replace("\0", "")
            unit = _UNIT_IN_WORDS.match(mention.tail)
            has_unit = unit and unit[1] not in COMMON | {"a", "I"}
            return (
                f"{text} {unit[1]}"
                if unit and has_unit and with_unit(f"{text} {unit[1]}", self._names)
                else text
            )
        if _RANGE.fullmatch(text) or read_quantity(text) is not None:
            return text
        if with_unit(text, self._names):
            return text
        number = _BEGINS_WITH_NUMBER.match(text)
        described = (
            number and has_words(rest := text[number.end() :]) and rest.strip(" -").isalpha()
        )
        return number[0] if number and described else None

    def _give(self, name: str, quantity: str, mention: Mention) -> None:
        source, old, new = self._sources.get(name), self.numbers.get(name), read_quantity(quantity)
        side_by_side = source and (
            source.passage == mention.passage or mention.lead.strip() == "or"
        )
        differ = old is not None and new is not None and not isclose(old, new, rel_tol=ROUNDING)
        if side_by_side and differ and self._is_used(name, self._law):
            raise InputError(f"'{name}' is given two different values. Keep one.")
        self.quantities[name], self._sources[name] = quantity, mention

    def for_law(self, keep_unused: bool) -> tuple[list[str], dict[str, str]]:
        """The definitions that the law needs, and the text of each value."""
        definitions: dict[str, str] = {}
        text = self._law
        while added := {
            name: formula.text
            for name in self._formulas.keys() - definitions.keys()
            if (keep_unused or self._is_used(name, text)) and (formula := self._definition(name))
        }:
            definitions |= dict(sorted(added.items()))
            text = "; ".join([self._law, *definitions.values()])
        quantities = {
            name: quantity
            for name, quantity in self.quantities.items()
            if name not in definitions and (keep_unused or self._is_used(name, text))
        }
        solved = {name: repr(value) for name, value in self._solved(text, definitions).items()}
        return list(definitions.values()), quantities | solved

    def _is_used(self, name: str, text: str) -> bool:
        """Whole, or as a factor of a product such as `kx`."""
        whole = {*self.quantities, *self._formulas, *FUNCTIONS, *GREEK}
        bare = name.replace("_", "")
        return any(
            bare == used.replace("_", "")
            or (name in used.replace(f"{name}_", "") and used not in whole)
            for used in _NAME.findall(text)
        )

    def _definition(self, name: str) -> Mention | None:
        """A number counts over a formula, unless that follows the state, as `r` does."""
        formulas = self._formulas[name]
        closed = [formula for formula in formulas if self._is_closed(formula)]
        if name in self.quantities:
            closed = [f for f in closed if self._variables & set(_NAME.findall(f.sides[1]))]
            return closed[-1] if closed and "'" not in closed[-1].primed[1] else None
        return (closed or formulas)[-1]

    def _is_closed(self, formula: Mention) -> bool:
        known = {*self.quantities, *self._formulas, *self._variables, *FUNCTIONS, TIME, PI}
        known = {name.replace("_", "") for name in known}
        return all(name.replace("_", "") in known for name in _NAME.findall(formula.primed[1]))

    def _solved(self, text: str, definitions: Collection[str]) -> dict[str, float]:
        """Constants that only `2*gamma = 0.6` or `k/m = 4` gives, where that fixes the law."""
        numbers = self.numbers
        if not self._relations or not (law := attempt(text, numbers)):
            return {}
        missing = set(law.constants) - {*self.quantities, *self._variables, *definitions}
        one, other = (dict(self._solutions(missing, numbers, free)) for free in (1.0, 2.0))
        generic = dict.fromkeys(set(law.constants) - set(one), 1.5)
        same = one == other or agree(law.filled(generic | one), law.filled(generic | other), 1e-9)
        return one if same else {}

    def _solutions(
        self, missing: set[str], numbers: Mapping[str, float], free: float
    ) -> Iterator[tuple[str, float]]:
        """Each relation gives one constant. Any other that it mentions is set to `free`."""
        known = dict(numbers)
        for side, value in self._relations[::-1]:
            relation = attempt(f"relation' = {side}", known)
            if not relation or not relation.constants or set(relation.constants) - missing:
                continue
            name, *others = relation.constants
            chosen = dict.fromkeys(others, free)
            try:
                ((factors, coefficient),) = expand(relation.filled(chosen).rates[0])
                ((base, power, _),) = factors
                solution = (value / coefficient.real) ** (1 / power.real)
            except (ArithmeticError, ValueError):
                continue  # No plain power of the one name.
            if base.kind == "name" and isinstance(solution, float):
                known |= chosen | {name: solution}
                yield from (chosen | {name: solution}).items()
