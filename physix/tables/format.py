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

    def __post_init__(self) -> None:
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise InputError(f"The decimal mark is 'point' or 'comma', not {self.decimal!r}.")
        if self.dates not in (None, *DATE_ORDERS):
            raise InputError(f"The order of dates is 'dmy' or 'mdy', not {self.dates!r}.")
