import numpy as np

from physix.plots.measured import forecast_charts
from tests.support.measured import csv_of, fitted


def test_a_forecast_that_lies_just_beside_a_flat_tail_is_in_view():
    t = np.linspace(0, 20, 200)
    drift = np.where(t > 16, 0.05, 0.0)
    x = np.random.default_rng(0).normal(10 * np.exp(-t) + drift, 0.002)
    (chart,) = forecast_charts(fitted(csv_of(x, t=t), "x' = -k*x", whole=True))

    _, (low, high) = chart.limits()
    assert all(low < series.y.min() and series.y.max() < high for series in chart.series)
    assert high - low < 1
