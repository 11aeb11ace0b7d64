import numpy as np
import pytest

from physix.signals.rates import is_rate, measured_rates

T = np.linspace(0, 10, 150)


def noisy(y, share=0.05):
    return y + np.random.default_rng(0).normal(0, share * y.std(), y.shape)


@pytest.mark.parametrize(
    ("x", "v"),
    [
        (np.cos(3 * T), -3 * np.sin(3 * T)),
        (np.cos(16 * T), -16 * np.sin(16 * T)),
        (np.exp(-T), -np.exp(-T)),
        (4 * T, np.full(len(T), 4.0)),
    ],
    ids=["swing", "six samples to a cycle", "decay", "steady"],
)
def test_a_rate_is_known_through_noise_and_not_in_other_units(x, v):
    assert is_rate(T, noisy(x, 0.02), noisy(v))
    assert not is_rate(T, x, 1.2 * v)
    assert not is_rate(T, x, -v)


def test_positions_are_paired_with_their_rates_over_runs_and_gaps():
    def run(phase):
        angle = 2 * T + phase
        values = np.column_stack([-2 * np.sin(angle), np.exp(-T / 3), np.cos(angle)])
        values[::2, 0] = np.nan
        values[1::2, 2] = np.nan
        return T, values

    assert measured_rates([run(0), run(1)]) == {2: 0}
