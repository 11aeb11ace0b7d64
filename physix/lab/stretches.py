"""Which samples a law is fitted to. Only what it cannot explain is left out.

Each way to cut the runs is a hypothesis about all the samples: the law holds inside the stretches,
and the curve may do anything outside them. So leaving out what the law explains has a cost.
"""

from dataclasses import replace

import numpy as np

from physix.lab.choosing import Chooser
from physix.lab.cuts import Cut, cuts_to_try
from physix.lab.measuring.measurements import Measurements
from physix.lab.report.quantities import EXPLAINS, matches_of
from physix.numerics.fitting.budgets import NEAREST
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.fitting.knowledge import Knowledge
from physix.numerics.law import Law
from physix.numerics.trajectory import Trajectory
from physix.selection.dataset import MIN_SAMPLES
from physix.selection.diagnostics import LARGE_DISCREPANCY, Residual
from physix.selection.discovery import Discovery
from physix.selection.doubts import TimeScaleUnseen, Undetermined
from physix.selection.evidence import EFFECT_SIZE
from physix.signals.events import stuck_rows
from physix.signals.glitches import without_glitches
from physix.wording import Note, counted, listed

# Prices, as factors on the typical residual: of leaving anything out or starting afresh, and of
# following a jump with a constant that the data does not determine.
_CUT, _UNDETERMINED = 1.25, 2.0
# As a share of the spread. Otherwise a few samples that happen to be exact would outweigh the rest.
_LEAST_MISFIT = 1e-3
# A cut keeps at least so many points, or half of them.
_FEWEST_POINTS = 12


def choose_stretches(chooser: Chooser) -> tuple[Measurements, Discovery]:
    """The law, and the samples that it is for."""
    read, options = chooser.measurements, chooser.options
    if chooser.form and chooser.form.is_formula:
        return read, chooser.choose(read.experiments)
    chooser.report("Fitting your equation" if chooser.form else "Trying the named laws")
    sound = read if options.keep_glitches else _without_glitches(read)
    if options.leaves_window_open and not read.is_driven:
        sound = _without_stalls(sound)
    cut, part, found = _best_cut(sound, chooser)
    if sound is not read:
        with_glitches = replace(read, held_out=sound.held_out).cut_to(cut)
        if _follows(found, part, with_glitches, chooser):
            return with_glitches, chooser.choose(with_glitches.experiments)
    return part, found


def _best_cut(whole: Measurements, chooser: Chooser) -> tuple[Cut, Measurements, Discovery]:
    """The named laws, or the user's form, judge each cut. The search then takes the best."""
    options, parts = chooser.options, {Cut(): whole}
    may_cut = options.leaves_window_open and not whole.is_driven
    if may_cut and not _explains_all(chooser.guess(whole.experiments), whole):
        may_repeat = not (options.per_run and whole.further)
        cuts = cuts_to_try(whole, may_repeat)
        cuts = [cut for cut in cuts if chooser.form or whole.cut_to(cut).points >= MIN_SAMPLES]
        parts |= _tried(cuts, whole, chooser)

    def guessed_cost(cut: Cut) -> float:
        return _cost(chooser.guess(parts[cut].experiments), parts[cut], whole)

    best, *others = sorted(parts, key=guessed_cost) if len(parts) > 1 else parts
    found = chooser.choose(parts[best].experiments)
    if not others or not chooser.has_search:
        return best, parts[best], found
    second = others[0] if best == Cut() else Cut()
    cost = _cost(found, parts[best], whole)
    # A law with no name may follow what no named one does, or fit less closely than the guess did.
    if found.misses or cost > guessed_cost(second):
        other = chooser.choose(parts[second].experiments)
        if _cost(other, parts[second], whole) < cost:
            best, found = second, other
    return best, parts[best], found


def _tried(cuts: list[Cut], whole: Measurements, chooser: Chooser) -> dict[Cut, Measurements]:
    """Repeats are slow to fit, and a law that follows the whole leaves no event to repeat from."""
    law = chooser.guess(whole.experiments)
    if law and law.law.match > 1 - LARGE_DISCREPANCY:
        cuts = [cut for cut in cuts if len(cut) == len(whole.experiments)]
    return dict(_explained(cut, whole, chooser) for cut in cuts)


def _explains_all(law: Discovery | None, read: Measurements) -> bool:
    """A named law has a modifier for a wait, so for it a rig's usual discrepancy may be left."""
    if not law or not law.law.ok or _is_undetermined(law):
        return False
    if law.name and law.law.match > 1 - LARGE_DISCREPANCY / 2:
        return True
    leftovers = [Residual.of(law.law, read.experiments, name) for name in read.columns]
    # A few samples never show a pattern.
    return all(left.is_noise and left.share < 0.01 for left in leftovers)


def _explained(cut: Cut, whole: Measurements, chooser: Chooser) -> tuple[Cut, Measurements]:
    """Of repeated stretches, only those that their law explains."""
    part = whole.cut_to(cut)
    law = chooser.guess(part.experiments)
    if not law or len(cut) == len(whole.experiments):
        return cut, part
    matches = matches_of(law.law, part.experiments)
    kept = tuple(each for each, match in zip(cut, matches, strict=True) if match > EXPLAINS)
    keeps_each_run = len({index for index, _ in kept}) == len(whole.experiments)
    return (kept, whole.cut_to(kept)) if keeps_each_run and kept != cut else (cut, part)


def _cost(law: Discovery | None, part: Measurements, whole: Measurements) -> float:
    """Minus the log likelihood for each sample of `whole`, up to a constant."""
    is_cut = part is not whole
    if not law or (is_cut and np.median(matches_of(law.law, part.experiments)) < EXPLAINS):
        return np.inf
    if part.points < min(_FEWEST_POINTS, whole.points / 2):
        return np.inf
    price = np.log(_CUT) * is_cut + np.log(_UNDETERMINED) * _is_undetermined(law)
    return _misfit(law.law, part, whole) + price


def _misfit(law: Law, part: Measurements, whole: Measurements) -> float:
    """A sample that is left out is taken to stray as far as an unknown may move a curve."""
    if not all(curve.ok for curve in law.curves):
        return np.inf
    unknowns = len(law.params) - len(law.held) + len(law.curves) * len(law.initial)
    misfits = []
    for name in whole.columns:
        every = np.concatenate([run.values[name] for run in whole.experiments])
        pairs = zip(part.experiments, law.curves, strict=True)
        left = np.concatenate([run.values[name] - curve.values[name] for run, curve in pairs])
        count, spread = np.isfinite(left).sum(), np.nanstd(every)
        spare = max(count - unknowns / len(whole.columns), 1)
        inside = np.hypot(np.sqrt(np.nansum(left**2) / spare), _LEAST_MISFIT * spread)
        outside = np.hypot(inside, EFFECT_SIZE * spread)
        # Counted by rows alone, a logger's long, flat tail would outweigh the motion before it.
        kept = np.concatenate([run.values[name] for run in part.experiments])
        share = min(count / np.isfinite(every).sum(), 1.0) * _range(kept) / _range(every)
        misfits.append(share * np.log(inside) + (1 - share) * np.log(outside))
    return float(np.mean(misfits))


def _range(values: np.ndarray) -> float:
    return float(np.nanmax(values) - np.nanmin(values)) or 1.0


def _is_undetermined(law: Discovery) -> bool:
    return any(
        isinstance(doubt, Undetermined)
        or (isinstance(doubt, TimeScaleUnseen) and doubt.is_too_short)
        for doubt in law.reasons_for_doubt
    )


def _follows(found: Discovery, part: Measurements, wider: Measurements, chooser: Chooser) -> bool:
    """Whether a law follows the glitches too, as it may a peak that two samples caught."""
    runs, limit = wider.experiments, _misfit(found.law, part, part) + np.log(_CUT)
    nearest = fit_equation(
        found.law.equation, runs, Knowledge.of_law(found.law), start=found.law, budget=NEAREST
    )
    if _misfit(nearest.without_errors, wider, wider) < limit:
        return True
    guessed = chooser.guess(runs)
    return bool(guessed and _misfit(guessed.law, wider, wider) < limit)


def _without_glitches(measurements: Measurements) -> Measurements:
    times: list[float] = []

    def cleaned(run: Trajectory) -> Trajectory:
        values, found = without_glitches(run.t, run.values)
        times.extend(np.unique(np.concatenate([[], *found.values()])))
        return replace(run, values=values)

    sound = measurements.with_runs(cleaned, recording=False)
    if not times:
        return measurements
    at = listed([f"{time:.10g}" for time in times])
    text = f"Left out {counted(len(times), 'glitch')} at t = {at}, which the law cannot follow"
    return replace(sound, glitches=np.array(times)).with_notes(Note(text, ("keep_glitches",)))


def _without_stalls(measurements: Measurements) -> Measurements:
    """A stuck logger measures nothing, so its readings count as missing."""
    stalls: list[np.ndarray] = []

    def cleaned(run: Trajectory) -> Trajectory:
        main = next(iter(run.values.values()))
        measured = np.flatnonzero(np.isfinite(main))
        rows = measured[list(stuck_rows(run.t[measured], main[measured]))]
        if not len(rows) or any(np.ptp(y[rows]) for y in run.values.values()):
            return run
        stalls.append(run.t[rows])
        return run.rows(np.setdiff1d(np.arange(len(run.t)), rows))

    sound = measurements.with_runs(cleaned, recording=False)
    if not stalls:
        return measurements
    spans = listed([f"{t[0]:.6g} to {t[-1]:.6g}" for t in stalls])
    text = f"Left out t = {spans}, where the reading is stuck and the law cannot explain it"
    sound = replace(sound, glitches=np.concatenate([sound.glitches, *stalls]), was_cut=True)
    return sound.with_notes(Note(text, ("whole",)))
