"""A time that is spread over several columns: year and month, or minutes and seconds."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from physix.tables.stamps import past_midnight
from physix.tables.table import Column
from physix.tables.units import SECONDS, time_unit

# The most that each field of a date or clock can hold.
_FIELDS = {"year": np.inf, "month": 12, "d": 31, "h": 24, "min": 60, "s": 60, "ms": 999}


def fields_among(columns: Sequence[Column]) -> dict[str, Column]:
    """By unit, coarsest first. Each holds whole numbers, and the next what is left over."""
    by_unit = {_unit(column): column for column in reversed(columns)}
    fields: dict[str, Column] = {}
    for coarse, fine in pairwise(_FIELDS):
        if coarse in by_unit and fine in by_unit and (not fields or coarse in fields):
            whole, rest = by_unit[coarse].values, by_unit[fine].values
            if not (whole % 1 > 0).any() and not ((rest < 0) | (rest > _FIELDS[fine])).any():
                fields |= {coarse: by_unit[coarse], fine: by_unit[fine]}
    return fields if len(fields) < len(columns) else {}


def _unit(column: Column) -> str:
    if column.cells.stamps:
        return column.unit if column.unit == "d" else ""
    if column.is_time_by_name or not column.header:
        return column.unit
    # Beside minutes, a lone h or s is no height or distance if it holds whole numbers.
    is_lone = column.label in ("h", "s") and not column.unit and not (column.values % 1 > 0).any()
    return time_unit(column.label) * is_lone


def total(fields: dict[str, Column]) -> tuple[np.ndarray, str]:
    """With its unit: the finest, but seconds rather than milliseconds."""
    *coarser, finest = fields
    parts = {unit: _carried_down(fields[unit].values) for unit in coarser}
    parts[finest] = fields[finest].values
    if "month" in parts:
        years = parts.pop("year", 2001) + (parts.pop("month") - 1) / 12
        if not parts:
            return years, "year"
        months = np.nan_to_num((years - 1970) * 12).round().astype(int).astype("datetime64[M]")
        days = months.astype("datetime64[D]").astype(float) + parts["d"]
        days[np.isnan(years)] = np.nan
        parts["d"] = days - np.nanmin(days)
    seconds = np.sum([values * SECONDS[unit] for unit, values in parts.items()], axis=0)
    unit = finest.replace("ms", "s")
    return past_midnight(seconds, [SECONDS["d"]] * (coarser[0] == "h")) / SECONDS[unit], unit


def _carried_down(values: np.ndarray) -> np.ndarray:
    """People write the minute only where it changes."""
    rows = np.where(np.isfinite(values), np.arange(len(values)), 0)
    return values[np.maximum.accumulate(rows)]
