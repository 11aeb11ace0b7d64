"""Which columns look like inputs: what the experimenter set, rather than what then happened."""

import re
from collections.abc import Sequence

import numpy as np

from physix.lab.measuring.guessing import explained, samples, unusable
from physix.tables import headers
from physix.tables.series import Series
from physix.tables.table import Column

_NAMED = re.compile(
    r"\b(input|set ?points?|sp|set|ref|reference|target|desired|demand|command|cmd|pwm|duty"
    r"|throttle|drive|excitation|forcing|stimulus|applied|soll\w*|eingang\w*|stellgr\w+|consigne"
    r"|consigna|entrada|entrée)\b|^[uv] ?in$|^[a-z](set|ref|sp)$"
    r"|^(heater|pump|valve)( power| voltage| on| state|$)"
)
# An input steps where it moves by this share of its range at once.
_STEP = 0.05
# With the input, at most this share is left of what the column's own past does not explain.
_LEFT = 0.7
_LAGS = (1, 4, 16, 64)


def looks_like_input(series: Series, column: Column) -> bool:
    return not unusable(series, column) and (
        _is_named(column) or _holds_and_steps(column.values[series.rows])
    )


def _is_named(column: Column) -> bool:
    # In control, u is the input. A capital U is a voltage, and u_x an uncertainty.
    return bool(
        _NAMED.search(headers.words(column.label))
        or re.fullmatch(r"u(\d*|_?[A-Za-z]{3,})", column.label)
    )


def _holds_and_steps(u: np.ndarray) -> bool:
    """Unlike a coarse sensor, which only ever moves on to its next level."""
    u = u[np.isfinite(u)]
    moves = np.abs(np.diff(u))
    steps = moves > _STEP * np.ptp(u)
    if not 0 < steps.sum() <= 0.25 * len(moves):
        return False
    holds = np.median(moves) == 0 and moves[steps].sum() > 0.8 * moves.sum()
    creeps = moves.max() < min(2.5 * moves[moves > 0].min(), 0.3 * np.ptp(u))
    # A measured square wave is noisy, but goes all the way in one step.
    switches = moves.max() > 0.7 * np.ptp(u) and _has_two_levels(u, steps.sum())
    return bool((holds and not creeps) or switches)


def _has_two_levels(u: np.ndarray, steps: int) -> bool:
    """Each held for some rows, which glitches are not."""
    high = u > (u.min() + u.max()) / 2
    return all(len(v) > 2 * steps and v.std() < 0.03 * np.ptp(u) for v in (u[high], u[~high]))


def drives(series: Series, column: Column, measured: Sequence[Column]) -> bool:
    """Whether its name says so, or a measured column answers to it."""
    if _is_named(column):
        return True
    own = [other for other in measured if other in series.columns]
    return any(_answers(*samples(series, other, column)[1].T) for other in own)


def _answers(y: np.ndarray, u: np.ndarray) -> bool:
    """At the lag that suits best, since noise hides what a slow system does in one step."""
    for lag in (lag for lag in _LAGS if 12 * lag < len(y)):
        before, now, after = y[: -2 * lag], y[lag:-lag], y[2 * lag :]
        total = u.cumsum()
        pushes = total[lag:] - total[:-lag]
        alone = 1 - explained(after, now, before)
        driven = 1 - explained(after, now, before, pushes[:-lag], pushes[lag:])
        if driven < _LEFT * alone and alone > 1e-12:
            return True
    return False
