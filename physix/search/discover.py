"""`physix.discover`: finding a law from times and values alone.

Candidates come from the catalogue of named laws, from the search for free forms, and from whoever
gives some. `physix.selection` ranks them all under one score.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from physix.equations.equation import Equation
from physix.equations.reader import read_equation
from physix.equations.tree import TIME
from physix.errors import InputError, check_number
from physix.numerics.arguments import Observed, Times, as_trajectories, as_units
from physix.numerics.fit import fit
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.trajectory import Trajectory
from physix.search.draft import Draft
from physix.search.free.finalists import finalists, given_form, likeliest_forms
from physix.search.free.forms import FittedForm
from physix.search.free.scheduler import Progress, Scheduler
from physix.search.free.space import search_spaces
from physix.search.named.catalogue import check_field
from physix.search.named.one_more_term import with_one_more_term
from physix.search.named.screening import named_candidates
from physix.search.named.variants import field_from_units
from physix.search.workers import Workers, never_cancelled
from physix.selection.candidate import Candidate
from physix.selection.conclusion import conclude
from physix.selection.dataset import Dataset
from physix.selection.discovery import Discovery
from physix.selection.ranking import Ranking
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
    field: str | None = None,
) -> Discovery:
    """The likeliest differential equation that explains `observed`, such as {"x": array}.

    For several experiments, give lists of `t`, `observed` and `inputs`. NaN marks a missing value,
    and stray readings count as missing unless you `keep_glitches`. `known` gives terms that the law
    must hold, as in "x'' = -k*x". `field` says what was measured, such as "heat". `effort` scales
    the work allowed. Raises `concurrent.futures.CancelledError` once `cancelled()` is true.
    """
    trajectories = as_trajectories(t, observed, initial, inputs)
    for name in (*trajectories[0].values, *trajectories[0].inputs):
        _check_variable_name(name)
    effort = check_number(effort, "effort", 0.01, 100)

    def search_in(runs: Sequence[Trajectory], share_done: float, share: float) -> Discovery:
        def report(spent: float, activity: str) -> None:
            if progress:
                progress(share_done + share * spent, activity)

        return search(
            runs,
            known=known,
            units=units,
            field=field,
            effort=effort,
            progress=report,
            cancelled=cancelled,
        )

    cleaned, glitches = (trajectories, {}) if keep_glitches else _without_glitches(trajectories)
    if not glitches:
        return search_in(trajectories, 0.0, 1.0)

    # A law may account for what looks like a glitch, such as a peak that two samples caught.
    in_cleaned = search_in(cleaned, 0.0, 0.5)
    in_all = search_in(trajectories, 0.5, 0.5)
    if 1 - in_all.law.match <= _GLITCH_COST * (1 - in_cleaned.law.match):
        return in_all
    counts = ", ".join(f"{len(times)} of {name}" for name, times in glitches.items())
    note = f"{in_cleaned.note} Stray readings were left out: {counts}."
    return replace(in_cleaned, glitches=glitches, note=note)


def _check_variable_name(name: str) -> None:
    """The law is written with it, so the equation reader must take it for one variable."""
    try:
        is_readable = read_equation(f"d{name}/dt = {name}", [name]).variables == (name,)
    except InputError:
        is_readable = False
    if not is_readable:
        raise InputError(f"{name!r:.40} cannot name a variable. Use a name like x or theta_1.")


def _without_glitches(
    trajectories: Sequence[Trajectory],
) -> tuple[list[Trajectory], dict[str, tuple[float, ...]]]:
    """With NaN for each glitch, and the times of each variable's glitches."""
    cleaned = []
    glitches: dict[str, tuple[float, ...]] = {}
    for run in trajectories:
        values, times_by_name = without_glitches(run.t, run.values)
        cleaned.append(replace(run, values=values))
        for name, times in times_by_name.items():
            glitches[name] = (*glitches.get(name, ()), *times)
    return cleaned, glitches


def search(
    trajectories: Sequence[Trajectory],
    *,
    earlier: Discovery | None = None,
    named_laws: bool = True,
    known: str | Equation | None = None,
    units: Mapping[str, str] | None = None,
    field: str | None = None,
    effort: float = 1.0,
    progress: Progress | None = None,
    cancelled: Callable[[], bool] | None = None,
) -> Discovery:
    """`discover`, for checked input, with every sample taken as it is.

    It goes on from what an `earlier` search found in some of these runs.
    """
    dataset = Dataset(trajectories, _checked_units(units, trajectories[0]))
    field = check_field(field) or field_from_units(dataset)
    request = Request(dataset, known=known, effort=effort)
    if earlier and earlier.ranking:
        winner = Draft(earlier.law.equation, earlier.law.params)
        request = replace(request, given=[winner], earlier=likeliest_forms(earlier.ranking))
    if not named_laws:
        request = replace(request, named=Ranking.of([], dataset.thinned))
    ranking = rank_all(request, progress or (lambda *_: None), cancelled or never_cancelled)
    found = conclude(ranking, dataset, field)
    if found is None:
        raise InputError("No law could be simulated over this data.")
    return found.with_units(units) if units else found


@dataclass(frozen=True, eq=False)
class Request:
    """Whose forms are to be ranked on a dataset."""

    dataset: Dataset
    given: Sequence[Draft] = ()
    """Forms that a model or a caller proposed."""
    known: str | Equation | None = None
    """Terms that the search's forms must hold. No named law is then tried."""
    knowledge: Knowledge = dataclasses.field(default_factory=Knowledge)
    effort: float = 1.0
    """Of the search for free forms. 0 leaves it out."""
    named: Ranking | None = None
    """The named laws, if they are already fitted."""
    earlier: Sequence[FittedForm] = ()
    """Where the search starts, likeliest first."""


def rank_all(request: Request, progress: Progress, cancelled: Callable[[], bool]) -> Ranking:
    """Named laws, those plus one term, the search's forms and given ones, under the one score.

    It runs in this thread, unless another search does and a worker process is idle.
    """
    return _WORKERS.run(partial(_rank_all, request), progress, cancelled)


def rank_named(
    dataset: Dataset,
    knowledge: Knowledge,
    law_id: str = "",
    cancelled: Callable[[], bool] = never_cancelled,
) -> Ranking:
    """The catalogue alone, or that one law of it."""
    candidates = named_candidates(dataset, knowledge, law_id, cancelled)
    return Ranking.of(candidates, dataset.thinned, knowledge.noise_model)


@np.errstate(all="ignore")
def _rank_all(request: Request, progress: Progress, cancelled: Callable[[], bool]) -> Ranking:
    dataset = request.dataset
    between = request.knowledge.between
    scheduler = Scheduler(dataset, request.effort, progress, cancelled, request.earlier)
    pools = scheduler.run(search_spaces(dataset, request.known)) if request.effort else []

    candidates: list[Candidate] = []
    if not request.known:
        named = request.named or rank_named(dataset, request.knowledge, cancelled=cancelled)
        candidates += named.candidates
        candidates += with_one_more_term(named, dataset.thinned)
    # All named laws agree on whether the inputs ramp or hold between samples. Free forms follow.
    if candidates and not between:
        between = candidates[0].equation.between
    for pool in pools:
        candidates += finalists(pool, dataset, between)
    for draft in request.given:
        if cancelled():
            raise CancelledError
        candidates.append(given_form(draft, dataset, between))
    return Ranking.of(candidates, dataset.thinned, request.knowledge.noise_model)


def _checked_units(units: Mapping[str, str] | None, run: Trajectory) -> dict[str, str]:
    if units is None:
        return {}
    names = (TIME, *run.values, *run.inputs)
    for name in as_units(units):
        if name not in names:
            raise InputError(f"units names {name!r:.40}, which is none of: {', '.join(names)}.")
    return dict(units)


def warm_up(second_search: bool = False) -> None:
    """Compile all that simulating, fitting and searching need. Meant for a background thread.

    With `second_search`, also start the process that takes a search while another is running.
    """
    _compile()
    if second_search:
        _WORKERS.add_worker()


def _compile() -> None:
    """A stiff fit and a tiny search call every kernel between them."""
    t = np.linspace(0, 1, 12)
    fit("x' = -1e9*(x - a*t)", t, {"x": t})
    discover(t, {"x": np.exp(-t)}, effort=0.01)


_WORKERS = Workers(_compile)
