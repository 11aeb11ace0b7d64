"""Small files on which a guess once gave a wrong number. See tests/cases/defaults."""

import json

import numpy as np
import pytest
from pytest import approx

from physix.numerics.simulation import simulate
from tests.cases import REPOSITORY
from tests.lab.helpers import noisy
from tests.support.command import physix
from tests.support.measured import T, csv_of, fitted

FOLDER = REPOSITORY / "tests/cases/defaults"
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())
OPTIONS = {case["file"]: case["options"] for case in EXPECTED}

# For each file, the true value of each constant, and its unit where that is checked too.
CONSTANTS = {
    "atwood_cm.csv": {"M": (0.5, "kg")},
    "tank_cm.csv": {"a": (0.2, "cm²")},
    "cool_min.csv": {"Ta": (21, "°C")},
    "radiate_degC.csv": {"Ta": (293.15, "K")},
    "rc_ms.csv": {"C": (10, "µF")},
    "pend_s.csv": {"g": (981, "cm/s²")},
    "held_steps.csv": {"tau": (0.5, "s")},
    "infusions.csv": {"V": (10, None), "k": (0.2, None)},
    "switch.csv": {"r1": (0.18, None), "r2": (-0.07, None), "ts": (23.4, None)},
    "wrapped_angle.csv": {"k": (9, None), "b": (0.15, None)},
    "unix_times.csv": {"c": (0.4, None)},
    "long_table.csv": {"k1": (0.12, None), "k2": (0.03, None)},
    "latex_cells.md": {"tau": (31, "s")},
    "days_under_dates.csv": {"r": (0.2, None)},
}


def json_of(file):
    result = physix("discover", FOLDER / file, *OPTIONS[file], "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("file", CONSTANTS)
def test_the_typed_law_gives_the_true_constants_in_units_that_are_right(file):
    law = json_of(file)["law"]
    for name, (value, unit) in CONSTANTS[file].items():
        assert law["params"][name] == approx(value, rel=0.03)
        assert unit in (None, law["units"][name])


def test_a_wrong_form_is_fitted_as_written_and_doubted():
    result = json_of("second_order.csv")
    assert list(result["law"]["params"]) == ["k"]
    assert any("offset" in doubt for doubt in result["doubts"])


@pytest.mark.parametrize("file", ["oral_dose.csv", "bolus.csv", "van_der_pol.csv"])
def test_no_sample_that_the_law_can_follow_is_left_out(file):
    result = json_of(file)
    assert result["points"] == result["rows"]
    expected = {"bolus.csv": {"k_fast": 8, "k_slow": 0.1}, "van_der_pol.csv": {"mu": 5}}
    for name, value in expected.get(file, {}).items():
        assert result["law"]["params"][name] == approx(value, rel=0.1)


def test_noise_that_grows_with_the_value_is_named_and_keeps_the_slow_rate():
    law = json_of("decades.csv")["law"]
    assert sorted(law["params"].values()) == approx([0.08, 1.5], rel=0.1)
    assert law["noise_model"] == "relative"


def test_the_letters_of_the_columns_do_not_matter():
    assert "predator and prey" in json_of("two_species.csv")["law"]["name"]


def test_a_hundred_runs_are_fitted_together():
    assert len(json_of("many_runs.csv")["fitted_runs"]) == 102


def test_hum_does_not_alias_into_a_long_recording():
    t = np.arange(100_000) / 1000
    hummed = 5 * np.exp(-t / 30) + 0.2 * np.sin(2 * np.pi * 50 * t + 1)
    law = fitted(csv_of(hummed, t=t), "x' = -x/tau").law
    assert law.params["tau"] == approx(30, rel=0.003)


def test_a_dead_time_is_fitted_like_any_constant():
    form = "x' = (K*u(t - d) - x)/tau"
    u = np.repeat([0.0, 2.0, 0.5, 3.0, 1.0], len(T) // 5)
    true = {"K": 2, "d": 0.42, "tau": 0.5}
    x = simulate(form, true, {"x": 0}, T, {"u": u}).values["x"]
    text = csv_of(u, noisy(x, 0.02), header="t,u,x")
    assert fitted(text, form, between="ramp").law.params == approx(true, rel=0.03)
