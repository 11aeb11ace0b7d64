"""Ordinary laboratory files whose law or constants are easily got wrong."""

import re

import numpy as np
import pytest
from pytest import approx

from physix.errors import InputError
from physix.files import PRESETS
from physix.lab.choosing import Chooser
from physix.lab.discover_options import Options
from physix.lab.stretches import choose_stretches
from tests.lab.helpers import noisy
from tests.support.measured import csv_of, fitted, measurements_of


def since(t, moment):
    """The time since `moment`, and 0 before it."""
    return (t - moment).clip(0)


def best_named_law(text, field=None):
    """The catalogue's answer, without the search behind it."""
    chooser = Chooser(measurements_of(text), Options(field=field), may_search=False)
    _, found = choose_stretches(chooser)
    return found


def constants(finding):
    return {each.name: each for each in finding.constants}


def test_a_short_wait_does_not_bend_a_typed_law():
    t = np.arange(0, 2.5, 0.05)
    cart = csv_of(noisy(0.2 * since(t, 0.4) ** 2, 0.001), t=t)
    assert fitted(cart, "x'' = a").law.params["a"] == approx(0.4, rel=0.01)
    t = np.arange(0, 1.6, 1 / 30)
    fall = 2 - 1.5**2 / 9.81 * np.log(np.cosh(9.81 * since(t, 0.3) / 1.5))
    law = fitted(csv_of(noisy(fall, 0.001), t=t), "x'' = -g + q*x'^2").law
    assert law.params["g"] == approx(9.81, rel=0.08)


def test_a_short_wait_does_not_change_the_name():
    t = np.arange(0, 12, 0.1)
    volts = noisy(4.9 * (1 - np.exp(-since(t, 1.5) / 2.2)), 0.004)
    found = best_named_law(csv_of(volts, t=t, header="t (s),Vc (V)"), "circuits")
    assert found.id == "capacitor_charging"
    assert 1 / found.params["k"] == approx(2.2, rel=0.01)


def test_a_wheel_that_comes_to_rest_spins_down():
    t = np.arange(0, 30, 0.3)
    speed = noisy((50 * np.exp(-0.08 * t) - 10).clip(0), 0.1)
    found = best_named_law(csv_of(speed, t=t, header="t (s),omega (rad/s)"))
    assert found.name == "Spin-down"
    assert found.params == approx({"a": 0.8, "b": 0.08}, rel=0.05)


def test_few_samples_with_growing_noise_keep_their_slow_phase():
    t = np.array([0.08, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24, 36])
    plasma = (38 * np.exp(-1.77 * t) + 12 * np.exp(-0.079 * t)) * noisy(np.ones_like(t), 0.06)
    found = best_named_law(csv_of(plasma, t=t, header="Time (h),Conc (ng/mL)"), "pharmacokinetics")
    assert found.name == "Two compartments, after a bolus"
    assert found.params["k_slow"] == approx(0.079, rel=0.15)


def test_a_background_that_would_move_the_half_life_is_fitted_or_pointed_out():
    t = np.arange(0, 600, 10.0)
    draws = np.random.default_rng(0).poisson(900 * 0.5 ** (t / 153) + 25, (6, len(t)))
    for counts in draws[:3]:
        found = best_named_law(csv_of(counts, t=t, header="t (s),counts"), "radioactivity")
        assert found.id == "radioactive_decay"
        is_right = found.params["k"] == approx(np.log(2) / 153, abs=3.5 * found.errors["k"])
        assert is_right or "on a baseline" in " ".join(found.notes)


def test_a_dead_time_after_steps_is_not_off_by_half_a_sample():
    t = np.arange(0, 400, 2.0)
    warmth = 21 + 30 * (1 - np.exp(-since(t, 60 + 17) / 95))
    text = csv_of(50.0 * (t >= 60), noisy(warmth, 0.03), t=t, header="t,heater,T")
    law = fitted(text, "T' = (K*heater(t - d) - (T - Ta))/tau").law
    assert law.params["d"] == approx(17, abs=0.3)


MINUTES = np.arange(40.0)
TEA = csv_of(
    noisy(22 + 63 * np.exp(-MINUTES * 54 / 837.2), 0.05), t=MINUTES, header="t (min),T (°C)"
)


@pytest.mark.parametrize("unit", ["W/(m^2*K)", "W/(m**2*K)", "W/(m^2*°C)", "W m^-2 K^-1"])
def test_no_spelling_of_a_unit_is_dropped(unit):
    form = f"T' = -h*A/(m*c)*(T - Ta), h = 90 {unit}, m = 0.2 kg, c = 4186 J/(kg*K)"
    area = constants(fitted(TEA, form))["A"]
    assert area.value == approx(0.01, rel=0.02)
    assert area.unit == "m²"


def test_a_unit_that_cannot_be_read_is_refused():
    with pytest.raises(InputError, match="Cannot read the unit in 'k = 2 N"):
        fitted(TEA, "T' = -k*(T - Ta), k = 2 N/(m*s")


def test_a_constant_in_mixed_units_is_also_given_in_si():
    form = "T' = -h*A/(m*c)*(T - Ta), A = 100 cm^2, m = 0.2 kg, c = 4.186 kJ/(kg K)"
    assert re.search(r"= (89|90)\.\d+ ± [\d.]+ kg/", constants(fitted(TEA, form))["h"].text)


def test_a_unit_is_one_even_where_the_form_has_its_letter():
    t = np.arange(0, 5, 0.05)
    coil = csv_of(noisy(50 * (1 - np.exp(-t / 1.2)), 0.05), t=t, header="t (ms),I (mA)")
    found = constants(fitted(coil, "I' = (V - R*I)/L, V = 5 V, R = 100 Ohms", hold="V"))
    assert found["L"].value == approx(0.12, rel=0.01)
    assert found["L"].unit == "H"


def test_bare_gravity_and_a_bare_room_temperature_mean_what_anyone_would():
    t = np.arange(0, 1.5, 0.02)
    trolley = csv_of(noisy(50 * 9.81 * 30 / 430 * t**2, 0.1), t=t, header="t (s),x (cm)")
    law = fitted(trolley, "x'' = m*g/(M + m), g = 9.81, m = 30 g").law
    assert law.params["M"] == approx(400, rel=0.02)
    for room in (22, 295.15):
        law = fitted(TEA, f"T' = -k*(T^4 - Ta^4), Ta = {room}", hold="Ta").law
        assert law.params["Ta"] == approx(295.15)


def test_a_picked_law_that_cannot_follow_the_warming_up_is_fitted_to_the_rest():
    text = (PRESETS / "examples/cooling_tea.csv").read_text("utf-8")
    finding = fitted(text, law="radiative_cooling")
    assert finding.discovery.id == "radiative_cooling"
    assert finding.measurements.window.start == approx(150, abs=6)


def test_a_law_of_speeds_is_not_fitted_in_kelvin():
    with pytest.raises(InputError, match="cannot be fitted"):
        fitted(TEA, law="terminal_speed")


@pytest.mark.parametrize("header", ["sensor,value", "channel,temperature (°C)", "species,conc_mM"])
def test_a_long_table_needs_no_column_called_value(header):
    rows = [
        f"{t},{name},{t * n}" for t in range(20) for n, name in enumerate(("water", "block"), 1)
    ]
    read = measurements_of("\n".join([f"time,{header}", *rows]), columns=["water", "block"])
    assert [y[-1] for y in read.trajectory.values.values()] == [19, 38]
