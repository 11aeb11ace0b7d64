"""Watch a language model do physics, checked by simulation."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from physix.bench.playing import evaluate as evaluate
    from physix.episode.audit import replay as replay
    from physix.episode.episode import Episode as Episode
    from physix.equations.forms import same_form as same_form
    from physix.errors import InputError as InputError
    from physix.errors import PlayerError as PlayerError
    from physix.find_law_api import find_law as find_law
    from physix.numerics.fit import fit as fit
    from physix.numerics.law import Law as Law
    from physix.numerics.simulation import Simulation as Simulation
    from physix.numerics.simulation import simulate as simulate
    from physix.problems.catalogue import systems as systems
    from physix.replies.proposal import Proposal as Proposal
    from physix.replies.proposal import parse_reply as parse_reply
    from physix.search.discover import discover as discover
    from physix.search.named.catalogue import laws as laws
    from physix.selection.discovery import Discovery as Discovery

__version__ = "0.3.0"

# Each name's module is imported on first use, so that a program loads only what it needs.
_MODULES = {
    "Discovery": "physix.selection.discovery",
    "Episode": "physix.episode.episode",
    "InputError": "physix.errors",
    "Law": "physix.numerics.law",
    "PlayerError": "physix.errors",
    "Proposal": "physix.replies.proposal",
    "Simulation": "physix.numerics.simulation",
    "discover": "physix.search.discover",
    "evaluate": "physix.bench.playing",
    "find_law": "physix.find_law_api",
    "fit": "physix.numerics.fit",
    "laws": "physix.search.named.catalogue",
    "parse_reply": "physix.replies.proposal",
    "replay": "physix.episode.audit",
    "same_form": "physix.equations.forms",
    "simulate": "physix.numerics.simulation",
    "systems": "physix.problems.catalogue",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'physix' has no attribute '{name}'")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_MODULES])
