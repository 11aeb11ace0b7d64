import csv
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from physix import evaluate
from tests.cases import shared
from tests.support.command import physix
from tests.support.endpoint import completion, status
from tests.support.laws import reply

SPRINGS = {"suite": "spring_mass,damped_spring", "rules": "discovery", "max_turns": 1}
BENCH = ["bench", "--suite", "spring_mass", "--rules", "discovery", "--max-turns", 1, "--json"]


def hooke(observation):
    return {"equation": "x'' = -k*x"}


async def damped(observation):
    return "x'' = -k*x - c*vx"


def test_agents_are_compared_in_pairs_and_each_episode_gets_a_row(tmp_path):
    assert evaluate(hooke, seeds=2, out=tmp_path, **SPRINGS)["players"][0]["episodes"] == 4
    with ThreadPoolExecutor(2) as executor:
        evaluate(damped, seeds=[1], out=tmp_path, executor=executor, **SPRINGS)
    summary = json.loads((tmp_path / "summary.json").read_text())
    (pair,) = summary["pairs"]
    assert (pair["a"], pair["problems"], pair["value"]) == ("damped", 2, 0.5)
    assert pair["low"] < 0 < pair["high"]
    assert all(len(summary[name]) == 12 for name in ("suite_hash", "prompt_hash"))
    rows = list(csv.DictReader((tmp_path / "results.csv").read_text().splitlines()))
    assert [row["verdict"] for row in rows if row["model"] == "hooke"].count("recovered") == 2
    assert len(rows) == 6


def test_a_local_dask_cluster_plays_the_episodes(tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs dask[distributed]")
    with distributed.Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
        summary = evaluate(
            lambda _: "x'' = -k*x", seeds=1, out=tmp_path, executor=client.get_executor(), **SPRINGS
        )
    assert summary["players"][0]["rates"]["recovered"]["count"] == 1


def test_an_agent_that_raises_loses_that_episode_and_the_run_is_incomplete(tmp_path):
    result = physix(
        *BENCH, "--agent", "math:sqrt", "--agent", f"{__name__}:hooke", "--out", tmp_path
    )
    failing, working = json.loads(result.stdout)["players"]
    assert (result.exit_code, failing["endpoint_failures"], working["episodes"]) == (1, 3, 3)
    assert "TypeError" in result.stderr
    assert "Cannot import" in physix(*BENCH, "--agent", "no_such:agent").stderr


def test_lost_episodes_count_and_another_server_never_reuses_records(tmp_path, endpoint, router):
    endpoint.script(completion(reply("x'' = -k*x")), status(401))
    command = [*BENCH, "--model", "m", "--out", tmp_path, "--concurrency", 1, "--base-url"]
    result = physix(*command, endpoint.url)
    assert json.loads(result.stdout)["players"][0]["rates"]["recovered"]["value"] == 1 / 3
    assert (result.exit_code, "PHYSIX_API_KEY" in result.stderr) == (1, True)
    assert "another --base-url" in physix(*command, router.url).stderr


def test_a_folder_of_version_1_is_judged_again_in_a_copy(tmp_path):
    old = shutil.copytree(shared("released/3cb0007/bench"), tmp_path / "old")
    before = {path: path.read_bytes() for path in old.rglob("*.json")}
    summary = json.loads(physix("rescore", old, "--out", tmp_path / "new", "--json").stdout)
    assert summary["scoring_version"] == 2
    assert summary["players"][0]["means"]["term_recall"]["value"] == 1
    assert before == {path: path.read_bytes() for path in before}
    for record in (tmp_path / "new").glob("records/*/*"):
        assert physix("replay", record).exit_code == 0
