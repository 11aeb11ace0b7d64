"""The two sets of rules."""

from physix.errors import InputError

CLASSIC = "classic"
DISCOVERY = "discovery"
RULES = (CLASSIC, DISCOVERY)

CONVERGED = 0.93
"""The `match` at which a classic episode ends."""

SCORING_VERSION = 1
"""Rises with any change that would score a recorded turn differently."""


def check_rules(rules: str) -> str:
    if rules not in RULES:
        raise InputError(f"Unknown rules {rules!r:.40}. Choose {' or '.join(RULES)}.")
    return rules
