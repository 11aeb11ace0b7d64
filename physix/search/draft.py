"""A form that someone has proposed, before it is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from physix.equations.equation import Equation
from physix.equations.tree import Expr


@dataclass(frozen=True, eq=False)
class Draft:
    equation: Equation
    guess: Mapping[str, float] = field(default_factory=dict)
    source: str = ""
    """Who suggested it, in words for people."""
    letters: Mapping[str, str] = field(default_factory=dict)
    """For each constant that has only a placeholder, the letter that suits it, or "" for any."""
    required: frozenset[Expr] = frozenset()
    """Terms that may not be dropped."""
