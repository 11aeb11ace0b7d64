import hashlib
from collections import Counter
from math import prod

import pytest

from physix import Episode, InputError
from physix.episode import write_reply
from physix.files import PRESETS
from physix.problems.alterations import alterations
from physix.problems.catalogue import FROZEN, GENERATED, SUITES, get_system, pose_gently
from physix.problems.generator import LEVELS
from physix.problems.system import read_systems

SUITE = SUITES[FROZEN]()


def verdict_on(system_id, seed, form, params):
    """Of a player that takes the generator's three bold experiments."""
    episode = Episode(system_id, seed, rules="experiment")
    for start in get_system(system_id).at(seed).start:
        chosen = {name: low for name, (low, _) in start.items()}
        assert episode.step(write_reply(form, params, experiment=chosen)).experiment
    episode.step(write_reply(form, params, final=True))
    return episode.verdict.label


def test_the_suite_is_frozen():
    text = (PRESETS / f"{FROZEN}.toml").read_text("utf-8")
    assert hashlib.sha256(text.encode()).hexdigest()[:12] == "f9927d5accdc"


def test_it_holds_a_hundred_different_laws_in_three_levels():
    assert read_systems(PRESETS / f"{FROZEN}.toml") == SUITE
    assert Counter(system.level for system in SUITE.values()) == {1: 40, 2: 30, 3: 30}
    assert len({system.equation for system in SUITE.values()}) == 100
    assert {len(system.variables) for system in SUITE.values()} == {1, 2, 3}


@pytest.mark.parametrize("level", LEVELS)
def test_the_true_form_is_recovered_and_the_textbooks_is_not(level):
    for system in [system for system in SUITE.values() if system.level == level][::15]:
        truth = pose_gently(system.system_id, 0).truth
        assert verdict_on(system.system_id, 0, system.equation, truth.params) == "recovered"
        assert verdict_on(system.system_id, 0, system.textbook, {}) != "recovered"


def test_the_generator_has_thousands_of_forms():
    def choices(shapes, family):
        return sum(1 for shape in set(shapes) for _ in alterations(shape, family))

    hardest = [family for family in SUITES[GENERATED]().values() if family.level == 3]
    assert sum(prod(choices(shapes, family) for shapes in LEVELS[3]) for family in hardest) > 10_000


def test_each_seed_of_a_family_is_a_fair_problem_with_a_law_of_its_own():
    family, seeds = "altered_drug_1", range(1_000_000, 1_000_003)
    truths = [pose_gently(family, seed).truth for seed in seeds]
    assert len({truth.equation.text() for truth in truths}) > 1
    assert len({tuple(truth.params.values()) for truth in truths}) == len(seeds)
    for seed, truth in zip(seeds, truths, strict=True):
        assert verdict_on(family, seed, truth.equation, truth.params) == "recovered"


def test_a_misspelt_problem_is_pointed_to():
    with pytest.raises(InputError, match="Did you mean 'physix1_007'"):
        get_system("physix_007")
