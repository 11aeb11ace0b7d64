"""Like columns, plates and groups."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import ttest_ind

import physix
from physix.lab.report.as_csv import constants_csv
from tests.cases import lab_case
from tests.lab.helpers import CASES, json_of, noisy
from tests.support.measured import csv_of, fitted, measurements_of, notes_of

LOGISTIC = "x' = r*(x-b)*(1-(x-b)/K)"


def test_like_columns_are_runs():
    progress = json_of("progress.csv")["law"]
    assert (progress["params"]["Vmax"], progress["params"]["Km"]) == approx((8, 40), rel=0.05)
    assert progress["per_run"]["S0"] == approx([20, 50, 100, 200], rel=0.02)
    assert json_of("lids_wide.csv")["law"]["per_run"]["k"] == approx([0.030, 0.042], rel=0.02)


@pytest.mark.parametrize("file", ["progress.csv", "lids_wide.csv"])
def test_like_columns_are_no_system_and_do_not_follow_from_each_other(file):
    read = measurements_of((CASES / file).read_text("utf-8"))
    (note,) = read.notes
    assert len(read.columns) == 1
    assert note.options == ("run",)
    assert "Like columns are further runs" in note.text


def test_a_plate_has_one_row_a_well_and_only_its_blanks_are_flagged():
    result = physix.find_law(CASES / "plate96.csv", run="all", per_run="all", equation=LOGISTIC)
    wells = result.to_dict()["by_run"]
    assert [well["label"] for well in wells if well["fault"]] == [f"{row}12" for row in "ABCDEFGH"]
    assert all(well["values"]["r"] > 0 for well in wells if not well["fault"])
    assert len(wells) == 96
    assert result.law.doubts == ()
    assert len(constants_csv(result.finding).splitlines()) == 1 + 96
    printed = repr(result)
    assert printed.count("B7") == 1
    assert len(printed.split()) < 750
    assert "Plate map of r" in printed
    assert result.finding.plate_maps[0].values[1, 6] == wells[18]["values"]["r"]


def small_plate(first_well):
    t = np.arange(0, 20, 0.5)
    random = np.random.default_rng(0)
    wells = [0.1 + 1 / (1 + 90 * np.exp(-r * t)) for r in np.linspace(0.5, 0.9, 5)]
    columns = first_well(t), *random.normal(wells, 0.004)
    return csv_of(*columns, t=t, header="Time (h),A1,A2,A3,B1,B2,B3")


BLANKS = {
    "constant": lambda t: 0.1 + 0 * t,
    "noisy": lambda t: np.random.default_rng(1).normal(0.1, 0.004, len(t)),
    "one flicker": lambda t: np.where(t == 3, 0.087, 0.086),
    "one step of the last digit": lambda t: np.where(t < 10, 0.087, 0.086),
}


@pytest.mark.parametrize("blank", BLANKS.values(), ids=BLANKS)
@pytest.mark.parametrize("asked", [{"equation": LOGISTIC}, {"law": "logistic"}])
def test_a_blank_first_well_does_not_stop_a_plate(blank, asked):
    assert measurements_of(small_plate(blank)).run == 2
    finding = fitted(small_plate(blank), run="all", per_run="all", plate_map="K", **asked)
    assert finding.law.per_run["r"] == approx(np.linspace(0.5, 0.9, 5), rel=0.03)
    assert "1 run failed: A1" in notes_of(finding)
    assert finding.doubts == ()
    assert finding.plate_maps[0].name == "K"


def test_two_conditions_are_compared_by_the_scatter_of_their_replicates():
    result = json_of("lids.csv")
    lid, open_ = np.split(np.array(result["law"]["per_run"]["k"]), 2)
    error = open_.std(ddof=1) / 3**0.5
    assert result["groups"]["open"]["k"] == approx(
        {"value": open_.mean(), "error": error, "count": 3}
    )
    (difference,) = result["differences"]
    assert difference["constant"] == "k"
    assert difference["groups"] == ["lid", "open"]
    interval = ttest_ind(open_, lid, equal_var=False).confidence_interval()
    assert (difference["low"], difference["high"]) == approx(tuple(interval))
    assert "95% interval" in lab_case("lids.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "Condition"}, "which constants differ"),
        ({"group": "Time", "per_run": "k"}, "cannot group the runs"),
        ({"per_run": "q"}, "not a constant"),
    ],
)
def test_a_comparison_that_cannot_be_made_says_why(options, message):
    with pytest.raises(physix.InputError, match=message):
        physix.find_law(CASES / "lids.csv", law="newton_cooling", run="all", **options)


def test_a_well_that_lacks_its_first_reading_is_fitted_on_a_thinned_plate():
    t = np.linspace(0, 10, 170)
    rates = np.linspace(0.3, 0.6, 16)
    wells = noisy(np.exp(-np.outer(rates, t)), 0.003)
    wells[3, 0] = np.nan
    header = ",".join(["t", *(f"A{number}" for number in range(1, 17))])
    text = csv_of(*wells, t=t, header=header).replace("nan", "")
    finding = fitted(text, run="all", per_run="all", law="exponential_decay")
    assert finding.law.per_run["k"] == approx(rates, rel=0.02)
    # `asyncio.run` may print its result, which must not cost a pass over every sample.
    assert len(repr(finding)) < 200
