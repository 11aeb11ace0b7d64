"""From measurements to a finding: choose a law, and check it by a forecast."""

import asyncio
import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from physix.episode.audit import same_law
from physix.episode.episode import Episode
from physix.episode.turn import Turn
from physix.equations.tree import Call, names_in, walk
from physix.errors import InputError, PlayerError
from physix.lab.choosing import OWN_FORM, Chooser
from physix.lab.finding import Finding, notes_on_fit, with_advice
from physix.lab.form import TypedForm, about_offsets, in_radians, pose_form
from physix.lab.measurements import Measurements
from physix.lab.options import Options
from physix.lab.quantities import in_si, read_formulas
from physix.lab.trimming import choose_trimming
from physix.numerics.law import Law
from physix.players.cards import SEARCH
from physix.players.player import Player
from physix.players.run import Run
from physix.problems.problem import Problem
from physix.selection.conclusion import Discovery
from physix.selection.named_or_free import with_rival
from physix.selection.pool import Candidate
from physix.verifier.forecast import forecast
from physix.verifier.verdict import PREDICTS
from physix.wording import Note, listed, quoted

SYSTEM_ID = "measured"
HELD_OUT_SHARE = 0.2
MAX_RIVALS = 4
_FEWEST_HELD_OUT, _FEWEST_SHOWN = 3, 8
# The forecast of a law that was expected is a doubt only where it is this far off.
_POOR_FORECAST = 0.95
# The share of a named law's mean square error that a free form's forecast must stay under.
_CLEARLY_BETTER = 0.1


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
    """The law is chosen on all the data, and checked by choosing again with a part held out.

    `player` is a further source of forms, and never sees that part. Raises `InputError` if the
    options do not suit the data, and `PlayerError` if the player cannot answer at all.
    Cancelling stops the work.
    """
    progress, cancelled = progress or Progress(), threading.Event()
    form, measurements = await asyncio.to_thread(_as_fitted, read, options)
    notes = await _ask(player, measurements, options, progress) if player else []
    chooser = Chooser(
        measurements, options, form, _proposed(progress.run), progress.report, cancelled.is_set
    )
    try:
        return await _conclude(chooser, read, progress, notes)
    finally:
        cancelled.set()


async def best_so_far(read: Measurements, options: Options, progress: Progress) -> Finding | None:
    """After `find_law` was cancelled: the best of the named laws and of the model's forms."""
    if not ((proposed := _proposed(progress.run)) or progress.first):
        return None
    chooser = Chooser(_as_fitted(read, options)[1], options, None, proposed, searches=False)
    return await _conclude(
        chooser, read, progress, [Note("Stopped early: this is the best law so far")]
    )


async def _conclude(
    chooser: Chooser, read: Measurements, progress: Progress, notes: list[Note]
) -> Finding:
    options, run = chooser.options, progress.run
    measurements, found = await asyncio.to_thread(
        choose_trimming, chooser.measurements, options, chooser.choose, chooser.guess
    )
    progress.stage, problem = "Checking the law", _split(measurements)
    again = chooser.guess if found.name else chooser.choose
    forecaster = await asyncio.to_thread(again, problem.experiments) if problem.held_out else found
    is_shaky = found.doubts and not (found.name or chooser.form)
    if forecaster and is_shaky and not same_law(found, forecaster):
        found, forecaster = await asyncio.to_thread(
            _or_named, chooser, measurements, problem, found, forecaster
        )
    if run:
        await run.end()
    player = run.player.name if run else OWN_FORM if chooser.form else SEARCH
    finding = await asyncio.to_thread(
        _checked, measurements, found, problem, forecaster or found, player
    )
    finding = replace(finding, form=chooser.form, transcript=run.record if run else None)
    return await asyncio.to_thread(_completed, finding, read, options, notes)


def _or_named(
    chooser: Chooser, read: Measurements, problem: Problem, free: Discovery, forecaster: Discovery
) -> tuple[Discovery, Discovery]:
    """A doubtful form that changes with the data leads only if it forecasts clearly better."""
    named = chooser.guess(read.experiments)
    if not (named and named.name and (early := chooser.guess(problem.experiments))):
        return free, forecaster
    ours, theirs = (1 - forecast(problem, law).held_out_match for law in (forecaster, early))
    if ours < _CLEARLY_BETTER * theirs and not forecaster.name:
        return free, forecaster
    return with_rival(named, free, read.experiments), early


def _as_fitted(read: Measurements, options: Options) -> tuple[TypedForm | None, Measurements]:
    # Any form that the search or a model tries may take a sine.
    return pose_form(options, read) if options.equation else (None, in_radians(read))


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
    notes = [Note(text.removesuffix(".")) for text in {t.note: 0 for t in progress.turns} if text]
    if run.error:
        return [*notes, Note(f"The model stopped early: {run.error.removesuffix('.')}")]
    if not any(turn.law for turn in progress.turns):
        return [*notes, Note("The model gave no readable law, so this is the search's")]
    return notes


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
    measurements: Measurements, found: Discovery, problem: Problem, forecaster: Law, player: str
) -> Finding:
    """`forecaster` is the law that was chosen on the part that `problem` shows."""
    episode = Episode.on(problem, 1)
    episode.adopt(forecaster, "Chosen and fitted without the held-out data.")
    verdict, doubts = episode.verdict, found.doubts
    assert verdict
    expected = found.name or found.source == OWN_FORM
    if revised := not same_law(found, forecaster):
        if not expected:
            other = forecaster.equation.shown()
            doubts += (f"Without the held-out data another form is chosen: {other}.",)
    elif verdict.held_out and verdict.label != PREDICTS:
        doubts += () if expected and verdict.held_out_match > _POOR_FORECAST else (verdict.meaning,)
    sines = (node for rate in found.equation.rates for node in walk(rate))
    angles = {x for n in sines if isinstance(n, Call) and n.function == "sin" for x in names_in(n)}
    for x, column in measurements.columns.items() if found.name else ():
        if x in angles and not (
            column.unit or re.search("ang|theta|θ|phi|winkel", column.header.lower())
        ):
            doubts += (f"This takes {x} for an angle in radians, which the file does not say.",)
    if loose := found.undetermined:
        doubts += (f"The data does not determine {listed(loose, 9)}.",)
    rivals = sorted(found.rivals, key=lambda rival: (not rival.tied, not rival.name, rival.behind))
    return Finding(
        measurements,
        found,
        tuple(sorted(rivals[:MAX_RIVALS], key=lambda rival: (not rival.tied, rival.behind))),
        verdict,
        episode.to_dict() | {"player": player},
        tuple(notes_on_fit(found, measurements, bool(found.doubts))),
        revised,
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
    if stated and (plain := [f"{q.name} = {q.text}" for q in in_si(finding.constants)]):
        notes.append(Note(f"In SI units, {listed(plain, 9)}"))
    later = (note for note in finding.measurements.notes if note not in read.notes)
    finding = replace(finding, notes=tuple(notes), own_notes=(*later, *notes))
    finding = replace(finding, formulas={**finding.law.formulas, **formulas})
    return with_advice(finding, read) if finding.tied else finding
