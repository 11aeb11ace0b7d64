import numpy as np
import pytest

from physix.numerics.r_squared import r_squared
from physix.signals.thinning import MAX_POINTS, USUAL_POINTS, merge_repeats, thin

T = np.linspace(0, 1, 300_000)
NOISE = np.random.default_rng(0).normal(0, 0.02, len(T))


@pytest.mark.parametrize(
    "y",
    [
        np.sin(2 * np.pi * 2500 * T),
        np.exp(-200 * T) * np.sin(2 * np.pi * 3000 * T),
        np.sin(2 * np.pi * 3 * T) + 0.3 * np.sin(2 * np.pi * 2000 * T),
    ],
    ids=["many cycles", "a brief ring", "a ripple"],
)
def test_lines_through_the_kept_rows_redraw_the_oscillation(y):
    rows = thin(T, (y + NOISE)[:, None]).rows
    assert len(rows) <= MAX_POINTS + 1
    assert r_squared(y, np.interp(T, T[rows], y[rows])) > 0.995


def test_a_slow_noisy_curve_is_thinned_to_the_usual_size_and_keeps_its_ends():
    rows = thin(T, (np.exp(-3 * T) + 10 * NOISE)[:, None]).rows
    assert len(rows) == pytest.approx(USUAL_POINTS, abs=1)
    assert (rows[0], rows[-1]) == (0, len(T) - 1)


def test_more_cycles_than_can_be_drawn_are_reported():
    assert not thin(T, np.sin(2 * np.pi * 30_000 * T)[:, None]).resolved


def test_a_column_that_is_seldom_measured_keeps_its_samples():
    seldom = np.where(np.arange(len(T)) % 7001 == 13, T, np.nan)
    rows = thin(T, np.column_stack([np.exp(-T), seldom])).rows
    assert np.isfinite(seldom[rows]).sum() == np.isfinite(seldom).sum()


def test_lines_through_the_kept_rows_redraw_the_steps_of_an_input():
    u = 1.0 * ((T > 0.30001) & (T < 0.30009)) + (T > 0.7)
    rows = thin(T, np.exp(-T)[:, None], u[:, None]).rows
    assert len(rows) < 2 * USUAL_POINTS
    assert np.interp(T, T[rows], u[rows]) == pytest.approx(u)


def test_a_beginning_is_drawn_well_where_the_whole_cannot_be():
    y = np.sin(2 * np.pi * 2000 * T)
    rows = thin(T, y[:, None], usual=1000, most=3000, beginning=True).rows
    assert len(rows) == 3000
    assert r_squared(y[: rows[-1]], np.interp(T[: rows[-1]], T[rows], y[rows])) > 0.995


def test_repeated_times_are_averaged_over_the_values_that_were_measured():
    values = np.array([[1, np.nan], [3, 5], [4, np.nan]])
    t, means = merge_repeats(np.array([0.0, 0, 1]), values)
    assert t.tolist() == [0, 1]
    np.testing.assert_array_equal(means, [[2, 5], [4, np.nan]])
