"""Finding a law from times and values alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from physix.equations.equation import Equation
from physix.equations.reader import read_equation
from physix.equations.tree import TIME
from physix.errors import InputError, check_number
from physix.numerics.assumptions import fit
from physix.numerics.trajectory import Observed, Times, Trajectory, as_trajectories, as_units
from physix.search.explorer import Progress, Scheduler
from physix.search.forms import frames
from physix.search.named_fits import Naming
from physix.search.workers import Workers
from physix.selection.conclusion import Discovery, conclude
from physix.selection.doubts import set_aside
from physix.selection.evidence import Evidence, add_candidate
from physix.selection.named_or_free import Contender, verdict_on
from physix.selection.pool import Candidate
from physix.signals.glitches import without_glitches

# Glitches are set aside only if they multiply the misfit by more than this.
_GLITCH_COST = 1.5


def discover(
    t: Times,
    observed: Observed,
    *,
    inputs: Observed | None = None,
    known: str | Equation | None = None,
    units: Mapping[str, str] | None = None,
    initial: Mapping[str, float] | Sequence[Mapping[str, float] | None] | None = None,
    effort: float = 1.0,
    keep_glitches: bool = False,
    progress: Progress | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> Discovery:
    """The simplest differential equation that explains `observed`, such as {"x": array}.

    For several experiments, give lists of `t`, `observed` and `inputs`. NaN marks a missing value,
    and stray readings count as missing unless you `keep_glitches`. `known` gives terms that the law
    must hold, as in "x'' = -k*x". `effort` scales the work allowed. Raises
    `concurrent.futures.CancelledError` once `cancelled()` is true.
    """
    trajectories = as_trajectories(t, observed, initial, inputs)
    for name in (*trajectories[0].values, *trajectories[0].inputs):
        try:
            readable = read_equation(f"d{name}/dt = {name}", [name]).variables == (name,)
        except InputError:
            readable = False
        if not readable:
            raise InputError(f"{name!r:.40} cannot name a variable. Use a name like x or theta_1.")
    effort = check_number(effort, "effort", 0.01, 100)

    def attempt(runs: Sequence[Trajectory], done: float, share: float) -> Discovery:
        def report(spent: float, activity: str) -> None:
            if progress:
                progress(done + share * spent, activity)

        return search(
            runs, known=known, units=units, effort=effort, progress=report, cancelled=cancelled
        )

    sound, glitches = (trajectories, {}) if keep_glitches else _without_glitches(trajectories)
    if not glitches:
        return attempt(trajectories, 0.0, 1.0)
    # A law may account for what looks like a glitch, such as a peak that two samples caught.
    found, on_all = attempt(sound, 0.0, 0.5), attempt(trajectories, 0.5, 0.5)
    if 1 - on_all.match <= _GLITCH_COST * (1 - found.match):
        return on_all
    return replace(found, glitches=glitches, note=f"{found.note} {set_aside(glitches)}")


def _without_glitches(
    trajectories: Sequence[Trajectory],
) -> tuple[list[Trajectory], dict[str, tuple[float, ...]]]:
    sound, glitches = [], dict[str, tuple[float, ...]]()
    for run in trajectories:
        values, times = without_glitches(run.t, run.values)
        sound.append(replace(run, values=values))
        glitches |= {name: (*glitches.get(name, ()), *times[name]) for name in times}
    return sound, glitches


def search(
    trajectories: Sequence[Trajectory],
    *,
    candidates: Iterable[Candidate] = (),
    known: str | Equation | None = None,
    units: Mapping[str, str] | None = None,
    effort: float = 1.0,
    progress: Progress | None = None,
    cancelled: Callable[[], bool] | None = None,
    named: Sequence[Contender] | None = None,
) -> Discovery:
    """`discover`, for checked input, with every sample taken as it is.

    `candidates` join the search's own forms. `named` are the named laws, if already fitted.
    """
    evidence = Evidence(trajectories, dict(_checked(units, trajectories[0])))
    job = partial(_search, evidence, tuple(candidates), known, effort, named)
    found = _WORKERS.run(job, progress or (lambda *_: None), cancelled or (lambda: False))
    found = replace(found, trajectories=trajectories)
    return found.with_units(units) if units else found


def _search(
    evidence: Evidence,
    candidates: Sequence[Candidate],
    known: str | Equation | None,
    effort: float,
    named: Sequence[Contender] | None,
    progress: Progress,
    cancelled: Callable[[], bool],
) -> Discovery:
    with np.errstate(all="ignore"):
        scheduler = Scheduler(evidence, effort, progress, cancelled)
        pools, given = scheduler.run(frames(evidence, known)), []
        for candidate in candidates:
            scheduler.allow()
            given.append(add_candidate(candidate, evidence, pools))
        free = conclude(pools, evidence, given)
        if known:
            return free
        naming = Naming(evidence)
        named = naming.with_form_of(free, naming.contenders(cancelled) if named is None else named)
        return verdict_on(named, evidence.trajectories, free)


def _checked(units: Mapping[str, str] | None, run: Trajectory) -> Mapping[str, str]:
    units = {} if units is None else as_units(units)
    names = (TIME, *run.values, *run.inputs)
    if strays := [name for name in units if name not in names]:
        raise InputError(f"units names {strays[0]!r:.40}, which is none of: {', '.join(names)}.")
    return units


def warm_up(second_search: bool = False) -> None:
    """Compile all that simulating, fitting and searching need. Meant for a background thread.

    With `second_search`, also start the process that takes a search while another is running.
    """
    _compile()
    if second_search:
        _WORKERS.add_worker()


def _compile() -> None:
    t = np.linspace(0, 1, 12)
    fit("x' = -1e9*(x - a*t)", t, {"x": t})
    discover(t, {"x": np.exp(-t)}, effort=0.01)


_WORKERS = Workers(_compile)
