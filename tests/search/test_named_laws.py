"""Every entry of the catalogue, simulated at other constants, scales and noise, and named again."""

import os
import zlib

import numpy as np
import pytest

import physix
from physix.equations.dimensions import constant_units
from physix.equations.units import powers
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.trajectory import Trajectory
from physix.search.discover import rank_named
from physix.selection.conclusion import conclude
from physix.selection.dataset import Dataset
from tests.support.catalogue import draw

# CI tries one draw of each law. Set PHYSIX_TEST_DRAWS for more.
DRAWS = int(os.environ.get("PHYSIX_TEST_DRAWS", 1))
T = np.linspace(0, 10, 150)
DRIVE = np.repeat([1.0, 3.0, 0.5, 2.0, 0.2], len(T) // 5)


def named(run, field=None, law_id="", units=None):
    dataset = Dataset([run], units or {})
    return conclude(rank_named(dataset, Knowledge(), law_id), dataset, field)


def measured(law, start, noise=0.003, inputs=None, t=T):
    clean = physix.simulate(law, {}, start, t, inputs, between="hold").values["x"]
    x = np.random.default_rng(0).normal(clean, noise * clean.std())
    return Trajectory(t, {"x": x}, inputs=inputs or {})


@pytest.mark.parametrize("number", range(DRAWS))
@pytest.mark.parametrize("law_id", physix.laws())
def test_each_law_is_named_in_its_field_with_its_constants(law_id, number):
    rng = np.random.default_rng([zlib.crc32(law_id.encode()), number])
    drawn = draw(law_id, rng, factor=1.1)
    entry, equation = drawn.entry, drawn.equation
    time, size = 10 ** rng.uniform(-2, 2, 2)
    size, noise = size if drawn.is_scale_free else 1, rng.uniform(0.001, 0.004)
    seen = {x: size * rng.normal(y, noise * y.std()) for x, y in drawn.curves(T).items()}
    run = Trajectory(time * T, seen, None, drawn.inputs(T))
    found = named(run, entry.field, law_id if entry.variant_of else "", {"x": entry.unit})

    if found.id != law_id:
        assert law_id in [other.id for other in found.also_known_as], found.name
        return
    assert found.name == entry.name
    units = {"t": "s", "u": "A"} | dict.fromkeys(entry.measured, "" if size == 1 else "m")
    for name, unit in constant_units(equation, units).items():
        is_whole_power = unit and "^" not in unit
        if is_whole_power and name in drawn.params and found.equation.items() == equation.items():
            exponents = powers(unit)
            scale = time ** float(exponents.get("s", 0)) * size ** float(exponents.get("m", 0))
            true = drawn.params[name] * scale
            allowed = 0.02 * abs(true) + 5 * found.errors.get(name, np.inf)
            assert abs(found.params[name] - true) < allowed


@pytest.mark.parametrize(
    ("field", "law_id"),
    [
        (None, "exponential_decay"),
        ("radioactivity", "radioactive_decay"),
        ("pharmacokinetics", "one_compartment"),
        ("growth", "exponential_decay"),
    ],
)
def test_the_field_names_a_curve_that_many_laws_give(field, law_id):
    found = named(measured("x' = -0.4*x", {"x": 5}), field)
    assert (found.id, found.doubts) == (law_id, ())
    assert "first_order_reaction" in [other.id for other in found.also_known_as]


@pytest.mark.parametrize("law_id", ["logistic", "gompertz", "exponential_growth", "sir_infected"])
def test_a_growth_law_never_names_a_decay(law_id):
    assert named(measured("x' = 0.5*x*log(1/x)", {"x": 9}), law_id=law_id) is None


@pytest.mark.parametrize(
    ("law", "start", "field", "law_id", "words", "constants"),
    [
        (
            "T' = -0.3*(T - 20); x' = (T - x)/0.25",
            {"T": 80, "x": 20},
            "heat",
            "newton_cooling",
            "with a sensor lag",
            {"k": 0.3, "tau_sensor": 0.25},
        ),
        (
            "x' = -0.5*(x - 3)*heaviside(t - 2.2)",
            {"x": 9},
            None,
            "relaxation",
            "with a delay",
            {"k": 0.5, "t_lag": 2.2},
        ),
        (
            "x' = -1.2*(x - 2)/(2 + x - 2)",
            {"x": 7},
            "enzyme kinetics",
            "michaelis_menten",
            "on a baseline",
            {"Vmax": 1.2, "x_0": 2},
        ),
    ],
)
def test_any_law_may_take_an_effect_of_the_rig(law, start, field, law_id, words, constants):
    found = named(measured(law, start, noise=0.001), field)
    assert (found.id, found.name.endswith(words)) == (law_id, True)
    assert {name: found.params[name] for name in constants} == pytest.approx(constants, rel=0.05)
    assert law_id not in [rival.id for rival in found.rivals]


def test_a_dead_time_and_a_direct_part_are_modifiers_of_a_response():
    late = measured("x' = (2*u(t - 0.4) - x)/0.6", {"x": 0}, inputs={"u": DRIVE})
    found = named(late)
    assert (found.id, found.params["theta"]) == ("first_order_response", pytest.approx(0.4, 0.05))

    run = measured("x' = (2*u - x)/0.6", {"x": 0}, inputs={"u": DRIVE})
    found = named(Trajectory(T, {"x": run.values["x"] + 0.7 * DRIVE}, inputs=run.inputs))
    assert (found.id, found.params["K_direct"]) == (
        "first_order_response",
        pytest.approx(0.7, 0.05),
    )


def test_a_law_of_ones_own_is_a_new_entry_and_a_faulty_one_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PHYSIX_LAWS", str(path := tmp_path / "laws.toml"))
    path.write_text("[cube]\nname = 'Cubic loss'\nequation = \"x' = -k*x**3\"\ncommon = true\n")
    path.write_text(path.read_text() + "columns = 'conc|mol'\nfield = 'heat'\n")
    clean = physix.simulate("x' = -0.2*x**3", {}, {"x": 3}, T).values["x"]
    found = physix.discover(T, {"x": np.random.default_rng(0).normal(clean, 0.005)}, field="growth")
    assert (found.name, round(found.params["k"], 2)) == ("Cubic loss", 0.2)

    path.write_text(path.read_text() + "requires = ['q > 0']\n")
    with pytest.raises(physix.InputError, match=r"\[cube\] 'q'"):
        physix.laws()
