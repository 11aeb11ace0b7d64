"""What a column's header says: its label and unit, and what kind of quantity the column holds.

The `names_...` functions match a label against lists of words in several languages.
"""

import re
import unicodedata
from collections.abc import Sequence

from physix.equations import units
from physix.equations.units import time_unit

MAX_HEADER_CHARS = 200

# What the last field of 2:30 counts, under a header that gives this unit.
LAST_FIELD = {"h": "min", "min": "s"}
# Clock formats such as `hh:mm` and `min.sec`, by the unit of their last field.
_CLOCK_FORMATS = {
    "min": re.compile(r"(h+|hrs?|hours?)[:.,] ?(m+|min\w*)"),
    "s": re.compile(r"(m+|min\w*)[:.,] ?(s+|sec\w*)"),
}
# What stands in a row of units where a column has none. Campbell loggers write TS and RN.
_UNIT_PLACEHOLDER = re.compile(r"(?i:units?|sequence)|TS|RN")
_ASCII_BRACKETS = str.maketrans("（）［］", "()[]")
# `(s)`, `[m/s]`, or with one nested pair, `(J/(kg K))`.
_BRACKETED = re.compile(r"[(\[]([^()\[\]]*(?:\([^()]*\)[^()\[\]]*)?)[)\]]")
# A label and a last word that may be its unit: `t / s`, `time in s`, `t, s`, `U/V` or `time_ms`.
_LABEL_AND_LAST_WORD = re.compile(r"(.+?)(?: / | in |, ?|/|_| )(\S+)")
# `Run #2`, `Trial_3:` or `Latest`.
_RUN_TAG = re.compile(
    r"(?<![^\W_])(?:latest|(?:run|trial|data ?set|messung|versuch|essai|serie)[ _]?#?\d+)\b:?",
    re.IGNORECASE,
)
# `Hot: ` of `Hot: Time (s)`. Logger Pro puts the name of the data set first.
_PREFIX = re.compile(r"^[^:()\[\]]{1,40}:\s*(?=[^\W\d])")
# `t`, `t2`, `t_{2}` or `ts`.
_TIME_SYMBOL = re.compile(r"t(_?\{?\d+\}?)?|ts", re.IGNORECASE)
# The wells of a microplate run from A1 to P24.
_WELL = re.compile(r"[A-P]\d\d?")

# The patterns below are matched against `words(label)`.
_TIME = re.compile(
    r"\b(time|times|timestamp|datetime|date|clock|elapsed|uptime|when|epoch|zeit|uhrzeit|datum"
    r"|tiempo|tempo|temps|tijd|tid|czas|aika|idő|čas|waktu|zaman|fecha|время|x value|x axis"
    r"|m?jd(?:tdb|ut)?)\b|時間|时间|시간"
)
_COUNTER = re.compile(
    r"(#|n|i|no|nr|id|idx|index|row|line|step|sequence|seq|record"
    r"|(frame|sample|point|scan|reading|cycle)s?)"
    r"( (number|no|nr|index|id))?|counter|unnamed.*"
)
_RUN_KEY = re.compile(
    r"(run|trial|rep|replicate|series|experiment|track|particle|subject|patient|well|versuch"
    r"|tag|animal|mouse)"
    r"( ?(id|no|nr|number|#))?"
)
# AMT, EVID and MDV are the dosing columns of NONMEM.
_DOSE = re.compile(r"dos(e|is|age)( given| amount)?|amt|evid|mdv")
# `[S]` is a concentration.
_OTHER_AXIS = re.compile(
    r"^\[\w+\]|\b(conc\w*|konz\w*|dose|dosis|substrate|ligand|inhibitor|dilution|wavelength|ph"
    r"|temp|temperatur\w*)\b"
)
# Besides the words: `±`, `+/-`, `σx`, `δx` and `u_x`.
_UNCERTAINTY = re.compile(
    r"\b(err|errors?|unc|uncert\w*|std|stdev|stddev|sd|sem|sigma|fehler|unsicherheit"
    r"|incert\w*)\b|±|\+/?-|^[σδ]|^u [a-z]$"
)
_DERIVED = re.compile(
    r"\b(fft|fit|fitted|model|theory|theoretical|predicted|residuals?|derivative|ableitung|smoothed"
    r"|frequency|frequenz|energy|absolute|magnitude|pixel[xy]|ln|log|log10)\b|^ln|²|\^2"
)


def is_unit(text: str) -> bool:
    """Whether `text` can stand in a row of units: it is a common unit, or a placeholder."""
    return bool(units.is_unit(text) or _UNIT_PLACEHOLDER.fullmatch(text))


def tidy_unit(text: str) -> str:
    """The unit in its usual spelling, or "" for a placeholder."""
    unit = units.standard_unit(text)
    if _UNIT_PLACEHOLDER.fullmatch(unit) or unit.lower() in ("value", "-"):
        return ""
    return unit


def clock_unit(unit: str) -> str:
    """The unit of the last field of `mm:ss`, `min.sec` or `h.mm`. "" for any other text."""
    for last_field, pattern in _CLOCK_FORMATS.items():
        if pattern.fullmatch(unit.lower()):
            return last_field
    return ""


def label_and_unit(header: str) -> tuple[str, str]:
    """`Time (s)`, `t [s]`, `Zeit t / s` and `time_ms` each give a label and a unit."""
    text = unicodedata.normalize("NFC", header[:MAX_HEADER_CHARS]).translate(_ASCII_BRACKETS)
    text = re.sub(r"\$([^$]+)\$", r"\1", text)  # LaTeX's `$x$` becomes `x`.
    text = _RUN_TAG.sub("", text)
    text = _PREFIX.sub("", text).strip() or header

    brackets = list(_BRACKETED.finditer(text))
    if brackets:
        last = brackets[-1]
        label = text[: last.start()] + text[last.end() :]
        if label.strip():
            return " ".join(label.split()), tidy_unit(last[1])

    match = _LABEL_AND_LAST_WORD.fullmatch(text)
    if match:
        label, last_word = match.groups()
        if " / " in text or _is_trailing_unit(last_word, separator=text[len(label)]):
            return label, tidy_unit(last_word)

    # A header such as `Seconds` is both label and unit.
    if (len(text) > 2 and is_unit(text)) or clock_unit(text):
        return text, tidy_unit(text)
    return text, ""


def _is_trailing_unit(word: str, separator: str) -> bool:
    """The last letter of `V_C` or `mass A` is no unit, but that of `U/V` or `time_s` is."""
    if clock_unit(word):
        return True
    return is_unit(word) and (len(word) > 1 or word.islower() or separator in "/,")


def run_tag(header: str) -> str:
    """`Run #2` of `Time (s) Run #2`."""
    match = _RUN_TAG.search(header)
    return match[0].rstrip(":") if match else ""


def prefix(header: str) -> str:
    """`Hot` of `Hot: Time (s)`."""
    return header.partition(":")[0] if _PREFIX.match(header) else ""


def folded(text: str) -> str:
    """The text without case or spaces, for comparing a typed name with a header."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


def stem(header: str) -> str:
    """What the same column of different runs has in common: `theta` of `theta1` and `theta_{2}`."""
    label, _ = label_and_unit(header)
    return re.sub(r"[_.{#]*\d+}?$", "", folded(label))


def words(label: str) -> str:
    """In lower case with single spaces: `elapsed time` of `ElapsedTime` or `elapsed_time`."""
    camel_case_split = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", label)
    unpunctuated = re.sub(r"[_\-.:{}]", " ", camel_case_split)
    return " ".join(unpunctuated.lower().split())


def names_time(header: str, unit: str = "") -> bool:
    """`unit` is used if the header itself gives none."""
    label, header_unit = label_and_unit(header)
    unit = header_unit or unit
    if clock_unit(unit):
        return True
    if _TIME_SYMBOL.fullmatch(label):
        # T is a temperature, unless its unit says otherwise.
        return bool(time_unit(unit)) if unit else label[0] == "t"
    name = re.sub(r" ?\d+$", "", words(label))  # `time 2` becomes `time`.
    if _TIME.search(name):
        return True
    # A lone s or h is as often a distance or a height, HR is a heart rate, and US a country.
    is_short = len(name) == 1 or (len(name) == 2 and label.isupper())
    return not is_short and bool(time_unit(name))


def names_counter(label: str) -> bool:
    # N and I are also a population and a current.
    return label not in ("N", "I") and _COUNTER.fullmatch(words(label)) is not None


def names_run(label: str) -> bool:
    """Whether the column says which run each row belongs to."""
    return _RUN_KEY.fullmatch(words(label)) is not None


def names_dose(label: str) -> bool:
    return _DOSE.fullmatch(words(label)) is not None


def names_other_axis(label: str) -> bool:
    """Whether it is a quantity that is often stepped evenly in the first column, like a time."""
    return _OTHER_AXIS.search(words(label)) is not None


def names_uncertainty(label: str) -> bool:
    # Δx is a change, though its lower case, δx, is an uncertainty.
    return _UNCERTAINTY.search(words(label)) is not None and not label.startswith("Δ")


def names_derived(label: str) -> bool:
    """Whether the column was computed from others, and not measured."""
    return _DERIVED.search(words(label)) is not None


def are_wells(names: Sequence[str]) -> bool:
    """Whether nearly all of the names are the wells of a microplate."""
    wells = [name for name in names if _WELL.fullmatch(name)]
    if len(wells) < max(6, len(names) - 3):
        return False
    # A0 to A7 alone are an Arduino's pins.
    plate_rows = {well[0] for well in wells}
    return len(wells) > 8 or len(plate_rows) > 1
