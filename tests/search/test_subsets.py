from itertools import combinations, count

import numpy as np
import pytest

from physix import discover, simulate
from physix.search.free.subset_selection import Regression, Scoring


def left_by(columns, target):
    return np.sum((target - columns @ np.linalg.lstsq(columns, target)[0]) ** 2) / (target @ target)


def test_the_beam_finds_the_best_subset_of_each_size_and_its_coefficients():
    random = np.random.default_rng(0)
    columns = random.normal(size=(40, 12)) + random.normal(size=(40, 1))
    columns *= 10.0 ** random.integers(-9, 9, size=12)
    sizes = np.array([2.0, -3.0, 1.5]) / np.abs(columns[:, [1, 4, 9]]).max(axis=0)
    target = columns[:, [1, 4, 9]] @ sizes + random.normal(0, 1e-3, 40)
    regression = Regression(columns.copy(), target, np.ones((12, 2), dtype=np.int64))
    subsets = regression.search(Scoring(np.full(12, 5.0), samples=40, noise=0.0), width=24)

    scaled = columns / np.linalg.norm(columns, axis=0)
    for size in (1, 2, 3):
        least = min(left_by(scaled[:, c], target) for c in combinations(range(12), size))
        found = min(scored.misfit for scored in subsets if len(scored.subset) == size)
        assert found == pytest.approx(0.5 * np.log(least), abs=1e-4)
    solution = regression.solve(min(subsets, key=lambda scored: scored.score(40)).subset)
    assert [solution[term][0] for term in (1, 4, 9)] == pytest.approx(sizes, rel=1e-2, abs=0)


def test_a_constant_inside_a_function_is_placed_between_its_grid_points():
    x, rates, step = np.linspace(0, 1, 50), [1.0, 2.0, 3.0], 1.0
    atoms = [np.stack([np.exp(r * x), step * x * np.exp(r * x)], axis=1) for r in rates]
    regression = Regression(np.hstack(atoms), 5 * np.exp(2.1 * x), np.array([[3, 2]]))
    subsets = regression.search(Scoring(np.zeros(1), samples=50, noise=0.0), width=4)
    size, atom, (move,) = regression.solve(subsets[-1].subset)[0]
    assert (size, rates[atom] + move * step) == pytest.approx((5.0, 2.1), rel=0.01)


def test_a_numerical_failure_loses_only_its_own_candidate(monkeypatch):
    solve, calls = Regression.solve, count()

    def fails_now_and_then(regression, subset):
        if next(calls) % 3 == 0:
            raise np.linalg.LinAlgError("Singular matrix")
        return solve(regression, subset)

    monkeypatch.setattr(Regression, "solve", fails_now_and_then)
    t = np.linspace(0, 10, 60)
    x = simulate("x' = 2 - 0.03*x**3", {}, {"x": 0.0}, t).values["x"]
    assert discover(t, {"x": x}, effort=0.3).match > 0.9999
    assert next(calls) > 3
