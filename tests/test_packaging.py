import json
import re
import subprocess
import sys
import zipfile

import yaml
from packaging.requirements import Requirement
from typer.testing import CliRunner

from physix.cli import cli
from tests.cases import REPOSITORY


def test_the_wheel_holds_its_data_and_works_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=REPOSITORY, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    for source, packed in (("presets", "physix/presets"), ("physix/ui/static", "physix/ui/static")):
        names = [
            {path.name for path in folder.rglob("*")}
            for folder in (REPOSITORY / source, tmp_path / packed)
        ]
        assert names[0] == names[1]
    code = "import os, physix.cli as c; assert c.__file__.startswith(os.getcwd()); c.main()"
    listed = subprocess.check_output(
        [sys.executable, "-c", code, "systems", "--json"], cwd=tmp_path
    )
    assert "lorenz" in [system["system_id"] for system in json.loads(listed)]
    version = next(tmp_path.glob("*.whl")).name.split("-")[1]
    assert CliRunner().invoke(cli, ["--version"]).output == f"physix {version}\n"


def test_the_readme_declares_a_valid_space():
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    space = yaml.safe_load(re.match(r"---\n(.*?)\n---\n", readme, re.DOTALL)[1])
    lines = (REPOSITORY / "requirements.txt").read_text().splitlines()
    requirements = {
        requirement.name: requirement
        for requirement in (Requirement(line) for line in lines if line[0] != "#")
    }
    assert space["sdk"] == "gradio"
    assert space["sdk_version"] in requirements["gradio"].specifier
    assert space["python_version"] == "3.12"  # ZeroGPU has no 3.11.
    assert (REPOSITORY / space["app_file"]).is_file()
    assert len(space["short_description"]) <= 60
