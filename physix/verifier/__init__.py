"""Reward, diagnostics, feedback and the verdict. Nothing here asks a language model."""

from physix.verifier.assessment import Assessment, assess
from physix.verifier.reward import WEIGHTS, Reward, percent, reward_for
from physix.verifier.rules import (
    CLASSIC,
    CONVERGED,
    DISCOVERY,
    EXPERIMENT,
    RULES,
    SCORING_VERSION,
    Rules,
    rules_named,
)
from physix.verifier.trial import try_proposal
from physix.verifier.verdict import LABELS, WORTH, Verdict

__all__ = [
    "CLASSIC",
    "CONVERGED",
    "DISCOVERY",
    "EXPERIMENT",
    "LABELS",
    "RULES",
    "SCORING_VERSION",
    "WEIGHTS",
    "WORTH",
    "Assessment",
    "Reward",
    "Rules",
    "Verdict",
    "assess",
    "percent",
    "reward_for",
    "rules_named",
    "try_proposal",
]
