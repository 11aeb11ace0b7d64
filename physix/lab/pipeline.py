"""From measurements to a finding: gather candidates, select a law, and check it by a forecast."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from physix.episode.audit import same_law
from physix.episode.episode import Episode
from physix.episode.turn import Turn
from physix.errors import InputError, PlayerError
from physix.lab.finding import Finding, notes_on_fit, with_advice
from physix.lab.form import TypedForm, about_offsets, has_degrees, in_radians, in_symbols, pose_form
from physix.lab.measurements import Measurements
from physix.lab.options import Options
from physix.lab.quantities import read_formulas
from physix.numerics.fitting import fit_form
from physix.numerics.law import Law
from physix.numerics.quick_fit import with_errors
from physix.numerics.trajectory import Trajectory
from physix.players.cards import SEARCH
from physix.players.player import Player
from physix.players.run import Run
from physix.problems.problem import Problem
from physix.search.searching import search
from physix.selection.conclusion import Discovery, Rival, best_of, select
from physix.selection.doubts import doubts_about
from physix.selection.pool import Candidate
from physix.verifier.verdict import PREDICTS
from physix.wording import Note, listed, quoted

OWN_FORM = "your equation"
SYSTEM_ID = "measured"
HELD_OUT_SHARE = 0.2
MAX_RIVALS = 4
_FEWEST_HELD_OUT, _FEWEST_SHOWN = 3, 8


@dataclass(eq=False)
class Progress:
    """How far `find_law` has come, for a front end to poll."""

    on_turn: Callable[[Turn], object] = lambda _: None
    stage: str = "Starting"
    first: Finding | None = None
    """An answer that can be shown while the search goes on."""
    run: Run | None = None
    """The episode of a language model."""

    @property
    def activity(self) -> str:
        return (self.run and self.run.player.activity) or self.stage

    @property
    def turns(self) -> Sequence[Turn]:
        return self.run.episode.turns if self.run else []


@dataclass(frozen=True, eq=False)
class _Choice:
    law: Law
    source: str
    doubts: tuple[str, ...]
    rivals: tuple[Rival, ...] = ()
    notes: tuple[Note, ...] = ()


_Choose = Callable[[Sequence[Trajectory]], _Choice]


async def find_law(
    read: Measurements,
    options: Options,
    player: Player | None = None,
    progress: Progress | None = None,
) -> Finding:
    """The law is chosen on all the data, and checked by choosing again with a part held out.

    `player` is a further source of forms, and never sees that part. Raises `InputError` if the
    options do not suit the data, and `PlayerError` if the player cannot answer at all.
    Cancelling stops the work.
    """
    progress, cancelled = progress or Progress(), threading.Event()
    form, measurements = await asyncio.to_thread(_as_fitted, read, options)
    notes = await _ask(player, measurements, options, progress) if player else []
    choose = (
        _fitter(form, progress) if form else _searcher(measurements, options, progress, cancelled)
    )
    try:
        finding = await _choose_and_check(choose, measurements, form, progress)
    finally:
        cancelled.set()
    return await asyncio.to_thread(_completed, finding, read, options, notes)


async def best_so_far(read: Measurements, options: Options, progress: Progress) -> Finding | None:
    """After `find_law` was cancelled: the best of the model's forms, if it gave any."""
    if not (candidates := _proposed(progress.run)):
        return progress.first
    measurements = _as_fitted(read, options)[1]

    def choose(runs: Sequence[Trajectory]) -> _Choice:
        return _choice_of(select(runs, candidates, units=measurements.units))

    finding = await _choose_and_check(choose, measurements, None, progress)
    note = Note("Stopped early: this is the best law so far")
    return await asyncio.to_thread(_completed, finding, read, options, [note])


def _as_fitted(read: Measurements, options: Options) -> tuple[TypedForm | None, Measurements]:
    if options.equation:
        return pose_form(options, read)
    # Any form that the search or a model tries may take a sine.
    return None, in_radians(read) if has_degrees(read) else read


async def _ask(
    player: Player, measurements: Measurements, options: Options, progress: Progress
) -> list[Note]:
    run = progress.run = Run(Episode.on(_split(measurements), options.max_turns), player)
    progress.stage = f"Asking {player.name}"
    try:
        while not (run.over or run.error):
            if turn := await run.advance():
                progress.on_turn(turn)
    finally:
        await player.close()
    if run.error and not progress.turns:
        raise PlayerError(run.error)
    if run.error:
        return [Note(f"The model stopped early: {run.error.removesuffix('.')}")]
    if not any(turn.law for turn in progress.turns):
        return [Note("The model gave no readable law, so this is the search's")]
    return []


def _proposed(run: Run | None) -> list[Candidate]:
    """Each form that the model gave, as it is and about a sensor's offset."""
    if not run:
        return []
    candidates, source = [], run.player.name
    for law in (turn.law for turn in run.episode.turns if turn.law):
        candidates.append(Candidate(law.equation, law.params, source))
        shifted, offsets = about_offsets(law.equation, run.episode.problem.experiments)
        if offsets:
            candidates.append(Candidate(shifted, {**law.params, **offsets}, source))
    return candidates


def _searcher(
    measurements: Measurements, options: Options, progress: Progress, cancelled: threading.Event
) -> _Choose:
    progress.stage = "Searching"
    find = partial(
        search,
        candidates=_proposed(progress.run),
        known=in_symbols(options.known, measurements)[0] or None,
        units=measurements.units,
        progress=lambda _, activity: setattr(progress, "stage", activity),
        cancelled=cancelled.is_set,
    )
    return lambda runs: _choice_of(find(runs))


def _choice_of(found: Discovery) -> _Choice:
    rivals = sorted(found.rivals, key=lambda rival: (not rival.tied, rival.behind))
    law = with_errors(found, found.trajectories)
    return _Choice(law, found.source, found.doubts, tuple(rivals[:MAX_RIVALS]))


def _fitter(form: TypedForm, progress: Progress) -> _Choose:
    progress.stage = "Fitting your equation"
    return partial(_fit_own, form)


def _fit_own(form: TypedForm, runs: Sequence[Trajectory]) -> _Choice:
    law, notes = fit_form(form.equation, runs, form.knowledge), []
    shifted, offsets = about_offsets(form.equation, runs)
    if form.may_shift and offsets:
        # Where runs have constants of their own, as a class's have, each has its own zero too.
        per_run = form.knowledge.per_run and (*form.knowledge.per_run, *offsets)
        moved = fit_form(shifted, runs, replace(form.knowledge, guess=offsets, per_run=per_run))
        if best_of([law, moved], runs) is moved:
            law = moved
            text = f"Added the offset {listed([*offsets])} to the equation, since the data needs it"
            notes.append(Note(f"{text}, as if a sensor's zero were off", ("as_written",)))
    doubts = doubts_about(law, runs) if law.ok else law.notes[:1]
    return _Choice(law, OWN_FORM, doubts, (), tuple(notes))


async def _choose_and_check(
    choose: _Choose, measurements: Measurements, form: TypedForm | None, progress: Progress
) -> Finding:
    problem, run = _split(measurements), progress.run
    parts = dict.fromkeys([measurements.experiments, problem.experiments])
    chosen = await asyncio.gather(*(asyncio.to_thread(choose, runs) for runs in parts))
    progress.stage = "Checking the law"
    if run:
        await run.end()
    player = run.player.name if run else OWN_FORM if form else SEARCH
    finding = await asyncio.to_thread(
        _checked, measurements, chosen[0], problem, chosen[-1].law, player
    )
    return replace(finding, form=form, transcript=run.record if run else None)


def _split(measurements: Measurements) -> Problem:
    """Holds out the run chosen for that, or the last of several, or the last stretch of one."""
    runs, other = measurements.experiments, measurements.held_out
    problem = Problem(SYSTEM_ID, None, _hint(measurements), runs)
    if other is None and len(runs) > 1:
        runs, other = runs[:-1], runs[-1]
    run = runs[0]
    if other is not None:
        # A run that starts later would be taken for the continuation of the first.
        if other.t[0] > run.t[-1]:
            other = replace(other, t=other.t - other.t[0] + run.t[0])
        return replace(problem, experiments=runs, held_out=(other,))
    shown = len(run.t) - max(round(HELD_OUT_SHARE * len(run.t)), _FEWEST_HELD_OUT)
    if shown < _FEWEST_SHOWN:
        return problem
    head, tail = run.rows(slice(shown)), run.rows(slice(shown, None))
    return replace(problem, experiments=(head,), held_out=(tail,))


def _hint(measurements: Measurements) -> str:
    columns = {"t": measurements.series.time, **measurements.columns}
    legend = [f"{symbol} is {quoted(column.caption)}" for symbol, column in columns.items()]
    legend += [f"{u} is the input {quoted(c.caption)}" for u, c in measurements.inputs.items()]
    return (
        f"Measurements from a laboratory file: {', '.join(legend)}. The sensor's zero may be off, "
        "and the law may be of second order in what was measured."
    )


def _checked(
    measurements: Measurements, choice: _Choice, problem: Problem, forecaster: Law, player: str
) -> Finding:
    """`forecaster` is the law that was chosen on the part that `problem` shows."""
    episode = Episode.on(problem, 1)
    episode.adopt(forecaster, "Chosen and fitted without the held-out data.")
    verdict, doubts = episode.verdict, choice.doubts
    assert verdict
    if revised := not same_law(choice.law, forecaster):
        other = forecaster.equation.shown()
        doubts += (f"Without the held-out data another form is chosen: {other}.",)
    elif verdict.held_out and verdict.label != PREDICTS:
        doubts += (verdict.meaning,)
    notes = notes_on_fit(choice.law, measurements.experiments, bool(choice.doubts))
    return Finding(
        measurements,
        choice.law,
        choice.rivals,
        verdict,
        episode.to_dict() | {"player": player},
        (*choice.notes, *notes),
        revised,
        source=choice.source,
        doubts=doubts,
    )


def _completed(
    finding: Finding, read: Measurements, options: Options, notes: Sequence[Note]
) -> Finding:
    """With the quantities to derive, and the measurement that would settle a tie."""
    stated = finding.form.equation.stated if finding.form else {}
    notes = [*notes, *finding.notes]
    try:
        formulas = read_formulas(options.formulas, finding.law.equation, stated)
    except InputError as error:  # Nobody knew the names of the search's constants before.
        formulas = {}
        notes.append(Note(str(error).removesuffix("."), error.options))
    finding = replace(finding, formulas=formulas, notes=tuple(notes))
    return with_advice(finding, read) if finding.tied else finding
