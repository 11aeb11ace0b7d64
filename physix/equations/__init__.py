"""From text to a checked expression tree, and back."""

from physix.equations.equation import Equation, rate_name
from physix.equations.printing import to_text
from physix.equations.tree import Call, Expr, Name, Number, call

__all__ = ["Call", "Equation", "Expr", "Name", "Number", "call", "rate_name", "to_text"]
