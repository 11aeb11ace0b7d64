"""Whether nothing but noise is left, which ends an episode under discovery rules."""

import numpy as np
from scipy.special import chdtri

from physix.numerics import Law
from physix.verifier.comparison import Comparison

NOISE_FLOOR = 2e-4
"""A share of a curve's spread that counts as noise even in clean data: the solver's own error."""

# The chance that either test turns the true law away, for each variable.
_FALSE_ALARM = 1e-4
# Averaging this many neighbours shrinks noise threefold and leaves a smooth misfit whole.
_BLOCK = 8


def scaled_residuals(comparisons: list[Comparison]) -> dict[str, np.ndarray]:
    """For each variable, what is left in all experiments, in units of the noise."""
    parts: dict[str, list[np.ndarray]] = {}
    for c in comparisons:
        noise = max(c.noise, NOISE_FLOOR * c.data.spread) or 1.0
        parts.setdefault(c.variable, []).append(
            np.clip((c.observed - c.predicted) / noise, -1e9, 1e9)
        )
    return {name: np.concatenate(residuals) for name, residuals in parts.items()}


def only_noise_left(comparisons: list[Comparison]) -> bool:
    """Two chi-squared tests on each variable: the residual is small, and it holds no slow drift."""

    def passes(residual: np.ndarray) -> bool:
        blocks = residual[: len(residual) // _BLOCK * _BLOCK].reshape(-1, _BLOCK)
        return _is_unit_noise(residual) and _is_unit_noise(blocks.sum(axis=1) / np.sqrt(_BLOCK))

    return bool(comparisons) and all(map(passes, scaled_residuals(comparisons).values()))


def _is_unit_noise(values: np.ndarray) -> bool:
    return len(values) == 0 or bool(values @ values <= chdtri(len(values), _FALSE_ALARM))


def information_cost(law: Law, comparisons: list[Comparison]) -> float:
    """The Bayesian information criterion, by which fitted laws are ranked. Lower is better."""
    if not comparisons:
        return np.inf
    residuals = scaled_residuals(comparisons).values()
    misfit = sum(len(r) * np.log(max(np.mean(r**2), 1e-6)) for r in residuals)
    return float(misfit + len(law.params) * np.log(sum(map(len, residuals))))
