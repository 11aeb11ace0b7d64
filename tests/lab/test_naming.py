"""Small files whose law was once named wrongly, and what the answer must not depend on."""

import numpy as np
import pytest
from pytest import approx

import physix
from physix.lab.discover_options import Options
from physix.lab.revising import beside, reranked
from tests.cases import lab_case
from tests.lab.helpers import json_of, noisy
from tests.support.measured import csv_of, fitted

T = np.linspace(0, 10, 90)


@pytest.mark.parametrize(
    ("file", "law_id", "constants", "tolerance"),
    [
        ("range.csv", "damped_oscillation", {"k": 6, "c": 0.4}, 0.03),
        ("cart.csv", "steady_change", {"rate": 0.35}, 0.02),
        ("velocity_dense.csv", "steady_change", {"rate": 0.5}, 0.02),
        ("decay_plus100.csv", "relaxation", {"k": 0.25}, 0.03),
        ("oral_lag.csv", "oral_dose", {"t_lag": 0.8, "k_a": 1.4, "k_e": 0.15}, 0.2),
        ("od_below_detection.csv", "logistic", {"r": 0.8, "K": 1.1}, 0.05),
        ("growth_blank.csv", "logistic", {"OD600_0": 0.09}, 0.1),
    ],
)
def test_the_law_is_named_with_no_doubt(file, law_id, constants, tolerance):
    result = json_of(file)
    assert result["law"]["id"] == law_id
    assert result["doubts"] == []
    assert result["law"]["probability"] > 0.85
    assert {c: result["law"]["params"][c] for c in constants} == approx(constants, rel=tolerance)


def test_the_winner_is_not_its_own_rival_and_an_unchecked_law_is_called_so():
    result = json_of("loq.csv")
    assert result["law"]["id"] not in [rival["id"] for rival in result["rivals"]]
    assert result["verdict"]["label"] == "unchecked"
    assert result["checked"] is False


def test_the_printed_result_has_one_statement_on_the_check_and_only_rivals_with_a_chance():
    printed = lab_case("ba137.csv")
    assert printed.count("forecast") == printed.count("Check:") == 1
    assert "Likely" not in printed
    rivals = printed.partition("Rivals\n")[2].partition("\n\n")[0].splitlines()
    assert 0 < len(rivals) <= 3
    assert all(int(line.split("%")[0]) >= 2 for line in rivals)


def test_a_slow_tail_under_relative_noise_is_kept_in_every_draw():
    assert sorted(json_of("slow_tail.csv")["law"]["params"].values()) == approx(
        [0.07, 1.9], rel=0.1
    )
    t = np.array([0, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 36])
    clean = 120 * np.exp(-1.9 * t) + 1.1 * np.exp(-0.07 * t)
    for seed in range(12):
        measured = clean * np.random.default_rng(seed).normal(1, 0.04, len(t))
        law = physix.fit("A' = -a*A; B' = -b*B; C = A + B", t, {"C": measured})
        assert sorted(law.params.values()) == approx([0.07, 1.9], rel=0.1), seed


def test_a_logistic_on_a_baseline_is_never_mirrored():
    expected = {"r": 0.4, "b": 0.085, "K": 1.12}
    assert json_of("wells4.csv")["law"]["params"] == approx(expected, rel=0.03)
    t = np.linspace(0, 24, 97)
    for seed in range(25):
        rng = np.random.default_rng(seed)
        r = rng.uniform(0.3, 0.9)
        b = rng.uniform(-0.05, 0.2)
        capacity = rng.uniform(0.5, 1.5)
        x = rng.normal(b + capacity / (1 + 100 * np.exp(-r * t)), 0.005)
        law = physix.fit("x' = r*(x - b)*(1 - (x - b)/K)", t, {"x": x})
        assert (law.params["r"], law.params["K"]) == approx((r, capacity), rel=0.05), seed


def test_growth_that_is_over_within_a_sample_leaves_its_rate_undetermined():
    law = json_of("abrupt_logistic.csv")["law"]
    assert (law["params"]["K"], law["match"]) == approx((0.91, 0.93), abs=0.03)
    assert law["undetermined"] == ["r"]


def curve(seed):
    """A decay, a rise to a level or a damped swing, with a little noise."""
    rng = np.random.default_rng(seed)
    rate = rng.uniform(0.3, 0.7)
    shapes = [np.exp(-rate * T), 2 - np.exp(-rate * T), np.exp(-rate * T / 2) * np.cos(3 * T)]
    return rng.normal(shapes[seed % 3], 0.01)


@pytest.mark.parametrize("seed", range(3))
def test_the_answer_does_not_depend_on_a_header_a_scale_or_the_clock_s_zero(seed):
    x = curve(seed)
    rng = np.random.default_rng(seed)
    plain = fitted(csv_of(x, t=T)).discovery
    value_scale, time_scale = 10 ** rng.uniform(-3, 3, 2)
    header = rng.choice(["Angle range", "Plasma concentration", "Counts", "Infected cells"])
    for text in (
        csv_of(x, t=T, header=f"t,{header}"),
        csv_of(value_scale * x, t=time_scale * T),
        csv_of(x, t=T + 500),
    ):
        other = fitted(text).discovery
        assert other.id == plain.id
        assert other.probability == approx(plain.probability, abs=0.05)


@pytest.fixture(scope="module")
def decay():
    return fitted(csv_of(curve(0), t=T))


def test_another_field_ranks_the_same_fits_again(decay, monkeypatch):
    monkeypatch.delattr("physix.search.discover.named_candidates")
    drug = reranked(decay, "pharmacokinetics")
    assert decay.discovery.id == "exponential_decay"
    assert drug.discovery.id == "one_compartment"
    assert drug.law.params == approx(decay.law.params)
    assert drug.to_dict()["field"] == "pharmacokinetics"
    assert "in radioactivity as" in decay.other_names
    assert not drug.other_names


def test_a_law_of_another_field_is_doubted_unless_it_was_picked():
    outbreak = "S' = -3*S*x; x' = 3*S*x - 0.5*x"
    ill = physix.simulate(outbreak, {}, {"S": 1, "x": 0.002}, T).values["x"]
    table = csv_of(noisy(ill, 0.003), t=T)
    finding = fitted(table, field="epidemics")
    assert finding.discovery.id == "sir_infected"
    assert finding.doubts == ()
    assert "a law of epidemics, and not of fluids" in " ".join(reranked(finding, "fluids").doubts)
    assert fitted(table, field="fluids", law="sir_infected").doubts == ()


def test_a_picked_law_is_set_beside_the_first_with_the_odds(decay):
    pair = beside(decay, Options(law="second_order_reaction"))
    assert pair.picked.discovery.id == "second_order_reaction"
    assert pair.first == decay
    assert pair.sentence.endswith("to 1 for “Exponential decay”.")
    assert "one answer" in beside(decay, Options(law="radioactive_decay")).sentence


def test_a_unit_that_leaves_no_doubt_selects_the_field_and_says_so():
    result = fitted(csv_of(20 + 40 * curve(0), t=T, header="t,Reading (°C)")).to_dict()
    assert result["field"] == "heat"
    assert result["law"]["id"] == "newton_cooling"
    assert "from the unit" in " ".join(result["notes"])


def test_a_field_may_be_spelled_freely_and_an_unknown_one_lists_them():
    assert Options(field="Chemical-Kinetics").field == "chemical kinetics"
    with pytest.raises(physix.InputError, match="Choose from: general, mechanics"):
        Options(field="alchemy")


@pytest.mark.parametrize(
    ("law", "searches"), [("x' = 0.5*(2 - x)", False), ("x' = 0.5*(2 - x) - 0.01*x**3", True)]
)
def test_free_forms_are_sought_only_where_a_named_law_leaves_something(law, searches):
    clean = physix.simulate(law, {}, {"x": 6.0}, T).values["x"]
    finding = fitted(csv_of(noisy(clean, 0.005, seed=1), t=T))
    sources = {candidate.source for candidate in finding.discovery.ranking.candidates}
    assert ("search" in sources) == searches
