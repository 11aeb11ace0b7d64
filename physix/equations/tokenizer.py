"""Splits a statement in plain notation into tokens, and resolves each name against a `Scope`."""

import re
from collections.abc import Sequence

from physix.equations.printing import quoted
from physix.equations.scope import Scope
from physix.equations.tokens import FUNCTIONS, Token
from physix.errors import InputError

# Any space, and then a name such as `x''`, a number such as `1.5e-3`, or a sign.
_PIECE = re.compile(
    r"(\s*)(?:([A-Za-z]\w*'*)|((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(\S))", re.ASCII
)
# The groups of `_PIECE`: space, name, number and sign. Those that did not match are empty.
_Piece = tuple[str, str, str, str]


def ambiguous(what: str, text: str) -> InputError:
    return InputError(f"It is unclear how far {what} reaches in {quoted(text)}. Add brackets.")


def tokenize(text: str, scope: Scope) -> list[Token]:
    pieces: list[_Piece] = _PIECE.findall(text.replace("**", "^"))
    tokens = []
    for index, (space, name, number, sign) in enumerate(pieces):
        adjacent = not space
        if sign:
            tokens.append(Token(sign, sign, adjacent))
        elif number:
            tokens.append(Token("number", number, adjacent))
        elif name in scope.as_written:
            tokens.append(Token("name", name, adjacent))
        elif name in FUNCTIONS:
            tokens.append(Token("function", name, adjacent))
        elif name == "H" and _begins_step_argument(pieces[index + 1 : index + 4], scope):
            tokens.append(Token("function", "heaviside", adjacent))
        else:
            tokens += _resolved(pieces, index, text, scope)
    return tokens


def _begins_step_argument(pieces: Sequence[_Piece], scope: Scope) -> bool:
    """Whether these are the `(t -` of `H(t - 2)`, which make the H Heaviside's step."""
    match pieces:
        case [("", _, _, "("), (_, name, _, _), (_, _, _, "-" | "+")]:
            return scope.is_varying(name)
    return False


def _sign_at(pieces: Sequence[_Piece], index: int) -> str:
    """Empty if there is a name, a number or nothing at `index`."""
    return pieces[index][-1] if 0 <= index < len(pieces) else ""


def _resolved(pieces: Sequence[_Piece], index: int, text: str, scope: Scope) -> list[Token]:
    """The tokens for the name at `index`, which may be respelled (`v_x`) or a product (`kx`)."""
    space, spelling, _, _ = pieces[index]
    before = _sign_at(pieces, index - 1)
    after = _sign_at(pieces, index + 1)
    if before == "-" and _sign_at(pieces, index - 2) == "^":
        before = "^"  # e^-kt

    names = scope.resolve(spelling, beside_operator=before in ("*", "/", "^") or after == "*")
    if (
        spelling not in scope.known
        and spelling[1:] == "e"
        and re.search(rf"{spelling}\^\(?-", text)
    ):
        names = list(spelling)  # Ae^(-t)
    tokens = []
    for position, name in enumerate(names):
        kind = "function" if name in FUNCTIONS else "name"
        tokens.append(Token(kind, name, adjacent=position > 0 or not space))
    if len(names) == 1 or before not in ("/", "^"):
        return tokens

    # A product of constants is one divisor, as in V/RC. Any other after / or ^ is unclear.
    if before == "^" or after == "^" or any(map(scope.is_varying, names)):
        raise ambiguous(f"the '{before}' before '{spelling}'", text)
    return [Token("(", "(", adjacent=False), *tokens, Token(")", ")", adjacent=True)]
