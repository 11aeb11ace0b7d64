"""Trying a law on experiments that its player never saw, against the true law."""

from collections.abc import Sequence

import numpy as np

from physix.equations import same_form
from physix.numerics import Law, Simulation, fit_trajectories, simulate
from physix.problems import Problem, Truth
from physix.verifier.comparison import noise_in
from physix.verifier.convergence import NOISE_FLOOR
from physix.verifier.rules import CONVERGED
from physix.verifier.trial import mean_match
from physix.verifier.verdict import FITS_ONLY, MISSED, PREDICTS, RECOVERED, RIGHT_FORM, Verdict

MEANINGS = {
    RECOVERED: "This is the true law, and it predicts experiments that the player never saw.",
    RIGHT_FORM: "This is the form of the true law, but its constants are too far off to predict "
    "new experiments.",
    PREDICTS: "This is not the form of the true law, yet it predicts new experiments just as well, "
    "within the noise.",
    FITS_ONLY: "This fits the curve but is not the law: on new experiments it strays from the "
    "truth by more than the noise.",
    MISSED: "This is not the true law, and it does not match the data that the player saw.",
}


def judge(problem: Problem, truth: Truth, law: Law | None) -> Verdict:
    """`law` is the best turn's, with the constants that it was scored with."""
    if law is None:
        return Verdict(MISSED, "No turn held a readable law.", False, 0.0, problem.held_out)
    predicted = _predict(problem, law)
    score = mean_match(problem.held_out, predicted)
    alike = same_form(
        law.equation.filled(law.params), truth.equation.filled(truth.params), problem.variables
    )
    if alike:
        label = RECOVERED if score >= CONVERGED else RIGHT_FORM
    elif score >= CONVERGED and _as_good_as_the_truth(problem, truth, predicted):
        label = PREDICTS
    else:
        label = FITS_ONLY if law.match >= CONVERGED else MISSED
    return Verdict(label, MEANINGS[label], alike, score, problem.held_out, predicted)


def _predict(problem: Problem, law: Law) -> tuple[Simulation, ...]:
    """A variable of the player's own invention starts as it was fitted."""
    return tuple(
        simulate(law.equation, law.params, {**law.initial, **(run.initial or {})}, run.t)
        for run in problem.held_out
    )


def _as_good_as_the_truth(problem: Problem, truth: Truth, predicted: Sequence[Simulation]) -> bool:
    """The true law has errors too, once its constants must come from the same noisy data."""
    fitted = fit_trajectories(truth.equation, problem.experiments, guess=truth.params)
    allowed = _error(problem, _predict(problem, fitted)) + max(_noise(problem), NOISE_FLOOR)
    return _error(problem, predicted) <= allowed


def _noise(problem: Problem) -> float:
    """As a share of each curve's spread."""
    curves = [(run.t, y) for run in problem.experiments for y in run.values.values()]
    return float(np.mean([noise_in(problem, t, y) / (y.std() or 1.0) for t, y in curves]))


def _error(problem: Problem, predicted: Sequence[Simulation]) -> float:
    """The root mean square, as a share of each held-out curve's spread, like the noise."""
    squares = [
        np.mean(((curve.values[name] - y) / (y.std() or 1.0)) ** 2)
        for run, curve in zip(problem.held_out, predicted, strict=True)
        for name, y in run.values.items()
    ]
    return float(np.sqrt(np.mean(squares)))
