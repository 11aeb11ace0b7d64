"""Replacing the column names in a typed equation with symbols: `dHeight/dt` becomes `dh/dt`."""

import re
from collections.abc import Iterable, Mapping

from physix.equations.statements import check_length
from physix.equations.tokens import FUNCTIONS
from physix.equations.tree import TIME
from physix.replies.proposal import MAX_REPLY_CHARS
from physix.tables.table import Column

# A name does not begin inside a word or a LaTeX command, and does not end inside a word.
_NAME_START = r"(?<![\w\\])"
_NAME_END = r"(?!\w)"
# The v of vName, or the d or d2 of a derivative. `??` tries no prefix first, so that a column
# called "vx" is not read as the rate of one called "x".
_RATE_PREFIX = r"(?:v|d2?)??"
_NO_BRACKET_FOLLOWS = r"(?!\s*[(\[])"
_MATCHES_NOTHING = "(?!)"


def spellings_of(columns: Mapping[str, Column]) -> dict[str, str]:
    """Map each header, label and symbol to its symbol. `columns` is keyed by symbol."""
    spellings = {}
    for symbol, column in columns.items():
        for name in (column.header, column.label):
            if name:
                spellings[name] = symbol
    # A symbol always stands for itself, even if it is also another column's header.
    return spellings | {symbol: symbol for symbol in columns}


def time_names(time: Column) -> dict[str, str]:
    """Map the time column's header and label to `t`, unless they are single letters."""
    return {name: TIME for name in (time.header, time.label) if len(name) > 1}


def replace_names(text: str, names: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """`text` with each key of `names` replaced by its value, and the entries that were used.

    A name is also found in `vName`, `dName/dt` and `d2Name/dt2`.
    """
    check_length(text, MAX_REPLY_CHARS, "equation")
    used: dict[str, str] = {}

    def replacement(match: re.Match[str]) -> str:
        name = match["name"]
        used[name] = names[name]
        return match["prefix"] + names[name]

    pattern = f"{_NAME_START}(?P<prefix>{_RATE_PREFIX})(?P<name>{_any_of(names)}){_NAME_END}"
    return re.sub(pattern, replacement, text), used


def _any_of(names: Iterable[str]) -> str:
    """A pattern for any of `names`, longest first. One with no letter, such as 600, is left out."""
    with_letters = [name for name in names if any(map(str.isalpha, name))]
    patterns = []
    for name in sorted(with_letters, key=len, reverse=True):
        pattern = re.escape(name)
        if name in FUNCTIONS:
            # A column may be called Power, which is the function only where it has an argument.
            pattern += _NO_BRACKET_FOLLOWS
        patterns.append(pattern)
    return "|".join(patterns) or _MATCHES_NOTHING
