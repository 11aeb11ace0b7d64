"""What a file can leave ambiguous."""

from dataclasses import dataclass

from physix.errors import InputError
from physix.tables.cells import COMMA, POINT
from physix.tables.stamps import DAY_FIRST, MONTH_FIRST

DECIMAL_MARKS = {"point": POINT, "comma": COMMA}
DATE_ORDERS = (DAY_FIRST, MONTH_FIRST)


@dataclass(frozen=True)
class Format:
    """Settles what a file can leave ambiguous."""

    decimal: str | None = None
    """One of `DECIMAL_MARKS`."""
    dates: str | None = None
    """One of `DATE_ORDERS`."""
    encoding: str | None = None
    """Of a text file, by any name that Python knows."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise InputError(f"The decimal mark is 'point' or 'comma', not {self.decimal!r}.")
        if self.dates not in (None, *DATE_ORDERS):
            raise InputError(f"The order of dates is 'dmy' or 'mdy', not {self.dates!r}.")
        try:
            b"0".decode("utf-8" if self.encoding is None else self.encoding, errors="replace")
        except (LookupError, TypeError, ValueError):
            raise InputError(
                f"There is no encoding {self.encoding!r:.40}. "
                "Give one such as utf-8, cp1251 or shift_jis."
            ) from None
