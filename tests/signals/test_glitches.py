import numpy as np
import pytest

from physix.numerics.simulation import simulate
from physix.signals.glitches import find_glitches

T = np.linspace(0, 10, 200)
UNEVEN = np.sort(np.random.default_rng(0).uniform(0, 10, 200))


def noisy(y, share=0.01):
    return y + np.random.default_rng(1).normal(0, share * y.std(), len(y))


def swing(t):
    return np.exp(-0.2 * t) * np.cos(3 * t)


@pytest.mark.parametrize("t", [T, UNEVEN, 1.7e9 + T], ids=["even", "uneven", "late"])
@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("unit", [1e-12, 1e23])
@pytest.mark.parametrize(
    ("rows", "value"),
    [
        ([70], 1.0),
        ([0], 85),
        ([199], -127),
        ([90, 91, 92], 3),
        ([20, 23, 60, 62, 150], -9999),
        ([40, 110], 9.9e37),
    ],
)
def test_outlying_readings_are_found_and_nothing_else(t, noise, unit, rows, value):
    y = noisy(swing(t - t[0]), noise)
    y[rows] = value
    assert np.flatnonzero(find_glitches(t, unit * y)).tolist() == rows


@pytest.mark.parametrize(
    "y",
    [
        noisy(swing(T), 2.0),
        noisy(np.cos(25 * T)),
        noisy(1.0 * (T > 4)),
        noisy(1.0 * ((T > 4) & (T < 4.25))),
        noisy(np.abs(np.cos(2 * T)), 0.001),
        noisy(np.exp(-20 * T), 0.001),
        1 / np.cosh(20 * (T - 5)),
        np.round(noisy(6 * np.exp(-T), 0.1)),
        np.exp(T) * (1 + np.random.default_rng(2).normal(0, 0.1, len(T))),
        simulate("x'' = 300*((1 - x**2)*vx) - 200*x", {}, {"x": 2, "vx": 0}, T).values["x"],
        np.zeros(len(T)),
    ],
    ids=[
        "mostly noise",
        "five samples to a cycle",
        "switch",
        "short pulse",
        "bounces",
        "quick start",
        "narrow peak",
        "coarse instrument",
        "growing noise",
        "relaxation oscillator",
        "constant",
    ],
)
def test_sharp_motion_and_noise_are_no_glitches(y):
    assert not find_glitches(T, y).any()


def test_a_sensor_s_first_reading_is_a_glitch_even_where_it_is_near_the_curve():
    y = np.round(16 * noisy(22 + 55 * np.exp(-T / 3), 0.003)) / 16
    y[0] = 85
    assert np.flatnonzero(find_glitches(T, y)).tolist() == [0]


def test_missing_values_and_repeated_times_are_passed_over():
    t = np.sort(np.append(T, T[50]))
    y = noisy(swing(t))
    y[::7] = np.nan
    y[100] = 5.0
    assert np.flatnonzero(find_glitches(t, y)).tolist() == [100]
