import numpy as np
import pytest

from physix.numerics.simulation import simulate
from physix.signals.window import suggest_window

LAWS = {
    "damped spring": ("x'' = -9*x - 0.3*x'", {"x": 1, "vx": 0}, 20),
    "dry friction": ("x'' = -9*x - 0.3*tanh(100*x')", {"x": 1, "vx": 0}, 25),
    "wide pendulum": ("x'' = -9*sin(x) - 0.1*x'", {"x": 2.8, "vx": 0}, 30),
    "van der Pol": ("x'' = 3*(1 - x**2)*x' - x", {"x": 0.1, "vx": 0}, 60),
    "driven": ("x'' = -4*x - 0.3*x' + cos(1.1*t)", {"x": 1, "vx": 0}, 50),
    "beats": ("x'' = -4*x + cos(1.8*t)", {"x": 0, "vx": 0}, 70),
    "fall": ("x'' = -9.8 + 0.3*x'**2", {"x": 10, "vx": 0}, 2),
    "cooling": ("x' = -(x - 20)", {"x": 80}, 15),
    "logistic": ("x' = x*(1 - x)", {"x": 0.001}, 20),
    "growth": ("x' = x", {"x": 1}, 7),
    "predator and prey": ("x' = x - x*y; y' = x*y - y", {"x": 4, "y": 1}, 50),
    "Lorenz": (
        "x' = 10*(y-x); y' = x*(28-z) - y; z' = x*y - 8*z/3",
        {"x": -8, "y": 7, "z": 27},
        20,
    ),
}


def noisy(y, share, seed=0):
    return y + np.random.default_rng(seed).normal(0, share * y.std(), len(y))


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("noise", [0, 0.01, 0.05])
@pytest.mark.parametrize("samples", [100, 400, 3000])
def test_one_law_from_start_to_end_gets_no_window(law, noise, samples):
    equation, initial, duration = LAWS[law]
    t = np.linspace(0, duration, samples)
    assert suggest_window(t, noisy(simulate(equation, {}, initial, t).values["x"], noise)) is None


T = np.linspace(0, 20, 1000)


def swing(since):
    return np.exp(-0.05 * (T - since)) * np.cos(4 * (T - since))


def shaken(where):
    return np.where(where, np.sin(17 * T) * np.sin(5.3 * T) + 0.3 * np.sin(T), 0)


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize(
    ("y", "starts", "ends"),
    [
        (np.where(T < 3, 1, swing(3)), (2.8, 3.8), (20, 20)),
        (np.where(T < 3, 0, np.exp(-0.2 * (T - 3)) * np.sin(4 * (T - 3))), (2.8, 3.8), (20, 20)),
        (np.where((T > 3) & (T < 17), swing(3), shaken((T <= 3) | (T >= 17))), (3, 5), (15, 17)),
        (np.where(T < 4, 0, 1 - np.exp(-(T - 4) / 3)), (3.8, 4.2), (20, 20)),
        (np.where(T < 5, 1 - np.exp(-T), np.exp(-(T - 5) / 4)), (4.8, 5.2), (20, 20)),
        (np.where(T < 8, 10, 10 - 0.05 * (T - 8) ** 2), (7.5, 8.5), (20, 20)),
    ],
    ids=["held", "kicked", "handled", "switched on", "heated then cooled", "dropped"],
)
def test_the_window_is_the_undisturbed_motion(y, starts, ends, noise):
    window = suggest_window(T, noisy(y, noise))
    assert starts[0] <= window.start <= starts[1]
    assert ends[0] <= window.end <= ends[1]
