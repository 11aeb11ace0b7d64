"""The ways in which runs might be cut at their events, such as a release, a bounce or a dose.

Each run is split at its events into pieces, and a few rules each choose some of the pieces. This
module only proposes the cuts. `stretches.py` fits a law to each, and decides among them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from physix.episode.record import MAX_EXPERIMENTS
from physix.lab.measuring.measurements import Measurements
from physix.lab.measuring.samples import main_curve, suggestion
from physix.numerics.trajectory import Trajectory
from physix.signals.events import motion_in, pieces_between_events
from physix.signals.rounding import is_flat
from physix.signals.window import Window
from physix.tables.limits import MIN_ROWS

# Two cuts count as one if the ends of each stretch differ by at most this share of its run's rows.
_SAME_CUT_SHARE = 0.02
# A piece continues the one before if their values overlap by under this share of the lesser change.
_MAX_OVERLAP = 0.3
# A piece turns back if the range of its values is over this many times the change between its ends.
_TURNING_RATIO = 3


class Stretch(NamedTuple):
    run: int
    """An index into the measurements' `experiments`."""
    window: Window


Cut = tuple[Stretch, ...]
"""The stretches to fit. All other samples are left out."""


@dataclass(frozen=True)
class _Piece:
    """The part of a run between two events."""

    window: Window
    motion: float
    """The spread of its values times the number of its rows."""
    first_value: float
    last_value: float
    turns_back: bool = False
    """Whether it goes there and back, as the flight of a ball does."""

    @property
    def change(self) -> float:
        return self.last_value - self.first_value

    @property
    def direction(self) -> float:
        """1 for a rise, and -1 for a fall."""
        return float(np.sign(self.change))

    def continues(self, earlier: _Piece) -> bool:
        """Whether it goes on in the same direction, from about where `earlier` ended."""
        if self.turns_back or earlier.turns_back or self.direction != earlier.direction:
            return False
        overlap = (earlier.last_value - self.first_value) * self.direction
        return overlap < _MAX_OVERLAP * min(abs(self.change), abs(earlier.change))


def cuts_to_try(read: Measurements, may_repeat: bool) -> list[Cut]:
    """The distinct cuts that differ from leaving the runs whole.

    Each keeps one stretch of every run. With `may_repeat`, there are also cuts that keep several
    stretches of a run, to be fitted as repeats of one experiment.
    """
    runs = read.experiments
    uncut = tuple(Stretch(index, _whole(run)) for index, run in enumerate(runs))
    cuts: list[Cut] = []
    for windows_by_run in _proposed_windows(read, may_repeat):
        cut = _as_cut(windows_by_run, runs)
        if len(cut) > MAX_EXPERIMENTS:
            continue
        if not any(_is_nearly_same(cut, other, runs) for other in (uncut, *cuts)):
            cuts.append(cut)
    return cuts


def _proposed_windows(read: Measurements, may_repeat: bool) -> list[list[list[Window]]]:
    """For each rule, and for each run, the windows that the rule keeps."""
    runs = read.experiments
    pieces_by_run = [_moving_pieces(run) for run in runs]

    rules = [_main_piece, _main_trend]
    # Where a column records the doses, there is no need to guess the repeats from the curve.
    has_repeated_doses = any(len(times) > 1 for times in read.doses.values())
    if may_repeat and not has_repeated_doses:
        rules += [_repeats, _repeats_in_main_direction]

    proposals = []
    for rule in rules:
        proposals.append([_windows_of(rule(pieces)) for pieces in pieces_by_run])
    proposals.append([_suggested_windows(run) for run in runs])
    if may_repeat:
        numbered_runs = zip(read.run_numbers, runs, strict=True)
        proposals.append(
            [_between_doses(run, read.doses.get(number, ())) for number, run in numbered_runs]
        )
    return proposals


def _as_cut(windows_by_run: Sequence[Sequence[Window]], runs: Sequence[Trajectory]) -> Cut:
    """A run that has no window is kept whole."""
    stretches = []
    for index, windows in enumerate(windows_by_run):
        if windows:
            stretches += [Stretch(index, window) for window in windows]
        else:
            stretches.append(Stretch(index, _whole(runs[index])))
    return tuple(stretches)


def _is_nearly_same(cut: Cut, other: Cut, runs: Sequence[Trajectory]) -> bool:
    """Whether their stretches start and end at nearly the same rows."""
    if [stretch.run for stretch in cut] != [stretch.run for stretch in other]:
        return False
    for ours, theirs in zip(cut, other, strict=True):
        run = runs[ours.run]
        our_rows = np.searchsorted(run.t, [ours.window.start, ours.window.end])
        their_rows = np.searchsorted(run.t, [theirs.window.start, theirs.window.end])
        # Against the whole run, even one row counts: it may be a reading from before the dose.
        tolerance = 0 if theirs.window == _whole(run) else _SAME_CUT_SHARE * len(run.t)
        if np.abs(our_rows - their_rows).sum() > tolerance:
            return False
    return True


def _whole(run: Trajectory) -> Window:
    return Window(float(run.t[0]), float(run.t[-1]))


def _windows_of(pieces: list[_Piece]) -> list[Window]:
    return [piece.window for piece in pieces]


def _suggested_windows(run: Trajectory) -> list[Window]:
    window = suggestion(run)
    return [window] if window else []


def _between_doses(run: Trajectory, dose_times: Sequence[float]) -> list[Window]:
    """A reading at the very time of a dose counts as taken just before it."""
    t, _ = main_curve(run)
    later_doses = [time for time in dose_times if time > t[0]]
    parts = np.split(t, np.searchsorted(t, later_doses, side="right"))
    return [Window(float(part[0]), float(part[-1])) for part in parts if len(part) >= MIN_ROWS]


def _moving_pieces(run: Trajectory) -> list[_Piece]:
    """The pieces in which the main variable changes by more than its noise."""
    t, y = main_curve(run)
    if len(t) <= MIN_ROWS or is_flat(y):
        return []
    pieces = []
    for window in pieces_between_events(t, y):
        motion = motion_in(window, t, y)
        if not motion:
            continue
        values = y[(window.start <= t) & (t <= window.end)]
        turns_back = np.ptp(values) > _TURNING_RATIO * abs(values[-1] - values[0])
        pieces.append(_Piece(window, motion, values[0], values[-1], turns_back))
    return pieces


def _trends(pieces: list[_Piece]) -> list[_Piece]:
    """Joins each piece to the one that it continues, as when a logger pauses during a cooling."""
    trends: list[_Piece] = []
    for piece in pieces:
        if trends and piece.continues(trends[-1]):
            earlier = trends[-1]
            trends[-1] = _Piece(
                window=Window(earlier.window.start, piece.window.end),
                motion=earlier.motion + piece.motion,
                first_value=earlier.first_value,
                last_value=piece.last_value,
            )
        else:
            trends.append(piece)
    return trends


def _main_piece(pieces: list[_Piece]) -> list[_Piece]:
    """The piece with the most motion, alone in a list. Empty if there is no piece."""
    if not pieces:
        return []
    return [max(pieces, key=lambda piece: piece.motion)]


def _main_trend(pieces: list[_Piece]) -> list[_Piece]:
    return _main_piece(_trends(pieces))


def _repeats(pieces: list[_Piece]) -> list[_Piece]:
    """All the trends, if there are over two. One rise and one fall do not repeat each other."""
    trends = _trends(pieces)
    return trends if len(trends) > 2 else _repeats_in_main_direction(pieces)


def _repeats_in_main_direction(pieces: list[_Piece]) -> list[_Piece]:
    """The trends that go the way of the main one.

    Under a square wave, a law with one final level can follow the rises or the falls, not both.
    """
    trends = _trends(pieces)
    if not trends:
        return []
    [main] = _main_piece(trends)
    return [trend for trend in trends if trend.direction == main.direction]
