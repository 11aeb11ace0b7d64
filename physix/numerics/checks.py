"""Numbers and arrays as callers give them, checked."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from physix.errors import InputError
from physix.numerics.trajectory import Trajectory

MAX_SAMPLES = 2_000_000
MIN_SAMPLES = 3

Times = ArrayLike | Sequence[ArrayLike]
Observed = Mapping[str, ArrayLike] | Sequence[Mapping[str, ArrayLike]]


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


def as_numbers(values: object, role: str) -> dict[str, float]:
    if values is None:
        return {}
    if not isinstance(values, Mapping):
        raise InputError(f"{role} must map names to numbers, such as {{'k': 4.0}}.")
    return {name: as_number(value, f"In {role},", name) for name, value in values.items()}


def as_trajectories(t: Times, observed: Observed, initial: object = None) -> list[Trajectory]:
    """From one `t` and `observed`, or from a list of `observed` and one `t` or a list of them."""
    runs = [observed] if isinstance(observed, Mapping) else observed
    if not isinstance(runs, Sequence) or not runs or not all(isinstance(r, Mapping) for r in runs):
        raise InputError("observed must map each variable to its values, such as {'x': [...]}.")
    several = not isinstance(observed, Mapping) and _is_nested(t)
    times: Sequence = t if several else [t] * len(runs)  # type: ignore[assignment]
    starts = initial if isinstance(initial, list | tuple) else [initial] * len(runs)
    if not len(times) == len(starts) == len(runs):
        raise InputError(f"observed holds {len(runs)} trajectories: so must t, and any initial.")
    return [_as_trajectory(*run) for run in zip(times, runs, starts, strict=True)]


def _is_nested(t: object) -> bool:
    if isinstance(t, np.ndarray):
        return t.ndim == 2
    return isinstance(t, Sequence) and len(t) > 0 and hasattr(t[0], "__len__")


def _as_trajectory(t: ArrayLike, observed: Mapping[str, ArrayLike], initial: object) -> Trajectory:
    times, values = as_times(t), {}
    if not observed or not all(isinstance(name, str) for name in observed):
        raise InputError("observed must name at least one variable, such as {'x': [...]}.")
    for name, given in observed.items():
        series = values[name] = as_series(given, name)
        if len(series) != len(times):
            raise InputError(f"{name} has {len(series)} values, but t has {len(times)}.")
        if np.isinf(series).any():
            raise InputError(f"{name}[{np.isinf(series).argmax()}] is infinite. Use NaN for a gap.")
        if len(np.unique(times[~np.isnan(series)])) < MIN_SAMPLES:
            raise InputError(f"{name} needs values at {MIN_SAMPLES} or more different times.")
    return Trajectory(times, values, as_numbers(initial, "initial") or None)
