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
from physix.episode.record import TurnRecord
from physix.episode.record_file import dump_record
from physix.verifier.verdict_types import GRADED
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
    """The path of every field, and of the first two items of each list."""
    if isinstance(value, dict):
        items = value.items()
    elif isinstance(value, list):
        items = enumerate(value[:2])
    else:
        return
    for key, item in items:
        yield (*path, key)
        yield from leaves(item, (*path, key))


def test_an_unedited_record_scores_the_same_again(record):
    audit = replay(dump_record(record))
    assert audit.discrepancies == []
    assert audit.record["turns"][2]["reward"] == pytest.approx(record["turns"][2]["reward"])


@pytest.mark.parametrize("name", ["format1-classic.json", "format1-discovery.json"])
def test_a_stored_format_1_record_opens_whole(name):
    path = Path(__file__).with_name("records") / name
    stored = json.loads(path.read_text())
    audit = replay(path)
    assert audit.discrepancies == []
    assert set(leaves(stored)) <= set(leaves(audit.record))


def test_an_unknown_system_is_a_note(record):
    audit = replay(record | {"system_id": "retired", "seed": 99})
    assert audit.discrepancies == []
    assert "unknown" in audit.notes[0]
    assert {"seed", "problem", "truth"} <= set(audit.unchecked)


@pytest.mark.parametrize("edit", [{"seed": 2}, {"seed": None}, {"system_id": "duffing"}])
def test_a_built_in_system_is_posed_again_and_the_turns_are_still_scored(record, edit):
    audit = replay(changed(record | edit, ("turns", 2, "reward", "match"), 0.5))
    assert "edited, or the system has changed" in audit.discrepancies[0]
    assert audit.record["turns"][2]["reward"] == pytest.approx(record["turns"][2]["reward"])


def test_the_order_of_keys_is_no_claim(record):
    assert replay(json.dumps(record, sort_keys=True)).discrepancies == []


def test_text_has_the_size_limit_of_a_file(record, tmp_path, monkeypatch):
    text = dump_record(record)
    path = tmp_path / "record.json"
    path.write_text(text)
    monkeypatch.setattr("physix.episode.record_file.MAX_RECORD_BYTES", len(text) - 1)
    for source in (text, path):
        with pytest.raises(InputError, match="larger than"):
            replay(source)


def as_first_released(record):
    later = {name for name, field in TurnRecord.model_fields.items() if not field.is_required()}
    turns = [{key: turn[key] for key in turn if key not in later} for turn in record["turns"]]
    verdict = {key: value for key, value in record["verdict"].items() if key not in GRADED}
    return record | {"turns": turns, "verdict": verdict, "scoring_version": 1}


def test_only_an_older_record_may_hold_another_of_its_replys_laws(record):
    reply = record["turns"][1]["raw_completion"]
    edited = changed(
        record, ("turns", 1, "raw_completion"), f'{reply}\n{{"equation": "x\'\' = -x"}}'
    )
    assert "Turn 2: equation" in " ".join(replay(edited).discrepancies)
    audit = replay(as_first_released(edited))
    assert audit.discrepancies == []
    assert "turn 2" in audit.notes[0]
    assert audit.record["turns"][1]["equation"] == record["turns"][1]["equation"]


@pytest.mark.parametrize("reply", ["no idea", "x'' = -x"])
def test_passing_for_older_excuses_no_law_that_the_reply_does_not_hold(record, reply):
    forged = as_first_released(changed(record, ("turns", 2, "raw_completion"), reply))
    assert "Turn 3: equation" in " ".join(replay(forged).discrepancies)


def test_errors_with_no_method_or_another_are_listed_as_unchecked():
    record = play(Episode(seed=1, rules="discovery"), "x'' = -k*x - c*vx")
    edited = changed(record, ("turns", 0, "errors", "k"), 1e-6)
    assert "Turn 1: error of k" in replay(edited).discrepancies[0]
    for other in (as_first_released(edited), changed(edited, ("turns", 0, "errors_method"), "new")):
        audit = replay(other)
        assert audit.discrepancies == []
        assert "turns.*.errors" in audit.unchecked


def test_an_unfinished_record_stays_unfinished():
    episode = Episode(seed=1)
    episode.step("x'' = -x")
    audit = replay(episode.to_dict() | {"status": "paused"})
    assert audit.record["status"] == "paused"
    assert audit.record["verdict"] is None
    assert audit.discrepancies == []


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
        (("scoring_version",), 3, "Upgrade"),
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


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(data=st.data())
def test_any_altered_field_gives_an_audit_or_an_input_error(record, data):
    path = data.draw(st.sampled_from(list(leaves(record))))
    value = data.draw(st.sampled_from([None, "", "x", 0, -1, 1e308, True, [], {}, [{}], {"x": 1}]))
    try:
        audit = replay(changed(record, path, value))
    except InputError:
        return
    assert json.loads(dump_record(audit.record))["format"] in (1, 2)
