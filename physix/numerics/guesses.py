"""Starting values for a fit, found without simulating.

Along a smooth curve through the data, the equation's rates should average to the curve's slopes.
Constants that enter linearly follow by regression. The others are drawn at random, in the sizes
that the units suggest, and the best draws are refined.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

import numpy as np
from scipy.optimize import least_squares

from physix.equations import Call, Equation, Expr, Name
from physix.equations.tree import TIME, names_in, walk
from physix.numerics.evaluation import evaluate
from physix.numerics.magnitudes import exponents, magnitudes
from physix.numerics.program import compile_equation
from physix.numerics.samples import Samples
from physix.numerics.spectrum import frequencies

_DRAWS, _REFINED = 48, 4
_SPREADS = (1.0, 2.0, 1.5, 3.0)
_EXPONENTS = (1.0, 2.0, 0.5, 1.5, 3.0, 4.0)
_MAX_POINTS = 1500


def _degree(expr: Expr, names: Collection[str]) -> int:
    """The degree of `expr` in `names`: 0, 1, or more for anything that is not linear."""
    if not isinstance(expr, Call):
        return int(isinstance(expr, Name) and expr.name in names)
    degrees = [_degree(argument, names) for argument in expr.arguments]
    if expr.function in ("+", "-", "neg"):
        return max(degrees)
    if expr.function == "*" or (expr.function == "/" and not degrees[1]):
        return sum(degrees)
    return 2 * any(degrees)


def linear_constants(equation: Equation) -> list[str]:
    """As many constants as can be solved for together. Those that stand once come first."""
    leaves = [node for rate in equation.rates for node in walk(rate)]
    chosen: list[str] = []
    for name in sorted(equation.constants, key=lambda name: leaves.count(Name(name))):
        if all(_degree(rate, [*chosen, name]) <= 1 for rate in equation.rates):
            chosen.append(name)
    return chosen


def _waves(equation: Equation) -> list[Expr]:
    """The arguments of sines and cosines of time."""
    return [
        node.arguments[0]
        for rate in equation.rates
        for node in walk(rate)
        if isinstance(node, Call) and node.function in ("sin", "cos") and TIME in names_in(node)
    ]


class Guesser:
    def __init__(self, equation: Equation, samples: Samples) -> None:
        self.equation, self.samples = equation, samples
        self.program = compile_equation(equation)
        self.linear = np.isin(equation.constants, linear_constants(equation))
        self.random = np.random.default_rng(0)
        self._known: dict[tuple[float, ...], dict[str, float]] = {}
        self._work = 0.0
        self._waves = _waves(equation)
        self._peaks = frequencies(samples) if self._waves else []
        seen = np.isfinite(samples.states).all(axis=0)
        self.blind = not seen[: len(equation.variables)].all()
        """Whether some variable is neither measured nor a rate, which rules out regression."""

        names = [name for name, known in zip(samples.variables, seen, strict=True) if known]
        sizes = _root_mean_square(samples.states[:, seen])
        rate_sizes = np.maximum(
            _root_mean_square(samples.slopes[:, seen]), 0.01 * samples.spreads[seen] / samples.span
        )
        self.sizes = {TIME: samples.span / 4, **dict(zip(names, sizes, strict=True))}
        self.sizes |= {name: _root_mean_square(u) for name, u in samples.inputs.items()}
        self.rate_sizes = dict(zip(names, rate_sizes, strict=True))

        rows = np.arange(len(samples.t))
        window = len(rows) / samples.span / len(samples.runs) * samples.time_constant / 2
        if len(rows) > _MAX_POINTS:
            rows = rows[:: int(max(1, min(len(rows) // _MAX_POINTS, window)))]
        self.t, self.inputs = samples.t[rows], samples.inputs_in(rows)
        self.states, self.slopes = samples.states[rows], samples.slopes[rows]
        window = np.clip(window * len(rows) / len(samples.t), 1, max(1, len(rows) // 30))
        self.windows = np.arange(0, len(rows), int(window))

    def _mismatch(self, constants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rates less slopes, averaged over short windows, and its derivatives by the constants."""
        out = self.program.along(constants, self.t, self.states, self.inputs)
        self._work += 150 + 0.02 * out.size
        n = len(self.equation.variables)
        out = out[:, :n]
        out[:, :, 0] -= self.slopes[:, :n]
        # Smoothing may stray just outside a root's domain. Many such points mean a bad draw.
        undefined = ~np.isfinite(out).all(axis=(1, 2))
        out[undefined] = 0.0 if undefined.mean() < 0.2 else np.nan
        scales = np.array(list(self.rate_sizes.values()))[:n, None]
        table = (np.add.reduceat(out, self.windows) / scales).reshape(-1, out.shape[2])
        return table[:, 0], table[:, 1:]

    def regress(self, constants: np.ndarray) -> tuple[float, np.ndarray]:
        """The least mismatch that the linear constants can reach, and the constants."""
        residual, jacobian = self._mismatch(constants)
        columns = jacobian[:, self.linear]
        norms = np.linalg.norm(columns, axis=0) + 1e-300
        if not np.isfinite(residual @ residual + norms.sum()):
            return np.inf, constants
        step = np.linalg.lstsq(columns / norms, -residual, rcond=1e-10)[0] / norms
        moved = constants.copy()
        moved[self.linear] += step
        return float(np.sum((residual + columns @ step) ** 2)), moved

    def refine(self, constants: np.ndarray) -> tuple[float, np.ndarray]:
        units = np.where(constants == 0, 1.0, np.abs(constants))
        last: list[np.ndarray] = []

        def residual(scaled: np.ndarray) -> np.ndarray:
            last[:] = self._mismatch(scaled * units)
            return np.nan_to_num(last[0], nan=1e30).clip(-1e30, 1e30)

        def jacobian(_: np.ndarray) -> np.ndarray:
            return np.nan_to_num(last[1] * units).clip(-1e30, 1e30)

        found = least_squares(residual, constants / units, jacobian, ftol=1e-4, max_nfev=20)
        return 2 * float(found.cost), found.x * units

    def draw(self, spread: float, signed: bool = True) -> dict[str, float]:
        """Constants and hidden variables of plausible size. A `spread` of 0 gives the likeliest."""
        random = self.random
        powers = {
            name: float(random.choice(_EXPONENTS)) if spread else 1.5
            for name in sorted(exponents(self.equation))
        }
        values = self._magnitudes(powers)
        for name in values:
            sign = -1 if random.random() < 0.12 * spread * signed else 1
            values[name] *= sign * np.exp(spread * random.normal())
        values |= powers
        for wave in self._waves:
            values |= self._tuned(wave, values, spread)
        return values

    def _magnitudes(self, powers: dict[str, float]) -> dict[str, float]:
        key = tuple(powers.values())
        if key not in self._known:
            self._known[key] = magnitudes(self.equation, self.sizes, self.rate_sizes, powers)
        return dict(self._known[key])

    def _tuned(self, wave: Expr, values: Mapping[str, float], spread: float) -> dict[str, float]:
        """Constants that make `wave` advance at a frequency found in the data."""
        peaks = self._peaks
        omega = peaks[int(len(peaks) * self.random.random() ** 2) if spread else 0]
        state = {**self.sizes, **values}

        def speed(changed: Mapping[str, float]) -> float:
            ends = evaluate(wave, {**state, **changed, TIME: np.array([0.0, self.samples.span])})
            return abs(float(ends[1] - ends[0])) / self.samples.span

        for name in (name for name in names_in(wave) if name in self.equation.constants):
            ratio = np.float64(speed({name: 2 * values[name]})) / speed({})
            if abs(power := np.log2(ratio)) > 0.1:  # 1 for a frequency, -1 for a period.
                return {name: values[name] * (omega / speed({})) ** (1 / power)}
        return {}

    def starts(self, guess: Mapping[str, float]) -> Iterator[dict[str, float]]:
        """Ever bolder starts, the most promising of each batch first."""
        names, likeliest = self.equation.constants, self.draw(0.0)
        draws = [likeliest | dict(guess), likeliest][: 1 + bool(guess)]
        for spread in _SPREADS:
            if self.blind:
                yield from draws + [self.draw(spread / 2) for _ in range(2 * _REFINED)]
            else:
                regressed = [
                    dict(zip(names, constants.tolist(), strict=True))
                    for constants in self._regressed(draws, spread)
                ]
                # Regression is misled by noise and by quick transients, so plain draws come early.
                yield from [*regressed[:1], *draws, *regressed[1:]]
            draws = [self.draw(1.0)]

    def _regressed(self, draws: list[dict[str, float]], spread: float) -> list[np.ndarray]:
        if not self.linear.all():
            draws = draws + [self.draw(spread) for _ in range(_DRAWS)]
        names = self.equation.constants
        found = [self.regress(np.array([draw[name] for name in names])) for draw in draws]
        if not self.linear.all():
            best = _distinct(found)[:_REFINED]
            found = [*(self.refine(constants) for _, constants in best), *best[:2]]
        return [constants for _, constants in _distinct(found)]

    def take_work(self) -> float:
        """The work done since this was last called, in the units of `Shooter.work`."""
        work, self._work = self._work, 0.0
        return work


def _distinct(found: list[tuple[float, np.ndarray]]) -> list[tuple[float, np.ndarray]]:
    """Best first, less those that failed or ended at the same mismatch as another."""
    kept: list[tuple[float, np.ndarray]] = []
    for cost, constants in sorted(found, key=lambda pair: pair[0]):
        if cost < np.inf and not (kept and cost < 1.002 * kept[-1][0]):
            kept.append((cost, constants))
    return kept


def _root_mean_square(table: np.ndarray) -> np.ndarray:
    largest = np.abs(table).max(axis=0) + 1e-300
    return largest * np.sqrt(((table / largest) ** 2).mean(axis=0))
