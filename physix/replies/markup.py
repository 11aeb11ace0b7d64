"""Rewrites a reply's Markdown and LaTeX as plain lines, by a series of substitutions.

Values that are given in a table or in words, as in "k is about 4", come out as `k = 4`.
"""

import re
from collections.abc import Iterable

from physix.equations.greek import GREEK
from physix.equations.notation import to_plain
from physix.equations.values import NUMBER, number_and_unit
from physix.errors import InputError
from physix.replies.words import has_words

EDGE = "\0"
"""Marks a place where markup, such as a `$`, began or ended a formula."""
HEADING = "§"
"""Marks the start of a heading."""

_DISPLAY = r"\{(?:align|equation|gather)\*?\}"
# One character, or a group in braces with at most one level of groups inside it.
_BRACED = r"(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})"
# `\boxed{x'' = -4x}$ m/s^2`: the content, any `$`, and the text after, which may be a unit.
_BOXED = re.compile(rf"\\boxed\{{({_BRACED}{{1,2000}}+)\}}(\$?)((?:(?!\\[\])])[^$\n]){{0,60}})")
_DERIVATIVE = re.compile(r"'|dot|d ?t")
# A final `\,\mathrm{m/s^2}`. For speed it is sought only among the last few characters.
_UPRIGHT_END = re.compile(r"(?:\\[ ,;]|\\quad|[~ ])*+\\(?:text|mathrm)\{" + _BRACED + r"{1,40}\}$")
_MAX_UPRIGHT_CHARS = 80
# A block of code, or displayed mathematics: `$$...$$`, `\[...\]` or `\begin{align}...`.
_BLOCK = re.compile(
    r"```[a-z]*\n(?P<code>.*?)(?:```|\Z)|\$\$(?P<display>.*?)\$\$|"
    r"\\\[(?P<bracketed>(?:(?!\\\[).){0,4000}?)\\\]"
    rf"|(?P<environment>\\begin{_DISPLAY}(?:(?!\\begin{_DISPLAY}).)*?\\end{_DISPLAY})",
    re.DOTALL,
)
# `\(...\)`, `$...$`, or text in backticks or in double quotes.
_INLINE = re.compile(
    r"\\\((.{0,1000}?)\\\)|\$([^$\n]+)\$|`([^`\n]+)`|(?<![\w'])[\"“]([^\"”\n]+)[\"”]"
)
# `**bold**`, but not the powers in `x**2 + y**2`.
_BOLD = re.compile(r"(?<![\w)'])\*\*(?=\S)([^\n]{1,400}?)(?<=\S)\*\*(?![\w(-])")
# The start of `## Title`, or of a line that is all bold and holds no formula.
_TITLE = re.compile(r"^ ?(?:#+ |\*\*(?=[^=\n*]+\*\*:? ?$))", re.MULTILINE)
_BULLET = re.compile(r" ?(?:[-*•>]|\d+[.)]) ")  # `- `, `> ` or `1. `
# A space before `^`, `:` or `)`, or after `(`.
_NEEDLESS_SPACE = re.compile(r" (?=[\^:])|(?<=\() | (?=\))")
# A list has more than one item, so a lone dash at the start is a minus sign.
_LONE_DASH = re.compile(r"\A\s*- (?!.*\n ?- )", re.DOTALL)

# A row of titles, a rule such as `|---|:-:|`, and the rows below it.
_TABLE = re.compile(
    r"^(?P<titles>.+)\n ?\|? ?:?-+:? ?\|[-:| ]*\n(?P<rows>(?:(?=.*\|).*\n?)+)", re.MULTILINE
)
_IGNORED_COLUMN = re.compile(r"previous|old|last|before|was|error|uncertainty|range|unit", re.I)
_STARTS_WITH_NUMBER = re.compile(r"[=~ ]*[-+]?\.?\d")

# One letter, Latin or Greek, with any index: `k`, `omega_0` or `c2`.
_SYMBOL = rf"(?<![\w'^/*])(?:[A-Za-z]|{'|'.join(sorted(GREEK))})(?:_\w{{1,20}}|\d{{1,3}})?"
_ABOUT = r"(?:about|around|approx(?:imately|\.)?|roughly|near|close to|~)"
_LINKING = r"(?:is|equals|should be|must be|becomes|comes out(?: at| as| to)?|of)"

# Patterns and their replacements, applied in order while the text still holds its LaTeX.
_BEFORE_NOTATION = (
    # Every arrow becomes →.
    (r"\\(?:(?:Long)?[rR]ightarrow|longrightarrow|implies|to|iff)(?![a-z])|[⇒⟹⟶]|[-=]>", "→"),
    (r"\\(?:therefore)\b|∴|\bi\.e\.", " so "),
    (r"\be\.g\.", " say "),
    (r"\\(?:sim|simeq|cong|equiv)(?![a-z])|≡", "="),
    # Every inequality becomes <, so that none is taken for an equation.
    (r"\\[lg]eq?(?![a-z])|\\(?:neq?|ll|gg|propto)(?![a-z])|[≤≥≠≪≫∝]|[<>!]=", "<"),
    (r"\\pm(?![a-z])|\+/-", "±"),
    (r"\^\{?\\circ\}?|\\degree", "°"),
    (r"\\text(?:bf|it)|\\emph|\\mbox", r"\\text"),
    (r"\\%", "%"),
    # "Replace A with B" becomes "Replace A, now B", whose cue words mark A as past.
    (r"\b([Rr]eplac(?:e|ing) [^\n]{1,200}?) (?:with|by)\b", r"\1, now"),
    # Text that is struck through is dropped.
    (r"~~[^~\n]+~~", EDGE),
    # 1,234,567 and 2,500 lose their commas. A decimal has only one, and would not end in 00.
    (r"(?<![\d.,(])([1-9]\d{0,2})(?:,|\{,\})(\d\d\d),(\d\d\d)(?![\d,]\d)", r"\1\2\3"),
    (r"(?<![\d.,(])([1-9]\d{0,2})(?:,|\{,\})(\d00)(?!\d|,\d)", r"\1\2"),
    # A dash beside words is punctuation, and no minus sign.
    (r" [—–] (?=[A-Za-z]+ [a-z]{2})|(?<=[a-z]{2})—|—(?=[a-z]{2})", f" {EDGE} "),
    # The # of "option #2" begins no comment.
    (r"#(?=\d)", ""),
    # A box leaves the cue word "boxed" before its formula.
    (r"\\boxed(?=\{)", f"{EDGE}boxed{EDGE}" + r"\\boxed"),
)
# The same, applied once the text is in plain notation.
_VALUES_IN_WORDS = (
    # `4 ± 0.1` becomes `4`.
    (rf" ?± ?{NUMBER}%?", ""),
    # `0.1 → 0.3` becomes `0.3`, and any other arrow becomes "so".
    (rf"(?<![\w.]){NUMBER} ?→ ?(?={NUMBER}(?![\w'*]| ?[A-Za-z]\w*'* ?=))", ""),
    (r" ?→ ?", " so "),
    # `Stiffness (k):` becomes `Stiffness k:`, and `k (stiffness):` becomes `k:`.
    (rf" \(({_SYMBOL})\)(?= ?[:=])", r" \1"),
    (rf"({_SYMBOL}) \([A-Za-z][a-z]+[a-z ]*\)(?= ?[:=])", r"\1"),
    # `k: 4` becomes `k = 4`.
    (rf"({_SYMBOL}|^ ?\w+): ?(?={NUMBER}(?![\w'*(]|\.\d|[^,;(\n]*=))", r"\1 = "),
    # So do `k is 4`, `k from 3 to 4` and `k about 4`.
    (
        rf"({_SYMBOL}) (?:(?:from {NUMBER} )?to|{_LINKING}|(?={_ABOUT})) ?(?={_ABOUT}|[-.]?\d)",
        r"\1 = ",
    ),
    (rf"= ?{_ABOUT} ?", "= "),
    # `(k, c) = (4, 0.3)` becomes `k, c = (4, 0.3)`, which `_TUPLE` matches.
    (rf"\(?({_SYMBOL}(?:, ?{_SYMBOL}){{1,12}})\)? ?= ?\((?=[-\d.,e ]+\))", r"\1 = ("),
)
_TUPLE = re.compile(rf"({_SYMBOL}(?:, ?{_SYMBOL}){{1,12}}) = \(?({NUMBER}(?:, {NUMBER})+)\)?")


def plain_lines(text: str) -> list[str]:
    """The lines of `text` in plain notation, with the marks `EDGE` and `HEADING`."""
    text = re.sub(r"[ \t]+", " ", text.replace("\r", ""))
    text = _LONE_DASH.sub("-", text)
    text = _TABLE.sub(_table_as_lines, text)
    text = _BOXED.sub(_boxed_without_unit, text)
    text = _rewritten(text, _BEFORE_NOTATION)
    text = re.sub(" +", " ", _without_markup(text))
    text = _rewritten(text, _VALUES_IN_WORDS)
    return _TUPLE.sub(_tuple_as_values, text).splitlines()


def _without_markup(text: str) -> str:
    pieces = []
    position = 0
    for block in _BLOCK.finditer(text):
        pieces.append(_plain_prose(_TITLE.sub(HEADING, text[position : block.start()])))
        if block["code"]:
            pieces.append(_plain_prose(block["code"]))
        else:
            # LaTeX breaks its lines with `\\`, so a newline there is only a space.
            mathematics = block[block.lastgroup or 0]
            pieces.append(_plain(mathematics.replace("\n", " ")))
        position = block.end()
    pieces.append(_plain_prose(_TITLE.sub(HEADING, text[position:])))
    return "\n".join(pieces)


def _boxed_without_unit(boxed: re.Match[str]) -> str:
    """Drop a unit that follows a boxed law or is set upright at its end, since it is no factor."""
    law, dollar, after = boxed.groups()
    if not _DERIVATIVE.search(law.partition("=")[0]):
        return boxed[0]
    law = _without_upright_unit(law.rstrip())
    if _is_unit(after):
        after = " "
    return rf"\boxed{{{law}}}{dollar}{after}"


def _without_upright_unit(law: str) -> str:
    upright = _UPRIGHT_END.search(law, max(0, len(law) - _MAX_UPRIGHT_CHARS))
    if not upright:
        return law
    before = law[: upright.start()]
    is_operand = not before or before[-1] in "+-*/="
    # One letter or two, as in `2\mathrm{g}`, may be a constant.
    if is_operand or not _is_unit(upright[0]) or len(_plain(upright[0])) <= 2:
        return law
    return before


def _is_unit(text: str) -> bool:
    return number_and_unit(f"1 {_plain(text).rstrip('.,')}") is not None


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


def _plain_prose(text: str) -> str:
    lines = _BOLD.sub(r"\1", text).split("\n")
    return "\n".join(map(_plain_line, lines))


def _plain_line(line: str) -> str:
    if line.startswith(HEADING):
        line = line.replace("**", "")
    # Without words or a value, a dash is no bullet. It begins a negative term of the line above.
    bullet = _BULLET.match(line)
    if bullet and (re.search("[=≈:]", line) or has_words(line)):
        line = line[bullet.end() :]

    pieces = []
    position = 0
    for inline in _INLINE.finditer(line):
        pieces.append(_plain(line[position : inline.start()]))
        content = _plain(inline[inline.lastindex or 0])
        pieces.append(EDGE + content + EDGE if "=" in content else content)
        position = inline.end()
    pieces.append(_plain(line[position:]))
    return _NEEDLESS_SPACE.sub("", " ".join(pieces))


def _tuple_as_values(found: re.Match[str]) -> str:
    """`k, c = (4, 0.3)` as `k = 4, c = 0.3`."""
    names = found[1].split(",")
    values = found[2].split(",")
    if len(names) != len(values):
        return found[0]
    return ", ".join(f"{name} = {value}" for name, value in zip(names, values, strict=True))


def _table_as_lines(table: re.Match[str]) -> str:
    """A line for each constant. The names may run down a column or along the top."""
    titles = _cells(table["titles"])
    rows = [_cells(line) for line in table["rows"].splitlines()]
    names_are_on_top = len(rows) == 1 and not any(map(_name_in, rows[0]))
    if names_are_on_top:
        pairs = zip(titles, rows[0], strict=False)
        return "\n".join(_row_as_line(["", ""], [name, value]) for name, value in pairs)
    return "\n".join(_row_as_line(titles, row) for row in rows) + "\n"


def _cells(line: str) -> list[str]:
    """The cells of a row, without the marks for mathematics, code and bold."""
    cells = re.sub(r"^ ?\||\| ?$|[$`]", "", line).split("|")
    return [re.sub(r"^\*\*|\*\*$", "", cell.strip()) for cell in cells]


def _row_as_line(titles: list[str], cells: list[str]) -> str:
    """`k = 4 N/m` if the row holds a name and a number. Otherwise its cells, kept apart."""
    columns = list(zip(titles, cells, strict=False))
    relevant = [cell for title, cell in columns if not _IGNORED_COLUMN.search(title)]
    name = next(filter(None, map(_name_in, relevant)), None)
    value = _value_among(relevant)
    if not (name and value):
        return f" {EDGE} ".join(cells)
    unit = next((cell for title, cell in columns if "unit" in title.lower()), "")
    unit = unit.strip("-—–") if unit.isprintable() else ""
    return f"{name} = {value} {unit}"


def _value_among(cells: list[str]) -> str | None:
    """The last cell in the first run of numbers, since successive estimates run to the right."""
    value = None
    for cell in cells:
        if _STARTS_WITH_NUMBER.match(_plain(cell)) and _name_in(cell) is None:
            value = cell
        elif value:
            break
    return value


def _name_in(cell: str) -> str | None:
    """The `k` of `k`, `k (stiffness)` and `Stiffness, k`, and the whole of `k/m` or `tau_fast`."""
    plain = _plain(cell)
    if re.fullmatch(rf"\d?\s*{_SYMBOL}(?:\s*[*/^]\s*\(?\w+\)?)+|[a-z]+_\w+", plain):
        return plain
    if _STARTS_WITH_NUMBER.match(plain):
        return None
    # A symbol at the start and before a bracket or a comma, or else one at the end.
    found = re.search(rf"^{_SYMBOL}(?= ?[(\[,]|$)|{_SYMBOL}(?=\)?$)", plain)
    return found[0] if found else None
