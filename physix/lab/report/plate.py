"""Many runs that each have their own constants: a short summary, and a map if they are wells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from physix.lab.report.quantities import Row
from physix.wording import counted, listed

_WELL = re.compile(r"(?:.*[ ,'])?([A-P])0?(\d\d?)'?")
_FEWEST_WELLS = 6


@dataclass(frozen=True)
class PlateMap:
    name: str
    unit: str
    rows: tuple[str, ...]
    columns: tuple[int, ...]
    values: np.ndarray
    """Shape (rows, columns). NaN where a well failed or was not read."""
    failed: np.ndarray

    @property
    def caption(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def shares(self) -> np.ndarray:
        """Each value's place between the lowest and the highest, from 0 to 1."""
        low, high = np.nanmin(self.values), np.nanmax(self.values)
        return (self.values - low) / ((high - low) or 1.0)

    def cell(self, row: int, column: int) -> str:
        value = self.values[row, column]
        return f"{value:.3g}" if np.isfinite(value) else "×" if self.failed[row, column] else ""


def plate_maps(rows: Sequence[Row]) -> list[PlateMap]:
    """One for each quantity. Empty unless every run is a different well, such as B7."""
    found = [_WELL.fullmatch(row.run) for row in rows]
    wells = [(match[1], int(match[2])) for match in found if match]
    if len({*wells}) < max(len(rows), _FEWEST_WELLS) or all(row.fault for row in rows):
        return []
    letters, numbers = (tuple(sorted({*each})) for each in zip(*wells, strict=True))
    places = tuple(np.transpose([(letters.index(a), numbers.index(n)) for a, n in wells]))
    failed = np.zeros((len(letters), len(numbers)), bool)
    failed[places] = [bool(row.fault) for row in rows]
    maps = []
    for index, kind in enumerate(rows[0].quantities):
        values = np.full(failed.shape, np.nan)
        values[places] = [np.nan if row.fault else row.quantities[index].value for row in rows]
        maps.append(PlateMap(kind.name, kind.unit, letters, numbers, values, failed))
    return maps


def summary(rows: Sequence[Row]) -> list[str]:
    """How many runs were fitted, and the median and range of each quantity among those."""
    good = [row for row in rows if not row.fault]
    if not good:
        return [f"None of the {counted(len(rows), 'run')} could be fitted."]
    match = np.median([row.match for row in good])
    lines = [f"{len(good)} of {counted(len(rows), 'run')} fitted, at a median R² of {match:.4f}."]
    for kinds in zip(*(row.quantities for row in good), strict=True):
        low, middle, high = np.quantile([each.value for each in kinds], (0, 0.5, 1))
        median = f"{middle:.4g} {kinds[0].unit}".strip()
        lines.append(f"{kinds[0].name}: median {median}, from {low:.4g} to {high:.4g}.")
    return lines


def failures(rows: Sequence[Row]) -> str:
    failed = [row.run for row in rows if row.fault]
    return f"{counted(len(failed), 'run')} failed: {listed(failed, 12)}" if failed else ""
