import json

import pytest

from physix import InputError
from physix.bench.folder import Folder, folders_in
from physix.bench.report import figures, warnings
from tests.support.bench import Reciter, bench_folder

RIGHT = '{"equation": "d2x/dt2 = -k*x - c*vx", "final": true}'


def lines_of(summary):
    return {name: [cell.value for cell in cells] for name, cells in figures(summary).items()}


@pytest.mark.parametrize(
    ("player", "counts", "advice"),
    [
        (Reciter("m", "Let me think", cut_off=True), (["2"], ["0"]), "Raise --max-tokens"),
        (Reciter("m", "No idea."), (["0"], ["2"]), "mostly unreadable"),
        (Reciter("m", "x'' = -x"), (["0"], ["0"]), None),
    ],
)
def test_lost_replies_are_counted_and_said_to_explain_a_score(tmp_path, player, counts, advice):
    summary = Folder(bench_folder(tmp_path, player)).summary()
    lines = lines_of(summary)
    assert (lines["recovered"], lines["cut off"], lines["unreadable"]) == (["0%"], *counts)
    assert [advice in warning for warning in warnings(summary)] == ([True] if advice else [])


def test_the_verdict_leads_under_experiment_rules_and_converging_under_the_others(tmp_path):
    for rules, headline in (("experiment", "recovered"), ("discovery", "converged")):
        summary = Folder(bench_folder(tmp_path / rules, "textbook", rules=rules)).summary()
        assert summary["headline"] == next(iter(figures(summary))) == headline


def test_a_folder_shows_every_command_that_wrote_to_it_and_skips_damage(tmp_path):
    bench_folder(tmp_path, Reciter("org/m", RIGHT, tokens=70), seeds=(0, 1))
    bench_folder(tmp_path, "everything")
    (tmp_path / "records/everything/damped_spring-9.json").write_text('{"format": 1')
    (folder,) = folders_in(tmp_path)
    summary = folder.summary()
    lines = lines_of(summary)
    assert (lines["recovered"], lines["mean tokens"]) == (["0%", "100%"], ["-", "70"])
    assert warnings(summary) == ["These players have not all met the same problems."]
    assert json.loads(folder.record("org/m", "damped_spring", 1).read_text())["seed"] == 1


def test_a_folder_of_an_older_scoring_version_is_extended_only_after_rescoring(tmp_path):
    folder = Folder(bench_folder(tmp_path, "everything"))
    (tmp_path / "bench.json").write_text(json.dumps(folder.settings | {"scoring_version": 1}))
    with pytest.raises(InputError, match="physix rescore"):
        bench_folder(tmp_path, "textbook")


def test_a_player_s_name_is_no_formula_in_a_spreadsheet(tmp_path):
    Folder(bench_folder(tmp_path, Reciter("=1+1;@A1", RIGHT))).write_summary()
    assert (tmp_path / "results.csv").read_text().splitlines()[1].startswith("'=1+1;'@A1,")


def test_a_new_folder_replaces_no_file_of_the_user_s(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(InputError, match="would be overwritten"):
        bench_folder(tmp_path, "textbook")
