"""From measurements to a finding: the fit, the check, the search and a model's forms."""

import asyncio
import json
import runpy

import numpy as np
import pytest

from physix import discover, replay, same_form, simulate
from physix.errors import InputError, PlayerError
from physix.files import PRESETS
from physix.lab.discover_options import Options
from physix.lab.measuring.reading import read_measurements
from physix.lab.pipeline import Progress, best_so_far, find_law
from physix.lab.report.exports import text_exports
from physix.lab.revising import reranked
from physix.numerics.r_squared import r_squared
from physix.players import make_player
from tests.cases import shared
from tests.lab.helpers import noisy
from tests.support.endpoint import status
from tests.support.measured import SPRING, T, csv_of, fitted, measurements_of, notes_of, spring

EXAMPLES = PRESETS / "examples"


def searched(measurements, model="search", turns=8, **credentials):
    """The finding where no form is typed."""
    asked = Options(model=model, max_turns=turns)
    return asyncio.run(find_law(measurements, asked, asked.player(**credentials)))


def test_the_reported_law_gives_its_match_over_the_whole_window():
    x = spring()
    law = fitted(csv_of(x), SPRING, start=4, end=12).to_dict()["law"]
    inside = (T >= 4) & (T <= 12)
    text = "; ".join(f"d{name}/dt = {rate}" for name, rate in law["rhs"].items())
    curve = simulate(text, {}, law["initial"], T[inside]).values["x"]
    assert r_squared(x[inside], curve) == pytest.approx(law["match"], abs=1e-9)
    assert law["match"] > 0.999


def test_position_alone_gives_the_constants_and_the_initial_rate():
    law = fitted(csv_of(spring()), SPRING).law
    assert law.params == pytest.approx({"k": 9, "b": 0.3}, rel=0.01)
    assert law.initial == pytest.approx({"x": 1, "vx": 0.5}, abs=0.02)
    assert all(0 < law.errors[name] < 0.01 for name in ("k", "b"))


@pytest.mark.parametrize("offset", [0.05, -40])
def test_an_offset_in_the_data_makes_a_rival_and_a_doubt(offset):
    finding = fitted(csv_of(spring(offset)), SPRING)
    assert finding.law.params.keys() == {"k", "b"}
    assert finding.rivals[0].law.params == pytest.approx(
        {"k": 9, "b": 0.3, "x_0": offset}, rel=0.03
    )
    assert "With the offset x_0" in " ".join(finding.doubts)


def test_a_form_that_has_its_own_offset_gets_no_second_one():
    cooling = noisy(20 + 50 * np.exp(-0.3 * T), 0.02)
    law = fitted(csv_of(cooling), "x' = -k*(x - c)").law
    assert law.params == pytest.approx({"k": 0.3, "c": 20}, rel=0.01)


def test_a_form_in_other_letters_keeps_them():
    finding = fitted(csv_of(spring(), header="t,Angle (rad)"), SPRING)
    assert finding.law.equation.variables == ("x", "vx")
    assert finding.to_dict()["columns"] == {"x": "Angle (rad)"}
    with pytest.raises(InputError, match="a formula such as theta = y"):
        fitted(csv_of(spring(), header="t,Angle (rad)"), "x' = y*k; y' = -x")


def test_constants_that_cannot_be_separated_are_named():
    finding = fitted(csv_of(spring()), "x'' = -k/m*x - b*x'")
    assert "cannot separate k and m" in notes_of(finding)


def test_the_last_stretch_changes_the_check_but_not_the_forecast():
    x = spring()
    plain = fitted(csv_of(x), SPRING, whole=True)
    pushed = fitted(csv_of(x + 0.4 * (T > 11.2)), SPRING, whole=True)
    assert plain.record["turns"][0]["params"] == pytest.approx(
        pushed.record["turns"][0]["params"], 1e-4
    )
    forecasts = [finding.verdict.predicted[0].values["x"] for finding in (plain, pushed)]
    assert forecasts[0] == pytest.approx(forecasts[1], abs=1e-4)
    assert plain.verdict.label == "predicts"
    assert pushed.verdict.label == "fits_only"


def test_a_form_that_only_follows_the_curve_fails_its_forecast():
    finding = fitted(csv_of(np.tanh(T - 6) + 0.002 * spring()), "x' = a + b*t + c*t**2 + d*t**3")
    assert finding.record["turns"][0]["reward"]["match"] > 0.98
    assert finding.verdict.label == "fits_only"


def test_a_forecast_of_a_motion_that_has_died_down_is_called_weak():
    assert fitted(csv_of(spring(law="x'' = -9*x - 1.2*x'")), SPRING).verdict.weak
    assert not fitted(csv_of(spring()), SPRING).verdict.weak


def test_a_form_that_does_not_fit_is_missed():
    assert fitted(csv_of(spring()), "x' = -k*x").verdict.label == "missed"


@pytest.mark.parametrize(("law", "label"), [("-9*x", "predicts"), ("-11*x", "fits_only")])
def test_another_run_is_forecast_with_the_same_constants(law, label):
    second = spring(start=-2, law=f"x'' = {law} - 0.3*x'")
    text = csv_of(spring(), second, header="t,Trial 1,Trial 2")
    finding = fitted(text, SPRING, check_run=2)
    assert finding.verdict.label == label
    assert len(finding.record["problem"]["experiments"][0]["t"]) == len(T)
    assert replay(finding.record).discrepancies == []


def test_a_handful_of_rows_gives_a_law_that_is_called_unchecked():
    finding = fitted(csv_of(np.exp(-T[:7]), t=T[:7]), "x' = -k*x")
    assert finding.law.params["k"] == pytest.approx(1, rel=1e-3)
    assert not finding.checked
    assert finding.to_dict()["verdict"]["held_out_match"] is None


def stopped_after(turns, measurements, endpoint):
    """The best of a model's forms alone, as when a visitor stops the search."""

    async def stop():
        options = Options(max_turns=turns)
        player = make_player("m", base_url=endpoint.url)

        def cancel_after_last_turn(turn):
            if turn.done:
                work.cancel()

        progress = Progress(on_turn=cancel_after_last_turn)
        work = asyncio.create_task(find_law(measurements, options, player, progress))
        await asyncio.wait([work])
        return await best_so_far(measurements, options, progress)

    return asyncio.run(stop())


def test_a_model_is_sent_neither_the_last_stretch_nor_the_name_of_the_file(endpoint):
    endpoint.script(SPRING)
    x = spring(offset=2)
    for y in (x + 0.1 * (T > 11.2), x):
        measurements = measurements_of(csv_of(y, header="t,Position (m)"), whole=True)
        finding = stopped_after(1, measurements, endpoint)
    first, second = (json.dumps(request.body["messages"]) for request in endpoint.requests)
    assert first == second
    assert "Position (m)" in first
    assert "lab.csv" not in first
    assert finding.law.params["x_0"] == pytest.approx(2, rel=0.01)
    assert "Stopped early" in finding.notes[0].text


def test_a_model_that_cannot_answer_is_an_error(endpoint):
    endpoint.script(status(401))
    with pytest.raises(PlayerError, match=r"401|key|token"):
        searched(measurements_of(csv_of(spring())), "m", 1, base_url=endpoint.url)


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("cooling_tea.csv", "T' = 0.04 - 0.002*T"),
        ("ringing_circuit.csv", "CH1'' = -2e9*CH1 - 6800*CH1'"),
    ],
)
def test_the_search_finds_the_law_of_an_example_with_no_options(name, truth):
    finding = searched(read_measurements(EXAMPLES / name))
    law = finding.law
    assert same_form(law.equation.filled(law.params), truth, law.equation.variables)
    assert finding.verdict.label == "predicts"
    assert finding.checked


def test_a_short_fall_cannot_tell_linear_from_quadratic_drag():
    t = np.linspace(0, 0.6, 25)
    fall = simulate("y'' = -3 + 4*y'**2", {}, {"y": 0.5, "vy": -0.3}, t).values["y"]
    text = csv_of(noisy(fall, 0.0015, seed=1), t=t, header="t,y")
    finding = searched(measurements_of(text))
    laws = [finding.law, *(rival.law for rival in finding.rivals if rival.has_a_chance)]
    assert {"d2y/dt2 = a - b*vy", "d2y/dt2 = a - q*vy*abs(vy)"} <= {str(x.equation) for x in laws}
    found = finding.to_dict()
    assert found["cannot_tell"]
    assert found["doubts"]
    assert "To settle it, measure a run that starts with y at" in found["conclusion"]
    assert found["next_experiment"].keys() == {"y", "vy"}


@pytest.mark.parametrize("letter", "xk")
def test_the_form_is_the_one_that_the_library_finds_whatever_the_letter(letter):
    t = np.linspace(0, 4, 20)
    decay = noisy(1 / (0.4 * t + 0.2), 0.01)
    law = searched(measurements_of(csv_of(decay, t=t, header=f"t,{letter}"))).law
    assert law.rhs == discover(t, {letter: decay}).rhs
    assert same_form(law.equation.filled(law.params), f"{letter}' = -0.4*{letter}**2", [letter])


@pytest.mark.parametrize(
    ("reply", "source"), [("x' = -a*x*log(b*x)**3", "m"), ("x' = -a", "search"), ("No.", "search")]
)
def test_a_model_s_forms_join_the_search_s_and_the_data_decides(endpoint, reply, source):
    t = np.linspace(0, 6, 40)
    truth = "x' = -x*log(0.5*x)**3" if source == "m" else "x' = -0.4*x**2"
    curve = simulate(truth, {}, {"x": 0.3}, t).values["x"]
    endpoint.script(reply)
    text = csv_of(noisy(curve, 2e-4), t=t)
    finding = searched(measurements_of(text), "m", 1, base_url=endpoint.url)
    assert same_form(finding.law.equation.filled(finding.law.params), truth, ["x"])
    assert (finding.discovery.source == "m") == (source == "m")
    assert finding.transcript.turns[0].raw_completion == reply
    for name in ("record.json", "transcript.json"):
        assert replay(text_exports(finding)[name]).discrepancies == []


def test_the_real_coffee_filter_ties_linear_and_quadratic_drag():
    finding = searched(read_measurements(shared("measured/coffee_filter.txt")))
    finding = reranked(finding, "mechanics")
    laws = [finding.law, *(rival.law for rival in finding.rivals if rival.has_a_chance)]
    assert {frozenset("ab"), frozenset("aq")} <= {frozenset(law.params) for law in laws}


def test_a_forecast_that_fails_is_a_doubt_and_changes_no_law():
    growth = simulate("x' = 0.5*x*(1 - x**8)", {}, {"x": 0.012}, T).values["x"]
    finding = searched(measurements_of(csv_of(noisy(growth, 0.01)), whole=True))
    assert finding.law.match > 0.995
    assert finding.discovery.probability == finding.discovery.ranking.answers()[0].probability
    assert "fails to forecast" in finding.doubts[-1]


def test_the_examples_are_what_their_script_writes(tmp_path):
    runpy.run_path(str(EXAMPLES / "generate.py"))["main"](tmp_path)
    for made in tmp_path.iterdir():
        assert "Simulated" in (EXAMPLES / made.name).read_text(encoding="utf-8").splitlines()[0]
        kept = read_measurements(EXAMPLES / made.name).recording
        fresh = read_measurements(made).recording
        for name, values in kept.values.items():
            assert fresh.values[name] == pytest.approx(values, abs=0.01 * np.ptp(values))
