"""Files of the kinds that real experiments give, with no form given."""

import pytest

from physix import same_form
from physix.lab.discover_options import Options
from physix.lab.measuring.reading import read_measurements
from tests.cases import shared
from tests.support.measured import asked


def checked_law(name, ties=False, **selection):
    """The file's law, and its equation with the constants filled in. Only a tie may be a doubt."""
    finding = asked(read_measurements(shared(f"cases/tables/{name}"), Options(**selection)))
    assert finding.checked
    assert finding.tied == ties
    assert bool(finding.doubts) == ties
    law = finding.law
    return law, law.equation.filled(law.params)


def test_three_runs_of_an_enzyme_give_its_saturation():
    law, form = checked_law("kin.csv", run="all")
    assert same_form(form, "S' = -S/(2.5 + S)", ["S"])
    assert pytest.approx(2.5, rel=0.05) in list(law.params.values())


def test_a_motor_s_voltage_is_its_input_over_the_whole_file():
    law, form = checked_law("motor.csv")
    assert form.inputs == ("V",)
    assert len(law.params) == 2
    assert law.curves[0].t[[0, -1]] == pytest.approx([0, 10])


def test_a_pendulum_in_degrees_gets_its_sine_and_its_g():
    # It loses too little of its swing to tell linear from quadratic drag.
    law, form = checked_law("degrees.csv", ties=True)
    assert same_form(form, "theta'' = -sin(theta - 0.1) - theta'", ["theta"])
    assert 0.61 * max(law.params.values()) == pytest.approx(9.81, abs=0.01)
