"""The names that an equation may use, and what other spellings stand for among them."""

from collections.abc import Collection, Sequence

from physix.equations.equation import rate_name
from physix.equations.greek import GREEK
from physix.equations.tokens import FUNCTIONS
from physix.equations.tree import PI, TIME

# Longer runs of letters are words, and trying every way to split them is exponential.
_LONGEST_PRODUCT = 16
# The primes that each prefix of a variable stands for: `ddx` is x''.
_DERIVATIVE_PREFIXES = {"dd": "''", "d2": "''", "d": "'", "v": "'"}


class Scope:
    """Resolves spellings such as `v_x`, `ddtheta` and `kx` against the names that are known.

    Those are the `variables`, the constants that are `valued`, and the names that a statement
    has `defined`. Underscores are ignored when names are compared.
    """

    def __init__(
        self, variables: Sequence[str], valued: Collection[str], defined: Collection[str]
    ) -> None:
        self.variables = set(variables)
        self.defined = set(defined)
        self.known = {*variables, *valued, *defined, TIME, PI}
        self._variables_in_order = variables
        bare_variables = {name.replace("_", "") for name in variables}
        others = [name for name in self.known if name.replace("_", "") not in bare_variables]
        derivatives = [f"{name}'" for name in variables]
        # The usual spellings, which stand for themselves and need no call of `resolve`.
        self.as_written = {*variables, *derivatives, *others} - FUNCTIONS

    def is_varying(self, name: str) -> bool:
        return name in self.variables or name == TIME or name.endswith("'")

    def resolve(self, spelling: str, *, beside_operator: bool) -> list[str]:
        """The names that `spelling` stands for: several if it is a product like `kx`.

        Beside an operator, as in `2*kx`, the writer evidently spells products out. So the name
        is split there only if all its parts are known.
        """
        name = spelling.rstrip("'")
        primes = spelling[len(name) :]
        if name in self.variables or name in FUNCTIONS:
            return [spelling]
        variable = self._variable(name)
        if variable:
            return [variable + primes]
        if name in self.known and not (primes and name == "v"):
            return [spelling]

        parts = self._as_known_name(name) or self._as_rate(name) or self._as_product(name)
        if not parts and not beside_operator:
            parts = self._as_coefficient_and_variable(name)
        names = [self._respelled(part) for part in parts or [name]]
        names[-1] += primes
        return names

    def _variable(self, name: str) -> str | None:
        """The variable that equals `name` but for underscores."""
        bare = name.replace("_", "")
        for variable in self._variables_in_order:
            if variable.replace("_", "") == bare:
                return variable
        return None

    def _respelled(self, name: str) -> str:
        return self._variable(name) or name

    # Each `_as_` method tries one reading of a name, and returns no parts if it does not apply.

    def _as_known_name(self, name: str) -> list[str]:
        """`omega0` as `omega_0`."""
        bare = name.replace("_", "")
        matches = [known for known in self.known if known.replace("_", "") == bare]
        return matches if len(matches) == 1 and matches != ["v"] else []

    def _as_rate(self, name: str) -> list[str]:
        """`ddx` as `x''`, and `v` as the only rate among the variables."""
        possible_rates = [rate_name(x, self.variables) for x in self._variables_in_order]
        rates = [rate for rate in possible_rates if rate in self.variables]
        if name == "v":
            return rates if len(rates) == 1 else []
        if name[0] in self.known and name[0] not in self.variables:
            return []  # With a constant d, `dx` is a product.
        for prefix, primes in _DERIVATIVE_PREFIXES.items():
            if not name.startswith(prefix):
                continue
            position = self._variable(name.removeprefix(prefix))
            if position and (prefix != "v" or rate_name(position, self.variables) in rates):
                return [position + primes]
        return []

    def _as_product(self, name: str) -> list[str]:
        """`bxy` as b, x and y, if there is exactly one way to split it into distinct names."""
        if len(name) > _LONGEST_PRODUCT or name in GREEK:
            return []
        splits = [parts for parts in self._splits(name) if len(set(parts)) == len(parts)]
        return splits[0] if len(splits) == 1 else []

    def _splits(self, text: str) -> list[list[str]]:
        """Every way to cut `text` into known names. A function may come last, as in `ksinx`."""
        if not text:
            return [[]]
        splits = []
        for length in range(1, len(text) + 1):
            first = text[:length]
            rest = text[length:]
            if first.startswith("_") or first.endswith("_"):
                continue
            is_function = first in FUNCTIONS and (not rest or rest in self.variables)
            if is_function or self._respelled(first) in self.known:
                splits += [[first, *others] for others in self._splits(rest)]
        return splits

    def _as_coefficient_and_variable(self, name: str) -> list[str]:
        """`kx` as k and x, where k is still to be fitted and so is not known."""
        coefficient = name[0]
        rest = name[1:]
        if not rest or name in GREEK or name == "dt":
            return []
        if rest == TIME or (rest[0] != "_" and self._variable(rest)):
            return [coefficient, rest]
        rate = self._as_rate(rest) if rest == "v" else []
        return [coefficient, *rate] if rate else []
