"""Two tools for guessing at columns: a small clean sample of their values, and a linear fit."""

import numpy as np

from physix.numerics.r_squared import r_squared
from physix.signals.thinning import overview
from physix.tables.runs import TableRun
from physix.tables.table import Column


def sample_columns(run: TableRun, *columns: Column) -> tuple[np.ndarray, np.ndarray]:
    """Times counted from the first, and values with shape (columns, rows).

    Only rows in which every column has a value are used. They are thinned, without glitches.
    """
    values = np.column_stack([column.values[run.rows] for column in columns])
    is_complete = np.isfinite(values).all(axis=1)
    t, values = overview(run.time.values[run.rows][is_complete], values[is_complete])
    # The slice allows for an empty `t`.
    return t - t[:1], values.T


def linear_r_squared(y: np.ndarray, *terms: np.ndarray) -> float:
    """R² of the least-squares fit of `y` by a constant and a linear combination of `terms`."""
    standardised = [(term - term.mean()) / (term.std() or 1) for term in terms]
    basis = np.column_stack([np.ones(len(y)), *standardised])
    coefficients = np.linalg.lstsq(basis, y)[0]
    return r_squared(y, basis @ coefficients)
