"""Warnings that a problem lies outside what PhysiX-135M was trained on."""

from physix.episode.turn import Observation
from physix.players.cards import Card
from physix.problems.catalogue import get_system, preset_systems
from physix.problems.problem import BLIND_HINT

MOST_NOISE = 0.08
"""The highest noise level in its training."""

_OTHER_SYSTEM = "it knows only the built-in systems and mysteries"


def outside_training(card: Card, system_id: str | None, noise: float = 0.0) -> str:
    """The warning for these settings, or "" if there is none. Measured data has no `system_id`."""
    built_in = preset_systems("systems")
    if system_id not in built_in or get_system(system_id) != built_in[system_id]:
        return _warning(card, _OTHER_SYSTEM)
    if noise > MOST_NOISE:
        return _warning(card, f"it never saw more than {MOST_NOISE:.0%} of noise")
    return ""


def outside_training_on(card: Card, observation: Observation) -> str:
    """The warning as far as a player can tell, from the observation alone.

    A blind simulation gets none, since nothing in it says whether its system is built in.
    """
    hints = {BLIND_HINT, *(system.hint for system in preset_systems("systems").values())}
    is_simulated = observation.experiments[0].initial is not None
    if is_simulated and observation.hint in hints:
        return ""
    return _warning(card, _OTHER_SYSTEM)


def _warning(card: Card, reason: str) -> str:
    """Empty for a card with no adapter, since PhysiX did not train that model."""
    if not card.adapter:
        return ""
    return (
        f"{card.label} is outside its training here: {reason}. "
        "The built-in search or a large model can do it."
    )
