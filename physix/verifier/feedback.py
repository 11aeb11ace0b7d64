"""The feedback on a turn, under each set of rules: measured facts that a player can act on.

In each function, `comparisons` is empty if the law could not be simulated to the end.
"""

from itertools import groupby

import numpy as np

from physix.numerics.law import Law
from physix.verifier.mismatch import as_multiple, describe_mismatch, describe_worst_place
from physix.verifier.missing_term import MissingTerm
from physix.verifier.residuals import Comparison, residual_ratio
from physix.verifier.rules import match_percent

# By the status of the simulation that stopped early.
_STOP_MESSAGES = {
    "diverged": "Your simulation diverges near t = {t}. Check the signs and the highest powers.",
    "undefined": "Your equation is undefined near t = {t}: "
    "a root, a log or a division leaves its domain.",
    "too_many_steps": "Your simulation is far too fast for the data and was stopped near t = {t}. "
    "Check the size of the constants.",
}
_NO_FIT = "No constants were found that keep your law running."
_ONLY_NOISE = "Only noise is left."
_MAX_INSEPARABLE_GROUPS = 2


def classic_feedback(law: Law, comparisons: list[Comparison], converged: bool) -> str:
    """How the law's curve differs from the data."""
    if not comparisons:
        return _why_it_stopped(law)
    if converged:
        return f"Your curve follows the data, with R² = {law.match:.4f}."
    return describe_mismatch(comparisons)


def discovery_feedback(
    law: Law, comparisons: list[Comparison], only_noise: bool, missing: MissingTerm | None
) -> str:
    """The fitted constants, the size of the residual, and a term that would explain it."""
    if not comparisons:
        return f"{_NO_FIT} {_why_it_stopped(law)}"
    sentences = _about_constants(law)
    if only_noise:
        return " ".join([*sentences, _ONLY_NOISE])

    size = f"The residual is {_times_the_noise(comparisons)}"
    if missing:
        pattern = "is a constant" if missing.term == "1" else f"grows with {missing.term}"
        sentences.append(f"{size}, and what is left in d{missing.variable}/dt {pattern}.")
        sentences.append(describe_worst_place(comparisons))
    else:
        sentences.append(f"{size}, and no one simple term explains it.")
        sentences.append(describe_mismatch(comparisons))
    return " ".join(sentences)


def experiment_feedback(
    law: Law, comparisons: list[Comparison], only_noise: bool, has_redundant_term: bool
) -> str:
    """How well each experiment is fitted. No term is suggested: finding it is the player's task."""
    if not comparisons:
        return f"{_NO_FIT} {_why_it_stopped(law)}"
    sentences = []
    for number, group in groupby(comparisons, key=lambda comparison: comparison.experiment):
        curves = list(group)
        match = match_percent(float(np.mean([curve.r_squared for curve in curves])))
        sentences.append(f"Experiment {number}: R² {match}, residual {_times_the_noise(curves)}.")
    if only_noise:
        sentences.append(_ONLY_NOISE)
    else:
        sentences.append("The residual is more than noise.")
        sentences.append(describe_worst_place(comparisons))
    if has_redundant_term:
        sentences.append("A shorter law would do as well.")
    return " ".join(sentences)


def _about_constants(law: Law) -> list[str]:
    sentences = []
    if law.params:
        values = ", ".join(f"{name} = {value:.4g}" for name, value in law.params.items())
        sentences.append(f"Fitted {values}.")
    for group in law.inseparable[:_MAX_INSEPARABLE_GROUPS]:
        verb = "separate" if len(group) > 1 else "determine"
        sentences.append(f"The data cannot {verb} {' and '.join(group)}.")
    return sentences


def _times_the_noise(comparisons: list[Comparison]) -> str:
    return f"{as_multiple(residual_ratio(comparisons))} the noise"


def _why_it_stopped(law: Law) -> str:
    curve = next(curve for curve in law.curves if not curve.ok)
    # The decimals suit the run's duration, so that the year 1903.4 is not shown as 1.9e+03.
    order_of_duration = int(np.floor(np.log10(np.ptp(curve.t))))
    decimals = max(0, 1 - order_of_duration)
    return _STOP_MESSAGES[curve.status].format(t=f"{curve.stopped_at:.{decimals}f}")
