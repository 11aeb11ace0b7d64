"""The last stage of a fit: iterating from the best optimum until it has converged."""

from dataclasses import replace

import numpy as np

from physix.numerics.fitting.budgets import NEAREST, QUICK, WORK_PER_SAMPLE
from physix.numerics.fitting.local_optima import on_log_scale
from physix.numerics.fitting.multistart import SOLVER_ERROR
from physix.numerics.fitting.shooting import Estimate, Shooter
from physix.numerics.integration.program import Program
from physix.numerics.simulation import TOLERANCE

# A fit has converged when no more than this is left to gain in log likelihood.
_CONVERGED = 0.1
_MOST_ROUNDS = 10


def polish(
    shooter: Shooter, program: Program, optimum: Estimate, budget: float
) -> tuple[Estimate, bool]:
    """The polished optimum, and False if it was still improving when the work was spent."""
    samples = shooter.samples
    work_limit = max(budget, QUICK / 5) + WORK_PER_SAMPLE * len(samples.t)
    polisher = replace(shooter, work=0.0, work_limit=work_limit)
    # With `NEAREST`, the optimum is only a start, which has not been simulated yet.
    if not optimum.ok and budget != NEAREST:
        return optimum, True
    current = polisher.minimise(program, optimum)
    if not current.ok:
        return optimum, True

    if samples.only_noise_left(current.predicted):
        # Maximum likelihood: at the simulator's own accuracy, and weighted by each curve's noise.
        finer = replace(
            polisher,
            samples=samples.with_runs_equalised(current.predicted),
            noise_floor=10 * TOLERANCE,
            tolerance=TOLERANCE,
        )
        refined = finer.minimise(program, current)
        if refined.ok:
            polisher = finer
            current = refined

    # Constants that act as a product make a curved valley, which is straight on a log scale.
    logarithmic = on_log_scale(polisher, program, np.zeros(len(program.variables), bool))
    gain = polisher.gauss_newton_gain(current)
    for _ in range(_MOST_ROUNDS):
        # Under the noise floor, the misfit and its gains shrink with the residual.
        gain_scale = min(1.0, 2 * current.misfit / np.count_nonzero(samples.weights))
        if gain <= _CONVERGED * gain_scale:
            return _with_plus_signs(shooter, program, current), True
        misfit_before = current.misfit
        current = logarithmic.minimise(program, current)
        current = polisher.minimise(program, current)
        gain = misfit_before - current.misfit
    is_exact = samples.unexplained(current.predicted).max() < SOLVER_ERROR
    return _with_plus_signs(shooter, program, current), bool(is_exact)


def _with_plus_signs(shooter: Shooter, program: Program, estimate: Estimate) -> Estimate:
    """Where a sign makes no difference, as for `w` in `w**2` or `cos(w*t)`, take plus."""
    negative = np.flatnonzero(estimate.constants < 0)
    if not len(negative):
        return estimate
    misfit = shooter.evaluate(program, estimate).misfit
    for i in negative:
        flipped = replace(estimate, constants=estimate.constants.copy())
        flipped.constants[i] *= -1
        if shooter.evaluate(program, flipped).misfit == misfit < np.inf:
            estimate = flipped
    return estimate
