"""From text to a checked expression tree, and back."""

from physix.equations.equation import Equation, rate_name
from physix.equations.forms import same_form
from physix.equations.latex import to_latex
from physix.equations.printing import to_text
from physix.equations.reading.reader import constant_values, read_equation
from physix.equations.reading.replies import Proposal, parse_reply
from physix.equations.tree import Call, Expr, Name, Number, call

__all__ = [
    "Call",
    "Equation",
    "Expr",
    "Name",
    "Number",
    "Proposal",
    "call",
    "constant_values",
    "parse_reply",
    "rate_name",
    "read_equation",
    "same_form",
    "to_latex",
    "to_text",
]
