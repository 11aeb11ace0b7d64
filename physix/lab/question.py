"""What a user knows and wants, as typed. The command, the API and the page all ask with this."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from physix.errors import InputError
from physix.wording import Remark, quoted

ALL = "all"
MAX_ENTRIES = 40
# A comma inside a formula, as in max(a, b), is not followed by a name and an equals sign.
_BETWEEN_STATEMENTS = re.compile(r"[;\n]|,(?=[^,()=]*(?:\(0\))?\s*=)")

Typed = str | Iterable[str] | Mapping[str, object] | None


@dataclass(frozen=True)
class Question:
    equation: str = ""
    """The user's own form, which is fitted in place of a search."""
    hold: tuple[str, ...] = ()
    """`L`, to keep the value stated beside the equation, or `L=0.83`."""
    bounds: tuple[str, ...] = ()
    """`k=0:5`. Either end may be left out."""
    initial: tuple[str, ...] = ()
    """`I=1` or `x'=0`, at the start of each run's window. `I(0)=1` is at t = 0."""
    per_run: tuple[str, ...] = ()
    """Constants with a value of their own in each run, or `all`."""
    known: str = ""
    """Terms that the search's law must hold."""
    derive: tuple[str, ...] = ()
    """`tau = 1/k`."""
    as_written: bool = False
    """Never try the equation about an offset."""

    def __post_init__(self) -> None:
        if not (isinstance(self.equation, str) and isinstance(self.known, str)):
            raise InputError("An equation is text, such as \"x'' = -k*x\".")
        if self.equation and self.known:
            text = "Give a whole form or terms for the search to build on, not both"
            raise InputError(Remark(text, "--equation", "--known"))
        for flag, given in (
            ("--hold", self.held),
            ("--bounds", self.limits),
            ("--initial", self.starts),
            ("--per-run", self.per_run),
        ):
            if given and not self.equation:
                raise InputError(Remark("This needs a form of your own", flag, "--equation"))
        if len(self.formulas) > MAX_ENTRIES:
            raise InputError(Remark(f"Derive at most {MAX_ENTRIES} quantities", "--derive"))

    @classmethod
    def typed(
        cls,
        equation: str | None = "",
        hold: Typed = None,
        bounds: Typed = None,
        initial: Typed = None,
        per_run: Typed = None,
        known: str | None = "",
        derive: Typed = None,
        as_written: bool = False,
    ) -> Question:
        """From the text of a box, a list of such texts, or a dict such as `{"k": [0, 5]}`."""
        return cls(
            _trimmed(equation),
            _names(hold),
            _statements(bounds),
            _statements(initial),
            _names(per_run),
            _trimmed(known),
            _statements(derive),
            bool(as_written),
        )

    @property
    def held(self) -> dict[str, float | None]:
        """None where the value stands beside the equation."""
        parts = (entry.partition("=") for entry in self.hold)
        return {name: _number(value, "--hold") if given else None for name, given, value in parts}

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        limits = {}
        for name, text in _pairs(self.bounds, "k=0:5", "--bounds").items():
            low, colon, high = (part.strip() for part in text.partition(":"))
            ends = _number(low or "-inf", "--bounds"), _number(high or "inf", "--bounds")
            if not (colon and ends[0] < ends[1]):
                text = f"Give {quoted(name)} a lower and then a higher limit, as in k=0:5 or k=0:"
                raise InputError(Remark(text, "--bounds"))
            limits[name] = ends
        return limits

    @property
    def starts(self) -> dict[str, float]:
        pairs = _pairs(self.initial, "I=1", "--initial").items()
        return {name.removesuffix("(0)"): _number(text, "--initial") for name, text in pairs}

    @property
    def starts_at_zero(self) -> bool:
        return any("(0)" in entry for entry in self.initial)

    @property
    def formulas(self) -> dict[str, str]:
        formulas = _pairs(self.derive, "tau = 1/k", "--derive")
        if odd := [name for name in formulas if not name.isidentifier()]:
            raise InputError(Remark(f"Name {quoted(odd[0])} in one word, as in t_half", "--derive"))
        return formulas


def _trimmed(text: str | None) -> str:
    return text.strip() if isinstance(text, str) else text or ""


def _texts(typed: Typed) -> list[str]:
    if isinstance(typed, Mapping):
        return [f"{name}={_written(value)}" for name, value in typed.items()]
    if isinstance(typed, Iterable) and not isinstance(typed, str):
        return [str(entry) for entry in typed]
    return [] if typed is None else [str(typed)]


def _written(value: object) -> str:
    ends = value if isinstance(value, list | tuple) else [value]
    return ":".join("" if end is None else str(end) for end in ends)


def _names(typed: Typed) -> tuple[str, ...]:
    joined = "=".join(side.strip() for side in " ".join(_texts(typed)).split("="))
    return tuple(joined.replace(",", " ").replace(";", " ").split())


def _statements(typed: Typed) -> tuple[str, ...]:
    parts = (part for text in _texts(typed) for part in _BETWEEN_STATEMENTS.split(text))
    return tuple(part.strip() for part in parts if part.strip())


def _pairs(entries: Iterable[str], example: str, flag: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for entry in entries:
        name, _, right = (part.strip() for part in entry.partition("="))
        if not (name and right):
            raise InputError(Remark(f"Write {quoted(entry)} like {example}", flag))
        if pairs.setdefault(name, right) != right:
            raise InputError(Remark(f"{quoted(name)} is given twice. Keep one", flag))
    return pairs


def _number(text: str, flag: str) -> float:
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        number = math.nan
    if math.isnan(number) or (math.isinf(number) and flag != "--bounds"):
        raise InputError(Remark(f"{quoted(text)} is not a number. Use a point, and no unit", flag))
    return number
