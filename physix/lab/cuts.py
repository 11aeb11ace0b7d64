"""The ways in which the runs might be cut at their events. A fit decides among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from physix.episode.record import MAX_EXPERIMENTS
from physix.lab.measuring.measurements import Measurements
from physix.lab.measuring.samples import main_curve, suggestion
from physix.numerics.trajectory import Trajectory
from physix.signals.events import Window, motion_in, pieces_between_events
from physix.signals.glitches import is_flat
from physix.tables.sheet import MIN_ROWS

Cut = tuple[tuple[int, Window], ...]
"""The stretches to fit, each with the index of its run."""

# Two cuts are tried as one if they differ in under this share of their rows.
_SAME_ROWS = 0.02
# A piece repeats the last if it starts this share of the shorter one's way back.
_SAME_GROUND = 0.3


@dataclass(frozen=True)
class _Piece:
    window: Window
    motion: float
    first: float
    last: float
    """The values at its ends."""
    turns: bool = False
    """Whether it goes there and back, as the flight of a ball does."""

    @property
    def direction(self) -> float:
        return float(np.sign(self.last - self.first))

    def carries_on(self, earlier: "_Piece") -> bool:
        """Whether it goes the same way, and over little of the same ground."""
        setback = (earlier.last - self.first) * self.direction
        ground = min(abs(each.last - each.first) for each in (self, earlier))
        is_one_way = self.direction == earlier.direction and not (self.turns or earlier.turns)
        return is_one_way and setback < _SAME_GROUND * ground


def cuts_to_try(read: Measurements, may_repeat: bool) -> list[Cut]:
    """The main stretch of each run and, with `may_repeat`, its like stretches as runs."""
    runs = read.experiments
    pieces = [_moving_pieces(run) for run in runs]
    recipes: list[Callable[[list[_Piece]], list[_Piece]]] = [_main, _main_trend]
    # Where a column records the doses, there is no need to guess the events from the curve.
    if may_repeat and not any(len(times) > 1 for times in read.doses.values()):
        recipes += [_repeats, _repeats_one_way]
    options = [[[piece.window for piece in recipe(own)] for own in pieces] for recipe in recipes]
    options.append([[window] if (window := suggestion(run)) else [] for run in runs])
    if may_repeat:
        doses = (read.doses.get(number, ()) for number in read.run_numbers)
        options.append([*map(_between_doses, runs, doses)])

    whole = tuple((index, _whole(run)) for index, run in enumerate(runs))
    cuts: list[Cut] = [whole]
    for windows in options:
        cut = tuple((i, w) for i, own in enumerate(windows) for w in own or [whole[i][1]])
        if len(cut) <= MAX_EXPERIMENTS and not any(_is_like(cut, other, runs) for other in cuts):
            cuts.append(cut)
    return cuts[1:]


def _whole(run: Trajectory) -> Window:
    return Window(float(run.t[0]), float(run.t[-1]))


def _between_doses(run: Trajectory, times: Sequence[float]) -> list[Window]:
    """A reading at the time of a dose is taken just before it."""
    t = main_curve(run)[0]
    series = np.split(t, np.searchsorted(t, [time for time in times if time > t[0]], side="right"))
    return [Window(float(own[0]), float(own[-1])) for own in series if len(own) >= MIN_ROWS]


def _is_like(one: Cut, other: Cut, runs: Sequence[Trajectory]) -> bool:
    """One row of a short run may be a reading before the dose, and does count."""
    if [index for index, _ in one] != [index for index, _ in other]:
        return False
    for (index, a), (_, b) in zip(one, other, strict=True):
        t = runs[index].t
        ends = np.searchsorted(t, [[a.start, a.end], [b.start, b.end]])
        # The ends of the run itself may be a wait or a jump, however short.
        slack = _SAME_ROWS * len(t) * (b != _whole(runs[index]))
        if np.abs(ends[0] - ends[1]).sum() > slack:
            return False
    return True


def _moving_pieces(run: Trajectory) -> list[_Piece]:
    t, y = main_curve(run)
    if len(t) <= MIN_ROWS or is_flat(y):
        return []
    pieces = []
    for window in pieces_between_events(t, y):
        own = y[(window.start <= t) & (t <= window.end)]
        if motion := motion_in(window, t, y):
            turns = np.ptp(own) > 3 * abs(own[-1] - own[0])
            pieces.append(_Piece(window, motion, own[0], own[-1], turns))
    return pieces


def _main(pieces: list[_Piece]) -> list[_Piece]:
    return sorted(pieces, key=lambda piece: -piece.motion)[:1]


def _trends(pieces: list[_Piece]) -> list[_Piece]:
    """A piece that carries on from the last is one with it, as when a logger falters."""
    trends: list[_Piece] = []
    for piece in pieces:
        if trends and piece.carries_on(last := trends[-1]):
            window = Window(last.window.start, piece.window.end)
            trends[-1] = _Piece(window, last.motion + piece.motion, last.first, piece.last)
        else:
            trends.append(piece)
    return trends


def _main_trend(pieces: list[_Piece]) -> list[_Piece]:
    return _main(_trends(pieces))


def _repeats(pieces: list[_Piece]) -> list[_Piece]:
    """One rise and one fall, as of heating and cooling, are no repeat."""
    trends = _trends(pieces)
    return trends if len(trends) > 2 else _repeats_one_way(pieces)


def _repeats_one_way(pieces: list[_Piece]) -> list[_Piece]:
    """Under a square wave, a law with one level follows only every other edge."""
    trends = _trends(pieces)
    return [each for main in _main(trends) for each in trends if each.direction == main.direction]
