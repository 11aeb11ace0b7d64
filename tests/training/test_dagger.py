"""`physix train --recipe` on a tiny random model. Runs where the `train` extra is."""

import json
from itertools import count

import pytest
from typer.testing import CliRunner

from physix import InputError
from physix.cli import cli
from physix.players.prompts.brief import BRIEF_VERSION

pytest.importorskip("trl", reason="needs the train extra")

import torch
from safetensors import safe_open

from physix.training.dagger import learning_rate, train_small
from physix.training.packing import pack
from physix.training.small_recipe import SmallRecipe
from physix.training.student import Student

PLAN = """
hours = {hours}
played = 2
demonstrated = 2
workers = {workers}
row_tokens = 300
rows_per_step = 2
mix = [{{ systems = "textbook", rules = "classic", blind = 0.5, weight = 1 }}]
"""


@pytest.fixture
def write_recipe(base, tmp_path):
    def write(hours=1.0, workers=0, more=""):
        plan = PLAN.format(hours=hours, workers=workers)
        head = f"model = '{base}'\nlora_rank = 2\nseed = 0\nrate = 1e-2\n{more}"
        path = tmp_path / "recipe.toml"
        path.write_text(f"{head}\n[cpu]{plan}[gpu]{plan}")
        return str(path)

    return write


def log(out):
    return [json.loads(line) for line in (out / "log.jsonl").read_text().splitlines()]


def test_an_interrupted_run_resumes_with_the_time_that_it_has_left(write_recipe, tmp_path):
    recipe = SmallRecipe.read(write_recipe())
    out = tmp_path / "out"
    seconds = count(step=60)

    def until_the_first_checkpoint():
        if (out / "checkpoint.pt").exists():
            raise KeyboardInterrupt
        return next(seconds)

    with pytest.raises(KeyboardInterrupt):
        train_small(recipe, out, False, until_the_first_checkpoint)
    adapter = train_small(recipe, out, False, count(10**6, 60).__next__)

    rounds = log(out)
    assert [each["rounds"] for each in rounds] == list(range(1, len(rounds) + 1))
    assert rounds[0]["seconds"] < rounds[1]["seconds"] < 3600
    assert rounds[-1]["failures"]
    with safe_open(adapter / "adapter_model.safetensors", "numpy") as file:
        assert file.metadata() == {"brief_version": str(BRIEF_VERSION)}


def test_the_command_trains_with_workers_and_leaves_a_finished_run_alone(write_recipe, tmp_path):
    out = tmp_path / "out"
    recipe = write_recipe(hours=1e-4, workers=1)
    command = ["train", "--recipe", recipe, "--out", str(out), "--no-bf16", "--json"]
    result = CliRunner().invoke(cli, command, catch_exceptions=False)
    assert json.loads(result.stdout)["weights"] == str(out / "adapter")
    finished = log(out)
    assert finished[-1]["lessons"] >= 2
    assert CliRunner().invoke(cli, command).exit_code == 0
    assert log(out) == finished


def test_an_adapter_of_another_model_is_refused_as_a_start(write_recipe, tmp_path):
    recipe = SmallRecipe.read(write_recipe(more="start_from = 'physix-135m'"))
    with pytest.raises(InputError, match="another model or another rank"):
        train_small(recipe, tmp_path / "out", False)


def test_an_exported_adapter_is_loaded_as_it_was_trained(base, tmp_path):
    [row] = pack([[([5, 6, 7], [8, 9])]], row_tokens=100)
    torch.manual_seed(0)
    trained = Student(str(base), 2, False, "cpu")
    before = trained.losses(row)
    trained.learn([row], rate=0.1)
    trained.export(tmp_path)
    loaded = Student(str(base), 2, False, "cpu")
    loaded.load_adapter(tmp_path)
    assert not torch.allclose(trained.losses(row), before, atol=1e-3)
    assert torch.allclose(loaded.losses(row), trained.losses(row), atol=1e-3)


def test_packed_lessons_have_the_losses_that_they_have_alone(base):
    student = Student(str(base), 2, False, "cpu")
    groups = [[([5, 6, 7], [8, 9])], [([5, 6, 10, 11], [12, 13])], [([14], [15])]]
    [together] = pack(groups, row_tokens=100)
    alone = [student.losses(row) for row in pack(groups, row_tokens=1)]
    assert torch.allclose(student.losses(together), torch.cat(alone), atol=1e-5)


def test_the_learning_rate_rises_to_its_peak_and_ends_at_zero():
    assert [learning_rate(1.0, share) for share in (0, 0.2, 1, 1.1)] == [0, 1, 0, 0]
