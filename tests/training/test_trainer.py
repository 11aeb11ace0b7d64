"""The whole command on a tiny random Qwen, made on the spot. Runs where the `train` extra is."""

import json
import shutil

import pytest
from typer.testing import CliRunner

from physix.cli import cli
from physix.episode import write_reply
from physix.training import prompt_rows, verdict_reward

pytest.importorskip("trl", reason="needs the train extra")

import transformers
from datasets import Dataset
from safetensors.numpy import load_file
from trl import GRPOConfig, GRPOTrainer

from physix.training import rollouts

SETTINGS = "--system newton_cooling --examples 4 --steps 2 --batch-size 1 --generations 2 --no-bf16"


def train(model, out, *more):
    arguments = ["train", "--model", str(model), "--out", str(out), "--json", *SETTINGS.split()]
    return CliRunner().invoke(cli, [*arguments, *more], catch_exceptions=False)


def weights(folder):
    return {name: w.tolist() for name, w in load_file(folder / "model.safetensors").items()}


@pytest.fixture(scope="module")
def run(base, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    assert json.loads(train(base, out).stdout)["weights"] == str(out / "merged")
    return out


def test_both_phases_run_and_grpo_is_paid_by_the_verifier(run):
    warm = json.loads((run / "warm-start/checkpoint-4/trainer_state.json").read_text())
    grpo = json.loads((run / "grpo/checkpoint-2/trainer_state.json").read_text())
    assert all(entry["grad_norm"] > 0 for entry in warm["log_history"])
    assert [entry["rewards/format_reward/mean"] for entry in grpo["log_history"]] == [0, 0]


def test_the_merged_model_is_the_base_model_with_other_weights(base, run):
    before = weights(base)
    after = weights(run / "merged")
    assert before.keys() == after.keys()
    assert before != after
    assert "rope_theta" in json.loads((run / "merged/config.json").read_text())
    merged, given = map(transformers.AutoTokenizer.from_pretrained, (run / "merged", base))
    assert "im_start" in given.chat_template
    assert merged.chat_template == given.chat_template
    assert "<|im_start|>assistant" in (run / "merged/Modelfile").read_text()


@pytest.mark.parametrize("lost", [["merged"], ["merged", "grpo"]], ids=["merging", "grpo"])
def test_an_interrupted_run_resumes_to_the_same_weights(base, run, tmp_path, lost):
    shutil.copytree(run, tmp_path / "run", ignore=shutil.ignore_patterns(*lost))
    adapter = tmp_path / "run/warm-start/checkpoint-4/adapter_model.safetensors"
    saved_at = adapter.stat().st_mtime_ns
    assert train(base, tmp_path / "run").exit_code == 0
    assert adapter.stat().st_mtime_ns == saved_at
    assert weights(tmp_path / "run/merged") == weights(run / "merged")


def test_a_folder_without_a_model_is_named_and_claims_nothing(tmp_path):
    result = train(tmp_path, tmp_path / "run")
    assert result.exit_code == 2
    assert "Cannot use the model" in result.stderr
    assert not (tmp_path / "run").exists()


def test_the_command_plays_whole_episodes_under_experiment_rules(base, tmp_path):
    settings = "--rules experiment --steps 1 --max-tokens 4 --reasoning-effort low"
    assert train(base, tmp_path, *settings.split()).exit_code == 0
    grpo = json.loads((tmp_path / "grpo/checkpoint-1/trainer_state.json").read_text())
    assert grpo["log_history"][0]["rewards/verdict_reward/mean"] == 0
    assert grpo["log_history"][0]["completions/max_length"] <= 4


def test_an_episode_with_a_better_verdict_is_learnt_from(base, tmp_path, monkeypatch):
    """A random model proposes no law, so the first episode's replies are scripted."""
    law = "T' = -k*(T - a)"
    generate = rollouts._generate
    asked = []
    script = [write_reply(law, {}, experiment={"T": 60}), write_reply(law, {}, final=True)]

    def prompted(prompts, trainer):
        asked.append(len(prompts))
        turns = generate(prompts, trainer)
        if script:
            reply = trainer.processing_class.encode(script.pop(0) + "<|im_end|>")
            turns[0] = turns[0]._replace(reply=reply)
        return turns

    monkeypatch.setattr(rollouts, "_generate", prompted)
    rows = prompt_rows(1, ["newton_cooling"], rules="experiment")
    config = GRPOConfig(
        str(tmp_path),
        max_steps=1,
        num_generations=2,
        per_device_train_batch_size=2,
        max_completion_length=4,
        logging_steps=1,
        use_cpu=True,
        bf16=False,
    )
    trainer = GRPOTrainer(
        str(base),
        verdict_reward,
        config,
        Dataset.from_list(rows),
        rollout_func=rollouts.Rollouts(rows, max_turns=3),
    )
    trainer.train()
    log = trainer.state.log_history[0]
    assert asked == [2, 2, 1]
    assert log["rewards/verdict_reward/mean"] == 0.5
    assert log["grad_norm"] > 0
