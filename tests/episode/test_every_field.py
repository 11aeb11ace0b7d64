"""Every field of a record is either checked or listed as unchecked."""

import asyncio
import copy
from functools import reduce
from operator import getitem

import numpy as np
import pytest

from physix import Episode, InputError, replay, simulate
from physix.episode import write_reply
from physix.lab.discover_options import Options
from physix.lab.measuring.reading import read_measurements
from physix.lab.pipeline import find_law
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.trajectory import Trajectory
from physix.problems.problem import Problem
from tests.support.laws import play

COOLING = "T' = -k*(T - a)"

WORDS_AND_COSTS = {
    "cut_off", "error", "latency_s", "max_turns", "meaning", "mismatch_summary", "note", "player",
    "raw_completion", "reasoning", "tokens", "usage",
}  # fmt: skip


def built_in(rules):
    last = write_reply(COOLING, {"k": 0.1, "a": 20}, "Cools.", experiment={"T": 60}, final=True)
    return play(Episode("newton_cooling", 1, rules=rules), "no idea", last)


def driven():
    """With an input, gaps and a hidden state."""
    t = np.linspace(0, 10, 60)
    law = "x' = y - x; y' = k*(u - y)"
    u = np.sin(t)
    x = simulate(law, {"k": 2}, {"x": 1, "y": 0}, t, inputs={"u": u}).values["x"]
    x += 0.01 * np.random.default_rng(0).standard_normal(len(t))
    x[[7, 8, 55]] = np.nan
    run = Trajectory(t, {"x": x}, inputs={"u": u})
    shown = run.rows(slice(48))
    held_out = run.rows(slice(48, None))
    return play(Episode.on(Problem("measured", None, "", (shown,), (held_out,))), law)


def measured(folder):
    t = np.arange(60.0)
    T = 20 + 60 * np.exp(-t / 25) + 0.1 * np.random.default_rng(0).standard_normal(len(t))
    np.savetxt(folder / "tea.csv", np.c_[t, T], delimiter=",", header="t,T", comments="")
    finding = asyncio.run(
        find_law(read_measurements(folder / "tea.csv"), Options(equation=COOLING))
    )
    return finding.record | {"discovery": finding.to_dict()}


def leaves(value, path=()):
    """The path of every value. Of a series of numbers, only the middle one is taken."""
    if isinstance(value, list) and value and isinstance(value[0], float):
        yield (*path, len(value) // 2)
    elif isinstance(value, dict | list) and value:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        for key, item in items:
            yield from leaves(item, (*path, key))
    else:
        yield path


def edits(value):
    match value:
        case bool():
            return [not value]
        case int():
            return [value + 1]
        case float():
            return [1.1 * value + 0.01]
        case str():
            return [value + " + 1"]
    return [1, "x", {"T": 1.0}, ["x"]]


def is_listed(path, unchecked):
    steps = ["*" if isinstance(step, int) else step for step in path]
    return any(".".join(steps[:n]) in unchecked for n in range(1, len(steps) + 1))


def is_caught(record, path, value):
    record = copy.deepcopy(record)
    reduce(getitem, path[:-1], record)[path[-1]] = value
    try:
        audit = replay(record)
    except InputError:
        return True
    # An edit may also take away the means to check a field, which is then listed.
    return bool(audit.discrepancies) or is_listed(path, audit.unchecked)


@pytest.mark.parametrize("kind", ["classic", "discovery", "experiment", "driven", "measured"])
def test_an_edit_to_any_field_is_caught_or_the_field_is_listed(kind, tmp_path):
    makers = {"driven": driven, "measured": lambda: measured(tmp_path)}
    record = makers[kind]() if kind in makers else built_in(kind)
    unedited = replay(record)
    assert unedited.discrepancies == []
    assert unedited.record["format"] == (2 if kind in ("experiment", "driven") else 1)
    missed = [
        (path, value)
        for path in leaves(record)
        if not is_listed(path, unedited.unchecked)
        for value in edits(reduce(getitem, path, record))
        if not is_caught(record, path, value)
    ]
    assert missed == []
    if kind in makers:
        assert not is_listed(("discovery", "law", "params"), unedited.unchecked)
        assert not is_listed(("turns", 0, "errors"), unedited.unchecked)
        assert record["verdict"]["label"] == "predicts"
    else:
        assert {field.split(".")[-1] for field in unedited.unchecked} <= WORDS_AND_COSTS


@pytest.mark.parametrize("known", [Knowledge(fixed={"T_room": 19.0}), Knowledge(per_run=["k"])])
def test_an_adopted_law_keeps_its_held_constants_and_those_of_each_run(known):
    posed = Episode("newton_cooling", 1, rules="discovery").problem
    law = fit_equation(posed.truth.equation, posed.experiments, known).law
    episode = Episode.on(posed, 1)
    turn = episode.adopt(law)
    assert (turn.params, turn.law.per_run) == (law.params, law.per_run)
    assert turn.law.errors == pytest.approx(law.errors, rel=0.01)
    assert replay(episode.to_dict()).discrepancies == []
