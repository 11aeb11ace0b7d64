import copy
import json
import re
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from physix import Episode, InputError, replay
from physix.episode import dump_record
from tests.support.laws import play, true_reply


@pytest.fixture(scope="module", params=["classic", "discovery"])
def record(request):
    episode = Episode("damped_spring", seed=1, rules=request.param)
    return play(episode, "no idea", "x'' = -k*x, k = 8", true_reply(episode))


def changed(record, path, value):
    record = copy.deepcopy(record)
    reduce(getitem, path[:-1], record)[path[-1]] = value
    return record


def leaves(value, path=()):
    """The way to every field, and to the first item of each list."""
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value[:2])
        if isinstance(value, list)
        else ()
    )
    for key, item in items:
        yield (*path, key)
        yield from leaves(item, (*path, key))


def test_a_sound_record_scores_the_same_again(record):
    audit = replay(dump_record(record))
    assert audit.discrepancies == []
    assert audit.record["turns"][2]["reward"] == pytest.approx(record["turns"][2]["reward"])


@pytest.mark.parametrize("name", ["format1-classic.json", "format1-discovery.json"])
def test_a_stored_format_1_record_opens_whole(name):
    path = Path(__file__).with_name("records") / name
    stored, audit = json.loads(path.read_text()), replay(path)
    assert audit.discrepancies == []
    assert set(leaves(stored)) <= set(leaves(audit.record))


def test_a_record_needs_no_built_in_system(record):
    assert replay(record | {"system_id": "retired", "seed": 99}).discrepancies == []


def test_an_unfinished_record_stays_unfinished():
    episode = Episode(seed=1)
    episode.step("x'' = -x")
    audit = replay(episode.to_dict() | {"status": "paused"})
    assert (audit.record["status"], audit.record["verdict"], audit.discrepancies) == (
        "paused",
        None,
        [],
    )


@pytest.mark.parametrize(
    ("path", "value", "claim"),
    [
        (("turns", 1, "reward", "match"), 0.9, "Turn 2: match"),
        (("turns", 2, "reward", "total"), 1.0, "Turn 3: total"),
        (("turns", 1, "equation"), "d2x/dt2 = -k*sin(x)", "Turn 2: equation"),
        (("turns", 2, "params", "k"), 5.0, "Turn 3: "),
        (("turns", 2, "raw_completion"), "x'' = -x", "Turn 3: "),
        (("verdict", "label"), "missed", "label"),
        (("status",), "out_of_turns", "status"),
        (("max_turns",), 2, "after the end"),
        (("truth", "params", "k"), 5.0, "true law"),
        (("truth",), None, "true law|label"),
        (("problem", "experiments", 0, "values", "x", 5), 30.0, "match"),
        (("verdict", "experiments", 0, "values", "x", 5), 30.0, "held-out data"),
    ],
)
def test_a_claim_that_does_not_follow_is_reported(record, path, value, claim):
    assert re.search(claim, " ".join(replay(changed(record, path, value)).discrepancies))


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (("format",), 3, "Upgrade"),
        (("scoring_version",), 2, "Upgrade"),
        (("turns", 0, "reward"), None, "turns.0.reward"),
        (("problem", "experiments", 0, "t"), [0, 1, 2], "differ in number"),
        (("problem", "experiments", 0, "values", "x", 0), float("nan"), "finite"),
        (("truth", "equation"), "x", "truth"),
        (("verdict",), None, "held-out experiments"),
    ],
)
def test_damage_is_located(record, path, value, cause):
    with pytest.raises(InputError, match=cause):
        replay(changed(record, path, value))


def test_a_verdict_cannot_be_left_out(record):
    assert "leaves out" in replay(record | {"truth": None, "verdict": None}).discrepancies[0]


def test_a_file_that_is_no_record_is_refused(record, tmp_path):
    with pytest.raises(InputError, match="not whole JSON"):
        replay(dump_record(record)[:-20])
    with pytest.raises(InputError, match="not a PhysiX record"):
        replay("[1]")
    with pytest.raises(InputError, match="cannot be opened"):
        replay(tmp_path / "absent.json")


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(data=st.data())
def test_any_altered_field_gives_an_audit_or_an_input_error(record, data):
    path = data.draw(st.sampled_from(list(leaves(record))))
    value = data.draw(st.sampled_from([None, "", "x", 0, -1, 1e308, True, [], {}, [{}], {"x": 1}]))
    try:
        audit = replay(changed(record, path, value))
    except InputError:
        return
    assert json.loads(dump_record(audit.record))["format"] == 1
