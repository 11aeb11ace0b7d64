"""Each run's constants, summed up by condition. Errors come from the scatter between replicates."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import stdtrit

from physix.errors import InputError
from physix.lab.measuring.runs import matching
from physix.lab.report.quantities import Quantity, Row
from physix.tables.headers import folded, label_and_unit
from physix.tables.runs import TableRun
from physix.wording import listed, quoted

MAX_GROUPS = 12


@dataclass(frozen=True)
class Group:
    name: str
    means: tuple[Quantity, ...]
    """Each with the standard error of the mean, which a lone run lacks."""
    count: int


@dataclass(frozen=True)
class Difference:
    constant: str
    groups: tuple[str, str]
    value: float
    """The second group's mean less the first's."""
    interval: tuple[float, float] | None
    """Welch's, at 95%. None unless each group has two runs."""
    unit: str

    @property
    def text(self) -> str:
        first, second = self.groups
        difference = f"{self.constant}, {second} − {first} = {self.value:.3g} {self.unit}".strip()
        if self.interval is None:
            return f"{difference}, with no replicates for an interval"
        low, high = self.interval
        return f"{difference} (95% interval {low:.3g} to {high:.3g})"


@dataclass(frozen=True)
class Comparison:
    groups: tuple[Group, ...] = ()
    differences: tuple[Difference, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        groups = {
            group.name: {
                mean.name: {"value": mean.value, "error": mean.error, "count": group.count}
                for mean in group.means
            }
            for group in self.groups
        }
        differences = [
            {"constant": each.constant, "groups": list(each.groups), "value": each.value}
            | dict(zip(("low", "high"), each.interval or (None, None), strict=True))
            for each in self.differences
        ]
        return {"groups": groups, "differences": differences}


def group_of(run: TableRun, name: str) -> str:
    """The value that the column `name` has all through the run."""
    labels = {head: value for column in run.columns for head, value in column.conditions.items()}
    for head, value in labels.items():
        if folded(name) in (folded(head), folded(label_and_unit(head)[0])):
            return value.removesuffix(".0")
    if labels:
        heads = listed([*map(quoted, labels)], 9)
        raise InputError(f"No column of labels is headed {quoted(name)}. Give {heads}.", ("group",))
    column = matching(name, run.table.columns)[0]
    if column.levels:
        values = {str(word) for word in column.levels[0][column.levels[1][run.rows]]} - {""}
    else:
        values = {f"{x:g}" for x in column.values[run.rows] if np.isfinite(x)}
    if len(values) != 1:
        raise InputError(
            f"{column} cannot group the runs: it has {len(values)} values in the run "
            f"{quoted(run.label)}, and needs one.",
            ("group",),
        )
    return values.pop()


def check_groups(groups: Sequence[str]) -> None:
    if len({*groups}) > MAX_GROUPS:
        text = f"At most {MAX_GROUPS} groups are compared, not {len({*groups})}."
        raise InputError(text, ("group",))


def compare(rows: Sequence[Row], groups: Sequence[str]) -> Comparison:
    """`groups` names the group of each row. A run that failed is left out."""
    members = defaultdict(list)
    for row, group in zip(rows, groups, strict=True):
        if not row.fault:
            members[group].append([each.value for each in row.quantities])
    tables = {group: np.array(values).T for group, values in members.items()}
    kinds = rows[0].quantities

    def summed_up(group: str) -> Group:
        means = (
            Quantity(kind.name, float(values.mean()), _error_of_mean(values), kind.unit)
            for kind, values in zip(kinds, tables[group], strict=True)
        )
        return Group(group, tuple(means), len(members[group]))

    differences = (
        _difference(kind, (first, second), tables[first][index], tables[second][index])
        for index, kind in enumerate(kinds)
        for first, second in combinations(tables, 2)
    )
    return Comparison(tuple(map(summed_up, tables)), tuple(differences))


def _error_of_mean(values: np.ndarray) -> float | None:
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None


def _difference(
    kind: Quantity, groups: tuple[str, str], first: np.ndarray, second: np.ndarray
) -> Difference:
    value, interval = float(second.mean() - first.mean()), None
    if min(len(first), len(second)) > 1 and (first.std() or second.std()):
        counts = np.array([len(first), len(second)])
        variances = np.array([first.var(ddof=1), second.var(ddof=1)]) / counts
        degrees_of_freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()
        reach = float(stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variances.sum()))
        interval = value - reach, value + reach
    return Difference(kind.name, groups, value, interval, kind.unit)
