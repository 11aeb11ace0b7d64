"""Finds every formula in a reply, with the text around it.

Each line is cut at its words and its punctuation. A piece that holds an `=` is a formula, and the
other pieces are the text between formulas, from which `stance` judges how each one is meant.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from physix.equations.notation import with_primes
from physix.equations.statements import MAX_EQUATION_CHARS, split_statements
from physix.equations.tree import PI
from physix.equations.units import dimension
from physix.equations.values import NUMBER
from physix.errors import InputError
from physix.replies.markup import EDGE, HEADING, plain_lines
from physix.replies.stance import Stance, only_connects, stance_from_lead, stance_of
from physix.replies.words import COMMON_WORDS, has_words, words_in

MAX_FORMULAS = 300
ANSWER = "\1"
"""This character and an index stand in the text for an answer in JSON."""

# Marks for brackets that hold a formula, as in `(previously k = 3)`.
_OPEN = f"{EDGE}({EDGE}"
_CLOSE = f"{EDGE}){EDGE}"

_NAME = re.compile(r"[A-Za-z]\w*")
# A long name that is differentiated, and so is no word: `Prey'` or `dPrey/dt`.
_LONG_VARIABLE = re.compile(r"\b([A-Za-z]{3,})(?:'(?![a-z])|/dt)")
# What ends a formula, besides a word: a mark, a colon that is not part of `:=`, or a full stop.
_PUNCTUATION = re.compile(rf"{EDGE}|{HEADING}|:(?!=)|[.!?](?=\s|$)|{ANSWER}\d+")
# Brackets after a space, and any operator that then continues a formula: `(spring) -`.
_BRACKETS = re.compile(
    r"(?<![^\s\0])\((?P<content>(?:[^()]|\([^()]*\))*)\)"
    r"(?=(?P<operator> ?[-+*/](?! ?[a-z]+ [a-z]))?)"
)
# An equation's number, such as `(1)`, at either end of a line.
_LABEL = re.compile(r"^\(\d\) | \(\d\)$")
# An `=` between two sides. The first one in `x(t = 0) = 1` is not.
_EQUALS = re.compile(r"=(?![^()]*\)[^(]*=)")
# Words that are part of the formula before them: `plus some damping`, or `if x > 0`.
_TERM_IN_WORDS = re.compile(r"[ ,\0]*(?:plus|minus|times|divided|multiplied|squared|cubed)\b.*")
_CONDITION = re.compile(r"[ ,\0]*(?:for|if|when|while|unless|until)\b(?! t ?[<>] ?0\b)[^.;]*[<>].*")
_UNIT = r"[A-Za-z][\w/^*-]{0,20}"
# The `= 4 N/m ` of `k = 4 N/m m = 2 kg`.
_VALUE_BEFORE_ANOTHER = re.compile(
    rf"= ?{NUMBER}(?P<unit> {_UNIT})? +"
    rf"(?=(?P<name>{_NAME.pattern}) ?= ?{NUMBER}(?: (?P<next_unit>{_UNIT}))?)"
)


@dataclass(frozen=True, eq=False)
class Formula:
    text: str
    """One statement, in plain notation."""
    stance: Stance
    lead: str
    """The words since the previous formula."""
    tail: str
    """The words up to the next one."""
    passage: int
    """A serial number, shared by formulas with no more than `with` or `and` between them."""

    @property
    def answer(self) -> int | None:
        """The index of the answer in JSON that this stands for, if it stands for one."""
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
            # A malformed derivative still makes it a law, which the reader will then refuse.
            return [f"{self.sides[0]}'", *self.sides[1:]]

    def between(self, left: int, right: int) -> "Formula":
        """The formula that equates the two sides with these indices."""
        return replace(self, text=f"{self.sides[left]} = {self.sides[right]}")


class _Piece(NamedTuple):
    text: str
    is_formula: bool


class _Span(NamedTuple):
    """One or more statements with no word between them, and the text on either side."""

    lead: str
    text: str
    tail: str


def formulas_in(text: str) -> list[Formula]:
    """In order. Raises `InputError` if there are far more than any reply needs."""
    spans = _spans(_with_values_separated(_joined(plain_lines(text))))
    side_count = sum(span.text.count("=") + 1 for span in spans)
    if side_count > 2 * MAX_FORMULAS:
        raise InputError(f"The reply holds over {MAX_FORMULAS} formulas. End with the law as JSON.")

    formulas: list[Formula] = []
    passage = 0
    for span, stance in zip(spans, _stances(spans), strict=True):
        if not only_connects(span.lead):
            passage += 1
        statements = _statements(_with_trailing_words(span))
        for index, statement in enumerate(statements):
            lead = span.lead if index == 0 else ""
            tail = span.tail if index == len(statements) - 1 else ""
            formulas.append(Formula(statement, stance, lead, tail, passage))
    return formulas


def _joined(lines: list[str]) -> list[str]:
    """Join the lines of a long formula, and those of a numbered set of equations."""
    joined: list[str] = []
    for line in map(str.strip, lines):
        if not line:
            continue
        above = joined[-1] if joined else ""
        if "=" in above and _continues(above, line):
            joined[-1] += " " + line
        elif _is_numbered_equation(above) and _is_numbered_equation(line):
            joined[-1] += "; " + line
        else:
            joined.append(line)
    return joined


def _continues(above: str, line: str) -> bool:
    if line.startswith("=") or above.endswith(tuple("+-*/=")):
        return True
    is_rule = not line.strip(" -")  # Markdown's `---`.
    return line[0] in "+-" and "=" not in line and not is_rule and not has_words(line)


def _is_numbered_equation(line: str) -> bool:
    return "=" in line and _LABEL.search(line) is not None


def _with_values_separated(lines: list[str]) -> list[str]:
    """Put a `;` into `k = 4 c = 0.3`, but not into `L = 50 cm = 0.5 m` or `w = 2 pi = 6.3`."""
    uses = Counter(name for line in lines for name in _NAME.findall(line))

    def separated(found: re.Match[str]) -> str:
        name = found["name"]
        if uses[name] <= 1 or name == PI:
            return found[0]  # A constant would be used elsewhere too.
        next_unit = found["next_unit"]
        if not found["unit"] and next_unit and dimension(next_unit) == dimension(name):
            return found[0]  # The name is a unit, and the next value converts it.
        return f"{found[0].rstrip()}; "

    return [_VALUE_BEFORE_ANOTHER.sub(separated, line) for line in lines]


def _spans(lines: list[str]) -> list[_Span]:
    variables = {name.removeprefix("d") for line in lines for name in _LONG_VARIABLE.findall(line)}
    texts = []
    gaps = [""]  # The text before each formula, and after the last.
    for line in lines:
        for piece in _pieces(_BRACKETS.sub(_mark_brackets, line), variables):
            if piece.is_formula:
                # Cut to a length at which the reader still refuses it, should it be the law.
                texts.append(piece.text[: 2 * MAX_EQUATION_CHARS])
                gaps.append("")
            else:
                gaps[-1] += piece.text
        gaps[-1] += "\n"
    return [_Span(lead=gaps[i], text=text, tail=gaps[i + 1]) for i, text in enumerate(texts)]


def _mark_brackets(brackets: re.Match[str]) -> str:
    """Cut brackets that hold words or values off from the formula before them."""
    content = brackets["content"]
    if "=" in content:
        return f"{_OPEN}{content}{_CLOSE}"
    follows_operator = brackets.string[: brackets.start()].rstrip().endswith(tuple("+-*/=^("))
    if follows_operator or not has_words(content):
        return brackets[0]
    if brackets["operator"]:
        return ""  # Words between two terms only label a term: `-4x (spring) - 0.3x'`.
    return f"{EDGE}{content}{EDGE}"


def _pieces(line: str, variables: Collection[str]) -> Iterator[_Piece]:
    """Cut the line at its words and its punctuation."""
    words = list(words_in(line, variables))
    word_starts = {word.start() for word in words}
    position = 0
    for cut in sorted([*words, *_PUNCTUATION.finditer(line)], key=re.Match.start):
        before = line[position : cut.start()]
        is_lone_word = cut[0].isalpha() and cut.end() + 1 not in word_starts
        ends_right_side = "=" in re.split("[,;]", before)[-1]
        if is_lone_word and ends_right_side and cut[0].lower() not in COMMON_WORDS:
            continue  # A unit or an unknown name, which must not be dropped silently.
        yield from _trimmed(before)
        yield _Piece(cut[0], is_formula=cut[0].startswith(ANSWER))
        position = cut.end()
    yield from _trimmed(line[position:])


def _trimmed(text: str) -> list[_Piece]:
    """If `text` is a formula, it and the separators at its ends. Otherwise `text` whole."""
    body = text.strip(" ,;")
    if "=" not in body.strip("="):
        return [_Piece(text, is_formula=False)]
    before, _, after = text.partition(body)
    return [
        _Piece(before, is_formula=False),
        _Piece(body, is_formula=True),
        _Piece(after, is_formula=False),
    ]


def _stances(spans: list[_Span]) -> list[Stance]:
    """The stance of each span, which depends on its lead, its heading and the span before it."""
    stances = []
    stance = Stance.PLAIN
    outside_brackets = Stance.PLAIN
    section = Stance.PLAIN
    for span in spans:
        if HEADING in span.lead:
            title = span.lead.rpartition(HEADING)[2].partition("\n")[0]
            section = stance_of(title) or Stance.PLAIN
        # A stance that is taken in brackets holds only there.
        if _CLOSE in span.lead:
            stance = outside_brackets
        if _OPEN in span.lead:
            outside_brackets = stance
        stance = stance_from_lead(span.lead, stance, section)
        stances.append(stance)
        # "Previous attempt" covers only the next formula. Other headings cover their section.
        if section is Stance.PAST:
            section = Stance.PLAIN
    return stances


def _with_trailing_words(span: _Span) -> str:
    """Keep words that are part of a formula with it, so that it is refused and not cut short."""
    words = _TERM_IN_WORDS.match(span.tail) or _CONDITION.match(span.tail)
    if not words:
        return span.text
    return span.text + " " + words[0].strip(f" ,{EDGE}")


def _statements(text: str) -> list[str]:
    """A piece with no `=`, as after a decimal comma, stays with the statement before it."""
    try:
        pieces = split_statements(text)
    except InputError:
        return [text]
    statements: list[str] = []
    for piece in pieces:
        if "=" in piece:
            statements.append(piece)
        elif statements:
            statements[-1] += f", {piece}"
    return statements or [text]
