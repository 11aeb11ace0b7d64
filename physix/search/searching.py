"""Finding a law from times and values alone."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from physix.equations import read_equation
from physix.errors import InputError, check_number
from physix.numerics import Trajectory
from physix.numerics import warm_up as warm_up_numerics
from physix.numerics.checks import Observed, Times, as_trajectories
from physix.search.budget import Budget
from physix.search.exploring.orders import Progress, Race
from physix.search.textbook import textbook_laws
from physix.selection import Candidate, Discovery, story
from physix.selection.admission import admit
from physix.selection.conclusion import conclude
from physix.selection.evidence import Evidence
from physix.signals.glitches import without_glitches

# Glitches are set aside only if they multiply the misfit by more than this.
_GLITCH_COST = 1.5


def discover(
    t: Times,
    observed: Observed,
    *,
    initial: Mapping[str, float] | Sequence[Mapping[str, float] | None] | None = None,
    effort: float = 1.0,
    keep_glitches: bool = False,
    progress: Progress | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> Discovery:
    """The simplest differential equation that explains `observed`, such as {"x": array}.

    For several experiments, give lists of `t` and `observed`. NaN marks a missing value, and stray
    readings count as missing unless you `keep_glitches`. `effort` scales the work allowed. Raises
    `concurrent.futures.CancelledError` once `cancelled()` is true.
    """
    trajectories = as_trajectories(t, observed, initial)
    for name in trajectories[0].values:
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

        return search(runs, effort=effort, progress=report, cancelled=cancelled)

    sound, glitches = (trajectories, {}) if keep_glitches else _without_glitches(trajectories)
    if not glitches:
        return attempt(trajectories, 0.0, 1.0)
    # A law may account for what looks like a glitch, such as a peak that two samples caught.
    found, on_all = attempt(sound, 0.0, 0.5), attempt(trajectories, 0.5, 0.5)
    if 1 - on_all.match <= _GLITCH_COST * (1 - found.match):
        return on_all
    return replace(found, glitches=glitches, note=f"{found.note} {story.set_aside(glitches)}")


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
    effort: float = 1.0,
    progress: Progress | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> Discovery:
    """`discover`, for checked input, with every sample taken as it is.

    `candidates` join the search's own forms and the textbook laws in one ranking.
    """
    with np.errstate(all="ignore"):
        evidence = Evidence(trajectories)
        race = Race(evidence, Budget(effort), progress, cancelled)
        pools = race.run()
        for candidate in (*textbook_laws(evidence), *candidates):
            race.allow()
            admit(candidate, evidence, pools)
        return conclude(pools, evidence)


def warm_up() -> None:
    """Compile all that simulating, fitting and searching need. Meant for a background thread."""
    warm_up_numerics()
    t = np.linspace(0, 1, 12)
    discover(t, {"x": np.exp(-t)}, effort=0.01)
