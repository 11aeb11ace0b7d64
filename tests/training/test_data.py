import json
import re
from collections import Counter

import pytest

from physix import Episode, InputError, systems
from physix.bench.plan import MAX_SEEDS, read_seeds
from physix.players.prompts.chat import build_messages
from physix.problems.catalogue import random_seed
from physix.training import TRAINING_SEEDS, example_rows, prompt_rows
from physix.verifier.rules import CONVERGED, RULES


@pytest.fixture(scope="module")
def prompts():
    return prompt_rows(3 * len(systems()))


@pytest.fixture(scope="module")
def examples():
    return example_rows(2 * len(systems()))


def seeds(rows):
    return {row["seed"] for row in rows}


def is_first_turn(row):
    return "Turn 1 of" in row["prompt"][-1]["content"]


def test_one_seed_gives_one_data_set_and_a_longer_one_extends_it(prompts):
    assert prompt_rows(5) == prompts[:5]
    assert not seeds(prompt_rows(5, seed=1)) & seeds(prompts)


def test_the_systems_take_turns(prompts):
    assert Counter(row["system_id"] for row in prompts) == dict.fromkeys(systems(), 3)


def test_training_never_meets_a_problem_of_the_page_or_the_benchmark(prompts, examples):
    assert all(seed in TRAINING_SEEDS for seed in seeds(prompts + examples))
    evaluation = [*read_seeds(str(MAX_SEEDS)), *(random_seed() for _ in range(1000))]
    assert not any(seed in TRAINING_SEEDS for seed in evaluation)


def test_grpo_does_not_meet_the_problems_whose_answers_were_shown(prompts, examples):
    assert not seeds(prompts) & seeds(examples)


@pytest.mark.parametrize("rules", RULES)
def test_a_first_turn_has_the_very_prompt_of_the_page(rules):
    rows = list(filter(is_first_turn, prompt_rows(6, rules=rules)))
    assert rows
    for row in rows:
        episode = Episode(row["system_id"], row["seed"], rules=row["rules"])
        assert row["prompt"] == build_messages(episode.observation)
        assert row["best_match"] == 0


def test_a_later_turn_shows_failed_attempts_and_must_improve_on_the_best(prompts):
    rows = [row for row in prompts if not is_first_turn(row)]
    assert 0.25 < len(rows) / len(prompts) < 0.6
    for row in rows:
        shown = re.findall(r": R2 (\d\.\d+)\.", row["prompt"][-1]["content"])
        assert row["best_match"] == pytest.approx(max(map(float, shown)), abs=5e-4)
        assert row["best_match"] < CONVERGED


def test_no_prompt_shows_the_law_of_a_system_that_was_left_out():
    rows = prompt_rows(20, ["spring_mass"])
    text = "\n".join(row["prompt"][-1]["content"] for row in rows)
    # An earlier turn is shown as "1. d2x/dt2 = -k*x with k=4: ...".
    laws = re.findall(r"^\d\. (.*) with", text, re.MULTILINE)
    assert set(laws) == {"d2x/dt2 = -k*x"}


def test_every_example_is_plain_json_that_solves_its_problem(examples):
    for row in examples:
        reply = row["completion"][0]["content"]
        assert list(json.loads(reply)) == ["equation", "params", "rationale"]
        assert Episode(row["system_id"], row["seed"]).preview(reply).converged


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"count": -1}, "number of rows"),
        ({"count": 1, "system_ids": ["lorentz"]}, "Did you mean 'lorenz'"),
        ({"count": 1, "rules": "easy"}, "Unknown rules"),
        ({"count": 1, "seed": -1}, "seed"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        prompt_rows(**arguments)


def test_under_experiment_rules_examples_first_look_and_then_stand_by_their_law():
    rows = example_rows(8, ["duffing"], rules="experiment")
    replies = [json.loads(row["completion"][0]["content"]) for row in rows]
    assert {("experiment" in r, "final" in r) for r in replies} == {(True, False), (False, True)}
    for row, reply in zip(rows, replies, strict=True):
        assert not Episode("duffing", row["seed"], rules="experiment").step(json.dumps(reply)).error
