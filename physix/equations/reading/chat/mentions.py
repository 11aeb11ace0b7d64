"""Every formula in a reply, in order, with what its words say of it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from physix.equations.reading.chat import stance as cues
from physix.equations.reading.chat.markup import EDGE, HEADING, plain_lines
from physix.equations.reading.chat.stance import Stance
from physix.equations.reading.chat.words import COMMON, has_words, words_in
from physix.equations.reading.derivatives import with_primes
from physix.equations.reading.limits import MAX_FORMULAS
from physix.equations.reading.statements import split_statements
from physix.errors import InputError

ANSWER = "\1"
"""With its number, it stands for an answer in JSON."""

_OPEN, _CLOSE = f"{EDGE}({EDGE}", f"{EDGE}){EDGE}"
_SYMBOL = re.compile(r"\b([A-Za-z]{3,})(?:'(?![a-z])|/dt)")
_PUNCTUATION = re.compile(rf"{EDGE}|{HEADING}|:(?!=)|[.!?](?=\s|$)|{ANSWER}\d+")
_BRACKETS = re.compile(r"(?<![^\s\0])\(((?:[^()]|\([^()]*\))*)\)(?=( ?[-+*/](?! ?[a-z]+ [a-z]))?)")
_LABELLED = re.compile(r"^\(\d\) | \(\d\)$")
_EQUALS = re.compile(r"=(?![^()]*\)[^(]*=)")
_TERM_IN_WORDS = re.compile(r"[ ,\0]*(?:plus|minus|times|divided|multiplied|squared|cubed)\b.*")
_CONDITION = re.compile(r"[ ,\0]*(?:for|if|when|while|unless|until)\b(?! t ?[<>] ?0\b)[^.;]*[<>].*")


@dataclass(frozen=True, eq=False)
class Mention:
    text: str
    """One statement, in plain notation."""
    stance: Stance
    lead: str
    """The words since the last formula."""
    tail: str
    """The words up to the next one."""
    passage: int
    """Shared by formulas that no more than `with` or `and` keeps apart."""

    @property
    def answer(self) -> int | None:
        """Which of the answers in JSON this is, if it is one."""
        return int(self.text[1:]) if self.text.startswith(ANSWER) else None

    @cached_property
    def sides(self) -> list[str]:
        """Two, or more in a chain such as `w = 2*pi/T = 3.4`."""
        return [side.strip() for side in _EQUALS.split(self.text)]

    @cached_property
    def primed(self) -> list[str]:
        """The sides, with primes for derivatives."""
        try:
            return [with_primes(side).strip() for side in self.sides]
        except InputError:
            return [f"{self.sides[0]}'", *self.sides[1:]]  # A law, for the reader to refuse.

    def between(self, left: int, right: int) -> "Mention":
        return replace(self, text=f"{self.sides[left]} = {self.sides[right]}")


def mentions_in(text: str) -> list[Mention]:
    lines = _joined(plain_lines(text))
    symbols = {name.removeprefix("d") for line in lines for name in _SYMBOL.findall(line)}
    formulas, gaps = [], [""]
    for line in lines:
        for piece, is_formula in _pieces(_BRACKETS.sub(_set_apart, line), symbols):
            if is_formula:
                formulas.append(piece)
                gaps.append("")
            else:
                gaps[-1] += piece
        gaps[-1] += "\n"

    if sum(formula.count("=") for formula in formulas) + len(formulas) > 2 * MAX_FORMULAS:
        raise InputError(f"The reply holds over {MAX_FORMULAS} formulas. End with the law as JSON.")
    mentions: list[Mention] = []
    stance = outside = section = Stance.PLAIN
    passage = 0
    for formula, lead, tail in zip(formulas, gaps, gaps[1:], strict=False):
        if HEADING in lead:
            title = cues.stance_of(lead.rpartition(HEADING)[2].partition("\n")[0])
            section = title or Stance.PLAIN
        # What is said in brackets holds only there.
        if _CLOSE in lead:
            stance = outside
        if _OPEN in lead:
            outside = stance
        stance = cues.stance_after(lead, stance, section)
        # What is past ends with its formulas, where a final answer fills its whole section.
        section = Stance.PLAIN if section is Stance.PAST else section
        passage += not cues.only_connects(lead)
        # Words that belong to a formula stay with it, so that it is refused and not cut short.
        if rest := _TERM_IN_WORDS.match(tail) or _CONDITION.match(tail):
            formula += " " + rest[0].strip(f" ,{EDGE}")
        *first, last = _statements(formula)
        for statement in first:
            mentions.append(Mention(statement, stance, lead, "", passage))
            lead = ""
        mentions.append(Mention(last, stance, lead, tail, passage))
    return mentions


def _statements(formula: str) -> list[str]:
    """A piece with no `=`, as after a decimal comma, stays with the statement before it."""
    try:
        pieces = split_statements(formula)
    except InputError:
        return [formula]
    statements: list[str] = []
    for piece in pieces:
        if "=" in piece:
            statements.append(piece)
        elif statements:
            statements[-1] += f", {piece}"
    return statements or [formula]


def _joined(lines: list[str]) -> list[str]:
    """With each formula that runs over several lines on one."""
    joined: list[str] = []
    for line in filter(None, map(str.strip, lines)):
        if joined and "=" in joined[-1] and _carries_on(joined[-1], line):
            joined[-1] += " " + line
        elif joined and all("=" in each and _LABELLED.search(each) for each in (joined[-1], line)):
            joined[-1] += "; " + line
        else:
            joined.append(line)
    return joined


def _carries_on(above: str, line: str) -> bool:
    if line.startswith("=") or above.endswith(tuple("+-*/=")):
        return True
    return line[0] in "+-" and "=" not in line and line.strip(" -") != "" and not has_words(line)


def _set_apart(brackets: re.Match[str]) -> str:
    """Brackets that hold words or values are no factor. Between two terms, words are a label."""
    content, goes_on = brackets[1], brackets[2]
    if "=" in content:
        return f"{_OPEN}{content}{_CLOSE}"
    after_operator = brackets.string[: brackets.start()].rstrip().endswith(tuple("+-*/=^("))
    if after_operator or not has_words(content):
        return brackets[0]
    return "" if goes_on else f"{EDGE}{content}{EDGE}"


def _pieces(line: str, symbols: Collection[str]) -> Iterator[tuple[str, bool]]:
    """The line in pieces, each with whether it is a formula."""
    words = list(words_in(line, symbols))
    starts = {word.start() for word in words}
    position = 0
    for found in sorted([*words, *_PUNCTUATION.finditer(line)], key=re.Match.start):
        stretch = line[position : found.start()]
        lone = found[0].isalpha() and found.end() + 1 not in starts
        ends_right_side = "=" in re.split("[,;]", stretch)[-1]
        if lone and ends_right_side and found[0].lower() not in COMMON:
            continue  # A unit or an unknown name, which must not be dropped in silence.
        yield from _trimmed(stretch)
        yield found[0], found[0].startswith(ANSWER)
        position = found.end()
    yield from _trimmed(line[position:])


def _trimmed(stretch: str) -> Iterator[tuple[str, bool]]:
    body = stretch.strip(" ,;")
    if "=" in body.strip("="):
        before, _, after = stretch.partition(body)
        yield from ((before, False), (body, True), (after, False))
    else:
        yield stretch, False
