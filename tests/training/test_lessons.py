"""The small model's recipe, teacher and lessons. None of them needs PyTorch."""

import numpy as np
import pytest

from physix import InputError
from physix.files import PRESETS
from physix.problems.catalogue import preset_systems
from physix.training import TRAINING_SEEDS
from physix.training.lessons import Setting, begin, demonstrate, draw_settings
from physix.training.packing import pack
from physix.training.practice import Practice
from physix.training.small_recipe import SmallRecipe

RECIPE = SmallRecipe.read("physix-135m")
SEED = TRAINING_SEEDS.start


def setting(system_id, rules, blind=False):
    return Setting(system_id, SEED, rules, blind, noise=0.02)


def taught_episode(system_id, rules, blind=False):
    teacher = begin(setting(system_id, rules, blind), RECIPE.free_exponents)
    while not teacher.episode.done:
        teacher.episode.step(str(teacher.reply()))
    return teacher.episode


@pytest.mark.parametrize("system_id", preset_systems("systems"))
@pytest.mark.parametrize("blind", [False, True])
def test_every_classic_reply_of_the_teacher_is_read_as_the_true_law(system_id, blind):
    teacher = begin(setting(system_id, "classic", blind), {})
    turn = teacher.episode.step(str(teacher.reply()))
    truth = teacher.episode.problem.truth
    assert turn.law.equation == truth.equation
    assert turn.params == pytest.approx(truth.params, rel=0.05)


@pytest.mark.parametrize("system_id", ["duffing", "sir_epidemic", "mystery_oscillator"])
@pytest.mark.parametrize(("rules", "blind"), [("discovery", False), ("experiment", True)])
def test_the_teacher_recovers_the_law(system_id, rules, blind):
    episode = taught_episode(system_id, rules, blind)
    assert episode.status == "converged"
    assert episode.verdict.label == "recovered"


def test_on_a_mystery_the_teacher_frees_the_exponents_and_keeps_the_law_that_fits():
    episode = taught_episode("mystery_growth", "experiment")
    assert [bool(turn.experiment) for turn in episode.turns[:3]] == [True, True, False]
    assert episode.turns[1].equation == "dx/dt = a*x**p - b*x**q"
    assert episode.turns[-1].equation == episode.turns[-2].equation
    assert episode.turns[-1].final


def test_on_a_generated_law_the_textbook_comes_first_and_then_the_truth():
    first, second = demonstrate(setting("altered_spring_1", "discovery"), {})
    assert second.law != first.law
    assert f"Tried {first.law}" in second.brief
    assert second.reply(with_law=False) == second.reply()


def test_the_free_exponents_of_the_recipe_are_of_terms_that_the_mysteries_have():
    for system_id, terms in RECIPE.free_exponents.items():
        choices = preset_systems("systems")[system_id].choices
        assert set(terms) <= {term for slot in choices.values() for term in slot}


def test_the_mix_is_drawn_on_training_seeds_and_leans_to_what_fails():
    def drawn(mix, failures):
        return draw_settings(2000, mix, failures, np.random.default_rng(0))

    on_cpu = drawn(RECIPE.cpu.mix, {"lorenz classic": 1.0, "duffing classic": 0.0})
    names = [each.system_id for each in on_cpu]
    assert all(each.seed in TRAINING_SEEDS for each in on_cpu)
    assert set(names) == set(preset_systems("systems"))
    assert names.count("lorenz") > 2 * names.count("duffing")
    assert any(each.system_id.startswith("altered") for each in drawn(RECIPE.gpu.mix, {}))


def test_the_models_own_miss_is_shown_in_the_next_lesson_and_counts_as_a_failure():
    failures = {"spring_mass classic": 0.0}
    [(first, retry)] = Practice({}, failures).play(
        [setting("spring_mass", "classic")],
        lambda briefs: ["x'' = -k*x, k = 40"] * len(briefs),
        np.random.default_rng(0),
    )
    assert "k=40" in retry.brief
    assert retry.reply() == first.reply()
    assert failures["spring_mass classic"] > 0


def test_a_packed_row_holds_a_common_beginning_once_and_keeps_the_branches_apart():
    [row] = pack([[([1, 2, 3], [4, 5])], [([1, 2, 6], [7])]], row_tokens=100)
    assert row.tokens == [1, 2, 3, 4, 6]
    assert row.predictors == [2, 3, 4]
    assert row.targets == [4, 5, 7]
    assert row.visibility(6)[4].tolist() == [True, True, False, False, True, False]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('rules = "classic"', 'rules = "clasic"', "Unknown rules"),
        ("blind = 0.4,", "blind = 40,", "cpu.mix.0.blind"),
        ("lora_rank", "rank", "lora_rank"),
        ("[cpu]", "[cpu", "line"),
    ],
)
def test_a_faulty_recipe_is_refused_with_the_place_of_the_fault(tmp_path, old, new, named):
    path = tmp_path / "recipe.toml"
    path.write_text((PRESETS / "physix-135m/recipe.toml").read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=named):
        SmallRecipe.read(str(path))
