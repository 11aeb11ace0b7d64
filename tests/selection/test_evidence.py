from dataclasses import replace

import numpy as np
import pytest

from physix.numerics.trajectory import Trajectory
from physix.selection.discrepancy import Discrepancy
from physix.selection.evidence import EFFECT_SIZE, evidence_for
from physix.selection.layout import Layout
from physix.selection.noise_shapes import noise_shapes

DECAY = "x' = -0.7*x"


def evidence(fits, runs, noise_model=None):
    return evidence_for(fits, runs, np.zeros(len(fits)), noise_model)


def test_a_needless_constant_costs_the_occam_factor_of_the_g_prior(measured, fitted):
    run = measured(DECAY, {"x": 2.0})
    plain, longer = fitted("x' = -k*x", run), fitted("x' = a - k*x", run)
    x = run.values["x"]
    squares = [np.sum((x - each.predicted[:, 0]) ** 2) for each in (plain, longer)]
    gain = len(x) / 2 * np.log(squares[0] / squares[1])
    occam = 0.5 * np.log1p(EFFECT_SIZE**2 * len(x) * x.var() / (squares[1] / len(x)))

    result = evidence([plain, longer], [run], "constant")
    assert result.log[0] - result.log[1] == pytest.approx(occam - gain, abs=0.5)
    assert result.unknowns.tolist() == [2, 3]


def test_the_odds_do_not_depend_on_the_units(measured, fitted):
    run = measured("x' = -0.7*x - 0.02*x**2", {"x": 2.0})
    rescaled = Trajectory(3600 * run.t, {"x": 1e-6 * run.values["x"]})
    odds = []
    for each in (run, rescaled):
        fits = [fitted(form, each) for form in ("x' = -k*x", "x' = -k*x - b*x**2")]
        odds.append(np.diff(evidence(fits, [each]).log))
    assert odds[0] == pytest.approx(odds[1], abs=0.05)


def test_a_fit_that_cannot_be_simulated_has_no_evidence(measured, fitted):
    run = measured(DECAY, {"x": 2.0})
    good = fitted("x' = -k*x", run)
    failed = replace(good, estimate=replace(good.estimate, misfit=np.inf))
    assert np.isfinite(evidence([failed, good], [run]).log).tolist() == [False, True]
    assert evidence([failed], [run]).log.tolist() == [-np.inf]


@pytest.mark.parametrize(("power", "model"), [(0, "constant"), (1, "relative")])
def test_the_data_says_whether_its_noise_grows(fitted, power, model):
    t = np.linspace(0, 6, 300)
    clean = 2 * np.exp(-0.7 * t)
    run = Trajectory(t, {"x": np.random.default_rng(0).normal(clean, 0.02 * clean**power)})
    assert evidence([fitted("x' = -k*x", run)], [run]).noise_model == model


def test_a_far_noisier_run_gets_a_level_of_its_own(measured, fitted):
    runs = [measured(DECAY, {"x": 2.0}, 0.01), measured(DECAY, {"x": 2.0}, 0.1, seed=1)]
    fit = fitted("x' = -k*x", *runs)
    layout = Layout.of(runs, [fit])
    (shape,) = noise_shapes(layout, [layout.linearise(fit)], "constant")
    quiet, noisy = (shape.sigma[rows].mean() for rows in layout.curves)
    assert 4 < noisy / quiet < 15


def test_the_layout_leaves_gaps_out_and_gives_each_run_its_own_start(measured, fitted):
    runs = [measured(DECAY, {"x": start}) for start in (1.0, 2.0)]
    runs[0].values["x"][10:20] = np.nan
    fit = fitted("x' = -k*x", *runs)
    layout = Layout.of(runs, [fit])
    jacobian = layout.linearise(fit).jacobian
    first, second = layout.curves

    assert jacobian.shape == (230, 3)
    assert jacobian[first, 0] == pytest.approx(np.exp(-0.7 * layout.t[first]), abs=0.01)
    assert not jacobian[second, 0].any()


def test_the_discrepancy_s_determinant_and_inverse_belong_to_one_covariance(measured, fitted):
    run = measured(DECAY, {"x": 2.0})
    layout = Layout.of([run], [fitted("x' = -k*x", run)])
    identity = np.eye(len(run.t))
    process = Discrepancy(layout, [[np.ones(len(run.t))]], length=0.2)
    ratios = np.array([0.5, 3.0])

    for ratio, absorbed, log_det in zip(
        ratios, process.absorbed(identity, ratios), process.log_det(ratios), strict=True
    ):
        covariance = np.linalg.inv(identity - absorbed)
        assert np.linalg.slogdet(covariance)[1] == pytest.approx(log_det)
        assert covariance.diagonal().mean() == pytest.approx(1 + ratio**2)
