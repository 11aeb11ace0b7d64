"""Checking the times, columns and numbers that callers pass to `simulate`, `fit` and `discover`.

Each `as_...` function returns its argument in the form that the code uses, or raises `InputError`.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from physix.errors import InputError
from physix.numerics.integration.inputs import fill_gaps
from physix.numerics.trajectory import Trajectory

MAX_SAMPLES = 2_000_000
MIN_SAMPLES = 3

Times = ArrayLike | Sequence[ArrayLike]
Columns = Mapping[str, ArrayLike]
"""Or a DataFrame."""
Observed = Columns | Sequence[Columns]


def as_number(value: object, role: str, name: str) -> float:
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{role} {name} must be a finite number, not {str(value)[:40]!r}.")
    return number


def as_numbers(values: object, role: str) -> dict[str, float]:
    if values is None:
        return {}
    if not hasattr(values, "items"):
        raise InputError(f"{role} must map names to numbers, such as {{'k': 4.0}}.")
    return {name: as_number(value, f"In {role},", name) for name, value in values.items()}


def as_units(units: object) -> Mapping[str, str]:
    if not isinstance(units, Mapping) or not all(isinstance(u, str) for u in units.values()):
        raise InputError("units must map names to text, such as {'t': 's', 'x': 'm'}.")
    return units


def as_series(values: ArrayLike, name: str) -> np.ndarray:
    """A fresh one-dimensional array of floats, which may hold NaN."""
    try:
        series = np.asarray(values)
        if series.dtype.kind != "O":
            series = series.astype(float, casting="same_kind")
        elif hasattr(values, "to_numpy"):  # pandas has a missing value of its own.
            series = values.to_numpy(na_value=np.nan).astype(float)
        else:
            series = series.astype(float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name} must be a list or array of real numbers.") from None
    if series.ndim != 1 or not len(series):
        raise InputError(f"{name} must be a flat list of numbers; its shape is {series.shape}.")
    if len(series) > MAX_SAMPLES:
        raise InputError(f"{name} has {len(series):,} samples; the limit is {MAX_SAMPLES:,}.")
    return series


def as_times(values: ArrayLike) -> np.ndarray:
    """Finite, and never falling."""
    kind = getattr(getattr(values, "dtype", None), "kind", "")
    if kind in ("m", "M"):  # NumPy's durations and dates.
        raise InputError("t must be numbers. With pandas, use (t - t.min()).dt.total_seconds().")
    t = as_series(values, "t")
    # A NaN fails every comparison, so these two checks cover all the values.
    is_sorted = np.count_nonzero(t[1:] >= t[:-1]) == len(t) - 1
    if is_sorted and math.isfinite(float(t[-1]) - float(t[0])):
        return t
    if not np.isfinite(t).all():
        raise InputError(f"t[{np.isfinite(t).argmin()}] is not a finite number.")
    i = int((t[1:] < t[:-1]).argmax())
    raise InputError(f"t falls from {t[i]:g} to {t[i + 1]:g} at index {i + 1}. Sort it by time.")


def as_inputs(t: np.ndarray, inputs: object) -> dict[str, np.ndarray]:
    """Each with a value at every time. One number stands for an input that never changes."""
    checked = {}
    for name, given in _as_columns(inputs, "inputs").items():
        series = _as_column(t, given, name, may_be_scalar=True)
        if np.isnan(series).all():
            raise InputError(f"The input {name} has no values.")
        checked[name] = fill_gaps(t, series)
    return checked


def require_inputs(needed: Iterable[str], given: Collection[str]) -> None:
    missing = [name for name in needed if name not in given]
    if missing:
        raise InputError(f"inputs needs the values of {', '.join(missing)} at each time in t.")


def as_trajectories(
    t: Times,
    observed: Observed,
    initial: object = None,
    inputs: object = None,
    sigma: object = None,
) -> list[Trajectory]:
    """From one `observed` or a list of them. Each other argument is one for all, or a list too."""
    is_one_table = _has_columns(observed)
    tables = [observed] if is_one_table else observed
    if not isinstance(tables, Sequence) or not tables or not all(map(_has_columns, tables)):
        raise InputError("observed must map each variable to its values, such as {'x': [...]}.")

    run_count = len(tables)
    by_run: dict[str, Any] = {"t": t if not is_one_table and _is_nested(t) else [t] * run_count}
    for role, given in {"initial": initial, "inputs": inputs, "sigma": sigma}.items():
        by_run[role] = given if isinstance(given, list | tuple) else [given] * run_count
    for role, given in by_run.items():
        if len(given) != run_count:
            raise InputError(f"observed holds {run_count} trajectories: so must {role}.")

    each_run = zip(tables, *by_run.values(), strict=True)
    is_alone = run_count == 1
    trajectories = [_as_trajectory(is_alone, *arguments) for arguments in each_run]
    for role in ("inputs", "sigma"):
        if len({frozenset(getattr(run, role)) for run in trajectories}) > 1:
            raise InputError(f"{role} must have the same names in every trajectory.")
    return trajectories


def _as_trajectory(
    is_alone: bool, observed: Columns, t: ArrayLike, initial: object, inputs: object, sigma: object
) -> Trajectory:
    times = as_times(t)
    values = {x: _as_column(times, y, x) for x, y in _as_columns(observed, "observed").items()}
    if not values:
        raise InputError("observed must name at least one variable, such as {'x': [...]}.")
    # A column may be blank in one run of several, as it may be left out.
    filled = {name: y for name, y in values.items() if not np.isnan(y).all()}
    if filled and not is_alone:
        values = filled
    for name, y in values.items():
        if len(np.unique(times[~np.isnan(y)])) < MIN_SAMPLES:
            raise InputError(f"{name} needs values at {MIN_SAMPLES} or more different times.")

    drives = as_inputs(times, inputs)
    for name in drives:
        if name in values:
            raise InputError(f"{name} is both observed and an input. Leave it out of one of them.")
    sigmas = _as_sigmas(times, sigma, values)
    start = as_numbers(initial, "initial") or None
    return Trajectory(times, values, start, drives, sigmas)


def _as_sigmas(
    t: np.ndarray, sigma: object, values: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    sigmas = {}
    for name, given in _as_columns(sigma, "sigma").items():
        if name not in values:
            raise InputError(f"sigma names {name!r:.40}, which is not observed.")
        sigmas[name] = _as_column(t, given, f"The sigma of {name}", may_be_scalar=True)
        is_measured = ~np.isnan(values[name])
        if not (sigmas[name][is_measured] > 0).all():
            raise InputError(f"The sigma of {name} must be above 0 wherever {name} has a value.")
    return sigmas


def _is_nested(t: object) -> bool:
    if isinstance(t, np.ndarray):
        return t.ndim == 2
    return isinstance(t, Sequence) and len(t) > 0 and hasattr(t[0], "__len__")


def _has_columns(table: object) -> bool:
    return isinstance(table, Mapping) or hasattr(table, "columns")


def _as_columns(table: Any, role: str) -> dict[str, Any]:
    if table is None:
        return {}
    names = list(getattr(table, "columns", table)) if _has_columns(table) else None
    if names is None or not all(isinstance(name, str) for name in names):
        raise InputError(f"{role} must map names to values, such as {{'x': [...]}}.")
    if len(set(names)) < len(names):
        raise InputError(f"{role} has two columns named {max(names, key=names.count)}.")
    return {name: table[name] for name in names}


def _as_column(t: np.ndarray, given: Any, name: str, may_be_scalar: bool = False) -> np.ndarray:
    if may_be_scalar and np.isscalar(given):
        given = np.full(len(t), given)
    series = as_series(given, name)
    if len(series) != len(t):
        raise InputError(f"{name} has {len(series)} values, but t has {len(t)}.")
    if np.isinf(series).any():
        raise InputError(f"{name}[{np.isinf(series).argmax()}] is infinite. Use NaN for a gap.")
    return series
