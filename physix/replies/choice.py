"""Which of the laws in a reply is the one that its writer stands by."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from physix.equations.equation import Equation
from physix.equations.reader import DIFFERENTIATED
from physix.equations.units import si_value
from physix.errors import InputError
from physix.replies.formulas import (
    Formula,
    Stance,
    corrects_a_number,
    in_passing,
    is_correction,
    is_put_forward,
    option_picked,
    role_from_tail,
)
from physix.replies.markup import has_words
from physix.replies.values import agree, differentiated, try_reading

_NAME = re.compile(r"[A-Za-z]\w*")
_AT_AN_INSTANT = re.compile(r"\w+'*\s*(?:\(\s*(?:t\s*=\s*)?[\d.]+\s*\)$|\|)")
# A balance of energy, momentum or amplitude follows from the law, and is no part of it.
_BALANCED = re.compile(r"energy|momentum|envelope|amplitude|conserv|total", re.IGNORECASE)
_PROPOSED = (Stance.FINAL, Stance.PLAIN, Stance.OPTION)


def chosen_law(formulas: Sequence[Formula], values: Mapping[str, float]) -> list[Formula]:
    """Its statements, or one answer in JSON. Empty if nothing is differentiated.

    A later law for a variable replaces an earlier one, unless that was named as the answer.
    """
    laws = [_unchained(formula, values) for formula in _with_retractions(formulas)]
    laws = [law for law in laws if _is_law(law)]
    for roles in (_PROPOSED, (Stance.ASIDE,), (Stance.PAST,)):
        if eligible := [law for law in laws if law.role in roles]:
            return _LawChooser(laws, values, formulas).among(eligible)
    if laws:
        raise InputError("The reply takes its law back and gives no other. Give the one you mean.")
    return []


def passes_over_a_law(formulas: Sequence[Formula], chosen: Sequence[Formula]) -> bool:
    """Whether one was left out though no word marks it as a draft, or another as the answer."""
    if any(law.role is Stance.FINAL or law.answer is not None for law in chosen):
        return False
    passages = {law.passage for law in chosen}
    others = (f for f in _with_retractions(formulas) if f.passage not in passages)
    return any(formula.role is Stance.PLAIN and _is_law(formula) for formula in others)


def _with_retractions(formulas: Sequence[Formula]) -> list[Formula]:
    """The words after a passage may take back all of it."""
    revised: list[Formula] = []
    for _, group in groupby(formulas, key=lambda formula: formula.passage):
        passage = list(group)
        verdict = role_from_tail(passage[-1].tail)
        revised += [replace(formula, role=verdict or formula.role) for formula in passage]
    return revised


def _is_law(formula: Formula) -> bool:
    if formula.answer is not None:
        return True
    left, *others = formula.primed
    defines = _NAME.fullmatch(left) and not DIFFERENTIATED.fullmatch(others[0] if others else "")
    return "'" in left + "".join(others) and not defines and not _AT_AN_INSTANT.match(left)


def _unchained(formula: Formula, values: Mapping[str, float]) -> Formula:
    """`a = x'' = -k*x = -4*x` as `x'' = -4*x`, if its steps agree."""
    sides = formula.primed
    first = next((i for i, side in enumerate(sides[:-1]) if "'" in side), None)
    if len(sides) < 3 or first is None:
        return formula
    if all(si_value(side) is not None for side in sides[first + 2 :]) and sides[first + 2 :]:
        worked_out = try_reading(formula.between(first, first + 1).text, values)
        if worked_out and set(worked_out.names) - {*worked_out.constants, *worked_out.derivatives}:
            return replace(formula, role=Stance.ASIDE)  # At one instant.
    formulas = [i for i in range(first + 1, len(sides)) if not re.fullmatch(r"\w+'*", sides[i])]
    steps = [try_reading(formula.between(first, i).text, values) for i in formulas]
    if all(agree(step, steps[-1]) for step in steps[:-1]):
        return formula.between(first, -1)
    return formula


class _LawChooser:
    def __init__(
        self, laws: Sequence[Formula], values: Mapping[str, float], formulas: Sequence[Formula]
    ) -> None:
        self._values, self._formulas = values, formulas
        self._orders = differentiated("; ".join(" = ".join(law.primed) for law in laws))
        self._links = {link[1]: (link[0], law) for law in laws if (link := self._link(law))}

    def among(self, laws: Sequence[Formula]) -> list[Formula]:
        chosen: list[Formula] = []
        undecided = False
        for law in self._picked(laws):
            rivals = self._rivals(law, chosen)
            if not rivals:
                chosen += [] if chosen and self._is_balance(law, chosen) else [law]
            elif not self._is_outranked(law, rivals):
                differs = not agree(self._read(rivals[-1:]), self._read([law]))
                if differs and self._is_beside(law, rivals[-1]):
                    rivals = []  # The reader names the two equations.
                open_choice = law.role not in (Stance.FINAL, Stance.PLAIN)
                undecided = (
                    bool(rivals) and differs and (open_choice or self._in_passing(law, rivals))
                )
                chosen = [*(other for other in chosen if other not in rivals), law]
        if undecided:
            raise InputError("The reply offers two laws and picks neither. Give only one.")
        if corrects_a_number(chosen[-1].tail):
            raise InputError("The reply corrects its law in words. Write out the corrected law.")
        return self._completed(chosen)

    def _picked(self, laws: Sequence[Formula]) -> Sequence[Formula]:
        """Where words such as "I'll go with the first" follow a list of options, that one."""
        for formula in self._formulas[::-1]:
            if (index := option_picked(formula.tail)) is not None:
                listed = [law for law in laws if law.passage <= formula.passage]
                options = self._options(listed)
                labelled = [group for group in options if group[0].role is Stance.OPTION]
                options = labelled if len(labelled) > 1 else options
                if 0 <= index < len(options):
                    picked = [replace(law, role=Stance.PLAIN) for law in options[index]]
                    return [*picked, *laws[len(listed) :]]
        return laws

    def _options(self, laws: Sequence[Formula]) -> list[list[Formula]]:
        """A new one begins with each passage, and with each second law for a variable."""
        options: list[list[Formula]] = []
        for law in laws:
            last = options[-1] if options else []
            if last and last[-1].passage == law.passage and not self._rivals(law, last):
                last.append(law)
            else:
                options.append([law])
        return options

    def _link(self, law: Formula) -> tuple[str, str] | None:
        """The position and the rate, if the law says no more than `x' = v`."""
        if len(law.primed) == 2:
            derivative, rate = sorted(law.primed, key=lambda side: "'" not in side)
            found = re.fullmatch(r"(\w+)'", derivative)
            known = found and (rate in self._orders or self._orders.get(found[1]) == 2)
            if found and known and _NAME.fullmatch(rate) and rate != found[1]:
                return found[1], rate
        return None

    def _governs(self, law: Formula) -> set[tuple[str, int]]:
        """The derivatives that a law settles: `x''` settles the first one too."""
        explicit = DIFFERENTIATED.fullmatch(law.primed[0])
        orders = differentiated(f"{law.primed[0]} =" if explicit else " = ".join(law.primed))
        order = max(orders.values(), default=0)
        names = [name for name in orders if orders[name] == order]
        if order > 1:
            return {(name, n) for name in names for n in (1, 2)}
        return {(x, 2) if (x := self._position_of(name)) else (name, 1) for name in names}

    def _position_of(self, rate: str) -> str | None:
        if rate in self._links:
            return self._links[rate][0]
        second_order = [x for x, order in self._orders.items() if order > 1]
        if rate == "v" and len(second_order) == 1:
            return second_order[0]
        position = rate[1:].removeprefix("_")
        return position if rate[0] in "vd" and position in self._orders else None

    def _rivals(self, law: Formula, chosen: list[Formula]) -> list[Formula]:
        if any(each.answer is not None for each in (law, *chosen)):
            return chosen
        own = self._governs(law)
        rivals = [other for other in chosen if own & self._governs(other)]
        coupled = {name for each in (law, *rivals) for name, _ in self._governs(each)}
        return rivals if len(rivals) >= len(coupled) else []

    def _is_outranked(self, law: Formula, rivals: list[Formula]) -> bool:
        """Whether `law` leaves the earlier `rivals` standing."""
        rival = rivals[-1]
        corrected = any(
            is_correction(formula.lead)
            for formula in self._formulas
            if rival.passage < formula.passage <= law.passage
        )
        if self._link(law):
            return rival.answer is not None or len(self._governs(rival)) > 1
        if law.answer is not None or law.role is Stance.FINAL or corrected:
            return self._only_restates(law, rivals)
        if rival.answer is not None or rival.role is Stance.FINAL:
            return True
        a_measured_slope = _is_number(law) and not _is_number(rival) and law.passage > rival.passage
        unmarked = is_put_forward(rivals[0].lead) and not is_put_forward(law.lead)
        a_remark = self._in_passing(law, rivals) or (unmarked and has_words(law.lead))
        a_special_case = a_remark and self._size([law]) < self._size(rivals)
        return a_measured_slope or a_special_case or self._only_restates(law, rivals)

    def _in_passing(self, law: Formula, rivals: list[Formula]) -> bool:
        """Whether a sentence merely mentions `law`, after `rivals` were set out in full."""
        if law.answer is not None or not rivals or not in_passing(law.lead):
            return False
        earlier = self._read(rivals)
        complete = earlier is not None and not earlier.constants
        return complete and not in_passing(rivals[0].lead) and not is_correction(law.lead)

    def _size(self, laws: Sequence[Formula]) -> int:
        return equation.size if (equation := self._read(laws)) else 0

    def _only_restates(self, law: Formula, rivals: list[Formula]) -> bool:
        """As `x'' = -w^2 x` does after `x'' = -4x`, where w has no value."""
        earlier, later = self._read(rivals), self._read([law])
        vaguer = earlier and later and later.constants and not earlier.constants
        return bool(vaguer) and agree(earlier, later)

    def _is_beside(self, law: Formula, rival: Formula) -> bool:
        """Whether the two are listed together, and the later is no working out of the earlier."""
        if law.passage != rival.passage or law.answer is not None or rival.answer is not None:
            return False
        earlier, later = self._read([rival]), self._read([law])
        return not (earlier and later and earlier.constants and "\n" in law.lead)

    def _is_balance(self, law: Formula, chosen: Sequence[Formula]) -> bool:
        name = law.primed[0].rstrip("'")
        if any(name in _NAME.findall(other.sides[-1]) for other in chosen):
            return False
        defined = any(formula.sides[0] == name for formula in self._formulas)
        words = law.lead.rstrip().rpartition(". ")[2]
        return name in ("E", "H", "L", "A") and bool(defined or _BALANCED.search(words))

    def _read(self, laws: Sequence[Formula]) -> Equation | None:
        return try_reading("; ".join(law.text for law in laws), self._values)

    def _completed(self, chosen: list[Formula]) -> list[Formula]:
        """Less the drafts that a final answer has no use for, and with the links that it needs."""
        final = [law for law in chosen if law.role is Stance.FINAL]
        used = set(_NAME.findall(" ".join(side for law in final or chosen for side in law.primed)))
        if final:
            chosen = [
                law
                for law in chosen
                if law.passage >= final[0].passage or used & set(_NAME.findall(law.primed[0]))
            ]
        settled = set().union(*map(self._governs, chosen))
        second_order = [slots for slots in map(self._governs, chosen) if len(slots) > 1]
        for rate, (position, link) in self._links.items():
            if (position, 2) in settled and (position, 1) not in settled:
                chosen.insert(0, link)
            elif rate in used and any((position, 2) in slots for slots in second_order):
                chosen.append(replace(link, text=f"{rate} = {position}'"))
        return chosen


def _is_number(law: Formula) -> bool:
    return bool(DIFFERENTIATED.fullmatch(law.primed[0])) and si_value(law.sides[-1]) is not None
