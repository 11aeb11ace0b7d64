import hashlib
from collections import Counter
from itertools import islice
from math import prod

import numpy as np
import pytest

from physix import Episode, InputError
from physix.episode import write_reply
from physix.equations.expansion import expand
from physix.equations.forms import terms_alike
from physix.equations.reader import read_equation
from physix.files import PRESETS
from physix.problems.alterations import TRAINING_STOCK, alterations
from physix.problems.catalogue import (
    FROZEN,
    GENERATED,
    SUITES,
    get_system,
    pose_gently,
    preset_systems,
)
from physix.problems.generator import draws
from physix.problems.suite import CANARY, suite_text
from physix.problems.system_file import read_systems
from physix.problems.term_list import TermList
from physix.training.data import prompt_rows

SUITE = SUITES["physix-1"]()


def verdict_on(system_id, seed, form, params):
    """Of a player that takes the generator's three bold experiments."""
    episode = Episode(system_id, seed, rules="experiment")
    for start in get_system(system_id).at(seed).start:
        chosen = {name: low for name, (low, _) in start.items()}
        assert episode.step(write_reply(form, params, experiment=chosen)).experiment
    episode.step(write_reply(form, params, final=True))
    return episode.verdict.label


def test_the_suites_are_frozen():
    texts = [(PRESETS / f"{name}.toml").read_text("utf-8") for name in FROZEN]
    digests = [hashlib.sha256(text.encode()).hexdigest()[:12] for text in texts]
    assert digests == ["f9927d5accdc", "bf8d56256fde"]
    assert CANARY in texts[1]


@pytest.mark.parametrize("name", FROZEN)
def test_each_holds_a_hundred_different_laws_in_three_levels(name):
    suite = SUITES[name]()
    assert read_systems(PRESETS / f"{name}.toml") == suite
    assert Counter(system.level for system in suite.values()) == {1: 40, 2: 30, 3: 30}
    assert len({system.equation for system in suite.values()}) == 100
    assert {len(system.variables) for system in suite.values()} == {1, 2, 3}


def test_every_law_of_the_test_suite_has_a_term_that_no_training_law_of_its_family_can_have():
    def parts(equation, params):
        rates = equation.filled(params).items()
        return [(x, part) for x, rate in rates for part in expand(rate)]

    for family in preset_systems("families").values():
        textbook = TermList.of(
            family.equation, {c: sum(span) / 2 for c, span in family.params.items()}
        )
        shapes = {shape for stock in TRAINING_STOCK.values() for each in stock for shape in each}
        rng = np.random.default_rng(0)
        laws = (a.applied(textbook, family, 1, rng) for s in shapes for a in alterations(s, family))
        truths = [law.truth(family.variables) for law in laws]
        known = {part for truth in truths for part in parts(truth.equation, truth.params)}
        for system in (s for s in SUITES["physix-2"]().values() if s.title == family.title):
            law = read_equation(system.equation, system.variables)
            own = parts(law, {c: low for c, (low, _) in system.params.items()})
            assert any(not any(x == y and terms_alike(a, b) for y, b in known) for x, a in own), (
                system.equation
            )


def test_a_private_suite_is_a_file_of_systems_that_depends_on_its_seed(tmp_path):
    path = tmp_path / "suite.toml"
    path.write_text("".join(islice(suite_text(7), 2)))
    (system,) = read_systems(path).values()
    assert system.params != SUITES["physix-2"]()["physix2_001"].params


def test_training_refuses_the_test_suite():
    with pytest.raises(InputError, match="cannot be measured"):
        prompt_rows(1, ["physix2_001"])


@pytest.mark.parametrize("level", TRAINING_STOCK)
def test_the_true_form_is_recovered_and_the_textbooks_is_not(level):
    for system in [system for system in SUITE.values() if system.level == level][::15]:
        truth = pose_gently(system.system_id, 0).truth
        assert verdict_on(system.system_id, 0, system.equation, truth.params) == "recovered"
        assert verdict_on(system.system_id, 0, system.textbook, {}) != "recovered"


def test_the_generator_has_thousands_of_forms():
    def choices(shapes, family):
        return sum(1 for shape in set(shapes) for _ in alterations(shape, family))

    hardest = [family for family in SUITES[GENERATED]().values() if family.level == 3]
    assert (
        sum(prod(choices(shapes, family) for shapes in TRAINING_STOCK[3]) for family in hardest)
        > 10_000
    )


def test_each_seed_of_a_family_is_a_fair_problem_with_a_law_of_its_own():
    family, seeds = "altered_drug_1", range(1_000_000, 1_000_003)
    truths = [pose_gently(family, seed).truth for seed in seeds]
    assert len({truth.equation.text() for truth in truths}) > 1
    assert len({tuple(truth.params.values()) for truth in truths}) == len(seeds)
    for seed, truth in zip(seeds, truths, strict=True):
        assert verdict_on(family, seed, truth.equation, truth.params) == "recovered"


def test_a_misspelt_problem_is_pointed_to():
    with pytest.raises(InputError, match=r"Did you mean 'physix\d_007'"):
        get_system("physix_007")


def test_the_generator_adds_no_term_that_a_rate_already_has():
    assert TermList.of("dx/dt = r*x - b*x*y + a1*y*x", {}).repeats_a_term
    assert not TermList.of("dx/dt = r*x - b*x*y + a1*x**2*y; dy/dt = c*x*y", {}).repeats_a_term
    family = get_system("altered_hunt_2")
    drawn = islice(draws(family, TRAINING_STOCK, np.random.default_rng(0)), 150)
    for draw in drawn:
        meetings = [x.row for x in draw.draft().terms if x.text.partition("*")[2] in ("x*y", "y*x")]
        assert len(set(meetings)) == len(meetings)


@pytest.mark.parametrize("rules", ["classic", "experiment"])
def test_an_episode_takes_the_name_of_a_suite_and_the_seed_picks_from_it(rules):
    record = Episode("generated", 43, rules=rules).to_dict()
    assert record["system_id"] == "altered_colony_1"
    assert record == Episode("altered_colony_1", 43, rules=rules).to_dict()
