"""The Greek letters and their names in ASCII."""

import unicodedata

# Unicode spells lambda without the b.
_LOWER_CASE = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξοπρστυφχψω"
}
_UPPER_CASE = {letter.upper(): name.title() for letter, name in _LOWER_CASE.items()}

GREEK_LETTERS = _LOWER_CASE | _UPPER_CASE
"""The name of each letter: `omega` for ω, and `Omega` for Ω."""
GREEK = frozenset(GREEK_LETTERS.values())
"""The names alone."""
