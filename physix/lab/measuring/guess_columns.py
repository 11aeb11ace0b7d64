"""Which columns hold the measurement, which drive it, and why the others are passed over."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from physix.equations.units import time_unit
from physix.lab.measuring.symbols import quantity_of
from physix.numerics.r_squared import r_squared
from physix.signals.glitches import is_flat
from physix.signals.noise import noise_level
from physix.signals.smoothing import is_rate
from physix.signals.thinning import MAX_POINTS, overview
from physix.tables import headers
from physix.tables.computed_time import counts_rows
from physix.tables.limits import MIN_ROWS
from physix.tables.runs import TableRun
from physix.tables.table import Column

# More measured columns than this are channels of a logger rather than the state of one system.
_MOST_GUESSED = 3
_MOST_EXAMINED = 16
# Less noise than this share of its spread marks a column as computed, not measured.
_COMPUTED = 2e-4
UNCERTAINTY, LIKE = "an uncertainty", "a like column"
# Two columns in one unit are alike at this correlation, or at the second if they share a name.
_ALIKE, _ALIKE_BY_NAME = 0.9, 0.6
# What a column's rate, change or uncertainty is called.
_COMPANIONS = ("{}'", "d{}", "d_{}", "Δ{}", "u_{}", "s_{}", "e_{}")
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


def guess_columns(
    series: TableRun, columns: Sequence[Column], likely_inputs: Collection[Column]
) -> tuple[list[Column], dict[Column, str]]:
    """Which of `columns` to find a law for, and the reason against each of the others."""

    def as_input(_: TableRun, column: Column) -> str:
        return "perhaps an input" if column in likely_inputs else ""

    passed = {c: reason for c in columns if (reason := unusable(series, c))}
    usable = [column for column in columns if column not in passed]
    # Each of these gives way if it would leave nothing.
    for objection in (reason_by_name, _as_counter, as_input, _by_values):
        reasons = {column: objection(series, column) for column in usable[:_MOST_EXAMINED]}
        if not all(reasons.values()):
            passed |= {column: reason for column, reason in reasons.items() if reason}
            usable = [column for column in usable if column not in passed]
    if not usable:
        return [], passed
    main = _main(series, usable[:_MOST_EXAMINED])
    if noisy := next((c for c in usable[:_MOST_GUESSED] if _tracks(series, c, main)), None):
        passed[main], main = f"a set point or a smooth copy of {noisy}", noisy
    others = [column for column in usable if column is not main and column not in passed]
    chosen = [main]
    for column in others[:_MOST_EXAMINED]:
        reasons_against = (_redundancy(series, column, other) for other in chosen)
        if reason := next(filter(None, reasons_against), ""):
            passed[column] = reason
        else:
            chosen.append(column)
    if len(chosen) > _MOST_GUESSED or len(others) > _MOST_EXAMINED:
        chosen = [main]
    rest = [column for column in others if column not in chosen and column not in passed]
    passed |= dict.fromkeys(rest, "one of many channels")
    return chosen, {column: passed[column] for column in columns if column in passed}


def samples(series: TableRun, *columns: Column) -> tuple[np.ndarray, np.ndarray]:
    """Times since the first, and values (rows, columns), where all the columns have one."""
    values = np.column_stack([column.values[series.rows] for column in columns])
    complete = np.isfinite(values).all(axis=1)
    t, values = overview(series.time.values[series.rows][complete], values[complete])
    return t - t[:1], values


def unusable(series: TableRun, column: Column) -> str:
    values = column.values[series.rows]
    values = values[np.isfinite(values)]
    if column.levels is not None:
        return "text"
    if column.cells.stamps:
        return "a time"
    if len(values) < min(MIN_ROWS, len(series.rows)):
        return "nearly empty"
    return "constant" if is_flat(values) else ""


def reason_by_name(series: TableRun, column: Column) -> str:
    # Min is also the opposite of Max.
    if column.is_time_by_name and (not time_unit(column.label) or column.steps.rising >= 0.75):
        return "a time"
    if headers.names_counter(column.label) and counts_rows(column):
        return "a counter"
    if headers.names_run(column.label) or headers.words(column.label) == "id":
        return "an id"
    if headers.names_dose(column.label):
        return "a dose"
    if headers.names_uncertainty(column.label):
        return UNCERTAINTY
    labels = [other.label for other in (series.time, *series.columns)]
    if column.label in (form.format(label) for label in labels for form in _COMPANIONS):
        return UNCERTAINTY if np.nanmin(column.values) >= 0 else "derived"
    return "derived" if headers.names_derived(column.label) else ""


def _as_counter(series: TableRun, column: Column) -> str:
    """Of the rows, or of packets that each hold the same few."""
    steps = np.diff(column.values[series.rows])
    ticks = np.flatnonzero(steps)
    is_regular = len(ticks) >= MIN_ROWS and (steps[ticks] == 1).all() and np.ptp(np.diff(ticks)) < 2
    return "a counter" if is_regular or counts_rows(column) else ""


def _by_values(series: TableRun, column: Column) -> str:
    t, values = samples(series, column)
    y = values[:, 0]
    if len(t) < 8:
        return ""
    if len(t) < 0.1 * min(len(series.rows), 1000):
        return "nearly empty"
    if len(t) > 30 and noise_level(t, y) > 0.6 * y.std():
        return "mostly noise"
    if _is_spike(column.values[series.rows]):
        return "a spike"
    return "rises evenly, like a clock" if explained(y, t) > 0.999 else ""


def _is_spike(y: np.ndarray) -> bool:
    """One sudden pulse, as drives a circuit. Several far apart are more likely glitches."""
    y = y[np.isfinite(y)]
    far = np.flatnonzero(np.abs(y - np.median(y)) > np.ptp(y) / 2)
    alone = len(y) > 30 and len(far) > 0 and np.ptp(far) < 0.02 * len(y)
    jumps = np.abs(np.diff(y)).max() > 0.7 * np.ptp(y)
    return bool(alone and jumps and np.ptp(y) > 10 * np.ptp(np.quantile(y, (0.02, 0.98))))


def explained(y: np.ndarray, *terms: np.ndarray) -> float:
    """R² of the best linear combination of `terms` and a constant."""
    basis = np.column_stack([np.ones(len(y)), *((x - x.mean()) / (x.std() or 1) for x in terms)])
    return r_squared(y, basis @ np.linalg.lstsq(basis, y)[0])


def _main(series: TableRun, columns: Sequence[Column]) -> Column:
    """A position or angle if there is one, else the first. Of its axes, the one that moves most."""
    first = next(
        (c for c in columns if quantity_of(c) in ("x", "h", "theta") and c.header), columns[0]
    )
    axes = [column for column in columns if column is first or _are_axes(first, column)]
    spreads = [float(np.nanstd(column.values[series.rows])) for column in axes]
    return next(c for c, spread in zip(axes, spreads, strict=True) if spread >= 0.7 * max(spreads))


def _tracks(series: TableRun, column: Column, ideal: Column) -> bool:
    """Whether it keeps close to `ideal`, and has the noise of a measurement which that lacks."""
    if column is ideal or column.unit != ideal.unit:
        return False
    t, values = samples(series, column, ideal)
    y, wanted = values.T
    if len(t) < 4 * MIN_ROWS or np.mean((y - wanted) ** 2) >= 0.25 * wanted.var():
        return False
    noise, rounding = noise_level(t, y) / wanted.std(), noise_level(t, wanted) / wanted.std()
    return bool(rounding < _COMPUTED < noise / 5)


def _are_axes(a: Column, b: Column) -> bool:
    """`Rotation x` and `Rotation z`, or `x` and `y`."""
    rests = [re.subn(r"\b[xyz]\b|(?<=^[agv])[xyz]$", "", headers.words(c.label)) for c in (a, b)]
    return a.unit == b.unit and rests[0] == rests[1] and rests[0][1] > 0


def _redundancy(series: TableRun, column: Column, chosen: Column) -> str:
    """Why `column` adds nothing to the law of `chosen`."""
    own, other = (np.isfinite(c.values)[series.rows] for c in (chosen, column))
    if (own & other).sum() < max(MIN_ROWS, min(0.5 * own.sum(), MAX_POINTS)):
        # Two substances may be sampled in turns.
        is_peer = column.unit and column.unit == chosen.unit and 2 * other.sum() > own.sum()
        return "" if is_peer else f"mostly blank beside {chosen}"
    t, values = samples(series, chosen, column)
    x, y = values.T
    if is_rate(t, x, y):
        return f"the rate of {chosen}"
    if are_alike(series, column, chosen):
        return LIKE
    turns = explained(x, t, t**2) < 0.5
    if explained(y, x) > 0.97 or (turns and explained(y, x, (x - x.mean()) ** 2) > 0.8):
        return f"follows from {chosen}"
    axes = _are_axes(chosen, column)
    # A lone letter says nothing of what it measures.
    kinds = {c.unit or (quantity_of(c) if c.label[1:] else None) for c in (chosen, column)}
    if not axes and (len(kinds) > 1 or column.unit != chosen.unit):
        return "another quantity"
    # Without a unit, sizes cannot be compared: there may be a hundred hares to a lynx.
    return (
        f"moves little beside {chosen}" if (axes or column.unit) and y.std() < 0.3 * x.std() else ""
    )


def are_alike(series: TableRun, one: Column, other: Column) -> bool:
    """Whether they take the same course in the same unit, as two runs of one experiment do."""
    x, y = samples(series, one, other)[1].T
    if one.unit != other.unit or _are_axes(one, other) or len(x) < MIN_ROWS:
        return False
    names = {re.sub(r"[\d\W_]", "", column.label) for column in (one, other)}
    least = _ALIKE_BY_NAME if len(names) == 1 else _ALIKE
    return not (is_flat(x) or is_flat(y)) and np.corrcoef(x, y)[0, 1] > least


def looks_like_input(series: TableRun, column: Column) -> bool:
    """A dose is given at an instant, which no column of inputs can hold."""
    if unusable(series, column) or headers.names_dose(column.label):
        return False
    return _is_named(column) or _holds_and_steps(column.values[series.rows])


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


def drives(series: TableRun, column: Column, measured: Sequence[Column]) -> bool:
    """Whether its name says so, or a measured column responds to it."""
    if _is_named(column):
        return True
    own = [other for other in measured if other in series.columns]
    return any(_responds(*samples(series, other, column)[1].T) for other in own)


def _responds(y: np.ndarray, u: np.ndarray) -> bool:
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
