"""Choosing the samples that a law is fitted to. Only what the law cannot explain is left out.

1. Glitches and the readings of a stuck logger are dropped (`faulty_readings.py`).
2. Each way to cut the runs at their events (`cuts.py`) gets a quick fit, with no search.
3. The cut with the lowest cost (`cut_cost.py`) gets the full choice of a law.
4. The dropped readings are put back if a law turns out to follow them too.
"""

from dataclasses import replace
from typing import NamedTuple

from physix.lab.choosing import Chooser
from physix.lab.cut_cost import CUT_PENALTY, cost_of_cut, may_mimic_an_event, misfit
from physix.lab.cuts import Cut, cuts_to_try
from physix.lab.faulty_readings import drop_glitches, drop_stuck_readings
from physix.lab.measuring.measurements import Measurements
from physix.lab.run_matches import MIN_RUN_MATCH, matches_of
from physix.numerics.fitting.budgets import NEAREST
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.fitting.knowledge import Knowledge
from physix.selection.dataset import MIN_SAMPLES
from physix.selection.diagnostics import LARGE_DISCREPANCY, Residual
from physix.selection.discovery import Discovery

_UNCUT: Cut = ()
# A residual that looks like noise must also be under this share of the variance to rule out a cut,
# since a few samples look like noise however badly they are fitted.
_MAX_NOISE_SHARE = 0.01


class _Choice(NamedTuple):
    cut: Cut
    part: Measurements
    """The samples that the cut keeps."""
    found: Discovery
    """The law for those samples."""


def choose_stretches(chooser: Chooser) -> tuple[Measurements, Discovery]:
    """The samples to keep of the chooser's measurements, and the law for them."""
    original = chooser.measurements
    if chooser.form and chooser.form.is_formula:
        return original, chooser.choose(original.experiments)
    chooser.report("Fitting your equation" if chooser.form else "Trying the named laws")

    cleaned = original
    if not chooser.options.keep_glitches:
        cleaned = drop_glitches(cleaned)
    if _may_cut(chooser):
        cleaned = drop_stuck_readings(cleaned)
    best = _best_cut(cleaned, chooser)

    if cleaned is not original:
        # No law is fitted to the held-out run, so it stays cleaned.
        restored = replace(original, held_out=cleaned.held_out).cut_to(best.cut)
        if _a_law_follows(restored, best, chooser):
            return restored, chooser.choose(restored.experiments)
    return best.part, best.found


def _may_cut(chooser: Chooser) -> bool:
    """Not if the user chose the window, nor if an input drives the system and causes its events."""
    return chooser.options.leaves_window_open and not chooser.measurements.is_driven


def _best_cut(whole: Measurements, chooser: Chooser) -> _Choice:
    """Ranks the cuts by a quick fit to each, and chooses a law in full for the best one or two."""
    parts = {_UNCUT: whole} | _parts_to_try(whole, chooser)

    def quick_cost(cut: Cut) -> float:
        return cost_of_cut(chooser.quick_choice(parts[cut].experiments), parts[cut], whole)

    def full_choice(cut: Cut) -> _Choice:
        return _Choice(cut, parts[cut], chooser.choose(parts[cut].experiments))

    if len(parts) == 1:
        return full_choice(_UNCUT)
    ranked = sorted(parts, key=quick_cost)
    best = full_choice(ranked[0])
    if not chooser.uses_search:
        return best

    # The search can change the order: a free form may follow what no named law does, or may fit
    # less closely than the named law did. So a cut is compared again with no cut, or the reverse.
    other_cut = ranked[1] if best.cut == _UNCUT else _UNCUT
    best_cost = cost_of_cut(best.found, best.part, whole)
    if best.found.fits_poorly or best_cost > quick_cost(other_cut):
        other = full_choice(other_cut)
        if cost_of_cut(other.found, other.part, whole) < best_cost:
            return other
    return best


def _parts_to_try(whole: Measurements, chooser: Chooser) -> dict[Cut, Measurements]:
    """Each cut that is worth comparing, with the samples that it keeps."""
    if not _may_cut(chooser):
        return {}
    found = chooser.quick_choice(whole.experiments)
    if found and _explains_everything(found, whole):
        return {}

    # Repeats are like stretches of one run, such as several bounces, and each is fitted as a run.
    # They should share their constants, which is impossible where each run has its own.
    may_repeat = not (chooser.options.per_run and whole.further_runs)
    cuts = cuts_to_try(whole, may_repeat)
    if not chooser.form:
        cuts = [cut for cut in cuts if whole.cut_to(cut).points >= MIN_SAMPLES]
    # Repeats are slow to fit, and a law that nearly follows the whole run rules them out.
    if found and found.law.match > 1 - LARGE_DISCREPANCY:
        cuts = [cut for cut in cuts if not _has_repeats(cut, whole)]
    return dict(_without_unexplained_repeats(cut, whole, chooser) for cut in cuts)


def _explains_everything(found: Discovery, whole: Measurements) -> bool:
    """Whether the law fits the uncut runs so well that no cut need be tried."""
    if not found.law.ok or may_mimic_an_event(found):
        return False
    # A named law has a modifier for a wait at the start, so a small discrepancy is no sign of one.
    if found.name and found.law.match > 1 - LARGE_DISCREPANCY / 2:
        return True
    residuals = [Residual.of(found.law, whole.experiments, name) for name in whole.columns]
    return all(residual.is_noise and residual.share < _MAX_NOISE_SHARE for residual in residuals)


def _has_repeats(cut: Cut, whole: Measurements) -> bool:
    """Whether it keeps several stretches of one run."""
    return len(cut) != len(whole.experiments)


def _without_unexplained_repeats(
    cut: Cut, whole: Measurements, chooser: Chooser
) -> tuple[Cut, Measurements]:
    """Drops the repeats that a quick fit does not explain, unless a run would lose them all.

    Returns the cut that is left, and its samples.
    """
    part = whole.cut_to(cut)
    found = chooser.quick_choice(part.experiments)
    if not found or not _has_repeats(cut, whole):
        return cut, part

    matches = matches_of(found.law, part.experiments)
    explained = tuple(
        stretch for stretch, match in zip(cut, matches, strict=True) if match > MIN_RUN_MATCH
    )
    keeps_every_run = len({stretch.run for stretch in explained}) == len(whole.experiments)
    if keeps_every_run and explained != cut:
        return explained, whole.cut_to(explained)
    return cut, part


def _a_law_follows(restored: Measurements, best: _Choice, chooser: Chooser) -> bool:
    """Whether a law fits about as well with the dropped readings put back.

    A narrow peak that only two samples caught looks like a glitch, and yet a law may follow it.
    """
    law = best.found.law
    runs = restored.experiments
    limit = misfit(law, best.part, best.part) + CUT_PENALTY

    refit = fit_equation(law.equation, runs, Knowledge.of_law(law), start=law, budget=NEAREST)
    if misfit(refit.without_errors, restored, restored) < limit:
        return True
    other = chooser.quick_choice(runs)
    return bool(other and misfit(other.law, restored, restored) < limit)
