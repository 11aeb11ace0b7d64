"""Proposing candidate laws: `named` fits a catalogue, and `free` builds forms term by term.

`discover.py` runs both, and hands their candidates to `physix.selection`, which ranks them.
"""

from physix.search.discover import warm_up

__all__ = ["warm_up"]
