import json
import subprocess
import sys

import pytest

from physix import Episode, replay
from physix.bench.intervals import mean, rate
from physix.bench.plan import read_seeds
from tests.support.command import physix
from tests.support.endpoint import eventually, hang, status
from tests.support.laws import true_reply


def against(endpoint, out, *more):
    settings = ("--suite", "damped_spring", "--max-turns", "1", "--concurrency", "1")
    return [
        "bench",
        "--model",
        "m",
        "--base-url",
        endpoint.url,
        "--out",
        str(out),
        *settings,
        *more,
    ]


def summary_of(*arguments):
    return json.loads(physix(*arguments, "--json").stdout)


def test_endpoint_failures_are_counted_as_misses_and_played_again(endpoint, tmp_path):
    endpoint.script(true_reply(Episode(seed=0)), status(402), "no idea")
    (first,) = json.loads(physix(*against(endpoint, tmp_path), "--json").stdout)["players"]
    assert (first["episodes"], first["endpoint_failures"]) == (2, 1)
    assert first["rates"]["recovered"]["value"] == 1 / 3
    assert first["means"]["tokens"]["value"] == 42
    table = physix(*against(endpoint, tmp_path)).stdout
    assert "33% (6% to 79%)" in table
    assert len(endpoint.requests) == 4
    assert (tmp_path / "summary.png").read_bytes().startswith(b"\x89PNG")


def test_seeds_that_training_uses_are_pointed_out(endpoint, tmp_path):
    assert "may have seen" in physix(*against(endpoint, tmp_path, "--seeds", "1000000,")).stderr


def test_a_killed_benchmark_resumes_with_nothing_lost_or_repeated(endpoint, tmp_path):
    endpoint.script("x'' = -x", "x'' = -2*x", hang, "x'' = -3*x")
    with subprocess.Popen(
        [sys.executable, "-m", "physix", *against(endpoint, tmp_path)]
    ) as process:
        eventually(lambda: len(endpoint.requests) == 3, timeout_s=120)
        process.kill()
    assert summary_of(*against(endpoint, tmp_path))["players"][0]["episodes"] == 3
    records = [replay(path).record for path in sorted(tmp_path.glob("records/m/*.json"))]
    assert [r["turns"][0]["rhs"]["vx"] for r in records] == ["-x", "-2*x", "-3*x"]


def test_results_under_other_settings_are_not_mixed_in(endpoint, tmp_path):
    physix(*against(endpoint, tmp_path, "--seeds", "1"))
    assert "noise 0.02, not 0.1" in physix(*against(endpoint, tmp_path, "--noise", "0.1")).stderr


def test_the_search_and_a_model_meet_the_same_odebench_problems(endpoint, tmp_path):
    suite = tmp_path / "suite.json"
    suite.write_text('[{"id": 7, "eq": "- c_0 * x_0", "consts": [[0.3]], "init": [[2], [5]]}]')
    endpoint.script("x_0' = a + b*t")
    arguments = against(endpoint, tmp_path, "--model", "search", "--suite", suite, "--seeds", "1")
    model, search = (p["rates"] for p in summary_of(*arguments)["players"])
    assert (model["odebench_reconstructs"]["count"], model["odebench_predicts"]["count"]) == (1, 0)
    assert search["odebench_predicts"]["count"] == 1
    a, b = (replay(path) for path in tmp_path.glob("records/*/*.json"))
    assert a.record["problem"] == b.record["problem"]
    assert a.discrepancies == b.discrepancies == []


@pytest.mark.parametrize(("text", "seeds"), [("2", [0, 1]), ("7-9", [7, 8, 9]), ("5, 3", [5, 3])])
def test_seeds_are_a_count_a_range_or_a_list(text, seeds):
    assert read_seeds(text) == seeds


def test_intervals_agree_with_scipy():
    from scipy import stats

    ours = rate([True] * 3 + [False] * 9)
    wilson = stats.binomtest(3, 12).proportion_ci(method="wilson")
    assert (ours["low"], ours["high"]) == pytest.approx(tuple(wilson))

    ours = mean([4, 5, 9, 6], "turns")
    student = stats.ttest_1samp([4, 5, 9, 6], 0).confidence_interval()
    assert (ours["low"], ours["high"]) == pytest.approx(tuple(student))
