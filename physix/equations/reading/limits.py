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
    names: list[str] = []
    if _room_after(expr, names, MAX_DEPTH, MAX_NODES) >= 0:
        return names
    raise InputError(
        f"The equation is too large: the limits are {MAX_NODES:,} symbols and {MAX_DEPTH} "
        "operations in a chain. Use fewer terms."
    )


def _room_after(expr: Expr, names: list[str], depth: int, room: int) -> int:
    """How many more nodes are allowed once `expr` has been added to `names`, or less than none."""
    if not depth or room <= 0:
        return -1
    room -= 1
    if type(expr) is Name:
        names.append(expr.name)
    elif type(expr) is Call:
        for argument in expr.arguments:
            room = _room_after(argument, names, depth - 1, room)
    return room
