"""A form that might be the law."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from physix.equations import Equation, Expr


@dataclass(frozen=True, eq=False)
class Candidate:
    equation: Equation
    guess: Mapping[str, float] = field(default_factory=dict)
    source: str = ""
    """Who suggested it, for people."""
    familiar: bool = False
    """Whether it is in the textbooks, which lowers its prior cost."""
    positive: tuple[Expr, ...] = ()
    """The constants, and formulas of them, that must be positive for it to be that familiar law."""
    letters: Mapping[str, str] = field(default_factory=dict)
    """For each constant that has no name for people yet, the letter that suits it, or "" for any.

    A form with such constants is a draft: selection may drop its idle terms.
    """
    required: frozenset[Expr] = frozenset()
    """Summands that may not be dropped."""
