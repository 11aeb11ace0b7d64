import json

import numpy as np
import pytest

from physix import InputError, fit
from physix.problems.odebench import read_odebench
from tests.cases import shared

DECAY = {"id": 1, "eq": "- c_0 * x_0^1", "consts": [[0.3]], "init": [[2.0], [5.0]]}


def written(tmp_path, content):
    path = tmp_path / "suite.json"
    path.write_text(json.dumps(content))
    return path


def test_the_published_file_is_read_whole():
    systems = read_odebench(shared("odebench/strogatz_extended.json"))
    assert len(systems) == 63
    assert all(system.pose(0, 0.05).held_out[0].t[-1] == 10 for system in systems)


def test_noise_is_relative_and_the_start_is_not_given_away(tmp_path):
    (system,) = read_odebench(written(tmp_path, [DECAY]))
    (shown,) = system.pose(seed=0, noise=0.05).experiments
    assert shown.initial is None
    assert np.std(shown.values["x_0"] / (2 * np.exp(-0.3 * shown.t))) == pytest.approx(
        0.05, rel=0.2
    )


def test_a_polynomial_in_time_reconstructs_and_does_not_predict(tmp_path):
    (system,) = read_odebench(written(tmp_path, [DECAY]))
    run = system.clean(0)
    curve, law = (fit(form, run.t, run.values) for form in ("x_0' = a + b*t", "x_0' = a*x_0"))
    assert system.scores(curve) == {"reconstructs": True, "predicts": False}
    assert system.scores(law) == {"reconstructs": True, "predicts": True}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({}, "list of systems"),
        ([DECAY, {"id": 2}], "System 2"),
        ([DECAY | {"eq": "c_1*x_0"}], "c_1"),
        ([DECAY, DECAY], "same id"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_odebench(written(tmp_path, content))
