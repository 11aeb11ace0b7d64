"""Judging a finished episode's law against the true one, on experiments that were held out.

Two questions decide the label: whether the law has the true form, and whether it predicts those
experiments. The standard for the second is the *reference*: the true form, fitted to the same noisy
data that the player saw. Errors and noise are shares of each curve's standard deviation.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from physix.equations.forms import same_form
from physix.numerics.law import Law
from physix.numerics.simulation import Simulation, simulate
from physix.problems.problem import Problem
from physix.problems.system import Truth
from physix.verifier.proposal_to_law import mean_match, quick_fit
from physix.verifier.residuals import NOISE_FLOOR, noise_in
from physix.verifier.rules import CONVERGED, SCORING_VERSION, match_percent
from physix.verifier.terms import Terms, compare_terms
from physix.verifier.verdict_types import (
    FITS_ONLY,
    MISSED,
    NO_READABLE_LAW,
    PREDICTS,
    RECOVERED,
    RIGHT_FORM,
    Verdict,
)

# The reported error is capped at this.
_WORST_ERROR = 10.0
# A recovered law has each term within this factor of its true size,
_SIZE_FACTOR = 1.5
# and an error of at most this many times the reference's, plus the noise.
_ERROR_FACTOR = 1.5
# A term that is within this share of the reference's is as close as the data allows.
_REFERENCE_RTOL = 0.2

_MEANINGS = {
    RECOVERED: "This is the true law, and it predicts experiments that the player never saw.",
    RIGHT_FORM: "This is the right equation.",
    PREDICTS: "This is not the form of the true law, yet it predicts new experiments just as well, "
    "within the noise.",
    FITS_ONLY: "This fits the curve but is not the law: on new experiments it strays from the "
    "truth by more than the noise.",
    MISSED: "This is not the true law, and it does not match the data that the player saw.",
}


@dataclass(frozen=True, eq=False)
class _HeldOutTest:
    """How the law and the reference do on the held-out experiments."""

    predicted: tuple[Simulation, ...]
    match: float
    error: float
    reference: Law
    reference_error: float
    noise: float
    """That of the experiments which the player saw."""


def judge(
    problem: Problem, truth: Truth, law: Law | None, version: int = SCORING_VERSION
) -> Verdict:
    """`law` is the best turn's, with the constants that it was scored with."""
    if law is None:
        return _verdict_without_a_law(problem, version)
    test = _test_on_held_out(problem, truth, law)
    if version == 1:
        return _judge_by_version_1(problem, truth, law, test)

    terms = compare_terms(problem, truth, law)
    shortfall = _shortfall(problem, truth, terms, test) if terms.true_form else ""
    # A reference that the data determines poorly is no standard, so its error counts only up to
    # the noise.
    max_error = min(test.reference_error, test.noise) + test.noise
    return replace(
        _verdict(problem, law, test, terms.true_form, shortfall, max_error),
        extrapolation_error=float(np.fmin(test.error, _WORST_ERROR)),
        term_precision=terms.precision,
        term_recall=terms.recall,
    )


def _judge_by_version_1(problem: Problem, truth: Truth, law: Law, test: _HeldOutTest) -> Verdict:
    """For replaying old records. It compares the forms only as they are written."""
    proposed = law.equation.filled(law.params)
    true = truth.equation.filled(truth.params)
    is_true_form = same_form(proposed, true, problem.variables)
    shortfall = "" if test.match >= CONVERGED else _poor_forecast(test.match)
    max_error = test.reference_error + test.noise
    return _verdict(problem, law, test, is_true_form, shortfall, max_error)


def _verdict_without_a_law(problem: Problem, version: int) -> Verdict:
    verdict = Verdict(
        MISSED, NO_READABLE_LAW, same_form=False, held_out_match=0.0, held_out=problem.held_out
    )
    if version == 1:
        return verdict
    return replace(verdict, extrapolation_error=_WORST_ERROR, term_precision=0.0, term_recall=0.0)


def _verdict(
    problem: Problem,
    law: Law,
    test: _HeldOutTest,
    is_true_form: bool,
    shortfall: str,
    max_error: float,
) -> Verdict:
    """`shortfall` says why the true form is not recovered, and is empty if it is.

    `max_error` is the largest error with which another form still counts as predicting.
    """
    if is_true_form:
        label = RIGHT_FORM if shortfall else RECOVERED
    elif test.match >= CONVERGED and test.error <= max_error:
        label = PREDICTS
    elif law.match >= CONVERGED:
        label = FITS_ONLY
    else:
        label = MISSED

    meaning = _MEANINGS[label]
    if label == RIGHT_FORM:
        meaning += f" {shortfall}"
    return Verdict(
        label,
        meaning,
        same_form=is_true_form,
        held_out_match=test.match,
        held_out=problem.held_out,
        predicted=test.predicted,
    )


def _shortfall(problem: Problem, truth: Truth, terms: Terms, test: _HeldOutTest) -> str:
    """Why a law of the true form is not a full recovery. Empty if it is one.

    Poor data excuses a term of the wrong size or a low R², unless the player chose the experiments.
    """
    chose_experiments = bool(problem.allowed)
    has_right_size = (terms.sizes > 1 / _SIZE_FACTOR) & (terms.sizes < _SIZE_FACTOR)
    if not has_right_size.all() and not chose_experiments:
        reference_sizes = compare_terms(problem, truth, test.reference).sizes
        has_right_size |= np.isclose(terms.sizes, reference_sizes, rtol=_REFERENCE_RTOL)
    if not has_right_size.all():
        worst = max(terms.sizes[~has_right_size], key=lambda size: abs(np.log(size)))
        return (
            f"But one of its terms is {worst:.2g} times its true size. "
            f"A full recovery needs each within a factor of {_SIZE_FACTOR}."
        )
    if chose_experiments and test.match < CONVERGED:
        return _poor_forecast(test.match)
    max_error = _ERROR_FACTOR * test.reference_error + test.noise
    if test.error <= max_error:
        return ""
    return _inexact_forecast(terms, test.error, max_error)


def _poor_forecast(match: float) -> str:
    return (
        f"But it predicts new experiments with R² {match_percent(match)}. "
        f"A full recovery needs {CONVERGED:.0%}."
    )


def _inexact_forecast(terms: Terms, error: float, max_error: float) -> str:
    within = max(math.ceil(100 * np.abs(terms.sizes - 1).max()), 1)
    off = f"are off by {error:.1%} of their spread" if error < _WORST_ERROR else "run away"
    return (
        f"Each term is within {within}% of its true size. On new experiments its curves "
        f"{off}. A full recovery needs {max_error:.1%} or less, which closer constants would give."
    )


def _test_on_held_out(problem: Problem, truth: Truth, law: Law) -> _HeldOutTest:
    predicted = _predict(problem, law)
    reference = quick_fit(truth.equation, problem.experiments, guess=truth.params)
    return _HeldOutTest(
        predicted=predicted,
        match=mean_match(problem.held_out, predicted),
        error=_relative_error(problem, predicted),
        reference=reference,
        reference_error=_relative_error(problem, _predict(problem, reference)),
        noise=_relative_noise(problem),
    )


def _predict(problem: Problem, law: Law) -> tuple[Simulation, ...]:
    """The law's curve for each held-out run. A hidden state starts at its fitted value."""
    curves = []
    for run in problem.held_out:
        start = {**law.initial, **(run.initial or {})}
        curves.append(simulate(law.equation, law.params, start, run.t))
    return tuple(curves)


def _relative_error(problem: Problem, predicted: Sequence[Simulation]) -> float:
    """The root mean square over all held-out curves."""
    mean_squares = []
    for run, curve in zip(problem.held_out, predicted, strict=True):
        for name, y in run.values.items():
            errors = (curve.values[name] - y) / (y.std() or 1.0)
            mean_squares.append(np.mean(errors**2))
    return float(np.sqrt(np.mean(mean_squares)))


def _relative_noise(problem: Problem) -> float:
    """The mean over all curves that the player saw."""
    shares = []
    for run in problem.experiments:
        for y in run.values.values():
            shares.append(noise_in(problem, run.t, y) / (y.std() or 1.0))
    return max(float(np.mean(shares)), NOISE_FLOOR)
