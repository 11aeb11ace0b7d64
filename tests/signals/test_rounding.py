"""Another processor changes the last digits of a sample. That must decide nothing."""

import numpy as np
import pytest

from physix.signals.glitches import find_glitches
from physix.signals.window import suggest_window


def recording(seed):
    """Clean, coarse or noisy, with rests, switches and outliers: all that makes values tie."""
    rng = np.random.default_rng(seed)
    t = np.linspace(0, 20, rng.choice([60, 201, 500, 1000]))
    since = (t - rng.choice([0, 3, 8])).clip(0)
    rate = rng.choice([0, 0.05, 0.2, 1])
    omega = rng.choice([np.pi, 4, 7])
    y = rng.choice(
        [
            np.exp(-rate * since) * np.sin(omega * since),
            np.exp(-rate * since) * np.cos(omega * since),
            1 - np.exp(-(0.1 + rate) * since),
            np.minimum(since, 6) / 6,
            np.sign(np.sin(since + 0.1)),
            1 / np.cosh(omega * (t - 10)),
            np.ones(len(t)),
        ]
    )
    y = y + rng.choice([0, 0, 0.01]) * rng.normal(size=len(t))
    step = rng.choice([0, 0, 0.01, 0.0625, 0.25])
    if step:
        y = np.round(y / step) * step
    y[rng.integers(len(t), size=rng.choice([0, 1, 3]))] += rng.choice([0.25, 0.75, 5])
    return t, y


@pytest.mark.parametrize("decide", [suggest_window, lambda t, y: find_glitches(t, y).tolist()])
def test_a_change_of_1e_13_moves_no_window_and_decides_no_glitch(decide):
    for seed in range(150):
        t, y = recording(seed)
        nudged = y + 1e-13 * np.random.default_rng(seed).normal(size=len(y))
        assert decide(t, nudged) == decide(t, y), f"recording({seed})"
