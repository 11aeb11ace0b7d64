"""How two columns of a run are related, and whether one adds anything to a law for the other."""

import re

import numpy as np

from physix.lab.measuring.column_values import linear_r_squared, sample_columns
from physix.lab.measuring.symbols import quantity_of
from physix.signals.noise import noise_level
from physix.signals.rates import is_rate
from physix.signals.rounding import is_flat
from physix.signals.thinning import MAX_POINTS
from physix.tables import headers
from physix.tables.limits import MIN_ROWS
from physix.tables.runs import TableRun
from physix.tables.table import Column

LIKE_COLUMN = "a like column"

# Two columns in one unit are alike above this correlation,
_ALIKE_CORRELATION = 0.9
# or above this one if their labels differ only in numbers, as "Cup 1" and "Cup 2" do.
_ALIKE_CORRELATION_IF_SAME_NAME = 0.6
# A column was computed, not measured, if its noise is under this share of its standard deviation.
_MAX_NOISE_IF_COMPUTED = 2e-4
# A column moves little if its standard deviation is under this share of another's.
_MOVES_LITTLE = 0.3
# The letter of an axis: a word by itself, as in "rotation x", or the end of ax, gx or vx.
_AXIS_LETTER = re.compile(r"\b[xyz]\b|(?<=^[agv])[xyz]$")


def reason_redundant(run: TableRun, column: Column, chosen: Column) -> str:
    """Why `column` should not join `chosen` in a law, in words for the user. "" if it should."""
    has_chosen = np.isfinite(chosen.values)[run.rows]
    has_column = np.isfinite(column.values)[run.rows]
    shared_rows = (has_chosen & has_column).sum()
    if shared_rows < max(MIN_ROWS, min(0.5 * has_chosen.sum(), MAX_POINTS)):
        # Two substances may be sampled in turns. They then have one unit, and about as many values.
        has_same_unit = column.unit and column.unit == chosen.unit
        if has_same_unit and 2 * has_column.sum() > has_chosen.sum():
            return ""
        return f"mostly blank beside {chosen}"

    t, (x, y) = sample_columns(run, chosen, column)
    if is_rate(t, position=x, rate=y):
        return f"the rate of {chosen}"
    if are_alike(run, column, chosen):
        return LIKE_COLUMN
    if _is_function_of(y, x, t):
        return f"follows from {chosen}"

    is_other_axis = are_axes(chosen, column)
    if not is_other_axis and not _are_same_quantity(chosen, column):
        return "another quantity"
    # Without a unit, sizes cannot be compared: there may be a hundred hares to each lynx.
    are_sizes_comparable = is_other_axis or column.unit
    if are_sizes_comparable and y.std() < _MOVES_LITTLE * x.std():
        return f"moves little beside {chosen}"
    return ""


def _is_function_of(y: np.ndarray, x: np.ndarray, t: np.ndarray) -> bool:
    """Whether `y` is linear in `x`, or quadratic in it, as a pendulum's height is in its offset."""
    if linear_r_squared(y, x) > 0.97:
        return True
    # Any two slow trends fit each other as a parabola, so that counts only if `x` oscillates.
    oscillates = linear_r_squared(x, t, t**2) < 0.5
    return oscillates and linear_r_squared(y, x, (x - x.mean()) ** 2) > 0.8


def _are_same_quantity(a: Column, b: Column) -> bool:
    """Judged by their units, or by their labels if neither has a unit."""
    if a.unit or b.unit:
        return a.unit == b.unit
    return _quantity_by_label(a) == _quantity_by_label(b)


def _quantity_by_label(column: Column) -> str | None:
    # A single letter does not tell what was measured.
    return quantity_of(column) if len(column.label) > 1 else None


def are_axes(a: Column, b: Column) -> bool:
    """Whether they are components of one vector: `Rotation x` and `Rotation z`, or `x` and `y`."""
    rest_of_a, letters_in_a = _AXIS_LETTER.subn("", headers.words(a.label))
    rest_of_b, letters_in_b = _AXIS_LETTER.subn("", headers.words(b.label))
    return a.unit == b.unit and rest_of_a == rest_of_b and letters_in_a == letters_in_b > 0


def are_alike(run: TableRun, a: Column, b: Column) -> bool:
    """Whether they have one unit and similar curves, as two runs of one experiment do."""
    if a.unit != b.unit or are_axes(a, b):
        return False
    _, (x, y) = sample_columns(run, a, b)
    if len(x) < MIN_ROWS or is_flat(x) or is_flat(y):
        return False
    has_same_name = _letters_of(a.label) == _letters_of(b.label)
    threshold = _ALIKE_CORRELATION_IF_SAME_NAME if has_same_name else _ALIKE_CORRELATION
    return bool(np.corrcoef(x, y)[0, 1] > threshold)


def _letters_of(label: str) -> str:
    return re.sub(r"[\d\W_]", "", label)


def is_noisy_copy(run: TableRun, column: Column, ideal: Column) -> bool:
    """Whether `column` is a measurement that follows `ideal`, a set point or a smoothed curve."""
    if column is ideal or column.unit != ideal.unit:
        return False
    t, (y, ideal_y) = sample_columns(run, column, ideal)
    if len(t) < 4 * MIN_ROWS or np.mean((y - ideal_y) ** 2) >= 0.25 * ideal_y.var():
        return False
    noise = noise_level(t, y) / ideal_y.std()
    noise_of_ideal = noise_level(t, ideal_y) / ideal_y.std()
    # The measurement must be noisy by a clear margin.
    return bool(noise_of_ideal < _MAX_NOISE_IF_COMPUTED < noise / 5)
