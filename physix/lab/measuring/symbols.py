"""The symbol of each column, and the names by which a user's text may call it."""

import keyword
import re
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import chain, count

from physix.equations.equation import rate_name
from physix.equations.reader import check_length
from physix.equations.tokens import FUNCTIONS, looks_like_symbol
from physix.equations.tree import PI, TIME
from physix.replies.proposal import MAX_REPLY_CHARS
from physix.tables.headers import words
from physix.tables.table import Column

# The first that matches a label decides, so a rate comes before what it is the rate of.
_QUANTITIES = {
    "omega": r"^ω|angular (vel|speed)|gyro|rotation [xyz]|winkelgeschw",
    "a": r"^a ?[xyz]?$|^α$|accel|beschleun|aceler",
    "v": r"^v ?[xyz]?$|veloc|speed|geschw|vitesse",
    "theta": r"^[θφ]|angle|angul|ángul|winkel",
    "h": r"height|höhe|altura|hauteur|level",
    "x": r"posi[tc]|displace|distan|\bweg|auslenk|\bvalue|\bdata\b|\bcolumn",
    "T": r"\btemp",
    "V": r"volt|spannung|tensi|potential|\bch ?\d|channel",
    "I": r"current|strom|corriente|courant",
    "F": r"force|kraft|fuerza",
    "p": r"press|druck|presi",
    "N": r"popul|\bcount",
}
_BY_UNIT = {"rad": "theta", "deg": "theta", "°": "theta", "°C": "T", "°F": "T", "K": "T"}
_BY_UNIT |= {"V": "V", "mV": "V", "A": "I", "mA": "I", "m": "x", "cm": "x", "mm": "x"}
_RESERVED = {TIME, PI, "e", "d", *FUNCTIONS, *keyword.kwlist}
_LONGEST = 8


def quantity_of(column: Column) -> str | None:
    """The usual symbol for what the column measures, if its label or unit tells."""
    named = (s for s, pattern in _QUANTITIES.items() if re.search(pattern, words(column.label)))
    symbol = next(named, None)
    return _BY_UNIT.get(column.unit, symbol) if symbol in (None, "x") else symbol


def symbol_for(column: Column) -> str:
    written = re.sub(r"[{}\\$]", "", _in_ascii(column.label))
    if re.fullmatch(r"[va]_[xyz]", written):
        written = written.replace("_", "")
    plain = looks_like_symbol(written) or re.fullmatch(r"[va][xyz]|[A-Z]{2}\d*", written)
    if plain and len(written) <= _LONGEST and written.isascii():
        return written
    symbol = quantity_of(column)
    if symbol == "x" and (axis := re.search(r"\b[xyz]\b", words(column.label))):
        return axis[0]
    initial = re.search(r"[A-Za-z]", written)
    return symbol or (initial[0].upper() if initial else "x")


def _in_ascii(label: str) -> str:
    """With Greek letters spelled out and accents dropped."""

    def spelled(character: str) -> str:
        *kind, letter = unicodedata.name(character, "?").split()
        if kind[:1] != ["GREEK"]:
            return character if character.isascii() else ""
        letter = letter.replace("LAMDA", "LAMBDA")
        return letter.title() if "CAPITAL" in kind else letter.lower()

    return "".join(map(spelled, unicodedata.normalize("NFKD", label)))


def assign_symbols(
    measured: Sequence[Column], rates: Mapping[int, int], inputs: Sequence[Column]
) -> list[str]:
    """`rates` maps the index of a position to that of the column which is its rate.

    Only such a column is named `vx` beside `x`, since that name makes it the rate in a law.
    """
    symbols: dict[int, str] = {}
    columns = [*measured, *inputs]
    for index, column in enumerate(columns):
        if index not in rates.values():
            wanted = "x" if column.is_run and len(measured) == 1 else symbol_for(column)
            numbered = (f"{wanted[0]}{number}" for number in count(2))
            spare = "uw" if column in inputs else "xyzuw" if wanted in (*_RESERVED, "x") else ""
            options = chain([wanted], spare, numbered)
            symbols[index] = next(s for s in options if _is_free(s, list(symbols.values())))
    for position, rate in rates.items():
        symbols[rate] = rate_name(symbols[position])
    return [symbols[index] for index in range(len(columns))]


def _is_free(symbol: str, taken: Sequence[str]) -> bool:
    def spellings(name: str) -> set[str]:
        return {prefix + name.replace("_", "") for prefix in ("", "v", "d")}

    return symbol not in _RESERVED and all(
        spellings(symbol).isdisjoint(spellings(t)) for t in taken
    )


def spellings_of(columns: Mapping[str, Column]) -> dict[str, str]:
    """The symbol that each symbol, header or label of `columns` stands for."""
    spelled = {name: s for s, c in columns.items() for name in (c.header, c.label) if name}
    return spelled | {symbol: symbol for symbol in columns}


def time_names(time: Column) -> dict[str, str]:
    return {name: TIME for name in (time.header, time.label) if len(name) > 1}


def replace_names(text: str, names: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """Also in `vName`, `dName/dt` and `d2Name/dt2`. Gives those of `names` that it met, too."""
    check_length(text, MAX_REPLY_CHARS, "equation")
    spellings = sorted((n for n in names if any(map(str.isalpha, n))), key=len, reverse=True)
    # A column may be called Power, which is a function only where it has an argument.
    patterns = (re.escape(n) + (r"(?!\s*[(\[])" if n in FUNCTIONS else "") for n in spellings)
    choices = "|".join(patterns) or "(?!)"
    used: dict[str, str] = {}

    def symbol(found: re.Match[str]) -> str:
        used[found[2]] = names[found[2]]
        return found[1] + names[found[2]]

    return re.sub(rf"(?<![\w\\])((?:v|d2?)??)({choices})(?!\w)", symbol, text), used
