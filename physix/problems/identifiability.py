"""Whether a law's constants can be recovered from its experiments, at the default noise.

The standard errors come from the Fisher information, which is built from finite-difference
sensitivities of the curves to each constant.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from physix.equations.forms import EXPONENT_TOLERANCE
from physix.equations.tree import Call, Name, walk
from physix.numerics.simulation import simulate
from physix.numerics.trajectory import Trajectory
from physix.problems.problem import DEFAULT_NOISE
from physix.problems.system import Truth

# No variable of a generated law may reach this magnitude.
LARGEST_VALUE = 50
# A curve whose standard deviation is a smaller share of its size has no meaningful R².
_MIN_VARIATION = 0.02

# The largest relative standard errors. An exponent's tolerance is then four of them away.
_MAX_COEFFICIENT_ERROR = 0.04
_MAX_EXPONENT_ERROR = EXPONENT_TOLERANCE / 4
_MAX_ERROR_FROM_FIRST_EXPERIMENT = 0.1

# The relative step of the finite differences.
_STEP = 1e-3
_MAX_RESIDUAL = 1e3


def is_identifiable(
    truth: Truth, shown: Sequence[Trajectory], held_out: Sequence[Trajectory]
) -> bool:
    """Whether all curves are bounded and vary, and `shown` determines every constant."""
    curves = np.array([y for run in (*shown, *held_out) for y in run.values.values()])
    if not (np.abs(curves) < LARGEST_VALUE).all():
        return False
    if (curves.std(axis=1) < _MIN_VARIATION * np.abs(curves).max(axis=1)).any():
        return False
    sensitivities = [_sensitivities(truth, run) / DEFAULT_NOISE for run in shown]
    if not (_standard_errors(np.hstack(sensitivities)) < _error_limits(truth)).all():
        return False
    return bool((_standard_errors(sensitivities[0]) < _MAX_ERROR_FROM_FIRST_EXPERIMENT).all())


def _error_limits(truth: Truth) -> list[float]:
    """The largest relative standard error of each constant."""
    exponents = set()
    for rate in truth.equation.rates:
        for node in walk(rate):
            if isinstance(node, Call) and node.function == "**":
                exponents.add(node.arguments[1])
    return [
        _MAX_EXPONENT_ERROR if Name(constant) in exponents else _MAX_COEFFICIENT_ERROR
        for constant in truth.params
    ]


def expected_prediction_error(
    truth: Truth, shown: Sequence[Trajectory], held_out: Sequence[Trajectory]
) -> float:
    """The largest 1 - R² to expect on a held-out run, if the true form is fitted to `shown`.

    The covariance of the constants is propagated to the curves by the delta method.
    """
    fitted = np.hstack([_sensitivities(truth, run) for run in shown]) / DEFAULT_NOISE
    covariance = np.linalg.inv(fitted @ fitted.T)
    mean_variances = []
    for run in held_out:
        predicted = _sensitivities(truth, run)
        samples = predicted.shape[1]
        mean_variances.append(np.sum(predicted * (covariance @ predicted)) / samples)
    return float(np.max(mean_variances))


def standardised_residuals(curves: Mapping[str, np.ndarray], clean: Trajectory) -> np.ndarray:
    """`curves` minus `clean` in units of the default noise, end to end. Always finite."""
    residuals = []
    for name, y in clean.values.items():
        noise = DEFAULT_NOISE * y.std() or 1.0
        residuals.append((curves[name] - y) / noise)
    finite = np.nan_to_num(np.concatenate(residuals), nan=_MAX_RESIDUAL)
    return np.clip(finite, -_MAX_RESIDUAL, _MAX_RESIDUAL)


def _sensitivities(truth: Truth, run: Trajectory) -> np.ndarray:
    """The change of each sample, in its curve's standard deviations, per relative change.

    The shape is (constants, samples of all variables).
    """
    rows = []
    for name, value in truth.params.items():
        params = {**truth.params, name: value * (1 + _STEP)}
        moved = simulate(truth.equation, params, run.initial or {}, run.t).values
        rows.append(np.concatenate([(moved[x] - y) / y.std() for x, y in run.values.items()]))
    return np.array(rows) / _STEP


def _standard_errors(sensitivities: np.ndarray) -> np.ndarray:
    """Relative errors, from sensitivities in units of the noise. Infinite if undetermined."""
    undetermined = np.full(len(sensitivities), np.inf)
    if not np.isfinite(sensitivities).all():
        return undetermined
    information = sensitivities @ sensitivities.T
    if np.linalg.det(information) == 0:
        return undetermined
    return np.sqrt(np.abs(np.linalg.inv(information).diagonal()))
