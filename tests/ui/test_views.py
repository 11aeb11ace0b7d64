import json
import re
from types import SimpleNamespace

import pytest

from physix import replay
from physix.episode import EpisodeRecord
from physix.episode.episode import Episode
from physix.ui import views
from physix.ui.typed_law import TypedLaw
from physix.ui.views.status import RunView
from physix.ui.views.typesetting import mathml
from physix.verifier.rules import match_percent
from tests.support.laws import reply

MARKUP = '"><img src=x onerror=alert(1)>'


def test_every_text_of_a_record_stays_text():
    episode = Episode(seed=1, max_turns=2)
    episode.step(reply("x'' = -x", rationale=MARKUP))
    episode.step(MARKUP)
    record = episode.to_dict() | dict.fromkeys(("player", "system_id", "episode_id"), MARKUP)
    record["problem"]["hint"] = MARKUP
    record = EpisodeRecord.read(record)
    page = (
        views.status_strip(RunView("running", record, activity=MARKUP))
        + views.status_strip(RunView.of(record))
        + views.observed_panel(record)
        + views.verdict_panel(record)
        + views.transcript(record)
        + views.comparison_panels({MARKUP: record, "B": record})
        + views.error_row(MARKUP)
    )
    assert "<img" not in page
    assert "&lt;img" in page


def test_typesetting_keeps_layout_and_drops_links_and_styles():
    typeset = mathml(r"\frac{a}{b} + \href{javascript:x}{c} \text{<img src=x>}")
    assert "<mfrac>" in typeset
    assert not re.search("href|<img", typeset)


def test_a_bar_changes_colour_at_three_and_seven_tenths():
    shown = views.bars(SimpleNamespace(match=0.29, progress=0.3, simplicity=0.69, format=0.7))
    assert re.findall(r"px-bar px-(\w+)", shown) == ["bad", "warn", "warn", "good"]


def test_a_turn_that_only_asks_for_an_experiment_is_not_shown_as_a_failure():
    episode = Episode("duffing", seed=1, rules="experiment")
    episode.step('{"experiment": {"x": 2, "vx": 0}}')
    shown = views.transcript(episode.record)
    assert "nothing to score" in shown
    assert "px-bad" not in shown

    episode.step("I give up.")
    assert "px-bad" in views.transcript(episode.record)


def test_a_match_just_short_of_converging_is_not_rounded_up_to_it():
    assert [match_percent(share) for share in (0.92996, 0.93, 1)] == ["92.9%", "93.0%", "100.0%"]


@pytest.mark.parametrize(
    ("text", "sliders", "params"),
    [
        ("x'' = -k*x - c*vx", {}, {"k": 1, "c": 1}),
        ("x'' = -k*x - c*vx", {"k": [3, None], "gone": [2, None]}, {"k": 3, "c": 1}),
        ("x'' = -k*x; k = 2", {"k": [3, 2]}, {"k": 3}),
        ("x'' = -k*x; k = 7", {"k": [3, 2]}, {"k": 7}),
    ],
)
def test_a_slider_overrides_a_typed_value_until_that_is_typed_anew(text, sliders, params):
    episode = Episode(seed=1)
    draft = TypedLaw.read(episode.problem, text, json.dumps(sliders))
    assert episode.step(draft.reply()).params == params


def test_a_blind_episodes_strip_names_its_system_only_at_the_end():
    episode = Episode("duffing", 1, blind=True)
    view = RunView.of(episode.record)
    assert "duffing" not in str([*view.facts.values(), view.link])
    episode.end()
    assert RunView.of(episode.record).facts["System"] == "duffing"


def test_the_last_turn_of_a_failed_episode_and_an_audit_with_limits_are_not_green():
    episode = Episode(seed=1, max_turns=1)
    episode.step("x'' = -x")
    assert 'px-good">done' not in views.transcript(episode.record)
    audit = replay(episode.to_dict() | {"system_id": "unknown"})
    assert "px-notice px-info" in views.audit_report(audit, "it", [])
