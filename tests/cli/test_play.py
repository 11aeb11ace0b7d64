import json
import os
import subprocess
import sys

import pytest
import typer

from physix import Episode
from physix.cli import cli
from tests.support.command import physix
from tests.support.endpoint import completion, status
from tests.support.laws import reply, true_reply

TRUE = true_reply(Episode(seed=1))


def test_systems_are_listed_for_people_and_for_programs():
    assert "lorenz (x, y, z)" in physix("systems").stdout
    listed = json.loads(physix("systems", "--json").stdout)
    assert len(listed) >= 21
    assert listed[0].keys() == {"system_id", "variables", "hint"}


def test_a_run_needs_no_options_and_no_token():
    result = physix("run", "--seed", 1)
    assert result.exit_code == 0
    assert "Verdict: recovered" in result.stdout


def test_a_model_plays_through_a_base_url_and_is_plotted(endpoint, tmp_path):
    endpoint.script(reply("x'' = -x", rationale="\x1b[2J[bold]"), TRUE)
    plot = tmp_path / "run.png"
    result = physix("run", "--seed", 1, "--model", "m", "--base-url", endpoint.url, "--plot", plot)
    assert "Converged after 2 of 8 turns" in result.stdout
    assert "Player:   [2J[bold]" in result.stdout
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_the_budget_and_the_effort_are_sent_and_a_cut_off_reply_names_the_option(endpoint):
    endpoint.script(completion("", "length", reasoning="Hmm"))
    model = ("--model", "m", "--base-url", endpoint.url, "--max-turns", 1)
    result = physix("run", *model, "--max-tokens", 77, "--reasoning-effort", "low")
    assert endpoint.requests[0].body.items() >= {("max_tokens", 77), ("reasoning_effort", "low")}
    assert ("--max-tokens raises" in result.stdout, result.stderr) == (True, "")
    [turn] = json.loads(physix("run", *model, "--json").stdout)["turns"]
    assert (turn["reasoning"], turn["cut_off"]) == ("Hmm", True)
    assert "--" not in turn["mismatch_summary"]


def test_every_verb_that_takes_a_model_takes_its_budget_and_effort():
    for verb in typer.main.get_command(cli).commands.values():
        flags = {flag for param in verb.params for flag in param.opts}
        assert bool(flags & {"--model", "--model-a"}) == (
            flags >= {"--max-tokens", "--reasoning-effort"}
        )


def test_the_saved_token_goes_to_the_router_and_the_api_key_to_the_base_url(
    endpoint, router, monkeypatch
):
    monkeypatch.setenv("HF_TOKEN", "hf_saved")
    monkeypatch.setenv("PHYSIX_API_KEY", "own-key")
    physix("run", "--max-turns", 1, "--model", "qwen-7b")
    physix("run", "--max-turns", 1, "--model", "m", "--base-url", endpoint.url)
    assert (router.requests[0].token, endpoint.requests[0].token) == ("hf_saved", "own-key")


def test_an_endpoint_failure_keeps_the_record_and_exits_with_1(endpoint):
    endpoint.script("x'' = -x", status(401))
    result = physix("run", "--model", "m", "--base-url", endpoint.url, "--json")
    record = json.loads(result.stdout)
    assert (result.exit_code, record["status"], len(record["turns"])) == (1, "error", 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "--system", "lorentz"], "Did you mean 'lorenz'"),
        (["run", "--model", "qwen-7b"], "token"),
        (["run", "--base-url", "http://127.0.0.1:9"], "needs --model"),
        (["replay", "absent.json"], "cannot be opened"),
        (["bench", "--seeds", "many"], "seeds"),
    ],
)
def test_bad_input_is_one_sentence_and_exits_with_2(arguments, cause):
    result = physix(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_comparison_shares_its_problem_and_can_be_replayed(endpoint, tmp_path):
    endpoint.script("x'' = -x")
    arguments = ("--model-a", "m", "--model-b", "search", "--base-url", endpoint.url)
    assert "B (search) wins" in physix("compare", "--seed", 1, *arguments).stdout
    saved = tmp_path / "both.json"
    saved.write_text(physix("compare", *arguments, "--json").stdout)
    both = json.loads(physix("replay", saved, "--json").stdout)
    assert both["a"]["problem"] == both["b"]["problem"]
    assert both["seed"] == both["b"]["seed"]


def test_replay_exits_with_1_for_a_forged_score(tmp_path):
    saved = tmp_path / "run.json"
    record = json.loads(physix("run", "--seed", 1, "--json").stdout)
    # As PowerShell writes `physix run --json > run.json`.
    saved.write_text(json.dumps(record), encoding="utf-16")
    assert physix("replay", saved).exit_code == 0
    record["turns"][0]["reward"]["total"] = 1.0
    saved.write_text(json.dumps(record))
    result = physix("replay", saved)
    assert result.exit_code == 1
    assert "Turn 1: total is recorded as 1.0" in result.stderr


def test_a_full_disk_is_one_sentence(monkeypatch):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("physix.cli.play.print_json", full)
    result = physix("systems", "--json")
    assert (result.exit_code, result.stderr) == (1, "Error: No space left on device.\n")


def test_greek_letters_reach_a_pipe_that_windows_would_give():
    command = [sys.executable, "-m", "physix", "run", "--system", "θ"]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert "'θ'" in done.stderr.decode()
