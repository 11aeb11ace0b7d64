"""What the user has chosen. Whatever is left open is guessed."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from physix.errors import InputError, check_number, check_whole_number
from physix.tables.limits import MAX_ROWS
from physix.wording import Remark

ALL = "all"
# Enough for a plate of 384 wells.
MAX_FITTED_RUNS = 400
_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?")


@dataclass(frozen=True)
class Selection:
    """A column is given by its header, or by its position counted from 1."""

    time: str | None = None
    columns: tuple[str, ...] = ()
    run: int | str | Sequence[int] | None = None
    """A number, `"all"`, or several as in `"1,3-5"`. Unset, the first, or all of several files."""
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
    """Use even the values that jump away from their neighbours and straight back."""
    inputs: tuple[str, ...] | None = None
    """Columns that drive the system. Unset, they are guessed if `columns` are."""
    uncertainties: tuple[str, ...] = ()
    """A column for each measured one, in order, or for some of them as in `x=dx`."""

    def __post_init__(self) -> None:
        for run in (*self.run_numbers, self.check_run):
            if run is not None:
                check_whole_number(run, "The run", 1, MAX_ROWS)
        ends = [end for end in (self.start, self.end) if end is not None]
        for end in ends:
            check_number(end, "An end of the window", -math.inf, math.inf)
        if self.interval is not None:
            check_number(self.interval, "The interval", 1e-30, 1e30)
            if self.time is not None:
                text = "Give a time column or a step, not both"
                raise InputError(Remark(text, "--time", "--interval"))
        if len(ends) == 2 and ends[0] >= ends[1]:
            raise InputError(
                f"The window from {ends[0]:g} to {ends[1]:g} must start before it ends."
            )
        if ends and self.whole:
            text = "Give a window or the whole run, not both"
            raise InputError(Remark(text, "--from", "--to", "--whole"))

    @property
    def leaves_window_open(self) -> bool:
        return self.start is None and self.end is None and not self.whole

    @property
    def takes_all_runs(self) -> bool:
        return isinstance(self.run, str) and self.run.strip().lower() == ALL

    @property
    def run_numbers(self) -> list[int]:
        """Those that `run` lists. Empty if it is unset or takes all."""
        if self.run is None or self.takes_all_runs:
            return []
        return _numbers_in(self.run) if isinstance(self.run, str) else np.ravel(self.run).tolist()


def _numbers_in(text: str) -> list[int]:
    numbers: list[int] = []
    for part in re.split(r"[,;\s]+", re.sub(r"\s*[-–]\s*", "-", text.strip(", "))):
        found = _RANGE.fullmatch(part)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else ()
        if not span:
            advice = f"Give the run as a whole number, a list such as 1,3-5, or {ALL}"
            raise InputError(Remark(f"{advice}, not {text!r:.40}", "--run"))
        check_run_count(len(numbers) + len(span))
        numbers += span
    return numbers


def check_run_count(count: int) -> None:
    if count > MAX_FITTED_RUNS:
        text = f"At most {MAX_FITTED_RUNS} runs are fitted together, not {count:,}. Choose some"
        raise InputError(Remark(text, "--run"))
