"""Measured values over time: as callers give them, checked, and matched by a curve."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from physix.errors import InputError
from physix.numerics.integrate import bridged
from physix.signals.thinning import Thinned, block_means, thin


@dataclass(frozen=True, eq=False)
class Trajectory:
    """One experiment. `t` never falls, and each array has its shape."""

    t: np.ndarray
    values: Mapping[str, np.ndarray]
    """NaN where a variable was not measured."""
    initial: Mapping[str, float] | None = None
    """The exact state at `t[0]` where it is known. Otherwise a fit has to find it."""
    inputs: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Measured drives. Each is linear between its samples, and across any NaN."""
    sigma: Mapping[str, np.ndarray] = field(default_factory=dict)
    """The standard uncertainty of each of `values` for which it is known."""

    def rows(self, rows: slice | np.ndarray) -> Trajectory:
        """Only those samples. The start is still known if the first one is among them."""
        t = self.t[rows]
        inputs = {name: bridged(self.t, u)[rows] for name, u in self.inputs.items()}
        values, sigma = ({x: y[rows] for x, y in of.items()} for of in (self.values, self.sigma))
        initial = self.initial if len(t) and t[0] == self.t[0] else None
        return Trajectory(t, values, initial, inputs, sigma)

    def averaged(self, rows: np.ndarray) -> Trajectory:
        """Only those samples, each as the mean of those that are left out around it."""
        if len(rows) == len(self.t):
            return self
        blocks = {x: block_means(self.t, y, rows) for x, y in self.values.items()}
        return Trajectory(
            self.t[rows],
            {x: means for x, (means, _) in blocks.items()},
            self.initial,
            {u: block_means(self.t, bridged(self.t, y), rows)[0] for u, y in self.inputs.items()},
            {x: sigma[rows] / np.sqrt(blocks[x][1]) for x, sigma in self.sigma.items()},
        )

    def thinning(self, **limits: Any) -> Thinned:
        """The rows that `thin` keeps, with those `limits`."""
        drives = [bridged(self.t, u) for u in self.inputs.values()]
        inputs = np.column_stack(drives) if drives else None
        return thin(self.t, np.column_stack([*self.values.values()]), inputs, **limits)

    def to_dict(self) -> dict[str, Any]:
        optional = {"inputs": self.inputs, "sigma": self.sigma}
        return {
            "t": self.t.tolist(),
            "values": _listed(self.values),
            "initial": None if self.initial is None else dict(self.initial),
            **{key: _listed(columns) for key, columns in optional.items() if columns},
        }


def _listed(columns: Mapping[str, np.ndarray]) -> dict[str, list[float | None]]:
    """JSON has no NaN."""
    return {name: np.where(np.isnan(y), None, y).tolist() for name, y in columns.items()}  # type: ignore[call-overload]


def r_squared(observed: np.ndarray, predicted: np.ndarray) -> float:
    """R² outside any gaps, clipped to [0, 1]. Constant data is matched only by that constant."""
    if (gaps := np.isnan(observed)).any():
        return 0.0 if gaps.all() else r_squared(observed[~gaps], predicted[~gaps])
    # Dividing by the largest value first keeps squares finite in any units.
    scale = float(np.abs(observed).max()) or 1.0
    with np.errstate(over="ignore", invalid="ignore"):
        error = (predicted - observed) / scale
        residual = float(error @ error)
    deviation = (observed - observed.mean()) / scale
    total = max(float(deviation @ deviation), 1e-24 * len(observed))
    return 1.0 - residual / total if residual < total else 0.0


def match(observed: Mapping[str, np.ndarray], predicted: Mapping[str, np.ndarray]) -> float:
    """The clipped R² of each observed variable, averaged."""
    return sum(r_squared(y, predicted[name]) for name, y in observed.items()) / len(observed)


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


def as_series(values: ArrayLike, name: str) -> np.ndarray:
    """A fresh one-dimensional array of floats, which may hold NaN."""
    try:
        series = np.asarray(values)
        if series.dtype.kind != "O":
            series = series.astype(float, casting="same_kind")
        elif hasattr(values, "to_numpy"):  # pandas has a gap of its own.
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
    if getattr(getattr(values, "dtype", None), "kind", "") in ("m", "M"):
        raise InputError("t must be numbers. With pandas, use (t - t.min()).dt.total_seconds().")
    t = as_series(values, "t")
    if (
        math.isfinite(float(t[-1]) - float(t[0]))
        and np.count_nonzero(t[1:] >= t[:-1]) == len(t) - 1
    ):
        return t
    if not np.isfinite(t).all():
        raise InputError(f"t[{np.isfinite(t).argmin()}] is not a finite number.")
    i = int((t[1:] < t[:-1]).argmax())
    raise InputError(f"t falls from {t[i]:g} to {t[i + 1]:g} at index {i + 1}. Sort it by time.")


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


def as_inputs(t: np.ndarray, inputs: object) -> dict[str, np.ndarray]:
    """Each with a value at every time. One number stands for an input that never changes."""
    checked = {}
    for name, given in _as_columns(inputs, "inputs").items():
        series = _as_column(t, given, name, spread=True)
        if np.isnan(series).all():
            raise InputError(f"The input {name} has no values.")
        checked[name] = bridged(t, series)
    return checked


def as_trajectories(
    t: Times,
    observed: Observed,
    initial: object = None,
    inputs: object = None,
    sigma: object = None,
) -> list[Trajectory]:
    """From one `observed` or a list of them. Each other argument is one for all, or a list too."""
    runs = [observed] if _has_columns(observed) else observed
    if not isinstance(runs, Sequence) or not runs or not all(map(_has_columns, runs)):
        raise InputError("observed must map each variable to its values, such as {'x': [...]}.")
    each: dict[str, Any] = {"t": t if runs is observed and _is_nested(t) else [t] * len(runs)}
    for role, given in {"initial": initial, "inputs": inputs, "sigma": sigma}.items():
        each[role] = given if isinstance(given, list | tuple) else [given] * len(runs)
    if uneven := [role for role, given in each.items() if len(given) != len(runs)]:
        raise InputError(f"observed holds {len(runs)} trajectories: so must {uneven[0]}.")
    parts = zip(runs, *each.values(), strict=True)
    trajectories = [_as_trajectory(len(runs) == 1, *run) for run in parts]
    for role in ("inputs", "sigma"):
        if len({frozenset(getattr(run, role)) for run in trajectories}) > 1:
            raise InputError(f"{role} must have the same names in every trajectory.")
    return trajectories


def _is_nested(t: object) -> bool:
    if isinstance(t, np.ndarray):
        return t.ndim == 2
    return isinstance(t, Sequence) and len(t) > 0 and hasattr(t[0], "__len__")


def _has_columns(table: object) -> bool:
    return isinstance(table, Mapping) or hasattr(table, "columns")


def _as_columns(table: Any, role: str) -> dict[str, Any]:
    if table is None:
        return {}
    names: list[Any] = list(getattr(table, "columns", table)) if _has_columns(table) else [None]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{role} must map names to values, such as {{'x': [...]}}.")
    if len(set(names)) < len(names):
        raise InputError(f"{role} has two columns named {max(names, key=names.count)}.")
    return {name: table[name] for name in names}


def _as_column(t: np.ndarray, given: Any, name: str, spread: bool = False) -> np.ndarray:
    series = as_series(np.full(len(t), given) if spread and np.isscalar(given) else given, name)
    if len(series) != len(t):
        raise InputError(f"{name} has {len(series)} values, but t has {len(t)}.")
    if np.isinf(series).any():
        raise InputError(f"{name}[{np.isinf(series).argmax()}] is infinite. Use NaN for a gap.")
    return series


def _as_trajectory(
    alone: bool, observed: Columns, t: ArrayLike, initial: object, inputs: object, sigma: object
) -> Trajectory:
    times = as_times(t)
    values = {x: _as_column(times, y, x) for x, y in _as_columns(observed, "observed").items()}
    if not values:
        raise InputError("observed must name at least one variable, such as {'x': [...]}.")
    # A column may be blank in one run of several, as it may be left out.
    values = {x: y for x, y in values.items() if alone or not np.isnan(y).all()} or values
    for name, series in values.items():
        if len(np.unique(times[~np.isnan(series)])) < MIN_SAMPLES:
            raise InputError(f"{name} needs values at {MIN_SAMPLES} or more different times.")
    drives, uncertainties = as_inputs(times, inputs), {}
    if both := [name for name in drives if name in values]:
        raise InputError(f"{both[0]} is both observed and an input. Leave it out of one of them.")
    for name, given in _as_columns(sigma, "sigma").items():
        if name not in values:
            raise InputError(f"sigma names {name!r:.40}, which is not observed.")
        series = uncertainties[name] = _as_column(times, given, f"The sigma of {name}", spread=True)
        if not (series[~np.isnan(values[name])] > 0).all():
            raise InputError(f"The sigma of {name} must be above 0 wherever {name} has a value.")
    start = as_numbers(initial, "initial") or None
    return Trajectory(times, values, start, drives, uncertainties)
