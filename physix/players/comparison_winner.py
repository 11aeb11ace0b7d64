"""Naming the winner of two runs on one problem, by the first criterion on which they differ."""

from typing import NamedTuple

from physix.episode.record import EpisodeRecord
from physix.verifier.rules import CONVERGED, match_percent
from physix.verifier.verdict_types import (
    FITS_ONLY,
    LABELS,
    MISSED,
    PREDICTS,
    RECOVERED,
    RIGHT_FORM,
    WORTH,
)
from physix.wording import counted

# The page shows R² to a tenth of a percent, and a smaller lead is noise.
_MIN_LEAD = 0.001
_ACHIEVEMENTS = {
    RECOVERED: "found the true law",
    RIGHT_FORM: "found the right equation with inexact constants",
    PREDICTS: "found a law that predicts as well as the true one",
    FITS_ONLY: "fitted the curve with the wrong law",
    MISSED: "did not match the data",
}


class Decision(NamedTuple):
    winner: str | None
    """One of "a", "b" and "tie" once both have a verdict, and None until then."""
    headline: str
    detail: str


class _Criterion(NamedTuple):
    """How one side did on one criterion."""

    cost: float
    """Lower is better."""
    phrase: str
    """What the side did, to follow its name in a sentence."""


def decide(a: EpisodeRecord, b: EpisodeRecord) -> Decision:
    sides = {"A": a, "B": b}
    failed = " and ".join(side for side, record in sides.items() if record.error)
    if failed:
        return Decision(None, "No winner", f"the endpoint of {failed} failed, which is no answer.")
    if not (a.verdict and b.verdict):
        return Decision(None, "No winner yet", "both must finish first.")
    without_turns = " and ".join(side for side, record in sides.items() if not record.turns)
    if without_turns:
        return Decision(None, "No winner", f"{without_turns} ended before a first reply.")

    shared = _shared_achievement(a, b)
    for of_a, of_b in zip(_criteria(a), _criteria(b), strict=True):
        if abs(of_a.cost - of_b.cost) < _MIN_LEAD:
            continue
        if of_a.cost < of_b.cost:
            winner = "A"
            reason = f"it {of_a.phrase}, and B {of_b.phrase}."
        else:
            winner = "B"
            reason = f"it {of_b.phrase}, and A {of_a.phrase}."
        headline = f"{winner} ({sides[winner].player}) wins"
        return Decision(winner.lower(), headline, f"{shared}, but {reason}" if shared else reason)
    reason = "neither got there sooner or closer."
    return Decision("tie", "A tie", f"{shared}, and {reason}" if shared else reason)


def ranked_label(record: EpisodeRecord) -> str:
    """The verdict's label, except that a right form which does not follow the data is a miss."""
    assert record.verdict
    follows_data = record.best is not None and record.best.reward.match >= CONVERGED
    if record.verdict.label == RIGHT_FORM and not follows_data:
        return MISSED
    return record.verdict.label


def _shared_achievement(a: EpisodeRecord, b: EpisodeRecord) -> str:
    """A clause on what both did. It is empty if their labels differ."""
    label = ranked_label(a)
    if label != ranked_label(b):
        return ""
    if label == MISSED:
        return "neither matched the data"
    return f"both {_ACHIEVEMENTS[label]}"


def _criteria(record: EpisodeRecord) -> list[_Criterion]:
    """How a side did on each criterion, the most important first."""
    assert record.verdict
    label = ranked_label(record)
    if record.ruleset.chooses_experiments:
        # The fit does not count, since a player can choose experiments that are easy to fit.
        used = len(record.problem.experiments)
        held_out = record.verdict.held_out_match
        return [
            _Criterion(-WORTH[label], _ACHIEVEMENTS[label]),
            _Criterion(used if label == RECOVERED else 0, f"needed {counted(used, 'experiment')}"),
            _Criterion(-held_out, f"predicted new experiments with R² {match_percent(held_out)}"),
        ]

    if record.status == "converged":
        speed = _Criterion(len(record.turns), f"got there on turn {len(record.turns)}")
    else:
        speed = _Criterion(record.max_turns + 1, "never came close enough")
    return [
        _Criterion(LABELS.index(label), _ACHIEVEMENTS[label]),
        speed,
        _Criterion(-record.best_match, f"reached R² {match_percent(record.best_match)}"),
    ]
