"""How much text the readers accept."""

from physix.equations.tree import Call, Expr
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


def check_size(expr: Expr) -> Expr:
    level, nodes = [expr], 0
    for _ in range(MAX_DEPTH):
        nodes += len(level)
        if nodes > MAX_NODES:
            break
        level = [child for node in level if isinstance(node, Call) for child in node.arguments]
        if not level:
            return expr
    raise InputError(
        f"The equation is too large: the limits are {MAX_NODES:,} symbols and {MAX_DEPTH} "
        "operations in a chain. Use fewer terms."
    )
