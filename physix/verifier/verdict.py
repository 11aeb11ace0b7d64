"""The judgement on a finished episode: its law against the true one, on held-out starts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from physix.equations.forms import same_form
from physix.numerics.law import Law
from physix.numerics.quick_fit import fit_trajectories
from physix.numerics.simulation import Simulation, simulate
from physix.numerics.trajectory import Trajectory
from physix.problems.problem import Problem
from physix.problems.system import Truth
from physix.verifier.comparison import NOISE_FLOOR, noise_in
from physix.verifier.rules import CONVERGED
from physix.verifier.trial import mean_match

RECOVERED = "recovered"
RIGHT_FORM = "right_form"
PREDICTS = "predicts"
FITS_ONLY = "fits_only"
MISSED = "missed"

LABELS = (RECOVERED, RIGHT_FORM, PREDICTS, FITS_ONLY, MISSED)
"""Best first."""

WORTH = dict(zip(LABELS, (1.0, 0.5, 0.25, 0.0, 0.0), strict=True))
"""What an episode earns under experiment rules. Fitting what one chose to see earns nothing."""


@dataclass(frozen=True, eq=False)
class Verdict:
    label: str
    meaning: str
    """What the label means, in a sentence."""
    same_form: bool | None
    """None where there is no true law to compare."""
    held_out_match: float
    held_out: tuple[Trajectory, ...]
    predicted: tuple[Simulation, ...] = ()
    """At the times of each of `held_out`. Empty if there was no law to try."""
    weak: bool = False
    """Whether a forecast held only over a stretch that has next to no motion."""

    def to_dict(self) -> dict[str, Any]:
        experiments: list[dict[str, Any]] = [
            run.to_dict() | {"predicted": {}} for run in self.held_out
        ]
        for experiment, curve in zip(experiments, self.predicted, strict=False):
            for name in experiment["values"]:
                values = curve.values[name].tolist()
                experiment["predicted"][name] = [y if math.isfinite(y) else None for y in values]
        return {
            "label": self.label,
            "same_form": self.same_form,
            "held_out_match": self.held_out_match,
            "meaning": self.meaning,
            "experiments": experiments,
        }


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
