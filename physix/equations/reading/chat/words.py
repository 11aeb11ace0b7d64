"""Telling English words from the names in a formula."""

import re
from collections.abc import Collection, Iterator

from physix.equations.reading.functions import FUNCTIONS
from physix.equations.reading.notation import GREEK

COMMON = frozenset(
    """about after again also an and approximately are as at be because before but by can could
    for from gave give gives had has have here if in instead into is it its let my no not now of
    on or our roughly should since so than that the then this thus to too try until use was we
    were when where which while will with would""".split()  # noqa: SIM905
)
_LETTERS = re.compile(
    r"(?<![\w\\.])(?:(?:I|[A-Za-z]{2,})'(?:s|t|ll|d|m|re|ve)\b|[Ia](?= [a-z]{2,}\b)"
    r"|[A-Za-z]{2,}(?:-[a-z]{3,})*(?![\w'(]))"
)
_OPERATOR_BEFORE, _OPERATOR_AFTER = re.compile(r"[-+*/^=(|] ?$"), re.compile(r" ?[-+*/^=|]")


def words_in(line: str, symbols: Collection[str] = ()) -> Iterator[re.Match[str]]:
    """A run of letters is a word if it is a common one, or long and next to no operator."""
    for found in _LETTERS.finditer(line):
        text, start, end = found[0], found.start(), found.end()
        if text in ("I", "a"):
            following = _LETTERS.match(line, end + 1)
            operand = _OPERATOR_BEFORE.search(line[max(start - 2, 0) : start])
            if following and _may_be_word(following[0], symbols) and not operand:
                yield found
        elif _may_be_word(text, symbols):
            assigned = line[end : end + 2].strip().startswith("=")
            operand = _OPERATOR_BEFORE.search(line[max(start - 2, 0) : start])
            if (
                "'" in text
                or (text.lower() in COMMON and not assigned and text[1:].islower())
                or (not operand and not _OPERATOR_AFTER.match(line, end))
            ):
                yield found


def _may_be_word(text: str, symbols: Collection[str]) -> bool:
    named = text in GREEK or text in FUNCTIONS or text in symbols or text.endswith(("dot", "dt"))
    return not named and (len(text) > 2 or text.lower() in COMMON)


def has_words(line: str) -> bool:
    return any(words_in(line))
