"""A statement in plain notation as tokens, with its functions and names resolved."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial, reduce

from physix.equations.equation import rate_name
from physix.equations.notation import GREEK
from physix.equations.printing import quoted
from physix.equations.tree import BINARY_FUNCTIONS, PI, TIME, UNARY_FUNCTIONS, Expr, call, heaviside
from physix.errors import InputError

_PIECE = re.compile(
    r"(\s*)(?:([A-Za-z]\w*'*)|((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(\S))", re.ASCII
)


_SYNONYMS = {
    "arcsin": "asin", "arccos": "acos", "arctan": "atan", "ln": "log", "fabs": "abs",
    "absolute": "abs", "sgn": "sign", "signum": "sign", "minimum": "min", "maximum": "max",
    "power": "pow", "arctan2": "atan2", "step": "heaviside",
}  # fmt: skip

_UNARY: dict[str, Callable[..., Expr]] = {
    **{name: partial(call, name) for name in UNARY_FUNCTIONS},
    "sec": lambda x: 1 / call("cos", x),
    "csc": lambda x: 1 / call("sin", x),
    "sech": lambda x: 1 / call("cosh", x),
    "coth": lambda x: 1 / call("tanh", x),
    "log10": lambda x: call("log", x) / math.log(10),
    "log2": lambda x: call("log", x) / math.log(2),
    "heaviside": heaviside,
}
_BINARY: dict[str, Callable[..., Expr]] = {
    **{name: partial(call, name) for name in BINARY_FUNCTIONS},
    "pow": lambda x, y: x**y,
    "hypot": lambda x, y: call("sqrt", x**2 + y**2),
    "atan2": lambda y, x: 2 * call("atan", y / (call("sqrt", x**2 + y**2) + x)),
}

_LOWER_CASE = {*_UNARY, *_BINARY, *_SYNONYMS}
FUNCTIONS = frozenset(_LOWER_CASE | {name.title() for name in _LOWER_CASE})
LISTED_FUNCTIONS = " ".join(UNARY_FUNCTIONS + BINARY_FUNCTIONS)


_SYMBOL = re.compile(r"([A-Za-z]+?)(_\w+|\d+)?")
# Longer runs of letters are words, and trying every way to split them is exponential.
_LONGEST_PRODUCT = 16


def apply_function(spelling: str, arguments: list[Expr]) -> Expr:
    name = _SYNONYMS.get(spelling.lower(), spelling.lower())
    if name in _UNARY and len(arguments) == 1:
        return _UNARY[name](*arguments)
    if name in _BINARY and len(arguments) == 2:
        return _BINARY[name](*arguments)
    if name in BINARY_FUNCTIONS and len(arguments) > 2:
        return reduce(_BINARY[name], arguments)
    wanted = "one argument" if name in _UNARY else "two arguments"
    raise InputError(f"'{spelling}' takes {wanted}, not {len(arguments)}.")


def looks_like_symbol(name: str) -> bool:
    """True for `k`, `c2` and `omega_0`; false for words such as `besselj` and `because`."""
    found = _SYMBOL.fullmatch(name)
    return found is not None and (len(found[1]) == 1 or found[1] in GREEK)


class Scope:
    """Resolves spellings such as `v_x`, `ddtheta` and `kx` against the names that are known."""

    def __init__(
        self, variables: Sequence[str], valued: Collection[str], defined: Collection[str]
    ) -> None:
        self.variables = set(variables)
        self.defined = set(defined)
        self.known = {*variables, *valued, *defined, TIME, PI}
        self._listed = variables
        # The usual case, which needs no resolving.
        bare = {name.replace("_", "") for name in variables}
        others = [name for name in self.known if name.replace("_", "") not in bare]
        self.as_written = {*variables, *[f"{name}'" for name in variables], *others} - FUNCTIONS

    def is_varying(self, name: str) -> bool:
        return name in self.variables or name == TIME or name.endswith("'")

    def resolve(self, spelling: str, *, beside_operator: bool) -> list[str]:
        """The names that `spelling` stands for: several if it is a product like `kx`."""
        name = spelling.rstrip("'")
        primes = spelling[len(name) :]
        if name in self.variables or name in FUNCTIONS:
            return [spelling]
        if variable := self._variable(name):
            return [variable + primes]
        if name in self.known and not (primes and name == "v"):
            return [spelling]
        parts = self._respelled(name) or self._rate(name) or self._product(name)
        if not parts and not beside_operator:
            parts = self._coefficient_and_variable(name)
        *leading, last = parts or [name]
        return [*map(self._spelled, leading), self._spelled(last) + primes]

    def _variable(self, name: str) -> str | None:
        bare = name.replace("_", "")
        return next((v for v in self._listed if v.replace("_", "") == bare), None)

    def _spelled(self, name: str) -> str:
        return self._variable(name) or name

    def _respelled(self, name: str) -> list[str]:
        bare = name.replace("_", "")
        matches = [known for known in self.known if known.replace("_", "") == bare]
        return matches if len(matches) == 1 and matches != ["v"] else []

    def _rate(self, name: str) -> list[str]:
        rates = [
            rate for x in self._listed if (rate := rate_name(x, self.variables)) in self.variables
        ]
        if name == "v":
            return rates if len(rates) == 1 else []
        if name[0] in self.known and name[0] not in self.variables:
            return []
        for prefix, primes in (("dd", "''"), ("d2", "''"), ("d", "'"), ("v", "'")):
            position = name.startswith(prefix) and self._variable(name.removeprefix(prefix))
            if position and (prefix != "v" or rate_name(position, self.variables) in rates):
                return [position + primes]
        return []

    def _product(self, name: str) -> list[str]:
        def splits(rest: str) -> list[list[str]]:
            if not rest:
                return [[]]
            pieces = (
                rest[:n] for n in range(1, len(rest) + 1) if "_" not in (rest[0], rest[n - 1])
            )
            return [
                [piece, *others]
                for piece in pieces
                if self._spelled(piece) in self.known
                or (piece in FUNCTIONS and rest.removeprefix(piece) in ("", *self.variables))
                for others in splits(rest[len(piece) :])
            ]

        if len(name) > _LONGEST_PRODUCT or name in GREEK:
            return []
        found = [parts for parts in splits(name) if len(set(parts)) == len(parts)]
        return found[0] if len(found) == 1 else []

    def _coefficient_and_variable(self, name: str) -> list[str]:
        """`kx` where `k` is still to be fitted."""
        rest = name[1:]
        if not rest or name in GREEK or name == "dt":
            return []
        varies = rest == TIME or (rest[0] != "_" and self._variable(rest))
        variable = [rest] if varies else self._rate(rest) if rest == "v" else []
        return [name[0], *variable] if variable else []


@dataclass(slots=True)
class Token:
    kind: str
    """`number`, `name`, `function`, `end`, or the sign itself."""
    text: str
    adjacent: bool
    """No space lies before it."""


def ambiguous(what: str, text: str) -> InputError:
    return InputError(f"It is unclear how far {what} reaches in {quoted(text)}. Add brackets.")


def tokenize(text: str, scope: Scope) -> list[Token]:
    pieces = _PIECE.findall(text.replace("**", "^"))
    tokens = []
    for index, (space, name, number, sign) in enumerate(pieces):
        if not name:
            tokens.append(Token(sign or "number", sign or number, not space))
        elif name in scope.as_written:
            tokens.append(Token("name", name, not space))
        elif name in FUNCTIONS:
            tokens.append(Token("function", name, not space))
        elif name == "H" and _is_step(pieces[index + 1 : index + 4], scope):
            tokens.append(Token("function", "heaviside", not space))
        else:
            earlier, before, _, after = (
                pieces[near][-1] if 0 <= near < len(pieces) else ""
                for near in range(index - 2, index + 2)
            )
            before = "^" if (earlier, before) == ("^", "-") else before
            tokens += _spelled_out(name, not space, before, after, text, scope)
    return tokens


def _is_step(pieces: Sequence[tuple[str, ...]], scope: Scope) -> bool:
    """Whether the `H` before these is Heaviside's, as in `H(t - 2)`, and no constant."""
    match pieces:
        case [("", _, _, "("), (_, name, _, _), (_, _, _, "-" | "+")]:
            return scope.is_varying(name)
    return False


def _spelled_out(
    spelling: str, adjacent: bool, before: str, after: str, text: str, scope: Scope
) -> list[Token]:
    """What a spelling such as `v_x` or `kx` stands for, between the signs `before` and `after`."""
    names = scope.resolve(spelling, beside_operator=before in ("*", "/", "^") or after == "*")
    unknown = spelling not in scope.known
    if unknown and spelling[1:] == "e" and re.search(rf"{spelling}\^\(?-", text):
        names = list(spelling)  # Ae^(-t)
    tokens = [
        Token("function" if name in FUNCTIONS else "name", name, adjacent or index > 0)
        for index, name in enumerate(names)
    ]
    if len(names) == 1 or before not in ("/", "^"):
        return tokens
    if before == "^" or after == "^" or any(map(scope.is_varying, names)):
        raise ambiguous(f"the '{before}' before '{spelling}'", text)
    return [Token("(", "(", False), *tokens, Token(")", ")", True)]  # V/RC
