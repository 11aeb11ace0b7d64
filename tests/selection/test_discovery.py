import copy
import pickle

import numpy as np
import pytest

from physix import Law, discover, simulate


@pytest.fixture(scope="module")
def found():
    t = np.linspace(0, 10, 150)
    x = simulate("x'' = -4*x - 0.3*vx", {}, {"x": 1, "vx": 0}, t).values["x"]
    return discover(t, {"x": np.random.default_rng(0).normal(x, 0.01)}, effort=0.1)


def test_a_discovery_holds_its_law_and_shows_the_law_s_fields(found):
    assert isinstance(found.law, Law)
    assert (found.params, found.rhs, found.match) == (
        found.law.params,
        found.law.rhs,
        found.law.match,
    )
    assert {"params", "probability"} <= set(dir(found))
    assert not hasattr(found, "no_such_field")


def test_units_go_to_the_law_and_the_rest_stays(found):
    with_units = found.with_units({"t": "s", "x": "m"})
    assert with_units.law.units.keys() >= found.params.keys()
    assert (with_units.name, with_units.probability) == (found.name, found.probability)


@pytest.mark.parametrize("duplicate", [copy.copy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_discovery_can_be_copied_and_stored(found, duplicate):
    assert duplicate(found).params == found.params


def test_the_steps_add_the_weaker_term_last_and_each_fits_better(found):
    first, last = found.steps
    assert first.law.match < last.law.match == found.match
    assert "a term in vx to d2x/dt2" in last.reason
