"""How much text the readers accept."""

from physix.equations.tree import Call, Expr, Name
from physix.errors import InputError

# Room for a long thinking block before the answer.
MAX_REPLY_CHARS = 200_000
MAX_PROSE_CHARS = 40_000
MAX_FORMULAS = 300
MAX_EQUATION_CHARS = 4_000
MAX_NESTING = 32
MAX_VARIABLES = 16
# A sum is as deep as it is long. This keeps every recursive walk far from Python's own limit.
MAX_DEPTH = 120
# Definitions can double an expression on each line, so the text's length does not bound this.
MAX_NODES = 2_000


def check_length(text: str, limit: int, what: str) -> None:
    if len(text) > limit:
        raise InputError(f"The {what} is too long: {len(text):,} characters, limit {limit:,}.")


def too_nested() -> InputError:
    return InputError(f"The equation is nested more than {MAX_NESTING} levels deep. Flatten it.")


def names_within_limits(expr: Expr) -> list[str]:
    """The names in `expr` in order, repeats included, unless it is too large."""
    names, pending = [], [(expr, 1)]
    for _ in range(MAX_NODES):
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            break
        if isinstance(node, Call):
            for argument in reversed(node.arguments):
                pending.append((argument, depth + 1))
        elif isinstance(node, Name):
            names.append(node.name)
        if not pending:
            return names
    raise InputError(
        f"The equation is too large: the limits are {MAX_NODES:,} symbols and {MAX_DEPTH} "
        "operations in a chain. Use fewer terms."
    )
