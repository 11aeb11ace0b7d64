"""Many runs that each have their own constants: a short summary, and a map if they are wells.

The wells of a microplate are named by a letter for the row and a number for the column, as B7 is.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from physix.lab.report.quantities import with_unit_in_brackets
from physix.lab.report.rows import Row
from physix.wording import counted, listed

# A run's label that ends in the name of a well: `B7`, `B07`, `plate.csv, B7` or `Well 'B7'`.
_WELL = re.compile(r"(?:.*[ ,'])?(?P<letter>[A-P])0?(?P<number>\d\d?)'?")
_MIN_WELLS = 6


class _Well(NamedTuple):
    letter: str
    number: int


@dataclass(frozen=True)
class PlateMap:
    """The values of one quantity, laid out as the wells are."""

    name: str
    unit: str
    rows: tuple[str, ...]
    """The letters of the plate's rows."""
    columns: tuple[int, ...]
    """The numbers of the plate's columns."""
    values: np.ndarray
    """Shape (rows, columns). NaN where a well failed or was not read."""
    failed: np.ndarray
    """Shape (rows, columns). True where a well was read, and its fit is not to be used."""

    @property
    def caption(self) -> str:
        return with_unit_in_brackets(self.name, self.unit)

    @property
    def shares(self) -> np.ndarray:
        """Each value's place between the lowest and the highest, from 0 to 1."""
        lowest = np.nanmin(self.values)
        span = np.nanmax(self.values) - lowest
        return (self.values - lowest) / (span or 1.0)

    def cell(self, row: int, column: int) -> str:
        """The value at those indices, or a cross if that well failed, or else nothing."""
        value = self.values[row, column]
        if np.isfinite(value):
            return f"{value:.3g}"
        return "×" if self.failed[row, column] else ""


def plate_maps(rows: Sequence[Row]) -> list[PlateMap]:
    """A map for each quantity. Empty unless every run is a different well, and some were fitted."""
    row_by_well = _by_well(rows)
    if len(row_by_well) < _MIN_WELLS or all(row.fault for row in rows):
        return []
    letters = tuple(sorted({well.letter for well in row_by_well}))
    numbers = tuple(sorted({well.number for well in row_by_well}))
    quantities = rows[0].quantities

    failed = np.zeros((len(letters), len(numbers)), bool)
    values = np.full((len(quantities), len(letters), len(numbers)), np.nan)
    for well, row in row_by_well.items():
        i = letters.index(well.letter)
        j = numbers.index(well.number)
        if row.fault:
            failed[i, j] = True
        else:
            values[:, i, j] = [quantity.value for quantity in row.quantities]
    return [
        PlateMap(quantity.name, quantity.unit, letters, numbers, grid, failed)
        for quantity, grid in zip(quantities, values, strict=True)
    ]


def _by_well(rows: Sequence[Row]) -> dict[_Well, Row]:
    """Empty if any run is not a well, or if two are the same well."""
    row_by_well = {}
    for row in rows:
        match = _WELL.fullmatch(row.run)
        if match:
            row_by_well[_Well(match["letter"], int(match["number"]))] = row
    return row_by_well if len(row_by_well) == len(rows) else {}


def summary(rows: Sequence[Row]) -> list[str]:
    """How many runs were fitted, and the median and range of each quantity among those."""
    fitted = [row for row in rows if not row.fault]
    runs = counted(len(rows), "run")
    if not fitted:
        return [f"None of the {runs} could be fitted."]

    median_match = np.median([row.match for row in fitted])
    lines = [f"{len(fitted)} of {runs} fitted, at a median R² of {median_match:.4f}."]
    for index, quantity in enumerate(fitted[0].quantities):
        values = [row.quantities[index].value for row in fitted]
        lowest, median, highest = np.quantile(values, (0, 0.5, 1))
        amount = f"{median:.4g} {quantity.unit}".strip()
        lines.append(f"{quantity.name}: median {amount}, from {lowest:.4g} to {highest:.4g}.")
    return lines


def failures(rows: Sequence[Row]) -> str:
    """Such as `2 runs failed: A1 and B1`. Empty if none did."""
    failed = [row.run for row in rows if row.fault]
    return f"{counted(len(failed), 'run')} failed: {listed(failed, 12)}" if failed else ""
