"""Standard rate laws of chemistry, biology, ecology and mechanics, in two halves.

Neighbours in a list by subject were parted at random, one to each half.
"""

import tomllib
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from physix.equations.equation import Equation
from physix.equations.reader import read_equation
from physix.numerics.law import Law
from physix.numerics.simulation import simulate
from physix.numerics.trajectory import Trajectory

HALVES = ("development", "unseen")
TIMES = np.linspace(0, 10, 150)
PREDICTS = 0.9
_STARTS = 4


@dataclass(frozen=True)
class RateLaw:
    name: str
    equation: Equation
    starts: list[Mapping[str, float]]
    """Three to learn from, and a last one to predict."""

    def runs(self, count: int, noise: float, seed: int) -> list[Trajectory]:
        """`noise` is a share of each value, as in ODEBench. The starts are not given away."""
        random, runs = np.random.default_rng([seed, zlib.crc32(self.name.encode())]), []
        for start in self.starts[:count]:
            exact = simulate(self.equation, {}, start, TIMES).values
            noisy = {x: y * random.normal(1, noise, len(y)) for x, y in exact.items()}
            runs.append(Trajectory(TIMES, noisy))
        return runs

    def predicted_by(self, law: Law) -> bool:
        """Whether R² from the last start, pooled over the variables, is above `PREDICTS`."""
        start = self.starts[-1]
        if set(law.equation.variables) != set(start):
            return False
        true = simulate(self.equation, {}, start, TIMES).values
        curve = simulate(law.equation, law.params, start, TIMES)
        with np.errstate(over="ignore", invalid="ignore"):
            missed = sum(np.mean((curve.values[x] - y) ** 2) for x, y in true.items())
        return curve.ok and missed < (1 - PREDICTS) * sum(y.var() for y in true.values())


def rate_laws(half: str) -> list[RateLaw]:
    laws = []
    for name, entry in tomllib.loads(Path(__file__).with_name(f"{half}.toml").read_text()).items():
        equation = read_equation(entry["law"], entry["starts"])
        random = np.random.default_rng(zlib.crc32(name.encode()))
        starts = [_start(equation, entry["starts"], random) for _ in range(_STARTS)]
        laws.append(RateLaw(name, equation, starts))
    return laws


def _start(
    equation: Equation, ranges: Mapping[str, list[float]], random: np.random.Generator
) -> Mapping[str, float]:
    """The livelier of two draws, since a start at rest shows nothing and tests nothing."""
    draws = [{x: random.uniform(*ends) for x, ends in ranges.items()} for _ in range(2)]
    curves = (simulate(equation, {}, start, TIMES).values.values() for start in draws)
    return draws[np.argmax([sum(y.var() for y in curve) for curve in curves])]
