"""Picking the equations out of a reply that is not JSON."""

import re

from physix.equations.reading.derivatives import with_primes
from physix.equations.reading.functions import FUNCTIONS
from physix.equations.reading.limits import MAX_PROSE_CHARS, check_length
from physix.equations.reading.notation import GREEK, to_plain
from physix.equations.reading.statements import split_statements, stated_value
from physix.equations.reading.vocabulary import looks_like_symbol
from physix.errors import InputError

_MATH = re.compile(
    r"```[a-z]*\n(?P<code>.*?)(?:```|\Z)|\$\$(.*?)\$\$|\\\[(.*?)\\\]|\\\((.*?)\\\)"
    r"|\$([^$\n]+)\$|`([^`\n]+)`",
    re.DOTALL,
)
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
_BULLET = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
_LONE_DASH = re.compile(r"\A\s*- (?!.*\n ?- )", re.DOTALL)
_FINAL = re.compile(r"\bfinal (?:answer|equations?|law|proposal)[* ]*(?::|$)\**", re.I | re.M)
_BOLD = re.compile(r"(?<![\w)'])\*\*(?=\S)([^\n]{1,400}?)(?<=\S)\*\*(?![\w(-])")
_WORDS_IN_BRACKETS = r"\([A-Za-z]{3,}(?:[ -][A-Za-z]+)*\)"
_VALUE_LINE = re.compile(
    rf"^[-* ]*(\w+): ([-+]?[\d.]+(?:[eE][-+]?\d+)?)(?: {_WORDS_IN_BRACKETS})? ?$", re.MULTILINE
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z][a-z']*\s+[a-z]{2}|[A-Z][a-z]+\b[^=']{2})")
_LEAD_IN = re.compile(
    r".*(?::(?!=)|\b(?:is|be|are|try|propose|think|get|with|where|use|so|then)\b)", re.I
)
_REMARK = re.compile(rf"\s+{_WORDS_IN_BRACKETS}\s*[.,]?\s*$|,? where \S+ (?:is|are) the [^=\d]*$")
_CONTINUATION = re.compile(r"\s*[-+−]")
_PHRASE = re.compile(r"\b[A-Za-z]+(?:[ :]+[A-Za-z]+)+")
_LEFT_OF_LAW = re.compile(r"(?:'|/dt\S{0,4}) ?=")
_NOT_PHYSICS = re.compile(r"\b(?:R\s*(?:\^\s*\(?2|2|²)|match|score)\W{0,3}=", re.I)


def equations_in(text: str) -> str:
    """The statements in `text`, one to a line, without the words around them."""
    check_length(text, MAX_PROSE_CHARS, "reply, which holds no JSON answer,")
    # A list has more than one item, so a lone dash at the start is a minus sign.
    text = _LONE_DASH.sub("-", re.sub(r"[ \t]+", " ", text))
    boxed = [box for box in _BOXED.findall(text) if "=" in box]
    *drafts, final = _FINAL.split(text)
    if any(map(_is_law, boxed)):
        answer, rest = boxed, _BOXED.sub("", text)
    elif drafts and any(map(_is_law, answer := _statements(final))):
        rest = "\n".join(drafts)
    else:
        answer, rest = _statements(text), ""
    return "\n".join(answer + [s for s in _statements(rest) if _is_value(s)])


def _is_law(statement: str) -> bool:
    return "'" in with_primes(to_plain(statement))


def _is_score(sentence: str) -> bool:
    """True for "It has R^2 = 0.9"; false where `R2` is a resistor, or `r^2` belongs to a law."""
    if not _NOT_PHYSICS.search(sentence):
        return False
    return not (_is_value(_BULLET.sub("", sentence)) or _LEFT_OF_LAW.search(sentence))


def _is_value(statement: str) -> bool:
    try:
        return all(stated_value(part) for part in split_statements(statement))
    except InputError:
        return False


def _statements(text: str) -> list[str]:
    statements, position = [], 0
    for found in _MATH.finditer(text):
        content = next(group for group in found.groups() if group is not None)
        if "=" in content:
            statements += _from_sentences(text[position : found.start()])
            statements += _from_sentences(content) if found["code"] else [content]
            position = found.end()
    return statements + _from_sentences(text[position:])


def _from_sentences(text: str) -> list[str]:
    statements: list[str] = []
    follows_statement = False
    for line in _VALUE_LINE.sub(r"\1 = \2", _BOLD.sub(r"\1", text)).splitlines():
        if follows_statement and "=" not in line and _carries_on(statements[-1], line):
            statements[-1] += "\n" + line
            continue
        found = [s for s in _SENTENCE_END.split(line) if "=" in s and not _is_score(s)]
        statements += map(_without_words, found)
        follows_statement = bool(found)
    return statements


def _carries_on(statement: str, line: str) -> bool:
    if statement.rstrip().endswith(tuple("+-*/=")):
        return True
    # A bullet point begins like a negative term, but goes on in words.
    words = [word for phrase in _PHRASE.findall(line) for word in phrase.split()]
    is_term = line.strip(" -") != "" and not any(map(_is_word, words))
    return is_term and _CONTINUATION.match(line) is not None


def _is_word(text: str) -> bool:
    return text.isalpha() and len(text) > 2 and text not in GREEK and text not in FUNCTIONS


def _without_words(sentence: str) -> str:
    left, _, right = _REMARK.sub("", _BULLET.sub("", sentence)).partition("=")
    if lead_in := _LEAD_IN.match(left):
        left = left[lead_in.end() :]
    # "damping c = 0.3"
    *words, last = left.split() or [""]
    if words and looks_like_symbol(last) and all(map(_is_word, words)):
        left = last + " "
    return f"{left}={right}".strip()
