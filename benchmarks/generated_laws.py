"""Random laws of one to three variables, on which to judge the search.

Each rate is a sum of random terms. Laws are drawn until one is a fair test (rejection sampling).
The search was tuned on seeds below `FIRST_UNSEEN` only.
"""

from dataclasses import dataclass

import numpy as np

from physix.equations.equation import Equation
from physix.equations.tree import Expr, Name, call, evaluate
from physix.numerics.simulation import simulate
from physix.problems.odebench import DURATION, SAMPLES, BenchSystem
from physix.problems.system import Truth

FIRST_UNSEEN = 1000
_T = np.linspace(0, DURATION, SAMPLES)
# Without any one of its terms, a law's curves move by at least this share of their spread.
_MIN_EFFECT_OF_TERM = 0.2

Terms = dict[str, list[Expr]]
"""The terms of each variable's rate."""


@dataclass(frozen=True)
class _Sampler:
    random: np.random.Generator
    variables: list[Name]

    def size(self, low: float = 0.3, high: float = 2.5) -> float:
        """Log-uniform."""
        return float(np.exp(self.random.uniform(np.log(low), np.log(high))))

    def law(self) -> Terms:
        terms = {}
        for variable in self.variables:
            terms[variable.name] = [self.term(variable) for _ in range(self._term_count())]
        if len(self.variables) > 1 and self.random.random() < 0.3:
            # A second-order law: the second variable is the first one's rate.
            terms["x_0"] = [self.variables[1]]
        return terms

    def _term_count(self) -> int:
        """Two or three. In a law of three variables, one fewer half of the time."""
        count = self.random.integers(2, 4)
        # Drawn even if it is not used, since the laws of all seeds depend on the order of draws.
        fewer = self.random.integers(2)
        return count - fewer if len(self.variables) == 3 else count

    def _variable(self, index: int, target: Name) -> Name:
        return target if self.random.random() < 0.35 else self.variables[index]

    def term(self, target: Name) -> Expr:
        """A term for the rate of `target`. About two in three are monomials."""
        i, j = self.random.integers(len(self.variables), size=2)
        x = self._variable(i, target)
        y = self._variable(j, target)
        # Each shape comes with its weight in the draw.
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
        weights = np.array([weight for weight, _ in shapes])
        # A term in the target itself is mostly negative, which tends to keep the curves bounded.
        chance_of_minus = 0.7 if x == target else 0.4
        sign = -1 if self.random.random() < chance_of_minus else 1
        coefficient = sign * self.size()
        _, shape = shapes[self.random.choice(len(shapes), p=weights / weights.sum())]
        return call("*", coefficient, shape)


def _equation(law: Terms) -> Equation:
    return Equation.of({name: sum(terms[1:], terms[0]) for name, terms in law.items()})


def _curves(equation: Equation, start: dict[str, float]) -> np.ndarray:
    return np.array(list(simulate(equation, {}, start, _T).values.values()))


def _is_fair(law: Terms, starts: list[dict[str, float]]) -> bool:
    """Whether the curves from both starts are usable, and the first shows every term."""
    equation = _equation(law)
    shown = _curves(equation, starts[0])
    held_out = _curves(equation, starts[1])
    if not (_is_usable(shown) and _is_usable(held_out)):
        return False

    state = dict(zip(law, shown, strict=True)) | {"t": _T}
    for name, terms in law.items():
        # Terms that are linearly dependent along the curve cannot be told apart.
        if np.linalg.matrix_rank([evaluate(term, state) for term in terms], 1e-6) < len(terms):
            return False
        for term in terms:
            others = [other for other in terms if other is not term] or [0 * term]
            without = _curves(_equation(law | {name: others}), starts[0])
            effect = (without - shown).std(axis=1) / shown.std(axis=1)
            if effect.max() < _MIN_EFFECT_OF_TERM:
                return False
    return True


def _is_usable(curves: np.ndarray) -> bool:
    """Whether all the curves are bounded, moving, and slow enough to be sampled."""
    spreads = curves.std(axis=1)
    is_bounded = np.abs(curves).max() < 20
    is_moving = spreads.min() > 0.1
    largest_steps = np.abs(np.diff(curves)).max(axis=1)
    return is_bounded and is_moving and not (largest_steps > spreads).any()


def generated_system(seed: int) -> BenchSystem:
    """A law with two starts. The second is often outside the range that the first shows."""
    n_variables = 1 + seed % 3
    variables = [Name(f"x_{i}") for i in range(n_variables)]
    sampler = _Sampler(np.random.default_rng(seed), variables)
    while True:
        law = sampler.law()
        starts = [{name: sampler.size(0.1, 4) for name in law} for _ in range(2)]
        with np.errstate(all="ignore"):
            is_fair = _is_fair(law, starts)
        if is_fair:
            return BenchSystem(seed, Truth(_equation(law), {}), tuple(starts))
