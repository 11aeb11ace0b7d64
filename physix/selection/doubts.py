"""What speaks against a law, as typed values. Each is put into words here, and nowhere else.

`diagnostics.py`, `open_terms.py` and `conclusion.py` find them.
"""

from __future__ import annotations

from dataclasses import dataclass

from physix.wording import chance, listed, percent

CONFIDENT = 0.85
"""A less probable law is in doubt."""
POOR_SHARE = 0.5
"""A law that leaves more than this share of a variable's variance fits poorly."""


@dataclass(frozen=True)
class AnotherLawIsLikely:
    rival: str
    probability: float
    others: float
    """The probability of all other laws together."""

    def __str__(self) -> str:
        if self.probability > self.others / 2:
            return f"The data cannot tell it from {self.rival}, at {chance(self.probability)}."
        return (
            f"The data cannot tell it from other laws, at {chance(self.others)} together. "
            f"The likeliest is {self.rival}."
        )


@dataclass(frozen=True)
class OtherField:
    """The law won against its prior, so no law of the given field follows all the samples."""

    field: str
    given_field: str

    def __str__(self) -> str:
        return (
            f"It is a law of {self.field}, and not of {self.given_field}. It follows the curve, "
            "but its constants may not mean what their names say."
        )


@dataclass(frozen=True)
class OffsetFitsBetter:
    offsets: tuple[str, ...]
    match: float

    def __str__(self) -> str:
        return (
            f"With the offset {listed(self.offsets)} it fits clearly better, at R² "
            f"{self.match:.5f}. Either a sensor's zero is off, or this form is not the law."
        )


@dataclass(frozen=True)
class FitFailed:
    reason: str

    def __str__(self) -> str:
        return self.reason


@dataclass(frozen=True)
class Chaotic:
    def __str__(self) -> str:
        return "It follows the data over short stretches, but no single curve follows all of it."


@dataclass(frozen=True)
class LargeDiscrepancy:
    variable: str
    share: float
    """Of the variable's variance that the law leaves."""

    def __str__(self) -> str:
        if self.share > POOR_SHARE:
            explained = f"{max(0.0, 1 - self.share):.0%} of the variance of {self.variable}"
            return f"The law fits poorly: it explains {explained}."
        return (
            f"What the law leaves of {self.variable}, {percent(self.share)} of its variance, is a "
            "pattern well above the noise. A term, a state or an input may be missing."
        )


@dataclass(frozen=True)
class Undetermined:
    constants: tuple[str, ...]

    def __str__(self) -> str:
        return f"The data does not determine {listed(self.constants, 9)}."


@dataclass(frozen=True)
class TimeScaleUnseen:
    """The law acts too quickly or too slowly for the samples to show it."""

    time_scale: float
    is_too_short: bool

    def __str__(self) -> str:
        if self.is_too_short:
            where = "is shorter than the time between samples"
        else:
            where = "is far longer than the record"
        return f"Its time scale of {self.time_scale:.2g} {where}, so the data hardly shows it."


@dataclass(frozen=True)
class OpenTerm:
    """The law may lack a term that does nothing along the runs so far."""

    addition: str

    def __str__(self) -> str:
        return (
            f"The data covers too few states to rule out adding {self.addition}, "
            "which would matter from other starts."
        )


@dataclass(frozen=True)
class ForecastFails:
    held_out: str

    def __str__(self) -> str:
        return f"Fitted without {self.held_out}, the law fails to forecast it."


Doubt = (
    AnotherLawIsLikely
    | OtherField
    | OffsetFitsBetter
    | FitFailed
    | Chaotic
    | LargeDiscrepancy
    | Undetermined
    | TimeScaleUnseen
    | OpenTerm
    | ForecastFails
)
