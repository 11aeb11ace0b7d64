"""Markdown and LaTeX as plain lines, with the values in tables and sentences written `k = 4`."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby

from physix.equations.notation import GREEK, to_plain
from physix.equations.tokens import FUNCTIONS
from physix.equations.units import NUMBER, number_and_unit
from physix.errors import InputError

EDGE = "\0"
"""Where markup ends a formula."""
HEADING = "§"

_DISPLAY = r"\{(?:align|equation|gather)\*?\}"
_BRACED = r"(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})"
_BOXED = re.compile(rf"\\boxed\{{({_BRACED}{{1,2000}}+)\}}(\$?)((?:(?!\\[\])])[^$\n]){{0,60}})")
_IS_A_LAW = re.compile(r"'|dot|d ?t")
_UPRIGHT_END = re.compile(r"(?:\\[ ,;]|\\quad|[~ ])*+\\(?:text|mathrm)\{" + _BRACED + r"{1,40}\}$")
_SPAN = re.compile(
    r"```[a-z]*\n(?P<code>.*?)(?:```|\Z)|\$\$(?P<display>.*?)\$\$|"
    r"\\\[(?P<bracketed>(?:(?!\\\[).){0,4000}?)\\\]"
    rf"|(?P<environment>\\begin{_DISPLAY}(?:(?!\\begin{_DISPLAY}).)*?\\end{_DISPLAY})",
    re.DOTALL,
)
_INLINE = re.compile(
    r"\\\((.{0,1000}?)\\\)|\$([^$\n]+)\$|`([^`\n]+)`|(?<![\w'])[\"“]([^\"”\n]+)[\"”]"
)
_BOLD = re.compile(r"(?<![\w)'])\*\*(?=\S)([^\n]{1,400}?)(?<=\S)\*\*(?![\w(-])")
_TITLE = re.compile(r"^ ?(?:#+ |\*\*(?=[^=\n*]+\*\*:? ?$))", re.MULTILINE)
_BULLET = re.compile(r" ?(?:[-*•>]|\d+[.)]) ")
# A list has more than one item, so a lone dash at the start is a minus sign.
_LONE_DASH = re.compile(r"\A\s*- (?!.*\n ?- )", re.DOTALL)
_TABLE = re.compile(r"^(.+)\n ?\|? ?:?-+:? ?\|[-:| ]*\n((?:(?=.*\|).*\n?)+)", re.MULTILINE)
_IGNORED_COLUMN = re.compile(r"previous|old|last|before|was|error|uncertainty|range|unit", re.I)

_SYMBOL = rf"(?<![\w'^/*])(?:[A-Za-z]|{'|'.join(sorted(GREEK))})(?:_\w{{1,20}}|\d{{1,3}})?"
_ABOUT = r"(?:about|around|approx(?:imately|\.)?|roughly|near|close to|~)"
_LINKING = r"(?:is|equals|should be|must be|becomes|comes out(?: at| as| to)?|of)"


_BEFORE_NOTATION = (
    (r"\\(?:(?:Long)?[rR]ightarrow|longrightarrow|implies|to|iff)(?![a-z])|[⇒⟹⟶]|[-=]>", "→"),
    (r"\\(?:therefore)\b|∴|\bi\.e\.", " so "),
    (r"\be\.g\.", " say "),
    (r"\\(?:sim|simeq|cong|equiv)(?![a-z])|≡", "="),
    (r"\\[lg]eq?(?![a-z])|\\(?:neq?|ll|gg|propto)(?![a-z])|[≤≥≠≪≫∝]|[<>!]=", "<"),
    (r"\\pm(?![a-z])|\+/-", "±"),
    (r"\^\{?\\circ\}?|\\degree", "°"),
    (r"\\text(?:bf|it)|\\emph|\\mbox", r"\\text"),
    (r"\\%", "%"),
    (r"\b([Rr]eplac(?:e|ing) [^\n]{1,200}?) (?:with|by)\b", r"\1, now"),
    (r"~~[^~\n]+~~", EDGE),
    # Thousands, where a decimal comma would end in idle zeros or come twice.
    (r"(?<![\d.,(])([1-9]\d{0,2})(?:,|\{,\})(\d\d\d),(\d\d\d)(?![\d,]\d)", r"\1\2\3"),
    (r"(?<![\d.,(])([1-9]\d{0,2})(?:,|\{,\})(\d00)(?!\d|,\d)", r"\1\2"),
    (r" [—–] (?=[A-Za-z]+ [a-z]{2})|(?<=[a-z]{2})—|—(?=[a-z]{2})", f" {EDGE} "),
    (r"#(?=\d)", ""),
    (r"\\boxed(?=\{)", f"{EDGE}boxed{EDGE}" + r"\\boxed"),
)
_VALUES_IN_WORDS = (
    (rf" ?± ?{NUMBER}%?", ""),
    (rf"(?<![\w.]){NUMBER} ?→ ?(?={NUMBER}(?![\w'*]| ?[A-Za-z]\w*'* ?=))", ""),
    (r" ?→ ?", " so "),
    (rf" \(({_SYMBOL})\)(?= ?[:=])", r" \1"),
    (rf"({_SYMBOL}) \([A-Za-z][a-z]+[a-z ]*\)(?= ?[:=])", r"\1"),
    (rf"({_SYMBOL}|^ ?\w+): ?(?={NUMBER}(?![\w'*(]|\.\d|[^,;(\n]*=))", r"\1 = "),
    (
        rf"({_SYMBOL}) (?:(?:from {NUMBER} )?to|{_LINKING}|(?={_ABOUT})) ?(?={_ABOUT}|[-.]?\d)",
        r"\1 = ",
    ),
    (rf"= ?{_ABOUT} ?", "= "),
    (rf"\(?({_SYMBOL}(?:, ?{_SYMBOL}){{1,12}})\)? ?= ?\((?=[-\d.,e ]+\))", r"\1 = ("),
)
_TUPLE = re.compile(rf"({_SYMBOL}(?:, ?{_SYMBOL}){{1,12}}) = \(?({NUMBER}(?:, {NUMBER})+)\)?")


COMMON_WORDS = frozenset(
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


def plain_lines(text: str) -> list[str]:
    text = _LONE_DASH.sub("-", re.sub(r"[ \t]+", " ", text.replace("\r", "")))
    text = _BOXED.sub(_without_unit, _TABLE.sub(_table, text))
    text = _rewritten(text, _BEFORE_NOTATION)
    pieces, position = [], 0
    for span in _SPAN.finditer(text):
        content = span[span.lastgroup or 0]
        pieces.append(_prose(_TITLE.sub(HEADING, text[position : span.start()])))
        pieces.append(_prose(content) if span["code"] else _plain(content.replace("\n", " ")))
        position = span.end()
    pieces.append(_prose(_TITLE.sub(HEADING, text[position:])))
    text = _rewritten(re.sub(" +", " ", "\n".join(pieces)), _VALUES_IN_WORDS)
    return _TUPLE.sub(_one_by_one, text).splitlines()


def _without_unit(boxed: re.Match[str]) -> str:
    """A unit after a boxed law, or set upright at its end, is no factor of it."""
    law, dollar, after = boxed.groups()
    if not _IS_A_LAW.search(law.partition("=")[0]):
        return boxed[0]

    def is_unit(text: str) -> bool:
        return number_and_unit(f"1 {_plain(text).rstrip('.,')}") is not None

    upright = _UPRIGHT_END.search(law := law.rstrip(), max(0, len(law) - 80))
    if upright and law[: upright.start()][-1:] not in "+-*/=" and is_unit(upright[0]):
        # One letter, as in `-\mathrm{g}`, may be a constant.
        law = law[: upright.start()] if len(_plain(upright[0])) > 2 else law
    return rf"\boxed{{{law}}}{dollar}{' ' if is_unit(after) else after}"


def _rewritten(text: str, rules: Iterable[tuple[str, str]]) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


def _plain(text: str) -> str:
    """What cannot be read is left as it is, to be refused only if it turns out to matter."""
    try:
        return to_plain(text)
    except InputError:
        return text


def _prose(text: str) -> str:
    return "\n".join(map(_line, _BOLD.sub(r"\1", text).split("\n")))


def _line(line: str) -> str:
    if line.startswith(HEADING):
        line = line.replace("**", "")
    # Without words or a value, a dash begins a negative term of the line above.
    if (bullet := _BULLET.match(line)) and (re.search("[=≈:]", line) or has_words(line)):
        line = line[bullet.end() :]
    pieces, position = [], 0
    for span in _INLINE.finditer(line):
        content = _plain(span[span.lastindex or 0])
        edge = EDGE if "=" in content else ""
        pieces += [_plain(line[position : span.start()]), edge + content + edge]
        position = span.end()
    return re.sub(r" (?=[\^:])|(?<=\() | (?=\))", "", " ".join([*pieces, _plain(line[position:])]))


def _one_by_one(found: re.Match[str]) -> str:
    names, values = found[1].split(","), found[2].split(",")
    if len(names) != len(values):
        return found[0]
    return ", ".join(f"{name} = {value}" for name, value in zip(names, values, strict=True))


def _table(found: re.Match[str]) -> str:
    """Names may run down a column or along the top."""
    header, *rows = map(_cells, (found[1], *found[2].splitlines()))
    if len(rows) == 1 and not any(map(_name_in, rows[0])):
        return "\n".join(_row(["", ""], list(pair)) for pair in zip(header, rows[0], strict=False))
    return "\n".join(_row(header, row) for row in rows) + "\n"


def _cells(line: str) -> list[str]:
    cells = re.sub(r"^ ?\||\| ?$|[$`]", "", line).split("|")
    return [re.sub(r"^\*\*|\*\*$", "", cell.strip()) for cell in cells]


def _row(header: list[str], cells: list[str]) -> str:
    columns = list(zip(header, cells, strict=False))
    fresh = [cell for title, cell in columns if not _IGNORED_COLUMN.search(title)]
    runs = (list(run) for numeric, run in groupby(fresh, _is_number) if numeric)
    values, name = next(runs, []), next(filter(None, map(_name_in, fresh)), None)
    if not (values and name):
        return f" {EDGE} ".join(cells)
    unit = next((cell for title, cell in columns if "unit" in title.lower()), "")
    return f"{name} = {values[-1]} {unit.strip('-—–') if unit.isprintable() else ''}"


def _is_number(cell: str) -> bool:
    return re.match(r"[=~ ]*[-+]?\.?\d", _plain(cell)) is not None and _name_in(cell) is None


def _name_in(cell: str) -> str | None:
    """The `k` of `k`, `k (stiffness)` and `Stiffness, k`, and the whole of `k/m`."""
    plain = _plain(cell)
    if re.fullmatch(rf"\d?\s*{_SYMBOL}(?:\s*[*/^]\s*\(?\w+\)?)+|[a-z]+_\w+", plain):
        return plain
    if re.match(r"[=~ ]*[-+]?\.?\d", plain):
        return None
    found = re.search(rf"^{_SYMBOL}(?= ?[(\[,]|$)|{_SYMBOL}(?=\)?$)", plain)
    return found[0] if found else None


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
                or (text.lower() in COMMON_WORDS and not assigned and text[1:].islower())
                or (not operand and not _OPERATOR_AFTER.match(line, end))
            ):
                yield found


def _may_be_word(text: str, symbols: Collection[str]) -> bool:
    named = text in GREEK or text in FUNCTIONS or text in symbols or text.endswith(("dot", "dt"))
    return not named and (len(text) > 2 or text.lower() in COMMON_WORDS)


def has_words(line: str) -> bool:
    return any(words_in(line))
