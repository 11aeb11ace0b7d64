import asyncio
from dataclasses import replace

import pytest

from physix import Episode, replay
from physix.players import make_player
from physix.players.run import Run


def play(model, system_id, rules="experiment", **settings):
    episode = Episode(system_id, 1, rules=rules, **settings)
    return asyncio.run(Run(episode, make_player(model)).finish())


def starts(record):
    return [turn["experiment"] for turn in record["turns"] if turn["experiment"]]


@pytest.mark.parametrize("rules", ["classic", "discovery", "experiment"])
def test_reciting_the_textbook_recovers_a_textbook_system_alone(rules):
    assert play("textbook", "simple_pendulum", rules)["verdict"]["label"] == "recovered"
    assert not play("textbook", "physix1_005", rules)["verdict"]["same_form"]
    assert not play("textbook", "simple_pendulum", rules, blind=True)["verdict"]["same_form"]


def test_the_sum_of_everything_fits_but_neither_converges_nor_recovers():
    record = play("everything", "duffing")
    assert record["turns"][-1]["reward"]["match"] > 0.99
    assert (record["status"], record["verdict"]["same_form"]) == ("ended", False)


def test_the_search_finds_by_experiment_what_the_gentle_start_hides():
    passive = play("search-passive", "simple_pendulum")
    active = play("search", "simple_pendulum")
    assert (starts(passive), passive["verdict"]["label"]) == ([], "fits_only")
    assert (active["status"], active["verdict"]["label"]) == ("converged", "recovered")
    assert abs(starts(active)[0]["theta"]) > 1.5
    assert len(starts(active)) < 4
    assert replay(active).discrepancies == []


def test_random_starts_are_repeatable_and_leave_a_turn_for_the_law():
    once = play("search-random", "newton_cooling", max_turns=3)
    again = play("search-random", "newton_cooling", max_turns=3)
    assert starts(once) == starts(again)
    assert len({start["T"] for start in starts(once)}) == 2
    assert (once["turns"][-1]["final"], once["verdict"]["label"]) == (True, "recovered")


@pytest.mark.parametrize("system_id", ["physix1_020", "physix1_028"])
def test_the_template_recovers_a_power_term_without_reading_a_sample(system_id):
    episode = Episode(system_id, 0, rules="experiment")
    player = make_player("template")
    while not episode.done:
        seen = episode.observation
        blank = tuple(
            replace(run, values={name: 0 * y for name, y in run.values.items()})
            for run in seen.experiments
        )
        reply = asyncio.run(player.propose(replace(seen, experiments=blank)))
        episode.step(reply.text)
    assert episode.verdict.label == "recovered"


@pytest.mark.parametrize("rules", ["classic", "discovery", "experiment"])
@pytest.mark.parametrize("max_turns", [1, 4])
def test_the_template_plays_any_setting_to_a_verdict(rules, max_turns):
    episode = Episode("newton_cooling", 0, max_turns, rules, blind=max_turns == 1)
    record = asyncio.run(Run(episode, make_player("template")).finish())
    assert record["verdict"]
    assert not any(turn["error"] for turn in record["turns"])
