from fractions import Fraction

import pytest

from physix.equations import units


@pytest.mark.parametrize(
    ("typed", "shown"),
    [("W/m2", "W/m²"), ("kg m-3", "kg/m³"), ("s-1", "1/s"), ("m/s**2", "m/s²"), ("N2", "N2")],
)
def test_powers_are_read_as_loggers_write_them(typed, shown):
    assert units.written(units.powers(typed)) == shown


def test_a_label_of_several_words_divides_as_a_whole():
    assert units.written(units.powers("foxes/plot")) == "foxes/plot"
    assert units.written({"K": Fraction(1), "foxes/plot": Fraction(-1)}) == "K/(foxes/plot)"
