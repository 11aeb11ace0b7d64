import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from physix import InputError, fit, simulate
from physix.equations.reader import read_equation
from physix.numerics.trajectory import Trajectory
from physix.search.draft import Draft
from physix.search.free.finalists import given_form
from physix.selection.conclusion import conclude
from physix.selection.dataset import Dataset
from physix.selection.diagnostics import doubts_on_constants, misfit_doubt
from physix.selection.doubts import AnotherLawIsLikely, LargeDiscrepancy, TimeScaleUnseen
from physix.selection.ranking import Ranking

T = np.linspace(0, 6, 120)


def measured(law, start, noise=0.003, t=T, seed=0):
    curve = simulate(law, {}, {"x": start}, t).values["x"]
    return Trajectory(t, {"x": np.random.default_rng(seed).normal(curve, noise)})


def ranked(run, *forms):
    dataset = Dataset([run])
    drafts = [Draft(read_equation(form), source=form) for form in forms]
    return Ranking.of([given_form(draft, dataset, None) for draft in drafts], dataset.thinned)


def chosen(run, *forms):
    return conclude(ranked(run, *forms), Dataset([run]))


@pytest.mark.parametrize(
    ("truth", "best"),
    [("x' = -0.7*x", 0), ("x' = -0.7*x**2", 1), ("x' = -0.4*x - 0.5*x**2", 2)],
)
def test_a_term_is_kept_only_where_the_data_pays_for_it(truth, best):
    forms = ("x' = -k*x", "x' = -k*x**2", "x' = -k*x - b*x**2")
    found = chosen(measured(truth, 2.0), *forms)
    assert (found.source, found.doubts) == (forms[best], ())
    assert found.probability + sum(r.probability for r in found.rivals) == pytest.approx(1)
    assert all(rival.behind > 0 for rival in found.rivals)


def test_the_order_of_the_candidates_does_not_matter():
    run, forms = measured("x' = 1 - 0.7*x", 4.0), ["x' = a - k*x", "x' = -k*x**2", "x' = -k*x"]
    forwards, backwards = chosen(run, *forms), chosen(run, *forms[::-1])
    assert forwards.source == backwards.source == forms[0]
    assert forwards.probability == pytest.approx(backwards.probability)


def test_a_candidate_must_cover_what_was_measured():
    with pytest.raises(InputError, match="'x' is not a variable"):
        chosen(measured("x' = -x", 1.0), "y' = -k*y")


def test_the_evidence_does_not_depend_on_how_a_law_is_written():
    ranking = ranked(measured("x' = 1 - 0.7*x", 4.0), "x' = a - k*x", "x' = (L - x)/tau")
    assert np.ptp(ranking.log_evidence) < 0.01
    assert [answer.probability for answer in ranking.answers()] == pytest.approx([1])


def test_a_law_that_fits_only_in_a_limit_pays_for_the_constant_that_it_does_not_use():
    ranking = ranked(measured("x' = -0.7*x", 2.0), "x' = -k*x", "x' = -V*x/(1e12*K + x)")
    plain, mimic = ranking.log_evidence
    assert plain - mimic > 3


def test_a_drift_of_the_rig_buys_no_term_however_many_samples_show_it():
    t, wins = np.linspace(0, 6, 1200), 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        drift = gaussian_filter1d(np.cumsum(rng.normal(size=len(t))), 30)
        x = 3 * np.exp(-0.7 * t) + 1 + 0.015 * drift / drift.std() + rng.normal(0, 0.002, len(t))
        found = chosen(Trajectory(t, {"x": x}), "x' = a - k*x", "x' = a - k*x + b*x**2 + c*t")
        wins += found.source == "x' = a - k*x"
    assert wins >= 7


def test_a_misfit_of_a_tenth_is_no_drift_of_the_rig_on_a_long_recording():
    t, rng = np.linspace(0, 6, 1200), np.random.default_rng(0)
    drift = gaussian_filter1d(np.cumsum(rng.normal(size=len(t))), 30)
    x = 3 * np.exp(-0.7 * t) + 0.5 + 0.02 * drift / drift.std() + rng.normal(0, 0.01, len(t))
    found = chosen(Trajectory(t, {"x": x}), "x' = -k*x", "x' = a - k*x")
    assert found.source == "x' = a - k*x"
    assert found.probability > 0.85


def test_a_law_that_lacks_an_oscillation_cannot_borrow_it_from_the_discrepancy():
    t = np.linspace(0, 60, 1200)
    law = "x'' = -9*x - 0.02*vx - 0.3*x**3"
    swings = simulate(law, {}, {"x": 1, "vx": 0}, t).values["x"]
    x = np.random.default_rng(0).normal(swings + 0.02 * np.sin(t / 5), 0.01)
    ranking = ranked(Trajectory(t, {"x": x}), "x'' = -k*x - c*vx - b*x**3", "x' = -k*x")
    swinging, decaying = ranking.log_evidence
    assert swinging > decaying + 100


def test_two_laws_that_fit_alike_are_tied_and_that_is_a_doubt():
    found = chosen(measured("x' = -0.05*x**1.5", 1.0, noise=0.1), "x' = -k*x", "x' = -k*x**2")
    assert found.tied
    assert isinstance(found.reasons_for_doubt[0], AnotherLawIsLikely)


def test_a_pattern_in_the_residual_is_a_doubt_and_noise_is_none():
    run = measured("x' = -0.7*x**2", 2.0)
    wrong, right = (fit(form, run.t, run.values) for form in ("x' = -k*x", "x' = -k*x**2"))
    assert isinstance(misfit_doubt(wrong, [run]), LargeDiscrepancy)
    assert misfit_doubt(right, [run]) is None


@pytest.mark.parametrize(("rate", "too_short"), [(30, [True]), (0.7, []), (0.01, [False])])
def test_a_time_scale_that_the_samples_do_not_show_is_a_doubt(rate, too_short):
    run = measured(f"x' = -{rate}*x", 2.0, noise=1e-4)
    doubts = list(doubts_on_constants(fit("x' = -k*x", run.t, run.values), [run], is_chosen=True))
    assert all(isinstance(doubt, TimeScaleUnseen) for doubt in doubts)
    assert [doubt.is_too_short for doubt in doubts] == too_short
