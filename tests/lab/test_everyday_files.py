"""Stuck loggers, plates with blanks, labels beside a row of times, and doses of zero."""

import numpy as np
import pytest
from pytest import approx

from physix import InputError, find_law


@pytest.fixture
def json_of_table(tmp_path):
    """A function that writes a header and columns as a file, and gives its result as JSON."""

    def find(header, *columns, **options):
        rows = (",".join(map(str, row)) for row in zip(*columns, strict=True))
        path = tmp_path / "data.csv"
        path.write_text("\n".join([header, *rows]), "utf-8")
        return find_law(path, **options).to_dict()

    return find


def noise(size, count):
    return np.random.default_rng(1).normal(0, size, count)


@pytest.mark.parametrize("stuck", [slice(45, None), slice(30, None), slice(20, 50)])
def test_readings_of_a_stuck_logger_are_left_out(json_of_table, stuck):
    t = np.arange(120.0)
    warm = (21.5 + 62 * np.exp(-t / 18) + noise(0.15, 120)).round(1)
    warm[stuck] = warm[stuck.start - 1]
    result = json_of_table("Time (min),T (°C)", t, warm, equation="T' = -k*(T - room)")
    assert result["law"]["params"] == approx({"k": 1 / 18, "room": 21.5}, rel=0.04)
    assert "the reading is stuck" in " ".join(result["notes"])


def test_a_plateau_on_a_coarse_instrument_is_no_stuck_logger(json_of_table):
    t = np.arange(120.0)
    warm = (21.2 + 62 * np.exp(-t / 12)).round()
    result = json_of_table("Time (min),T (°C)", t, warm, equation="T' = -k*(T - room)")
    assert result["stretches"] == [[1, 0, 119]]


def test_a_plate_with_blanks_keeps_its_baseline_and_is_grouped_by_its_labels(json_of_table):
    t = np.arange(0, 20, 0.5)
    rng = np.random.default_rng(0)
    wells = [f"{row}{column}" for row in "ABCD" for column in range(1, 5)]
    # The first well of each row is a blank.
    strains = ["blank", "WT", "WT", "WT"] * 2 + ["blank", "mutant", "mutant", "mutant"] * 2
    rate_of = {"blank": 0, "WT": 0.8, "mutant": 0.55}
    rates = np.array([rate_of[strain] for strain in strains])
    growth = 1.1 / (1 + 109 * np.exp(-np.outer(t, rates)))
    density = 0.04 + np.where(rates > 0, growth, 0)
    readings = rng.normal(density, 0.005).round(3)
    header = ",".join(["Well", "Strain", *(f"{each:g} h" for each in t)])
    result = json_of_table(
        header, wells, strains, *readings, law="logistic", per_run="all", group="strain"
    )

    assert result["groups"]["WT"]["r"]["value"] == approx(0.8, rel=0.02)
    assert result["groups"]["mutant"]["r"]["value"] == approx(0.55, rel=0.02)
    assert [row["label"] for row in result["by_run"]] == wells
    assert [row["label"] for row in result["by_run"] if row["fault"]] == ["A1", "B1", "C1", "D1"]
    assert result["law"]["match"] > 0.999


def test_a_dose_of_zero_is_the_limit_of_a_formula_in_its_logarithm(json_of_table):
    dose = np.repeat([0, 0.3, 1, 3, 10, 30, 100, 300, 1000], 3)
    columns = "Dose (nM),Response (%)", dose, 5 + 92 / (1 + (dose / 25) ** 1.2) + noise(1, 27)
    prism = json_of_table(*columns, equation="y = b + a/(1 + 10^(h*(log10(x) - logIC50)))")
    hill = json_of_table(*columns, equation="y = b + a/(1 + (x/IC50)^h)")
    assert 10 ** prism["law"]["params"]["logIC50"] == approx(25, rel=0.1)
    assert hill["law"]["units"]["IC50"] == "nM"
    with pytest.raises(InputError, match="logarithm of x, which is 0"):
        json_of_table(*columns, equation="y = b + a*log(x)")


@pytest.mark.parametrize("name", ["x", "t"])
def test_a_first_column_in_celsius_is_fitted_and_reported_in_kelvin(json_of_table, name):
    warm = np.arange(10.0, 65, 5)
    rate = 2e7 * np.exp(-6200 / (warm + 273.15)) * (1 + noise(0.005, 11))
    result = json_of_table("Temperature (°C),k (1/s)", warm, rate, equation=f"y = A*exp(-B/{name})")
    assert result["law"]["params"]["B"] == approx(6200, rel=0.02)
    assert result["units"]["t"] == "K"
    assert result["window"][0] == approx(283.15)


def test_rows_in_no_order_and_remarks_in_brackets_lose_nothing(json_of_table):
    t = np.random.default_rng(0).permutation(np.arange(0, 400, 10))
    cells = [f"{value:.4f}" for value in 0.9 * np.exp(-0.008 * t) + noise(0.003, 40)]
    cells[7] += "  (door opened)"
    result = json_of_table("tau/s,Absorbance", t, cells, equation="A' = -k*A")
    assert result["points"] == 40
    assert result["law"]["params"]["k"] == approx(0.008, rel=0.02)
