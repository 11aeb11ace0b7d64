"""From measurements to a finding, in four steps.

1. Read the user's form, if they typed one (`typed/form.py`).
2. Ask a language model for forms, if one was chosen.
3. Choose the law, and the samples that it is for (`stretches.py`).
4. Check the law by a forecast, and add notes and advice (`completion.py`).

The slow steps run in threads, so that a front end's event loop stays responsive.
"""

import asyncio
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from physix.episode.episode import Episode
from physix.episode.turn import Turn
from physix.equations.degrees import angles_to_convert, for_degrees
from physix.errors import PlayerError
from physix.lab.check import split_for_check
from physix.lab.choosing import Chooser
from physix.lab.completion import complete_finding
from physix.lab.discover_options import Options
from physix.lab.finding import Context, Finding
from physix.lab.measuring.measurements import Measurements
from physix.lab.stretches import choose_stretches
from physix.lab.typed.fitting import TYPED_SOURCE, about_offsets
from physix.lab.typed.form import TypedForm, pose_form
from physix.players.cards import SEARCH
from physix.players.player import Player
from physix.players.run import Run
from physix.search.draft import Draft
from physix.selection.discovery import Discovery
from physix.wording import Note


@dataclass(eq=False)
class Progress:
    """How far `find_law` has come. A front end may poll it, or give it callbacks."""

    on_turn: Callable[[Turn], object] = lambda _: None
    """Is called after each turn of a language model."""
    on_first: Callable[[Discovery], object] = lambda _: None
    """Is called once, when `first` is set."""
    stage: str = "Starting"
    first: Discovery | None = None
    """The best named law, if it is adequate. It can be shown while the search goes on."""
    run: Run | None = None
    """The language model's episode, if one is asked."""

    @property
    def activity(self) -> str:
        """What is going on, in words."""
        if self.run and self.run.player.activity:
            return self.run.player.activity
        return self.stage

    @property
    def turns(self) -> Sequence[Turn]:
        return self.run.episode.turns if self.run else []

    def report(self, stage: str, best_named: Discovery | None = None) -> None:
        self.stage = stage
        if best_named and best_named.name and best_named.adequate and not self.first:
            self.first = best_named
            self.on_first(best_named)


async def find_law(
    read: Measurements,
    options: Options,
    player: Player | None = None,
    progress: Progress | None = None,
) -> Finding:
    """The law is chosen on all the data, and checked by fitting it again with a part held out.

    `player` is a further source of forms, and never sees that part. Raises `InputError` if the
    options do not suit the data, and `PlayerError` if the player cannot answer at all.
    Cancelling the task stops the work.
    """
    progress = progress or Progress()
    form, measurements = await asyncio.to_thread(_form_and_measurements, read, options)
    notes = await _ask_model(player, measurements, options, progress) if player else []

    cancelled = threading.Event()
    chooser = Chooser(
        measurements,
        options,
        form,
        proposed=_proposed_forms(progress.run, read),
        report=progress.report,
        cancelled=cancelled.is_set,
    )
    try:
        return await _choose_and_check(chooser, read, progress, notes)
    finally:
        # Cancelling a task does not stop the thread that it waits for, so the thread is told.
        cancelled.set()


async def best_so_far(read: Measurements, options: Options, progress: Progress) -> Finding | None:
    """After `find_law` was cancelled: the best of the named laws and of the model's forms.

    None if it was cancelled before it had either.
    """
    proposed = _proposed_forms(progress.run, read)
    if not (proposed or progress.first):
        return None
    _, measurements = _form_and_measurements(read, options)
    chooser = Chooser(measurements, options, proposed=proposed, may_search=False)
    notes = [Note("Stopped early: this is the best law so far")]
    return await _choose_and_check(chooser, read, progress, notes)


def _form_and_measurements(
    read: Measurements, options: Options
) -> tuple[TypedForm | None, Measurements]:
    """The user's form, if they typed one, and the measurements in that form's names and units."""
    if options.equation:
        return pose_form(options, read)
    return None, read


async def _choose_and_check(
    chooser: Chooser, read: Measurements, progress: Progress, notes: list[Note]
) -> Finding:
    measurements, found = await asyncio.to_thread(choose_stretches, chooser)
    progress.stage = "Checking the law"

    player_name = TYPED_SOURCE if chooser.form else SEARCH
    transcript = None
    if progress.run:
        await progress.run.end()
        player_name = progress.run.player.name
        transcript = progress.run.record
    context = Context(
        as_read=read,
        measurements=measurements,
        form=chooser.form,
        player=player_name,
        transcript=transcript,
        notes=tuple(notes),
    )
    return await asyncio.to_thread(complete_finding, found, context, chooser.options)


async def _ask_model(
    player: Player, measurements: Measurements, options: Options, progress: Progress
) -> list[Note]:
    """Lets the model play an episode, which is left in `progress.run`. Returns notes on it."""
    episode = Episode.on(split_for_check(measurements), options.max_turns)
    run = Run(episode, player)
    progress.run = run
    progress.stage = f"Asking {player.name}"
    try:
        while not (run.over or run.error):
            turn = await run.advance()
            if turn:
                progress.on_turn(turn)
    finally:
        await player.close()
    if run.error and not progress.turns:
        raise PlayerError(run.error)
    return _notes_on_episode(run)


def _notes_on_episode(run: Run) -> list[Note]:
    turns = run.episode.turns
    distinct_texts = dict.fromkeys(turn.note for turn in turns if turn.note)
    notes = [Note(text.removesuffix(".")) for text in distinct_texts]
    if run.error:
        notes.append(Note(f"The model stopped early: {run.error.removesuffix('.')}"))
    elif not any(turn.law for turn in turns):
        notes.append(Note("The model gave no readable law, so this is the search's"))
    return notes


def _proposed_forms(run: Run | None, read: Measurements) -> list[Draft]:
    """Each form that the model gave: as it is, and with an offset for the sensor's zero."""
    if not run:
        return []
    source = run.player.name
    drafts = []
    for turn in run.episode.turns:
        law = turn.law
        if not law:
            continue
        equation = for_degrees(law.equation, angles_to_convert(law.equation, read.units))
        drafts.append(Draft(equation, law.params, source))
        shifted, offsets = about_offsets(equation, run.episode.problem.experiments)
        if offsets:
            drafts.append(Draft(shifted, {**law.params, **offsets}, source))
    return drafts
