"""Starting values for a fit, by gradient matching, which needs no simulation.

Along a spline through the data, the equation's rates should average to the spline's slopes.
Constants that enter linearly follow by regression. The others are drawn at random, in the sizes
that `magnitudes.py` suggests, and the best draws are refined.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares

from physix.equations.equation import Equation
from physix.equations.tree import TIME, Call, Expr, evaluate, names_in, walk
from physix.numerics.fitting.drive_frequencies import drive_frequencies
from physix.numerics.fitting.linearity import linear_constants
from physix.numerics.fitting.magnitudes import exponents, magnitudes
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.samples import Samples

# In each batch, so many draws are made, and so many of the best are refined.
_DRAWS = 48
_REFINED = 4
# For each batch, the standard deviation of the logarithm of a drawn constant.
_LOG_DEVIATIONS = (1.0, 2.0, 1.5, 3.0)
_USUAL_EXPONENTS = (1.0, 2.0, 0.5, 1.5, 3.0, 4.0)
_MAX_POINTS = 1500


class Match(NamedTuple):
    """Constants, and the sum of squares by which their rates miss the slopes."""

    mismatch: float
    constants: np.ndarray


class Guesser:
    """Its random numbers are seeded, so the same data always gives the same starts."""

    def __init__(self, equation: Equation, samples: Samples) -> None:
        self.equation = equation
        self.samples = samples
        self.program = compile_equation(equation)
        self.random = np.random.default_rng(0)
        self.has_hidden_state = bool(samples.hidden(equation))
        """Whether some variable is neither measured nor a rate, which rules out regression."""
        self._is_linear = np.isin(equation.constants, linear_constants(equation))
        self._phases = _drive_phases(equation)
        self._frequencies = drive_frequencies(samples) if self._phases else []
        self._sizes, self._rate_sizes = _typical_sizes(samples)
        self._magnitudes_by_exponents: dict[tuple[float, ...], dict[str, float]] = {}
        self._work = 0.0

        rows, self._windows = _rows_and_windows(samples)
        self._t = samples.t[rows]
        self._inputs = samples.inputs_in(rows)
        self._states = samples.states[rows]
        self._slopes = samples.slopes[rows]

    def starts(self, guess: Mapping[str, float], effort: float = 1.0) -> Iterator[dict[str, float]]:
        """Ever bolder batches, each with its most promising start first. `effort` scales them."""
        likeliest = self.draw(0.0)
        plain = [likeliest | dict(guess), likeliest] if guess else [likeliest]
        for deviation in _LOG_DEVIATIONS:
            if self.has_hidden_state:
                yield from plain + [self.draw(deviation / 2) for _ in range(2 * _REFINED)]
            else:
                matched = self._matched(plain, deviation, effort)
                # Regression is misled by noise and by quick transients, so plain draws come early.
                yield from [*matched[:1], *plain, *matched[1:]]
            plain = [self.draw(1.0)]

    def draw(self, deviation: float, may_be_negative: bool = True) -> dict[str, float]:
        """Log-normal values for the constants and hidden variables. 0 gives the likeliest."""
        random = self.random
        powers = {
            name: float(random.choice(_USUAL_EXPONENTS)) if deviation else 1.5
            for name in sorted(exponents(self.equation))
        }
        values = self._magnitudes(powers)
        chance_of_minus = 0.12 * deviation if may_be_negative else 0.0
        for name in values:
            sign = -1 if random.random() < chance_of_minus else 1
            values[name] *= sign * np.exp(deviation * random.normal())
        values |= powers
        for phase in self._phases:
            values |= self._tuned(phase, values, deviation)
        return values

    def regress(self, constants: np.ndarray) -> Match:
        """With the linear constants at their best, and the others as they are."""
        residual, jacobian = self._mismatch(constants)
        columns = jacobian[:, self._is_linear]
        norms = np.linalg.norm(columns, axis=0) + 1e-300
        if not np.isfinite(residual @ residual + norms.sum()):
            return Match(np.inf, constants)
        step = np.linalg.lstsq(columns / norms, -residual, rcond=1e-10)[0] / norms
        moved = constants.copy()
        moved[self._is_linear] += step
        return Match(float(np.sum((residual + columns @ step) ** 2)), moved)

    def take_work(self) -> float:
        """The work done since this was last called, in the units of `Shooter.work`."""
        work = self._work
        self._work = 0.0
        return work

    def _matched(
        self, draws: list[dict[str, float]], deviation: float, effort: float
    ) -> list[dict[str, float]]:
        """The distinct best matches to the slopes, from `draws` and from further ones."""
        names = self.equation.constants
        is_linear = self._is_linear.all()
        if not is_linear:
            draws = draws + [self.draw(deviation) for _ in range(round(effort * _DRAWS))]
        matches = [self.regress(np.array([draw[name] for name in names])) for draw in draws]
        if not is_linear:
            best = _distinct(matches)[: round(effort * _REFINED)]
            matches = [self._refine(each.constants) for each in best] + best[:2]
        return [
            dict(zip(names, each.constants.tolist(), strict=True)) for each in _distinct(matches)
        ]

    def _refine(self, constants: np.ndarray) -> Match:
        """Nonlinear least squares on the slopes, for all the constants."""
        scales = np.where(constants == 0, 1.0, np.abs(constants))
        last_jacobian = np.empty(0)

        def residual_at(scaled: np.ndarray) -> np.ndarray:
            nonlocal last_jacobian
            residual, last_jacobian = self._mismatch(scaled * scales)
            return np.nan_to_num(residual, nan=1e30).clip(-1e30, 1e30)

        def jacobian_at(_: np.ndarray) -> np.ndarray:
            """SciPy asks for it only at the point that it last evaluated."""
            return np.nan_to_num(last_jacobian * scales).clip(-1e30, 1e30)

        result = least_squares(residual_at, constants / scales, jacobian_at, ftol=1e-4, max_nfev=20)
        return Match(2 * float(result.cost), result.x * scales)

    def _mismatch(self, constants: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rates less slopes, summed over short windows, and its Jacobian by the constants."""
        rates = self.program.evaluate(constants, self._t, self._states, self._inputs)
        self._work += 150 + 0.02 * rates.size
        n = len(self.equation.variables)
        gaps = rates[:, :n]
        gaps[:, :, 0] -= self._slopes[:, :n]
        # A spline may stray just outside a root's domain. Many such points mean a bad draw.
        undefined = ~np.isfinite(gaps).all(axis=(1, 2))
        gaps[undefined] = 0.0 if undefined.mean() < 0.2 else np.nan
        scales = np.array(list(self._rate_sizes.values()))[:n, None]
        table = (np.add.reduceat(gaps, self._windows) / scales).reshape(-1, gaps.shape[2])
        return table[:, 0], table[:, 1:]

    def _magnitudes(self, powers: dict[str, float]) -> dict[str, float]:
        key = tuple(powers.values())
        if key not in self._magnitudes_by_exponents:
            sizes = magnitudes(self.equation, self._sizes, self._rate_sizes, powers)
            self._magnitudes_by_exponents[key] = sizes
        return dict(self._magnitudes_by_exponents[key])

    def _tuned(
        self, phase: Expr, values: Mapping[str, float], deviation: float
    ) -> dict[str, float]:
        """A constant that makes `phase` advance at a frequency which was found in the data."""
        # The square favours the likelier frequencies, which come first.
        rank = int(len(self._frequencies) * self.random.random() ** 2) if deviation else 0
        wanted = self._frequencies[rank]
        span = self.samples.span

        def frequency_with(changes: Mapping[str, float]) -> float:
            at_both_ends = {**self._sizes, **values, **changes, TIME: np.array([0.0, span])}
            first, last = evaluate(phase, at_both_ends)
            return abs(float(last - first)) / span

        for name in names_in(phase):
            if name not in self.equation.constants:
                continue
            present = frequency_with({})
            # The frequency goes as this power of the constant: 1 for a rate, -1 for a period.
            power = np.log2(np.float64(frequency_with({name: 2 * values[name]})) / present)
            if abs(power) > 0.1:
                return {name: values[name] * (wanted / present) ** (1 / power)}
        return {}


def _drive_phases(equation: Equation) -> list[Expr]:
    """The arguments of its sines and cosines of time."""
    return [
        node.arguments[0]
        for rate in equation.rates
        for node in walk(rate)
        if isinstance(node, Call) and node.function in ("sin", "cos") and TIME in names_in(node)
    ]


def _typical_sizes(samples: Samples) -> tuple[dict[str, Any], dict[str, Any]]:
    """Of the time, the known variables and the inputs; and of those variables' rates."""
    seen = np.isfinite(samples.states).all(axis=0)
    names = [name for name, is_seen in zip(samples.variables, seen, strict=True) if is_seen]
    sizes: dict[str, Any] = {TIME: samples.span / 4}
    sizes |= zip(names, _root_mean_square(samples.states[:, seen]), strict=True)
    sizes |= {name: _root_mean_square(u) for name, u in samples.inputs.items()}

    least_rates = 0.01 * samples.spreads[seen] / samples.span
    rates = np.maximum(_root_mean_square(samples.slopes[:, seen]), least_rates)
    return sizes, dict(zip(names, rates, strict=True))


def _rows_and_windows(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """The samples to match, and where among them each window begins.

    A window lasts about half a time constant, which averages the noise of the slopes.
    """
    sample_count = len(samples.t)
    samples_per_window = sample_count / samples.span / len(samples.runs) * samples.time_constant / 2
    rows = np.arange(sample_count)
    if sample_count > _MAX_POINTS:
        stride = int(max(1, min(sample_count // _MAX_POINTS, samples_per_window)))
        rows = rows[::stride]
    longest = max(1, len(rows) // 30)
    rows_per_window = np.clip(samples_per_window * len(rows) / sample_count, 1, longest)
    return rows, np.arange(0, len(rows), int(rows_per_window))


def _distinct(matches: list[Match]) -> list[Match]:
    """Best first, less those that failed. Of equal matches, that with the fewest minus signs."""
    kept: list[Match] = []
    for each in sorted(matches, key=lambda each: each.mismatch):
        if not each.mismatch < np.inf:
            continue
        if not kept or each.mismatch >= 1.002 * kept[-1].mismatch:
            kept.append(each)
        elif np.count_nonzero(each.constants < 0) < np.count_nonzero(kept[-1].constants < 0):
            kept[-1] = Match(kept[-1].mismatch, each.constants)
    return kept


def _root_mean_square(table: np.ndarray) -> np.ndarray:
    """Of each column, without overflow."""
    largest = np.abs(table).max(axis=0) + 1e-300
    return largest * np.sqrt(((table / largest) ** 2).mean(axis=0))
