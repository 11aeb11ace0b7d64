"""Choosing the symbol that stands for each column in a law, such as `T` for "Temperature (°C)".

A label that already is a symbol is kept. Otherwise the symbol is the usual one for the quantity
that the label or the unit names, or else the label's first letter.
"""

import keyword
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, count

from physix.equations.equation import rate_name
from physix.equations.tokens import FUNCTIONS, looks_like_symbol
from physix.equations.tree import PI, TIME
from physix.tables.headers import words
from physix.tables.table import Column

# Word stems in English, German, French and Spanish, searched for in the lower-case label.
# The first match decides, so that "angular velocity" is omega, and neither v nor theta.
_PATTERN_BY_SYMBOL = {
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
_SYMBOL_BY_UNIT = {
    **dict.fromkeys(["rad", "deg", "°"], "theta"),
    **dict.fromkeys(["°C", "°F", "K"], "T"),
    **dict.fromkeys(["V", "mV"], "V"),
    **dict.fromkeys(["A", "mA"], "I"),
    **dict.fromkeys(["m", "cm", "mm"], "x"),
}
# These names have another meaning in an equation or in Python.
_RESERVED = {TIME, PI, "e", "d", *FUNCTIONS, *keyword.kwlist}
_MAX_SYMBOL_LENGTH = 8


def quantity_of(column: Column) -> str | None:
    """The usual symbol for what the column measures, if its label or unit tells."""
    symbol = _symbol_by_label(words(column.label))
    # "x" also stands for vague labels such as "value", so the unit is better evidence.
    if symbol in (None, "x"):
        return _SYMBOL_BY_UNIT.get(column.unit, symbol)
    return symbol


def _symbol_by_label(label: str) -> str | None:
    for symbol, pattern in _PATTERN_BY_SYMBOL.items():
        if re.search(pattern, label):
            return symbol
    return None


def symbol_for(column: Column) -> str:
    """The column's preferred symbol, without regard to those of other columns."""
    # LaTeX markup is dropped: $\theta_{1}$ becomes theta_1.
    label = re.sub(r"[{}\\$]", "", _in_ascii(column.label))
    # A component of a velocity or acceleration: v_x becomes vx.
    if re.fullmatch(r"[va]_[xyz]", label):
        label = label.replace("_", "")
    # The pattern accepts such components, and abbreviations such as CO2 and OD600.
    is_symbol = looks_like_symbol(label) or re.fullmatch(r"[va][xyz]|[A-Z]{2}\d*", label)
    if is_symbol and len(label) <= _MAX_SYMBOL_LENGTH and label.isascii():
        return label

    quantity = quantity_of(column)
    # A position takes the letter of its axis: "Position y" is y.
    axis = re.search(r"\b[xyz]\b", words(column.label))
    if quantity == "x" and axis:
        return axis[0]
    if quantity:
        return quantity
    first_letter = re.search(r"[A-Za-z]", label)
    return first_letter[0].upper() if first_letter else "x"


def _in_ascii(label: str) -> str:
    """With Greek letters spelled out, and accents and other non-ASCII characters dropped."""
    return "".join(map(_character_in_ascii, unicodedata.normalize("NFKD", label)))


def _character_in_ascii(character: str) -> str:
    # A name reads like GREEK SMALL LETTER THETA.
    name = unicodedata.name(character, "?").split()
    if name[0] != "GREEK":
        return character if character.isascii() else ""
    letter = name[-1].replace("LAMDA", "LAMBDA")
    return letter.title() if "CAPITAL" in name else letter.lower()


def assign_symbols(
    measured: Sequence[Column], rates: Mapping[int, int], inputs: Sequence[Column]
) -> list[str]:
    """Distinct symbols for `measured` and then `inputs`.

    `rates` maps the index of a position to that of the column which is its rate. Only such a column
    is named `vx` beside `x`, since that name makes it the rate in a law.
    """
    columns = [*measured, *inputs]
    symbols: dict[int, str] = {}
    for index, column in enumerate(columns):
        if index in rates.values():
            continue
        # A header that names a run, such as the well A1, does not say what was measured.
        preferred = "x" if column.is_run and len(measured) == 1 else symbol_for(column)
        symbols[index] = _free_symbol(preferred, symbols.values(), is_input=column in inputs)
    for position, rate in rates.items():
        symbols[rate] = rate_name(symbols[position])
    return [symbols[index] for index in range(len(columns))]


def _free_symbol(preferred: str, taken: Collection[str], is_input: bool) -> str:
    """`preferred` if it is free, else a spare letter, else its first letter with a number."""
    if is_input:
        spare_letters = "uw"
    elif preferred == "x" or preferred in _RESERVED:
        spare_letters = "xyzuw"
    else:
        spare_letters = ""
    numbered = (f"{preferred[0]}{number}" for number in count(2))
    choices = chain([preferred], spare_letters, numbered)
    return next(symbol for symbol in choices if _is_free(symbol, taken))


def _is_free(symbol: str, taken: Collection[str]) -> bool:
    """False also if the symbol could be read as the rate of a taken one, or the reverse."""
    if symbol in _RESERVED:
        return False
    return all(_with_rate_names(symbol).isdisjoint(_with_rate_names(other)) for other in taken)


def _with_rate_names(symbol: str) -> set[str]:
    plain = symbol.replace("_", "")
    return {plain, f"v{plain}", f"d{plain}"}
