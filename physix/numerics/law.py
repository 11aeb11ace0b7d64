"""An equation with its constants fitted, and how far they can be trusted."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import starmap

import numpy as np
from scipy.sparse.csgraph import connected_components

from physix.equations import Equation
from physix.numerics.program import Program, compile_equation
from physix.numerics.samples import Samples
from physix.numerics.shooting import Estimate, Shooter
from physix.numerics.simulation import Simulation, run_program
from physix.numerics.trajectory import r_squared
from physix.signals.noise import autocorrelation

ERRORS_METHOD = "lag-one"
"""Names how `Law.errors` is computed, and changes when that does."""
# A mix of unknowns that moves the curves this much less than each does alone has no effect.
_NO_EFFECT = 1e-7


@dataclass(frozen=True, eq=False)
class Law:
    equation: Equation
    params: Mapping[str, float]
    initials: tuple[Mapping[str, float], ...]
    """The state at the first time of each trajectory."""
    curves: tuple[Simulation, ...]
    match: float
    """R² of each measured variable, averaged over variables and trajectories."""
    errors: Mapping[str, float]
    """The standard error of each fitted constant that the data determines."""
    inseparable: tuple[tuple[str, ...], ...]
    """Groups of constants that the data determines only together, or, alone, not at all."""

    @property
    def initial(self) -> Mapping[str, float]:
        return self.initials[0]

    @property
    def rhs(self) -> dict[str, str]:
        """Exactly what was simulated, in Python syntax."""
        return self.equation.rhs(self.params)

    def __repr__(self) -> str:
        law = self.equation.filled(self.params).text(digits=4)
        return f"<{type(self).__name__} {law} (match {self.match:.4f})>"


def simulated_law(
    equation: Equation, params: Mapping[str, float], samples: Samples, starts: np.ndarray
) -> Law:
    """The law with these very values, and no word on their errors."""
    program, params = compile_equation(equation), {c: params[c] for c in equation.constants}
    curves = tuple(
        run_program(program, list(params.values()), start, samples.t[rows], samples.inputs_in(rows))
        for start, rows in zip(starts, starmap(slice, samples.runs), strict=True)
    )
    initials = tuple(dict(zip(equation.variables, s.tolist(), strict=True)) for s in starts)
    return Law(equation, params, initials, curves, _match(samples, curves), {}, ())


def _match(samples: Samples, curves: Sequence[Simulation]) -> float:
    scores = []
    for curve, (first, end) in zip(curves, samples.runs, strict=True):
        if not curve.ok:
            return 0.0
        for i in samples.measured:
            if (kept := samples.weights[first:end, i] > 0).any():
                predicted = curve.values[samples.variables[i]]
                scores.append(r_squared(samples.observed[first:end, i][kept], predicted[kept]))
    return float(np.mean(scores))


def uncertainty(
    shooter: Shooter, program: Program, estimate: Estimate
) -> tuple[dict[str, float], tuple[tuple[str, ...], ...]]:
    """`Law.errors` and `Law.inseparable`, for the constants of `program`."""
    out = shooter.tangents(program, estimate) if program.constants and estimate.ok else None
    if out is None or not np.isfinite(out).all():
        return {}, ()
    n, names = len(program.variables), np.array(program.constants)
    samples = shooter.samples.by_noise(out[:, :n])
    residuals = samples.residuals(out[:, :n])
    noise = np.ones(n)
    noise[samples.measured] = [np.sqrt(np.mean(r**2)) + 1e-12 for r in residuals]
    weights = samples.weights / noise
    jacobian = out[:, n:].reshape(len(out), n, -1) * weights[:, :, None]
    if not np.isfinite(jacobian).all():
        return {}, ()
    norms = np.abs(jacobian[:, :, n:]).max(axis=(0, 1)) + 1e-300

    # Only what no change of the starts could imitate says anything about the constants.
    blocks = []
    for first, end in estimate.segments:
        block = jacobian[first:end].reshape(-1, n + len(names))
        starts, constants = block[:, :n] / (np.abs(block[:, :n]).max(0) + 1e-300), block[:, n:]
        blocks.append((constants - starts @ np.linalg.lstsq(starts, constants)[0]) / norms)
    padding = np.zeros((len(names), len(names)))
    _, strengths, axes = np.linalg.svd(np.concatenate([*blocks, padding]), full_matrices=False)
    idle = strengths < _NO_EFFECT * np.sqrt(len(out))
    linked = np.abs(axes[idle].T @ axes[idle]) > 1e-6
    labels, loose = connected_components(linked)[1], linked.diagonal()
    groups = tuple(tuple(names[labels == label].tolist()) for label in np.unique(labels[loose]))

    # Neighbouring residuals that resemble each other hold less information than their number.
    likeness = np.clip(np.mean([autocorrelation(r) for r in residuals]), 0.0, 0.99)
    count = np.count_nonzero(weights)
    spare = max(
        1, count - len(names) - int(np.isnan(shooter.known_starts(estimate.segments)).sum())
    )
    variances = ((axes[~idle] / strengths[~idle, None]) ** 2).sum(axis=0)
    errors = np.sqrt(variances * (1 + likeness) / (1 - likeness) * count / spare) / norms
    return dict(zip(names[~loose].tolist(), errors[~loose].tolist(), strict=True)), groups
