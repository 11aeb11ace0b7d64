"""The data from which static/scene.js animates the measured motion, and each law's prediction.

In that JSON, a "take" is one experiment, and a "ghost" is the faint body that moves by a proposed
law. A scene holds only what the plot beside it shows, and a blind one does not say what is moving.
"""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup

from physix.episode import EpisodeRecord
from physix.episode.curves import predictions
from physix.episode.record import ExperimentRecord, TurnRecord
from physix.equations.equation import rate_name, shown_name
from physix.errors import InputError
from physix.numerics.simulation import Simulation
from physix.problems.catalogue import get_system
from physix.signals.smoothing import smooth
from physix.verifier.proposal_to_law import mean_match
from physix.verifier.rules import CONVERGED

_FRAMES = 201
# Positions are sent as whole numbers, with this many steps across the data.
_STEPS = 2000
_MAX_AXES = 3


class _Side(NamedTuple):
    name: str
    """A or B in a comparison, and otherwise empty."""
    colour: str
    record: EpisodeRecord
    turn: TurnRecord | None
    """The turn whose law moves the ghost."""


def scene(record: EpisodeRecord, turn: TurnRecord | None = None) -> Markup:
    """A `<px-scene>` element with the ghost of `turn`, or else of the turn on show."""
    return _element([_Side("", "a", record, turn or record.turn_on_show)])


def comparison_scene(records: Sequence[EpisodeRecord]) -> Markup:
    """The ghosts of two runs on one problem, each in the experiments that it has seen."""
    a, b = records
    return _element([_Side("A", "a", a, a.turn_on_show), _Side("B", "b", b, b.turn_on_show)])


def _element(sides: Sequence[_Side]) -> Markup:
    record = sides[0].record
    kind, names = _drawing(record)
    step_sizes = [_step_size(record.problem.experiments[0], name) for name in names]
    content = {
        "key": record.episode_id,
        "kind": kind,
        "names": [shown_name(name, record.problem.variables) for name in names],
        "step": step_sizes,
        "takes": _takes(sides, names, step_sizes),
    }
    data = json.dumps(content, separators=(",", ":"), allow_nan=False)
    return Markup('<px-scene data-scene="{}"></px-scene>').format(data)


def _takes(
    sides: Sequence[_Side], names: Sequence[str], step_sizes: Sequence[float]
) -> list[dict[str, Any]]:
    """One for each distinct experiment. It is named "A2" if only A saw it, and "2" if both did."""
    runs: list[ExperimentRecord] = []
    takes: list[dict[str, Any]] = []
    for side in sides:
        simulations = predictions(side.record, side.turn) if side.turn else []
        for index, run in enumerate(side.record.problem.experiments):
            if run in runs:
                take = takes[runs.index(run)]
                if side.name == "B":
                    take["name"] = str(index + 1)
            else:
                take = _take(run, f"{side.name}{index + 1}", names, step_sizes)
                runs.append(run)
                takes.append(take)
            if side.turn and index < len(simulations):
                ghost = {
                    "label": _ghost_label(side.name, side.turn),
                    "colour": side.colour,
                    "matches": _matches(run, simulations[index]),
                    "path": _ghost_path(run, simulations[index], names, step_sizes),
                }
                take["ghosts"].append(ghost)
    return takes


def _ghost_label(side_name: str, turn: TurnRecord) -> str:
    if turn.turn == 0:
        return "your draft"
    return f"{side_name} turn {turn.turn}".strip()


def _matches(run: ExperimentRecord, simulation: Simulation) -> bool:
    """Whether the law matches the whole run in every variable, and not only those in the scene."""
    return mean_match([run.trajectory()], [simulation]) >= CONVERGED


def _drawing(record: EpisodeRecord) -> tuple[str, list[str]]:
    """The kind of drawing, and the variables that move it."""
    variables = record.problem.variables
    try:
        declared = None if record.problem.blind else get_system(record.system_id).scene
    except InputError:
        declared = None
    if declared and set(declared["of"]) <= set(variables):
        return declared["kind"], list(declared["of"])
    rates = {rate_name(name, variables) for name in variables}
    positions = [name for name in variables if name not in rates]
    axes = positions if len(positions) > 1 else variables
    return "phase", axes[:_MAX_AXES]


def _step_size(run: ExperimentRecord, name: str) -> float:
    spread = np.ptp(_frames(run, name))
    return float(f"{(spread or 1.0) / _STEPS:.2g}")


def _take(
    run: ExperimentRecord, title: str, names: Sequence[str], step_sizes: Sequence[float]
) -> dict[str, Any]:
    path = _path([_frames(run, name) for name in names], step_sizes)
    return {"name": title, "span": [run.t[0], run.t[-1]], "path": path, "ghosts": []}


def _ghost_path(
    run: ExperimentRecord, simulation: Simulation, names: Sequence[str], step_sizes: Sequence[float]
) -> list[list[int]]:
    times = np.linspace(run.t[0], run.t[-1], _FRAMES)
    curves = [
        np.interp(times, simulation.t, simulation.values[name], right=np.nan) for name in names
    ]
    return _path(curves, step_sizes)


def _frames(run: ExperimentRecord, name: str) -> np.ndarray:
    """A measured variable at each frame. It is smoothed, since noise would make the body shake."""
    return _smoothed(tuple(run.t), tuple(run.values[name]))


@lru_cache(maxsize=512)
def _smoothed(t: tuple[float, ...], y: tuple[float | None, ...]) -> np.ndarray:
    values = np.array(y, dtype=float)
    known = ~np.isnan(values)
    return smooth(np.array(t)[known], values[known])(np.linspace(t[0], t[-1], _FRAMES))


def _path(curves: Sequence[np.ndarray], step_sizes: Sequence[float]) -> list[list[int]]:
    """A row of whole steps for each variable, for as long as all of them stay finite."""
    with np.errstate(over="ignore"):
        steps = np.array(curves) / np.array(step_sizes)[:, None]
    finite_so_far = np.logical_and.accumulate(np.isfinite(steps).all(axis=0))
    rounded = steps[:, finite_so_far].clip(-1e15, 1e15).round()
    return list(rounded.astype(np.int64).tolist())
