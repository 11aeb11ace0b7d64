"""A statement in plain notation, cut into numbers, names and signs."""

import re
from dataclasses import dataclass

from physix.equations.reading.functions import FUNCTIONS
from physix.equations.reading.vocabulary import Vocabulary
from physix.errors import InputError

_PIECE = re.compile(
    r"(\s*)(?:([A-Za-z]\w*'*)|((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(\S))", re.ASCII
)


@dataclass(slots=True)
class Token:
    kind: str
    """`number`, `name`, `function`, `end`, or the sign itself."""
    text: str
    glued: bool
    """No space lies before it."""


def quoted(text: str, limit: int = 80) -> str:
    text = " ".join(text.split())
    return f"'{text if len(text) <= limit else text[: limit - 3] + '...'}'"


def ambiguous(what: str, text: str) -> InputError:
    return InputError(f"It is unclear how far {what} reaches in {quoted(text)}. Add brackets.")


def tokenize(text: str, vocabulary: Vocabulary) -> list[Token]:
    pieces = _PIECE.findall(text.replace("**", "^"))
    tokens = []
    for index, (space, name, number, sign) in enumerate(pieces):
        if not name:
            tokens.append(Token(sign or "number", sign or number, not space))
        elif name in vocabulary.as_written:
            tokens.append(Token("name", name, not space))
        elif name in FUNCTIONS:
            tokens.append(Token("function", name, not space))
        else:
            earlier, before, _, after = (
                pieces[near][-1] if 0 <= near < len(pieces) else ""
                for near in range(index - 2, index + 2)
            )
            before = "^" if (earlier, before) == ("^", "-") else before
            tokens += _spelled_out(name, not space, before, after, text, vocabulary)
    return tokens


def _spelled_out(
    spelling: str, glued: bool, before: str, after: str, text: str, vocabulary: Vocabulary
) -> list[Token]:
    """What a spelling such as `v_x` or `kx` stands for, between the signs `before` and `after`."""
    names = vocabulary.resolve(spelling, beside_operator=before in ("*", "/", "^") or after == "*")
    unknown = spelling not in vocabulary.known
    if unknown and spelling[1:] == "e" and re.search(rf"{spelling}\^\(?-", text):
        names = list(spelling)  # Ae^(-t)
    tokens = [
        Token("function" if name in FUNCTIONS else "name", name, glued or index > 0)
        for index, name in enumerate(names)
    ]
    if len(names) == 1 or before not in ("/", "^"):
        return tokens
    if before == "^" or after == "^" or any(map(vocabulary.is_varying, names)):
        raise ambiguous(f"the '{before}' before '{spelling}'", text)
    return [Token("(", "(", False), *tokens, Token(")", ")", True)]  # V/RC
