import numpy as np
import pytest

import physix
from physix.numerics.noise_models import is_homoscedastic
from physix.numerics.trajectory import Trajectory


@pytest.mark.parametrize(
    ("power", "samples", "expected"),
    [(0.0, 4000, True), (0.5, 4000, False), (1.0, 4000, False), (0.0, 12, False)],
)
def test_noise_is_called_even_only_where_enough_samples_show_it(power, samples, expected):
    t = np.linspace(0, 2, samples)
    curve = physix.simulate("x' = -x", {}, {"x": 1.0}, t)
    clean = curve.values["x"]
    run = Trajectory(t, {"x": np.random.default_rng(0).normal(clean, 0.01 * clean**power)})
    assert is_homoscedastic([run], [curve]) == expected
