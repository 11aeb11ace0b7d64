"""Random laws of one to three variables, on which to judge the search.

The search was tuned on seeds below `FIRST_UNSEEN` only.
"""

from dataclasses import dataclass
from itertools import count

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import Expr, Name, call, evaluate
from physix.numerics.simulation import simulate
from physix.problems.odebench import DURATION, SAMPLES, BenchSystem
from physix.problems.system import Truth

FIRST_UNSEEN = 1000
_T = np.linspace(0, DURATION, SAMPLES)
# Without any one of its terms, a law's curves move by at least this share of their spread.
_VISIBLE = 0.2


@dataclass(frozen=True)
class _Draws:
    random: np.random.Generator
    variables: list[Name]

    def size(self, low: float = 0.3, high: float = 2.5) -> float:
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))

    def term(self, own: Name) -> Expr:
        """About two in three are monomials."""
        x, y = (
            own if self.random.random() < 0.35 else self.variables[i]
            for i in self.random.integers(len(self.variables), size=2)
        )
        shapes: list[tuple[float, Expr | float]] = [
            (3, 1.0),
            (8, x),
            (5, x * y),
            (2, x**2 * y),
            (1.5, x / (self.size() + x)),
            (0.7, y * x / (self.size() + x)),
            (1, x**2 / (self.size() + x**2)),
            (1.5, call("sin", x)),
            (0.7, call("exp", -self.size() * x)),
            (0.7, call("tanh", self.size(0.7, 3) * x)),
            (0.5, x * call("log", x)),
            (1, x ** self.random.uniform(0.3, 2.7)),
            (0.7, x * call("abs", x)),
            (0.7, call("cos", self.size(1, 4) * Name("t"))),
        ]
        odds = np.array([weight for weight, _ in shapes])
        sign = -1 if self.random.random() < (0.7 if x == own else 0.4) else 1
        return call(
            "*", sign * self.size(), shapes[self.random.choice(len(odds), p=odds / odds.sum())][1]
        )


def _equation(rows: dict[str, list[Expr]]) -> Equation:
    return Equation.of({x: sum(terms[1:], terms[0]) for x, terms in rows.items()})


def _curves(equation: Equation, start: dict[str, float]) -> np.ndarray:
    return np.array(list(simulate(equation, {}, start, _T).values.values()))


def _is_fair(rows: dict[str, list[Expr]], starts: list[dict[str, float]]) -> bool:
    """Bounded, moving for a good while, slow enough to be sampled, and with every term visible."""
    equation = _equation(rows)
    shown, held_out = (_curves(equation, start) for start in starts)
    for curves in (shown, held_out):
        spreads = curves.std(axis=1)
        if not (np.abs(curves).max() < 20 and spreads.min() > 0.1):
            return False
        if (np.abs(np.diff(curves)).max(axis=1) > spreads).any():
            return False
    state = dict(zip(rows, shown, strict=True)) | {"t": _T}
    for x, terms in rows.items():
        if np.linalg.matrix_rank([evaluate(term, state) for term in terms], 1e-6) < len(terms):
            return False
        for term in terms:
            without = _equation(rows | {x: [t for t in terms if t is not term] or [0 * term]})
            moved = (_curves(without, starts[0]) - shown).std(axis=1) / shown.std(axis=1)
            if moved.max() < _VISIBLE:
                return False
    return True


def generated_system(seed: int) -> BenchSystem:
    """The second start is drawn like the first, and so is often outside the range shown."""
    random, n = np.random.default_rng(seed), 1 + seed % 3
    draws = _Draws(random, [Name(f"x_{i}") for i in range(n)])
    for _ in count():
        rows = {
            x.name: [
                draws.term(x) for _ in range(random.integers(2, 4) - (n == 3) * random.integers(2))
            ]
            for x in draws.variables
        }
        if n > 1 and random.random() < 0.3:
            rows["x_0"] = [draws.variables[1]]
        starts = [{x: draws.size(0.1, 4) for x in rows} for _ in range(2)]
        with np.errstate(all="ignore"):
            if _is_fair(rows, starts):
                break
    return BenchSystem(seed, Truth(_equation(rows), {}), tuple(starts))
