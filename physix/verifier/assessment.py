"""All that the verifier has to say about one law, from the visible data alone."""

from dataclasses import dataclass, replace

import numpy as np

from physix.numerics import Law
from physix.problems import Problem
from physix.verifier.comparison import compare_curves, diagnostics
from physix.verifier.convergence import information_cost, only_noise_left
from physix.verifier.feedback import classic_feedback, discovery_feedback, experiment_feedback
from physix.verifier.idle_terms import has_idle_term
from physix.verifier.reward import Reward, reward_for
from physix.verifier.rules import CONVERGED, rules_named


@dataclass(frozen=True)
class Assessment:
    reward: Reward
    converged: bool
    feedback: str
    merit: float
    """Ranks the turns of one episode. Fitted laws pay for their constants."""


def assess(
    problem: Problem, rules: str, law: Law, best_match: float, *, last: bool = False
) -> Assessment:
    """Where the player chooses the experiments, only the `last` law of an episode can converge."""
    ruleset = rules_named(rules)
    # A law may send its curve to 1e300 and still reach the end.
    with np.errstate(over="ignore", invalid="ignore"):
        comparisons = compare_curves(problem, law)
        reward = replace(reward_for(law, best_match), **diagnostics(comparisons))
        if not ruleset.fits_constants:
            converged = law.match >= CONVERGED
            feedback = classic_feedback(law, comparisons, converged)
            return Assessment(reward, converged, feedback, law.match)
        converged = explained = only_noise_left(comparisons)
        if ruleset.chooses_experiments:
            idle = last and explained and has_idle_term(problem, law)
            converged = last and explained and not idle
            feedback = experiment_feedback(law, comparisons, explained, idle)
        else:
            feedback = discovery_feedback(problem, law, comparisons, explained)
        return Assessment(reward, converged, feedback, -information_cost(law, comparisons))
