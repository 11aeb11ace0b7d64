"""From measurements to a finding: choose a law, and check it by a forecast."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from physix.episode.episode import Episode
from physix.episode.turn import Turn
from physix.equations.degrees import angles_to_convert, for_degrees, formula_for_degrees
from physix.equations.tree import names_in
from physix.errors import InputError, PlayerError
from physix.lab.advice import notes_on_fit, with_advice
from physix.lab.check import Check, split
from physix.lab.choosing import Chooser
from physix.lab.finding import Context, Finding
from physix.lab.measuring.measurements import Measurements
from physix.lab.options import Options
from physix.lab.report.plate import failures
from physix.lab.report.quantities import read_formulas
from physix.lab.stretches import choose_stretches
from physix.lab.typed.fitting import OWN_FORM
from physix.lab.typed.form import TypedForm, about_offsets, pose_form
from physix.players.cards import SEARCH
from physix.players.player import Player
from physix.players.run import Run
from physix.search.draft import Draft
from physix.selection.discovery import Discovery
from physix.selection.doubts import ForecastFails
from physix.wording import Note, listed, quoted


@dataclass(eq=False)
class Progress:
    """How far `find_law` has come, for a front end to poll or to be told."""

    on_turn: Callable[[Turn], object] = lambda _: None
    on_first: Callable[[Discovery], object] = lambda _: None
    stage: str = "Starting"
    first: Discovery | None = None
    """The catalogue's answer, which can be shown while the search goes on."""
    run: Run | None = None
    """The episode of a language model."""

    @property
    def activity(self) -> str:
        return (self.run and self.run.player.activity) or self.stage

    @property
    def turns(self) -> Sequence[Turn]:
        return self.run.episode.turns if self.run else []

    def report(self, stage: str, first: Discovery | None = None) -> None:
        self.stage = stage
        if first and first.name and first.adequate and not self.first:
            self.first = first
            self.on_first(first)


async def find_law(
    read: Measurements,
    options: Options,
    player: Player | None = None,
    progress: Progress | None = None,
) -> Finding:
    """The law is chosen on all the data, and checked by fitting it again with a part held out.

    `player` is a further source of forms, and never sees that part. Raises `InputError` if the
    options do not suit the data, and `PlayerError` if the player cannot answer at all.
    Cancelling stops the work.
    """
    progress, cancelled = progress or Progress(), threading.Event()
    form, measurements = await asyncio.to_thread(_as_fitted, read, options)
    notes = await _ask(player, measurements, options, progress) if player else []
    chooser = Chooser(
        measurements,
        options,
        form,
        _proposed(progress.run, read),
        progress.report,
        cancelled.is_set,
    )
    try:
        return await _conclude(chooser, read, progress, notes)
    finally:
        cancelled.set()


async def best_so_far(read: Measurements, options: Options, progress: Progress) -> Finding | None:
    """After `find_law` was cancelled: the best of the named laws and of the model's forms."""
    if not ((proposed := _proposed(progress.run, read)) or progress.first):
        return None
    chooser = Chooser(_as_fitted(read, options)[1], options, None, proposed, searches=False)
    return await _conclude(
        chooser, read, progress, [Note("Stopped early: this is the best law so far")]
    )


async def _conclude(
    chooser: Chooser, read: Measurements, progress: Progress, notes: list[Note]
) -> Finding:
    options, run = chooser.options, progress.run
    measurements, found = await asyncio.to_thread(choose_stretches, chooser)
    progress.stage = "Checking the law"
    if run:
        await run.end()
    player = run.player.name if run else OWN_FORM if chooser.form else SEARCH
    transcript = run.record if run else None
    context = Context(read, measurements, chooser.form, player, transcript, tuple(notes))
    return await asyncio.to_thread(completed, found, context, options)


def _as_fitted(read: Measurements, options: Options) -> tuple[TypedForm | None, Measurements]:
    return pose_form(options, read) if options.equation else (None, read)


async def _ask(
    player: Player, measurements: Measurements, options: Options, progress: Progress
) -> list[Note]:
    run = progress.run = Run(Episode.on(split(measurements), options.max_turns), player)
    progress.stage = f"Asking {player.name}"
    try:
        while not (run.over or run.error):
            if turn := await run.advance():
                progress.on_turn(turn)
    finally:
        await player.close()
    if run.error and not progress.turns:
        raise PlayerError(run.error)
    notes = [Note(text.removesuffix(".")) for text in {t.note: 0 for t in progress.turns} if text]
    if run.error:
        return [*notes, Note(f"The model stopped early: {run.error.removesuffix('.')}")]
    if not any(turn.law for turn in progress.turns):
        return [*notes, Note("The model gave no readable law, so this is the search's")]
    return notes


def _proposed(run: Run | None, read: Measurements) -> list[Draft]:
    """Each form that the model gave, as it is and about a sensor's offset."""
    if not run:
        return []
    candidates, source = [], run.player.name
    for law in (turn.law for turn in run.episode.turns if turn.law):
        equation = for_degrees(law.equation, angles_to_convert(law.equation, read.units))
        candidates.append(Draft(equation, law.params, source))
        shifted, offsets = about_offsets(equation, run.episode.problem.experiments)
        if offsets:
            candidates.append(Draft(shifted, {**law.params, **offsets}, source))
    return candidates


def completed(found: Discovery, context: Context, options: Options) -> Finding:
    """With its check, the quantities to derive, and the measurement that would settle a tie."""
    measurements, form = context.measurements, context.form
    check = Check.of(found, measurements, form, context.player)
    # A law that misses already has a doubt on its fit.
    if isinstance(check.doubt, ForecastFails):
        found = found.with_doubt(check.doubt)

    notes = [*context.notes, *notes_on_fit(found, measurements)]
    if found.field and not options.field and not options.law:
        notes.append(Note(f"Took the field to be {found.field}, from the unit", ("field",)))
    stated = form.equation.stated if form else {}
    try:
        formulas = read_formulas(options.formulas, found.law.equation, stated)
    except InputError as error:  # Nobody knew the names of the search's constants before.
        formulas = {}
        notes.append(Note(str(error).removesuffix("."), error.options))
    if idle := [c for c in stated if c not in (*found.law.params, *names_in(*formulas.values()))]:
        notes.append(Note(f"Nothing uses the value that was stated for {listed(idle, 9)}"))
    angles = form.angles if form else ()
    formulas = {name: formula_for_degrees(each, angles) for name, each in formulas.items()}
    formulas = {**found.formulas, **formulas}
    finding = Finding(found, context, options, check, formulas, notes=tuple(notes))
    if failed := failures(finding.by_run):
        notes.append(Note(failed))
    if options.plate_map and options.plate_map not in (each.name for each in finding.plate_maps):
        notes.append(Note(f"There is no plate map of {quoted(options.plate_map)}", ("plate_map",)))
    finding = replace(finding, notes=tuple(notes))
    return with_advice(finding) if finding.tied else finding
