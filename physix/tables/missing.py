"""The numbers that loggers write where they have no reading."""

from dataclasses import replace

import numpy as np

from physix.tables.cells import Parsed
from physix.wording import Remark, counted

_NINES = [float(f"{'9' * n}.{'9' * places}") for n in range(2, 10) for places in range(4)]
# Campbell's loggers, a DS18B20 that is unplugged, the ends of whole numbers, and netCDF's.
_OTHERS = [6999, 7999, 777, 7777, 888, 8888, 127, 255, 32767, 32768, 65535, 327.67, 3276.7, 6553.5]
_OTHERS += [2**31 - 1, 2**31, 2**32 - 1, 1e20, 1e30, 1e36, 9.96921e36]
_CODES = np.sort([-273.15, *(sign * n for n in _NINES + _OTHERS for sign in (1, -1))])
# A reading comes to such a number by steps of the usual size, and a code by a leap.
_LEAP = 5
# Fewer in a row are left to be found as glitches, which the user can keep.
_STRETCH = 3


def without_codes(column: Parsed) -> Parsed:
    suspect = _CODES.take(_CODES.searchsorted(column.values), mode="clip") == column.values
    # Any one negative number will do for a code, among readings that are never negative.
    negative = column.values[column.values < 0]
    if len(negative) and np.ptp(negative) == 0:
        suspect |= column.values < 0
    if column.stamps or not suspect.any():
        return column
    readings = ~suspect & np.isfinite(column.values)
    for code in np.unique(column.values[suspect]):
        missing = column.values == code
        if _is_code(code, missing, readings, column.values):
            note = f"has {counted(missing.sum(), 'cell')} of {code:.10g}, taken to mean no reading"
            kept = np.where(missing, np.nan, column.values)
            column = replace(column, values=kept, notes=(*column.notes, Remark(note)))
    return column


def _is_code(code: float, holds: np.ndarray, readings: np.ndarray, values: np.ndarray) -> bool:
    if code <= -999 and -code in _NINES and code < 2 * values.min(where=readings, initial=0):
        return True
    holds, kept = holds[holds | readings], holds | readings
    edges = np.flatnonzero(np.diff(holds, prepend=False, append=False))
    if np.diff(edges)[::2].max() < _STRETCH:
        return False
    leaps = np.abs(np.diff(values[kept])[holds[1:] != holds[:-1]])
    steps = np.abs(np.diff(values[readings]))
    return bool(steps.any() and np.median(leaps) > _LEAP * np.quantile(steps[steps > 0], 0.9))
