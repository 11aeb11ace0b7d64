"""Comparing the runs' constants between groups of replicates, such as treated and untreated.

Each group gets the mean of each constant, and each pair of groups gets their difference, with
Welch's t interval. The errors come from the scatter between replicates, and not from the fits.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import stdtrit

from physix.errors import InputError
from physix.lab.measuring.column_lookup import matching
from physix.lab.report.quantities import Quantity
from physix.lab.report.rows import Row
from physix.tables.headers import folded, label_and_unit
from physix.tables.runs import TableRun
from physix.wording import listed, quoted

_MAX_GROUPS = 12


@dataclass(frozen=True)
class Group:
    name: str
    means: tuple[Quantity, ...]
    """Each has the standard error of the mean, unless the group has only one run."""
    count: int
    """The number of its runs."""

    def to_dict(self) -> dict[str, Any]:
        return {
            mean.name: {"value": mean.value, "error": mean.error, "count": self.count}
            for mean in self.means
        }


@dataclass(frozen=True)
class Difference:
    constant: str
    groups: tuple[str, str]
    value: float
    """The second group's mean less the first's."""
    interval: tuple[float, float] | None
    """Its 95% confidence interval. None if a group has only one run, or neither has any scatter."""
    unit: str

    @property
    def text(self) -> str:
        first, second = self.groups
        difference = f"{self.constant}, {second} − {first} = {self.value:.3g} {self.unit}".strip()
        if self.interval is None:
            return f"{difference}, with no replicates for an interval"
        low, high = self.interval
        return f"{difference} (95% interval {low:.3g} to {high:.3g})"

    def to_dict(self) -> dict[str, Any]:
        low, high = self.interval or (None, None)
        return {
            "constant": self.constant,
            "groups": list(self.groups),
            "value": self.value,
            "low": low,
            "high": high,
        }


@dataclass(frozen=True)
class Comparison:
    groups: tuple[Group, ...] = ()
    differences: tuple[Difference, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "groups": {group.name: group.to_dict() for group in self.groups},
            "differences": [difference.to_dict() for difference in self.differences],
        }


def group_of(run: TableRun, name: str) -> str:
    """The one value that the column `name` has for this run. Raises `InputError` if it has none."""
    # A table with a run in each row, such as a well and its strain, has labels beside each run.
    labels: dict[str, str] = {}
    for column in run.columns:
        labels.update(column.conditions)
    if labels:
        return _group_from_labels(labels, name)
    return _group_from_column(run, name)


def _group_from_labels(labels: Mapping[str, str], name: str) -> str:
    for header, label in labels.items():
        without_unit, _ = label_and_unit(header)
        if folded(name) in (folded(header), folded(without_unit)):
            return label.removesuffix(".0")
    headers = listed([quoted(header) for header in labels], 9)
    raise InputError(f"No column of labels is headed {quoted(name)}. Give {headers}.", ("group",))


def _group_from_column(run: TableRun, name: str) -> str:
    column = matching(name, run.table.columns)[0]
    if column.levels:
        words, word_of_row = column.levels
        values = {str(word) for word in words[word_of_row[run.rows]]} - {""}
    else:
        values = {f"{number:g}" for number in column.values[run.rows] if np.isfinite(number)}
    if len(values) != 1:
        raise InputError(
            f"{column} cannot group the runs: it has {len(values)} values in the run "
            f"{quoted(run.label)}, and needs one.",
            ("group",),
        )
    return values.pop()


def check_groups(groups: Sequence[str]) -> None:
    """Raises `InputError` if the runs, whose groups these are, fall into too many."""
    count = len(set(groups))
    if count > _MAX_GROUPS:
        raise InputError(f"At most {_MAX_GROUPS} groups are compared, not {count}.", ("group",))


def compare(rows: Sequence[Row], groups: Sequence[str]) -> Comparison:
    """`groups` names the group of each row. A run that failed is left out."""
    members: dict[str, list[Row]] = {}
    for row, group in zip(rows, groups, strict=True):
        if not row.fault:
            members.setdefault(group, []).append(row)

    differences = []
    for index, quantity in enumerate(rows[0].quantities):
        for first, second in combinations(members, 2):
            first_values = _column(members[first], index)
            second_values = _column(members[second], index)
            value = float(second_values.mean() - first_values.mean())
            margin = _welch_margin(first_values, second_values)
            interval = None if margin is None else (value - margin, value + margin)
            differences.append(
                Difference(quantity.name, (first, second), value, interval, quantity.unit)
            )
    means = tuple(_group(name, group_rows) for name, group_rows in members.items())
    return Comparison(means, tuple(differences))


def _column(rows: Sequence[Row], index: int) -> np.ndarray:
    """Each row's value of one quantity."""
    return np.array([row.quantities[index].value for row in rows])


def _group(name: str, rows: Sequence[Row]) -> Group:
    means = []
    for index, quantity in enumerate(rows[0].quantities):
        values = _column(rows, index)
        mean = float(values.mean())
        means.append(Quantity(quantity.name, mean, _error_of_mean(values), quantity.unit))
    return Group(name, tuple(means), count=len(rows))


def _error_of_mean(values: np.ndarray) -> float | None:
    if len(values) < 2:
        return None
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def _welch_margin(first: np.ndarray, second: np.ndarray) -> float | None:
    """Half the width of the 95% interval for the difference of two means, by Welch's t-test."""
    if len(first) < 2 or len(second) < 2 or (first.std() == 0 and second.std() == 0):
        return None
    counts = np.array([len(first), len(second)])
    variances_of_means = np.array([first.var(ddof=1), second.var(ddof=1)]) / counts
    variance = variances_of_means.sum()
    # The Welch–Satterthwaite equation.
    degrees_of_freedom = variance**2 / (variances_of_means**2 / (counts - 1)).sum()
    t_quantile = stdtrit(degrees_of_freedom, 0.975)
    return float(t_quantile * np.sqrt(variance))
