"""What the user has chosen. Whatever is left open is guessed."""

import math
from dataclasses import dataclass

from physix.errors import InputError, check_number, check_whole_number
from physix.tables.limits import MAX_ROWS
from physix.wording import Remark


@dataclass(frozen=True)
class Selection:
    """A column is given by its header, or by its position counted from 1."""

    time: str | None = None
    columns: tuple[str, ...] = ()
    run: int | None = None
    sheet: str | None = None
    interval: float | None = None
    """The time between rows, for a file that holds none."""
    start: float | None = None
    end: float | None = None
    whole: bool = False
    """Use the whole run even where a window would be suggested."""
    check_run: int | None = None
    """Another run, to be forecast in place of the last stretch of this one."""
    keep_glitches: bool = False
    """Use even the rows where a value jumps away from its neighbours and straight back."""

    def __post_init__(self) -> None:
        for run in (self.run, self.check_run):
            if run is not None:
                check_whole_number(run, "The run", 1, MAX_ROWS)
        ends = [end for end in (self.start, self.end) if end is not None]
        for end in ends:
            check_number(end, "An end of the window", -math.inf, math.inf)
        if self.interval is not None:
            check_number(self.interval, "The interval", 1e-30, 1e30)
            if self.time is not None:
                raise InputError(
                    Remark("Give a time column or a step, not both", "--time", "--interval")
                )
        if len(ends) == 2 and ends[0] >= ends[1]:
            raise InputError(
                f"The window from {ends[0]:g} to {ends[1]:g} must start before it ends."
            )
        if ends and self.whole:
            raise InputError(
                Remark("Give a window or the whole run, not both", "--from", "--to", "--whole")
            )

    @property
    def leaves_window_open(self) -> bool:
        return self.start is None and self.end is None and not self.whole
