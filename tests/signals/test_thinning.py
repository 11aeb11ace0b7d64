import numpy as np
import pytest

from physix.numerics import r_squared
from physix.signals.thinning import MAX_POINTS, USUAL_POINTS, thin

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
