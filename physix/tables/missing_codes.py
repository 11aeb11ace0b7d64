"""Finding the sentinel values, such as -999 or 65535, that loggers write for a missing reading.

A usual sentinel counts as one if it repeats, and the column jumps to it and back. A real reading
would reach that number by steps of the usual size.
"""

from dataclasses import replace

import numpy as np

from physix.tables.cells import ParsedCells
from physix.wording import Note, counted

# 99, 99.9, 99.99 and so on, up to 999999999.999.
_NINES = [float(f"{'9' * digits}.{'9' * places}") for digits in range(2, 10) for places in range(4)]
_REPEATED_DIGITS = [6999, 7999, 777, 7777, 888, 8888]
_INTEGER_LIMITS = [127, 255, 32767, 32768, 65535, 2**31 - 1, 2**31, 2**32 - 1]
_SCALED_INTEGER_LIMITS = [327.67, 3276.7, 6553.5]
_FLOAT_FILL_VALUES = [1e20, 1e30, 1e36, 9.96921e36]
_MAGNITUDES = [
    *_NINES,
    *_REPEATED_DIGITS,
    *_INTEGER_LIMITS,
    *_SCALED_INTEGER_LIMITS,
    *_FLOAT_FILL_VALUES,
]
_ABSOLUTE_ZERO_CELSIUS = -273.15
_USUAL_CODES = np.sort([_ABSOLUTE_ZERO_CELSIUS, *_MAGNITUDES, *(-size for size in _MAGNITUDES)])

# A jump is this many times the column's large steps.
_JUMP_FACTOR = 5
# Fewer in a row are left to be found as glitches, which the user can keep.
_MIN_REPEATS = 3


def without_missing_codes(column: ParsedCells) -> ParsedCells:
    """The column with NaN in place of each sentinel, and a note about it."""
    if column.stamps:
        return column
    is_suspect = _suspects(column.values)
    if not is_suspect.any():
        return column
    is_reading = ~is_suspect & np.isfinite(column.values)
    for code in np.unique(column.values[is_suspect]):
        is_code = column.values == code
        if _means_missing(code, column.values, is_code, is_reading):
            cells = counted(is_code.sum(), "cell")
            note = Note(f"has {cells} of {code:.10g}, taken to mean no reading")
            values = np.where(is_code, np.nan, column.values)
            column = replace(column, values=values, notes=(*column.notes, note))
    return column


def _suspects(values: np.ndarray) -> np.ndarray:
    """A mask of the values that could be sentinels."""
    lowest = np.fmin.reduce(values, initial=np.nan)
    if np.isnan(lowest):
        return np.zeros(len(values), bool)
    highest = np.nanmax(values)
    codes_in_range = _USUAL_CODES[(lowest <= _USUAL_CODES) & (highest >= _USUAL_CODES)]
    is_suspect = np.isin(values, codes_in_range)
    # Any number may be a sentinel if it is the column's only negative one.
    if lowest < 0 and np.count_nonzero(values < 0) == np.count_nonzero(values == lowest):
        is_suspect |= values < 0
    return is_suspect


def _means_missing(
    code: float, values: np.ndarray, is_code: np.ndarray, is_reading: np.ndarray
) -> bool:
    # -999 and its like need not repeat, if they lie far below all readings.
    if code <= -999 and -code in _NINES and code < 2 * values.min(where=is_reading, initial=0):
        return True
    if np.count_nonzero(is_code) < _MIN_REPEATS:
        return False

    # Leave out blank cells and other suspects.
    kept = is_code | is_reading
    is_code = is_code[kept]
    starts_and_ends = np.flatnonzero(np.diff(is_code, prepend=False, append=False))
    streak_lengths = np.diff(starts_and_ends)[::2]
    if streak_lengths.max() < _MIN_REPEATS:
        return False

    enters_or_leaves = is_code[1:] != is_code[:-1]
    jumps = np.abs(np.diff(values[kept])[enters_or_leaves])
    steps = np.abs(np.diff(values[is_reading]))
    if not steps.any():
        return False
    large_step = np.quantile(steps[steps > 0], 0.9)
    return bool(np.median(jumps) > _JUMP_FACTOR * large_step)
