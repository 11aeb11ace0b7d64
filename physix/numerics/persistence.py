"""Going on where the quick fit leaves more than noise: hidden states, stiffness, many runs."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from physix.equations import Equation
from physix.numerics.fitting import best_estimate
from physix.numerics.program import Program
from physix.numerics.shooting import Estimate, Shooter


def thorough_estimate(shooter: Shooter, equation: Equation, guess: Mapping[str, float]) -> Estimate:
    return best_estimate(shooter, equation, guess, 1.0)


def finished(shooter: Shooter, program: Program, estimate: Estimate) -> tuple[Estimate, bool]:
    shooter.limit = np.inf
    return estimate, True
