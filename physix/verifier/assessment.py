"""Assessing one turn's law: its reward, its feedback, and whether it has converged.

Under classic rules a law converges at a fixed R². Under discovery rules it must leave only noise.
Under experiment rules it must also be the player's last law, and have no redundant term.
"""

from dataclasses import dataclass, replace

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import signed_terms
from physix.numerics.law import Law
from physix.problems.problem import Problem
from physix.verifier.diagnostics import diagnostics
from physix.verifier.feedback import classic_feedback, discovery_feedback, experiment_feedback
from physix.verifier.missing_term import find_missing_term
from physix.verifier.redundant_terms import has_redundant_term
from physix.verifier.residuals import (
    Comparison,
    compare_curves,
    information_cost,
    only_noise_left,
    residual_ratio,
)
from physix.verifier.reward import Reward, reward_for
from physix.verifier.rules import CONVERGED, SCORING_VERSION, rules_named
from physix.verifier.terms import compare_terms


@dataclass(frozen=True)
class Residual:
    """What the feedback says about a fitted law's residual, as data."""

    ratio: float
    """Its root mean square in the worst variable, as a multiple of the noise."""
    only_noise: bool
    variable: str | None = None
    """Under discovery rules, the variable whose rate seems to lack `term`."""
    term: str | None = None


@dataclass(frozen=True)
class Assessment:
    reward: Reward
    converged: bool
    feedback: str
    merit: float
    """Ranks an episode's turns, highest first: R² under classic rules, otherwise minus the BIC."""
    residual: Residual | None = None
    """None under classic rules, and if the law could not be simulated to the end."""


def assess(
    problem: Problem,
    rules: str,
    law: Law,
    best_match: float,
    *,
    last: bool = False,
    version: int = SCORING_VERSION,
) -> Assessment:
    """`best_match` is the best of the earlier turns, and `last` marks the episode's last law."""
    ruleset = rules_named(rules)
    # A curve may grow to 1e300 without its simulation stopping.
    with np.errstate(over="ignore", invalid="ignore"):
        comparisons = compare_curves(problem, law)
        reward = replace(reward_for(law, best_match), **diagnostics(comparisons))
        if not ruleset.fits_constants:
            return _under_classic_rules(law, comparisons, reward)
        if ruleset.chooses_experiments:
            return _under_experiment_rules(problem, law, comparisons, reward, last, version)
        return _under_discovery_rules(problem, law, comparisons, reward)


def _under_classic_rules(law: Law, comparisons: list[Comparison], reward: Reward) -> Assessment:
    converged = law.match >= CONVERGED
    feedback = classic_feedback(law, comparisons, converged)
    return Assessment(reward, converged, feedback, merit=law.match)


def _under_discovery_rules(
    problem: Problem, law: Law, comparisons: list[Comparison], reward: Reward
) -> Assessment:
    only_noise = only_noise_left(comparisons)
    residual = Residual(residual_ratio(comparisons), only_noise) if comparisons else None
    missing = None
    if residual and not only_noise:
        missing = find_missing_term(problem, law)
        if missing:
            residual = replace(residual, variable=missing.variable, term=missing.term)
    return Assessment(
        reward,
        converged=only_noise,
        feedback=discovery_feedback(law, comparisons, only_noise, missing),
        merit=-information_cost(law, comparisons),
        residual=residual,
    )


def _under_experiment_rules(
    problem: Problem,
    law: Law,
    comparisons: list[Comparison],
    reward: Reward,
    last: bool,
    version: int,
) -> Assessment:
    only_noise = only_noise_left(comparisons)
    could_converge = last and only_noise
    is_too_long = could_converge and _is_longer_than_needed(problem, law, version)
    return Assessment(
        reward,
        converged=could_converge and not is_too_long,
        feedback=experiment_feedback(law, comparisons, only_noise, is_too_long),
        merit=-information_cost(law, comparisons),
        residual=Residual(residual_ratio(comparisons), only_noise) if comparisons else None,
    )


def _is_longer_than_needed(problem: Problem, law: Law, version: int) -> bool:
    if not has_redundant_term(problem, law):
        return False
    if version <= 1 or not problem.truth:
        return True
    # The true law can seem to have a redundant term, since a threshold can be rewritten with one
    # summand fewer. So the true form is exempt, unless it is written with extra terms.
    if _term_count(law.equation) > _term_count(problem.truth.equation):
        return True
    return not compare_terms(problem, problem.truth, law).true_form


def _term_count(equation: Equation) -> int:
    return sum(len(signed_terms(rate)) for rate in equation.rates)
