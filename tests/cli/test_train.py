import sys

import pytest
from typer.testing import CliRunner

from physix.cli import cli


def train(*arguments):
    return CliRunner().invoke(cli, ["train", *arguments])


def test_without_the_extra_it_names_the_install_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "trl", None)
    result = train("--out", str(tmp_path / "run"))
    assert result.exit_code == 2
    assert 'pip install ".[train]"' in result.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--system lorentz", "Did you mean 'lorenz'"),
        ("--system physix-1", "Train on 'generated'"),
        ("--max-tokens 0", "reply budget"),
        ("--reasoning-effort some", "reasoning effort"),
        ("--rules easy", "Unknown rules"),
        ("--generations 1", "number of generations"),
        ("--batch-size 0", "batch size"),
        ("--grpo-rate nan", "GRPO's learning rate"),
        ("--examples 0 --steps 0", "nothing to train"),
    ],
)
def test_a_bad_setting_is_named_before_anything_is_loaded(arguments, cause):
    result = train(*arguments.split())
    assert result.exit_code == 2
    assert cause in result.stderr
