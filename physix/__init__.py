"""Watch a language model do physics, checked by simulation."""

from physix.episode import Episode, replay
from physix.equations import Proposal, parse_reply, same_form
from physix.errors import InputError, PlayerError
from physix.numerics import Law, Simulation, fit, simulate
from physix.problems import systems
from physix.search import Discovery, discover

__version__ = "0.2.0"

__all__ = [
    "Discovery",
    "Episode",
    "InputError",
    "Law",
    "PlayerError",
    "Proposal",
    "Simulation",
    "discover",
    "fit",
    "parse_reply",
    "replay",
    "same_form",
    "simulate",
    "systems",
]
