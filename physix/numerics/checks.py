"""Numbers and arrays as callers give them, checked."""

import math

import numpy as np
from numpy.typing import ArrayLike

from physix.errors import InputError

MAX_SAMPLES = 2_000_000


def as_number(value: object, role: str, name: str) -> float:
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{role} {name} must be a finite number, not {str(value)[:40]!r}.")
    return number


def as_series(values: ArrayLike, name: str) -> np.ndarray:
    """A fresh one-dimensional array of floats, which may hold NaN."""
    try:
        series = np.asarray(values)
        series = series.astype(float, casting="unsafe" if series.dtype == object else "same_kind")
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a list or array of real numbers.") from None
    if series.ndim != 1 or not len(series):
        raise InputError(f"{name} must be a flat list of numbers; its shape is {series.shape}.")
    if len(series) > MAX_SAMPLES:
        raise InputError(f"{name} has {len(series):,} samples; the limit is {MAX_SAMPLES:,}.")
    return series


def as_times(values: ArrayLike) -> np.ndarray:
    t = as_series(values, "t")
    if math.isfinite(float(t[-1]) - float(t[0])) and (t[1:] >= t[:-1]).all():
        return t
    if not np.isfinite(t).all():
        raise InputError(f"t[{np.isfinite(t).argmin()}] is not a finite number.")
    i = int((t[1:] < t[:-1]).argmax())
    raise InputError(f"t falls from {t[i]:g} to {t[i + 1]:g} at index {i + 1}. Sort it by time.")
