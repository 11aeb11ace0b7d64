"""Whether the probabilities mean what they say: of the answers given at 90%, are 90% right?

python -m benchmarks.reliability [--cases 300] [--plot docs/reliability.png]
"""

import argparse
from concurrent.futures import Executor
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import binomtest

from benchmarks.reliability import FIRST_UNSEEN, case
from physix.search import warm_up
from physix.search.discover import search
from physix.search.workers import process_pool
from physix.selection.conclusion import conclude
from physix.selection.dataset import Dataset

EDGES = (0.0, 0.5, 0.7, 0.85, 0.95, 0.99, 1.0)
SETTINGS = ("With the field", "With no field")


def trial(seed: int) -> list[tuple[float, bool, bool, bool]]:
    """For each setting: the probability, and whether it is right, in the first three, and sure."""
    posed = case(seed)
    ranking = search([posed.run], units=posed.units).ranking
    assert ranking
    outcomes = []
    for field in (posed.field, None):
        found = conclude(ranking, Dataset([posed.run], posed.units), field)
        assert found
        right = [posed.is_answered_by(answer) for answer in ranking.answers(field)[:3]]
        outcomes.append((found.probability, right[0], any(right), not found.doubts))
    return outcomes


def binned(probability: np.ndarray, right: np.ndarray) -> list[tuple[float, int, int]]:
    """For each range of probability that has answers: their mean, the right ones, and all."""
    inside = [(low < probability) & (probability <= high) for low, high in pairwise(EDGES)]
    return [(probability[i].mean(), int(right[i].sum()), int(i.sum())) for i in inside if i.any()]


def plot(tables: list[list[tuple[float, int, int]]], path: Path) -> None:
    figure = Figure(figsize=(5, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0.3, 1], [0.3, 1], "--", color="grey", label="Exactly as stated")
    for setting, table in zip(SETTINGS, tables, strict=True):
        stated = [mean for mean, _, _ in table]
        shares = np.array([right / count for _, right, count in table])
        ends = np.array([binomtest(right, count).proportion_ci() for _, right, count in table])
        axes.errorbar(stated, shares, abs(ends.T - shares), fmt="o", capsize=3, label=setting)
    axes.set(xlabel="Stated probability", ylabel="Share of right answers, with its 95% interval")
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=FIRST_UNSEEN)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.cases)
    warm_up()
    workers: Executor = process_pool(arguments.workers, warm_up)
    outcomes = np.array(list(workers.map(trial, seeds)))

    tables = []
    for setting, table in zip(SETTINGS, outcomes.transpose(1, 2, 0), strict=True):
        probability, right, in_three, sure = table[0], *table[1:].astype(bool)
        print(
            f"\n{setting}, of {len(right)}: {right.sum()} right, {(right & sure).sum()} of them "
            f"with no doubt; {in_three.sum()} in the first three; "
            f"{(~right & sure).sum()} wrong with no doubt"
        )
        tables.append(binned(probability, right))
        for mean, count_right, count in tables[-1]:
            print(f"  stated {mean:6.1%}   right {count_right / count:6.1%} of {count}")
    if arguments.plot:
        plot(tables, arguments.plot)


if __name__ == "__main__":
    main()
