"""What the names in an equation stand for."""

import re
from collections.abc import Collection, Sequence

from physix.equations.equation import rate_name
from physix.equations.reading.functions import FUNCTIONS
from physix.equations.reading.notation import GREEK
from physix.equations.tree import PI, TIME

_SYMBOL = re.compile(r"([A-Za-z]+?)(_\w+|\d+)?")
# Longer runs of letters are words, and trying every way to split them is exponential.
_LONGEST_PRODUCT = 16


def looks_like_symbol(name: str) -> bool:
    """True for `k`, `c2` and `omega_0`; false for words such as `besselj` and `because`."""
    found = _SYMBOL.fullmatch(name)
    return found is not None and (len(found[1]) == 1 or found[1] in GREEK)


class Vocabulary:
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
