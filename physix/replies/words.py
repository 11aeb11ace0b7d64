"""Tells the words of a sentence from the names in a formula, by spelling and nearby operators."""

import re
from collections.abc import Collection, Iterator

from physix.equations.greek import GREEK
from physix.equations.tokens import FUNCTIONS

COMMON_WORDS = frozenset(
    """about after again also an and approximately are as at be because before but by can could
    for from gave give gives had has have here if in instead into is it its let my no not now of
    on or our roughly should since so than that the then this thus to too try until use was we
    were when where which while will with would""".split()  # noqa: SIM905
)
_LETTERS = re.compile(
    r"(?<![\w\\.])(?:"
    r"(?:I|[A-Za-z]{2,})'(?:s|t|ll|d|m|re|ve)\b"  # A contraction: I'll, it's.
    r"|[Ia](?= [a-z]{2,}\b)"  # I or a, before more letters.
    r"|[A-Za-z]{2,}(?:-[a-z]{3,})*(?![\w'(])"  # Letters that are not primed or called: half-life.
    r")"
)
_OPERATOR_BEFORE = re.compile(r"[-+*/^=(|] ?$")
_OPERATOR_AFTER = re.compile(r" ?[-+*/^=|]")


def words_in(line: str, symbols: Collection[str] = ()) -> Iterator[re.Match[str]]:
    """The runs of letters that are common words, or that are long and next to no operator.

    `symbols` are names that are known to be variables.
    """
    for letters in _LETTERS.finditer(line):
        if _is_word(letters, line, symbols):
            yield letters


def has_words(line: str) -> bool:
    return any(words_in(line))


def _is_word(letters: re.Match[str], line: str, symbols: Collection[str]) -> bool:
    text = letters[0]
    start, end = letters.span()
    follows_operator = _OPERATOR_BEFORE.search(line[max(start - 2, 0) : start])
    if text in ("I", "a"):
        following = _LETTERS.match(line, end + 1)
        return (
            not follows_operator and following is not None and _may_be_word(following[0], symbols)
        )
    if not _may_be_word(text, symbols):
        return False
    if "'" in text:
        return True
    is_assigned = line[end : end + 2].strip().startswith("=")
    if text.lower() in COMMON_WORDS and text[1:].islower() and not is_assigned:
        return True
    return not follows_operator and not _OPERATOR_AFTER.match(line, end)


def _may_be_word(text: str, symbols: Collection[str]) -> bool:
    if text in GREEK or text in FUNCTIONS or text in symbols or text.endswith(("dot", "dt")):
        return False
    return len(text) > 2 or text.lower() in COMMON_WORDS
