"""Whether a generated law makes a fair problem: bounded, with every term visible in its data."""

from collections.abc import Mapping, Sequence

import numpy as np

from physix.equations import Call, Name
from physix.equations.forms import EXPONENT_TOLERANCE
from physix.equations.tree import walk
from physix.numerics import Trajectory, simulate
from physix.problems.apparatus import DEFAULT_NOISE
from physix.problems.system import Truth

# The largest relative standard errors. An exponent must miss its tolerance only at four of them.
_COEFFICIENT_ERROR = 0.04
_EXPONENT_ERROR = EXPONENT_TOLERANCE / 4
_ERROR_FROM_ONE_EXPERIMENT = 0.1
LARGEST_VALUE = 50
_NUDGE = 1e-3


def is_fair(truth: Truth, shown: Sequence[Trajectory], held_out: Sequence[Trajectory]) -> bool:
    curves = np.array([y for run in (*shown, *held_out) for y in run.values.values()])
    if not (np.abs(curves) < LARGEST_VALUE).all():
        return False
    # A curve that hardly moves has no R² to speak of.
    if (curves.std(axis=1) < 0.02 * np.abs(curves).max(axis=1)).any():
        return False
    exponents = {
        node.arguments[1]
        for rate in truth.equation.rates
        for node in walk(rate)
        if isinstance(node, Call) and node.function == "**"
    }
    limits = [_EXPONENT_ERROR if Name(c) in exponents else _COEFFICIENT_ERROR for c in truth.params]
    effects = [_effects(truth, run) / DEFAULT_NOISE for run in shown]
    return bool(
        (_standard_errors(np.hstack(effects)) < limits).all()
        and (_standard_errors(effects[0]) < _ERROR_FROM_ONE_EXPERIMENT).all()
    )


def expected_miss(
    truth: Truth, shown: Sequence[Trajectory], held_out: Sequence[Trajectory]
) -> float:
    """The largest 1 - R² to expect on a held-out run, of the true form as fitted to `shown`."""
    effects = np.hstack([_effects(truth, run) for run in shown]) / DEFAULT_NOISE
    covariance = np.linalg.inv(effects @ effects.T)
    unseen = (_effects(truth, run) for run in held_out)
    return float(np.max([np.sum(each * (covariance @ each)) / each.shape[1] for each in unseen]))


def in_noises(curves: Mapping[str, np.ndarray], clean: Trajectory) -> np.ndarray:
    """How far each sample lies from `clean`, in units of the usual noise. Always finite."""
    gaps = [(curves[x] - y) / (DEFAULT_NOISE * y.std() or 1.0) for x, y in clean.values.items()]
    return np.clip(np.nan_to_num(np.concatenate(gaps), nan=1e3), -1e3, 1e3)


def _effects(truth: Truth, run: Trajectory) -> np.ndarray:
    """Shape (constants, samples): how far each curve moves, in spreads, per relative change."""
    rows = []
    for name, value in truth.params.items():
        params = {**truth.params, name: value * (1 + _NUDGE)}
        moved = simulate(truth.equation, params, run.initial or {}, run.t).values
        rows.append(np.concatenate([(moved[x] - y) / y.std() for x, y in run.values.items()]))
    return np.array(rows) / _NUDGE


def _standard_errors(effects: np.ndarray) -> np.ndarray:
    if not np.isfinite(effects).all() or not np.linalg.det(effects @ effects.T):
        return np.full(len(effects), np.inf)
    return np.sqrt(np.abs(np.linalg.inv(effects @ effects.T).diagonal()))
