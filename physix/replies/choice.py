"""Chooses, among the laws in a reply, the one that its writer proposes.

The laws are taken in order. Two that give the same derivative are rivals, and the later replaces
the earlier, unless the words around them show that it is only a remark or a restatement. Where
the words leave the choice open, the reply is refused.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from physix.equations.equation import Equation
from physix.equations.reader import DIFFERENTIATED
from physix.equations.values import si_value
from physix.errors import InputError
from physix.replies.formulas import Formula
from physix.replies.same_law import agree, derivative_orders, try_reading
from physix.replies.stance import (
    Stance,
    corrects_a_number,
    is_correction,
    is_mentioned_in_passing,
    is_put_forward,
    option_picked,
    stance_from_tail,
)
from physix.replies.words import has_words

_NAME = re.compile(r"[A-Za-z]\w*")
_NAME_OR_DERIVATIVE = re.compile(r"\w+'*")
# `x'(0)`, `x'(t = 2)` or `x'|_0`.
_AT_AN_INSTANT = re.compile(r"\w+'*\s*(?:\(\s*(?:t\s*=\s*)?[\d.]+\s*\)$|\|)")
# A balance of energy, momentum or amplitude follows from the law, and is no part of it.
_BALANCE_SYMBOLS = ("E", "H", "L", "A")
_BALANCE_WORDS = re.compile(r"energy|momentum|envelope|amplitude|conserv|total", re.IGNORECASE)
# The choice is made within the first of these groups that has any law.
_STANCES_BY_PREFERENCE = (
    (Stance.FINAL, Stance.PLAIN, Stance.OPTION),
    (Stance.ASIDE,),
    (Stance.PAST,),
)


class _Derivative(NamedTuple):
    variable: str
    order: int


class _Link(NamedTuple):
    """A law that only names a rate, as `x' = v` does."""

    position: str
    rate: str
    law: Formula


def chosen_law(formulas: Sequence[Formula], values: Mapping[str, float]) -> list[Formula]:
    """The statements of the law, or one answer in JSON. Empty if nothing is differentiated."""
    unchained = [_unchained(formula, values) for formula in _with_retractions(formulas)]
    laws = [formula for formula in unchained if _is_law(formula)]
    if not laws:
        return []
    for stances in _STANCES_BY_PREFERENCE:
        eligible = [law for law in laws if law.stance in stances]
        if eligible:
            return _LawChooser(laws, values, formulas).choose(eligible)
    raise InputError("The reply takes its law back and gives no other. Give the one you mean.")


def passes_over_a_law(formulas: Sequence[Formula], chosen: Sequence[Formula]) -> bool:
    """Whether a law was left out though no word marks it as a draft, or another as the answer."""
    if any(_is_named_as_answer(law) for law in chosen):
        return False
    passages = {law.passage for law in chosen}
    others = [formula for formula in _with_retractions(formulas) if formula.passage not in passages]
    return any(formula.stance is Stance.PLAIN and _is_law(formula) for formula in others)


def _with_retractions(formulas: Sequence[Formula]) -> list[Formula]:
    """Apply the words after each passage, which may take back all of it."""
    revised: list[Formula] = []
    for _, group in groupby(formulas, key=lambda formula: formula.passage):
        passage = list(group)
        new_stance = stance_from_tail(passage[-1].tail)
        revised += [replace(formula, stance=new_stance or formula.stance) for formula in passage]
    return revised


def _is_law(formula: Formula) -> bool:
    """True for `x' = -x` and `v = x'`. False for the definition `I = C*V'` and for `x'(0) = 1`."""
    if formula.answer is not None:
        return True
    left, *others = formula.primed
    if not any("'" in side for side in formula.primed) or _AT_AN_INSTANT.match(left):
        return False
    if _NAME.fullmatch(left):
        return DIFFERENTIATED.fullmatch(others[0]) is not None
    return True


def _is_named_as_answer(law: Formula) -> bool:
    return law.answer is not None or law.stance is Stance.FINAL


def _gives_a_number(law: Formula) -> bool:
    """True for `x' = 0.3`."""
    return bool(DIFFERENTIATED.fullmatch(law.primed[0])) and si_value(law.sides[-1]) is not None


def _unchained(formula: Formula, values: Mapping[str, float]) -> Formula:
    """Shorten `a = x'' = -k*x = -4*x` to `x'' = -4*x`, if its steps agree."""
    sides = formula.primed
    left = next((i for i, side in enumerate(sides[:-1]) if "'" in side), None)
    if len(sides) < 3 or left is None:
        return formula

    # `x'' = -4*x = -3.9` works out the law at one instant.
    results = sides[left + 2 :]
    if results and all(si_value(side) is not None for side in results):
        law = try_reading(formula.between(left, left + 1).text, values)
        if law and set(law.names) - {*law.constants, *law.derivatives}:
            return replace(formula, stance=Stance.ASIDE)

    steps = [
        try_reading(formula.between(left, right).text, values)
        for right in range(left + 1, len(sides))
        if not _NAME_OR_DERIVATIVE.fullmatch(sides[right])
    ]
    if all(agree(step, steps[-1]) for step in steps[:-1]):
        return formula.between(left, -1)
    return formula


class _LawChooser:
    def __init__(
        self, laws: Sequence[Formula], values: Mapping[str, float], formulas: Sequence[Formula]
    ) -> None:
        self._values = values
        self._formulas = formulas
        self._orders = derivative_orders("; ".join(" = ".join(law.primed) for law in laws))
        self._links_by_rate = {link.rate: link for link in map(self._as_link, laws) if link}

    def choose(self, laws: Sequence[Formula]) -> list[Formula]:
        chosen: list[Formula] = []
        is_undecided = False
        for law in self._without_rejected_options(laws):
            rivals = self._rivals(law, chosen)
            if not rivals:
                if not (chosen and self._is_balance(law, chosen)):
                    chosen.append(law)
                continue
            if self._loses_to(law, rivals):
                continue

            differs = not agree(self._read(rivals[-1:]), self._read([law]))
            if differs and self._is_listed_with(law, rivals[-1]):
                # Keep both, so that the equation reader names them in its error.
                chosen.append(law)
                is_undecided = False
                continue
            is_tentative = law.stance not in (Stance.FINAL, Stance.PLAIN)
            is_undecided = differs and (is_tentative or self._is_only_mentioned(law, rivals))
            chosen = [other for other in chosen if other not in rivals]
            chosen.append(law)

        if is_undecided:
            raise InputError("The reply offers two laws and picks neither. Give only one.")
        if corrects_a_number(chosen[-1].tail):
            raise InputError("The reply corrects its law in words. Write out the corrected law.")
        return self._completed(chosen)

    def _read(self, laws: Sequence[Formula]) -> Equation | None:
        return try_reading("; ".join(law.text for law in laws), self._values)

    # Lists of options.

    def _without_rejected_options(self, laws: Sequence[Formula]) -> Sequence[Formula]:
        """Where words such as "I'll go with the first" follow a list of options, keep that one."""
        for formula in reversed(self._formulas):
            index = option_picked(formula.tail)
            if index is None:
                continue
            earlier = [law for law in laws if law.passage <= formula.passage]
            options = self._options(earlier)
            if 0 <= index < len(options):
                picked = [replace(law, stance=Stance.PLAIN) for law in options[index]]
                return [*picked, *laws[len(earlier) :]]
        return laws

    def _options(self, laws: Sequence[Formula]) -> list[list[Formula]]:
        """Group `laws` into options. If several are labelled as options, only those count."""
        options: list[list[Formula]] = []
        for law in laws:
            current = options[-1] if options else []
            # A new option begins with each passage, and with each second law for a variable.
            if current and current[-1].passage == law.passage and not self._rivals(law, current):
                current.append(law)
            else:
                options.append([law])
        labelled = [option for option in options if option[0].stance is Stance.OPTION]
        return labelled if len(labelled) > 1 else options

    # Which laws are rivals.

    def _as_link(self, law: Formula) -> _Link | None:
        """None unless the law is `x' = v`, where v has a law too or x has one of second order."""
        if len(law.primed) != 2:
            return None
        derivative, rate = law.primed if "'" in law.primed[0] else law.primed[::-1]
        found = re.fullmatch(r"(\w+)'", derivative)
        if not found or not _NAME.fullmatch(rate):
            return None
        position = found[1]
        if rate != position and (rate in self._orders or self._orders.get(position) == 2):
            return _Link(position, rate, law)
        return None

    def _derivatives_given(self, law: Formula) -> set[_Derivative]:
        """A law for `x''` gives both of the derivatives of x. One for `vx'` gives the second."""
        if DIFFERENTIATED.fullmatch(law.primed[0]):
            orders = derivative_orders(f"{law.primed[0]} =")
        else:
            orders = derivative_orders(" = ".join(law.primed))
        highest = max(orders.values(), default=0)
        names = [name for name, order in orders.items() if order == highest]
        if highest > 1:
            return {_Derivative(name, order) for name in names for order in (1, 2)}
        given = set()
        for name in names:
            position = self._position_of(name)
            given.add(_Derivative(position, 2) if position else _Derivative(name, 1))
        return given

    def _position_of(self, rate: str) -> str | None:
        """The variable whose rate this is, by a link or else by its spelling."""
        if rate in self._links_by_rate:
            return self._links_by_rate[rate].position
        second_order = [x for x, order in self._orders.items() if order > 1]
        if rate == "v" and len(second_order) == 1:
            return second_order[0]
        position = rate[1:].removeprefix("_")
        return position if rate[0] in "vd" and position in self._orders else None

    def _rivals(self, law: Formula, chosen: list[Formula]) -> list[Formula]:
        """Those of `chosen` that `law` would replace. An answer in JSON is a rival of all."""
        if any(each.answer is not None for each in (law, *chosen)):
            return chosen
        given = self._derivatives_given(law)
        rivals = [other for other in chosen if given & self._derivatives_given(other)]
        variables = {d.variable for each in (law, *rivals) for d in self._derivatives_given(each)}
        # Coupled laws, such as two that each hold x'' and y'', need one equation for each variable.
        return rivals if len(rivals) >= len(variables) else []

    # Which of two rivals is meant.

    def _loses_to(self, law: Formula, rivals: list[Formula]) -> bool:
        """Whether the earlier `rivals` are kept, and `law` is dropped."""
        rival = rivals[-1]
        if self._as_link(law):
            return rival.answer is not None or len(self._derivatives_given(rival)) > 1
        if _is_named_as_answer(law) or self._has_correction_between(rival, law):
            return self._only_restates(law, rivals)
        if _is_named_as_answer(rival):
            return True
        is_measured_slope = (
            _gives_a_number(law) and not _gives_a_number(rival) and law.passage > rival.passage
        )
        is_special_case = self._is_special_case(law, rivals)
        return is_measured_slope or is_special_case or self._only_restates(law, rivals)

    def _has_correction_between(self, earlier: Formula, later: Formula) -> bool:
        between = [f for f in self._formulas if earlier.passage < f.passage <= later.passage]
        return any(is_correction(formula.lead) for formula in between)

    def _is_special_case(self, law: Formula, rivals: list[Formula]) -> bool:
        """Whether `law` is smaller than its rivals, and its sentence does not propose it."""
        only_rivals_are_proposed = is_put_forward(rivals[0].lead) and not is_put_forward(law.lead)
        is_remark = self._is_only_mentioned(law, rivals) or (
            only_rivals_are_proposed and has_words(law.lead)
        )
        return is_remark and self._size([law]) < self._size(rivals)

    def _size(self, laws: Sequence[Formula]) -> int:
        equation = self._read(laws)
        return equation.size if equation else 0

    def _is_only_mentioned(self, law: Formula, rivals: list[Formula]) -> bool:
        """Whether a sentence merely mentions `law`, after `rivals` were set out in full."""
        if law.answer is not None or not is_mentioned_in_passing(law.lead):
            return False
        earlier = self._read(rivals)
        if earlier is None or earlier.constants:
            return False
        return not is_mentioned_in_passing(rivals[0].lead) and not is_correction(law.lead)

    def _only_restates(self, law: Formula, rivals: list[Formula]) -> bool:
        """True for `x'' = -w^2 x` after `x'' = -4x`, where w has no value."""
        earlier = self._read(rivals)
        later = self._read([law])
        if earlier is None or later is None:
            return False
        return bool(later.constants) and not earlier.constants and agree(earlier, later)

    def _is_listed_with(self, law: Formula, rival: Formula) -> bool:
        """Whether the two share a passage, and `law` is not the next line of a derivation."""
        if law.passage != rival.passage or law.answer is not None or rival.answer is not None:
            return False
        earlier = self._read([rival])
        later = self._read([law])
        is_next_line = earlier and later and earlier.constants and "\n" in law.lead
        return not is_next_line

    def _is_balance(self, law: Formula, chosen: Sequence[Formula]) -> bool:
        """Whether `law` is one such as `E' = -c*v^2`, for a quantity that `chosen` do not use."""
        name = law.primed[0].rstrip("'")
        if name not in _BALANCE_SYMBOLS:
            return False
        if any(name in _NAME.findall(other.sides[-1]) for other in chosen):
            return False
        is_defined = any(formula.sides[0] == name for formula in self._formulas)
        last_sentence = law.lead.rstrip().rpartition(". ")[2]
        return is_defined or _BALANCE_WORDS.search(last_sentence) is not None

    # The result.

    def _completed(self, chosen: list[Formula]) -> list[Formula]:
        """Drop the drafts that a final answer does not use, and add the links that it needs."""
        final = [law for law in chosen if law.stance is Stance.FINAL]
        sides = [side for law in final or chosen for side in law.primed]
        used = set(_NAME.findall(" ".join(sides)))
        if final:
            chosen = [
                law
                for law in chosen
                if law.passage >= final[0].passage or used & set(_NAME.findall(law.primed[0]))
            ]

        given: set[_Derivative] = set()
        given_by_second_order: set[_Derivative] = set()
        for derivatives in map(self._derivatives_given, chosen):
            given |= derivatives
            if len(derivatives) > 1:
                given_by_second_order |= derivatives
        for link in self._links_by_rate.values():
            velocity = _Derivative(link.position, 1)
            acceleration = _Derivative(link.position, 2)
            if acceleration in given and velocity not in given:
                chosen.insert(0, link.law)
            elif link.rate in used and acceleration in given_by_second_order:
                # Beside `x'' = -u`, the link is a definition of u.
                chosen.append(replace(link.law, text=f"{link.rate} = {link.position}'"))
        return chosen
