"""How quickly a fitted law moves, from the eigenvalues of its rates' Jacobian along its curves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from physix.numerics.integration.assembler import compile_equation
from physix.numerics.law import Law
from physix.numerics.trajectory import Trajectory

_STATES_EXAMINED = 50
# A constant sets a rate if a change by this factor changes the rate by at least this power of it.
_TEST_FACTOR = 1.1
_LEAST_ELASTICITY = 0.5


def fastest_rate(law: Law) -> float:
    """Of growth or decay, at a typical state. Oscillation does not count."""
    eigenvalues = _eigenvalues(law)
    if not eigenvalues.size:
        return 0.0
    return float(np.median(np.abs(eigenvalues.real).max(axis=1)))


def fastest_change(law: Law) -> float:
    """Of any kind, at any state. 0 for a law with no time scale, such as a steady force."""
    return float(np.abs(_eigenvalues(law)).max(initial=0.0))


def is_too_fast(law: Law, runs: Sequence[Trajectory]) -> bool:
    """Whether its shortest time scale is under the shortest time between samples."""
    shortest_step = min(np.diff(np.unique(run.t)).min() for run in runs)
    return bool(fastest_rate(law) * shortest_step > 1)


def sets_fastest_rate(law: Law, name: str) -> bool:
    """Whether that rate depends strongly on the constant `name`."""
    changed = replace(law, params={**law.params, name: _TEST_FACTOR * law.params[name]})
    log_change = np.log(fastest_rate(changed) / fastest_rate(law))
    return bool(abs(log_change) > _LEAST_ELASTICITY * np.log(_TEST_FACTOR))


@np.errstate(all="ignore")
def _eigenvalues(law: Law) -> np.ndarray:
    """With a row for each of some states along the curves."""
    program = compile_equation(law.equation)
    n = len(law.equation.variables)
    jacobians = []
    for run, curve in enumerate(law.curves):
        stride = 1 + len(curve.t) * len(law.curves) // _STATES_EXAMINED
        states = np.column_stack([curve.values[name][::stride] for name in program.variables])
        inputs = {name: values[::stride] for name, values in curve.inputs.items()}
        constants = [law.params_of(run)[name] for name in program.constants]
        rates = program.evaluate(constants, curve.t[::stride], states, inputs, by_state=True)
        jacobians.append(rates[:, :n, 1 : 1 + n])
    stacked = np.concatenate(jacobians)
    is_finite = np.isfinite(stacked).all(axis=(1, 2))
    return np.linalg.eigvals(stacked[is_finite])
