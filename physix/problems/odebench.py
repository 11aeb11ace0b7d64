"""Problems from a file in the format of ODEBench (d'Ascoli et al., 2024), and its two scores."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from physix.equations.equation import constant_values
from physix.equations.reader import read_equation
from physix.errors import InputError
from physix.numerics.law import Law
from physix.numerics.simulation import simulate
from physix.numerics.trajectory import Trajectory
from physix.problems.problem import BLIND_HINT, Problem
from physix.problems.system import Truth

SAMPLES = 150
DURATION = 10.0
SUCCESS = 0.9
"""The variance-weighted R² above which a law counts."""


@dataclass(frozen=True)
class BenchSystem:
    """One system of the benchmark."""

    number: int
    truth: Truth
    starts: tuple[Mapping[str, float], ...]
    """The first is shown, and the second is held out."""

    @property
    def system_id(self) -> str:
        return f"odebench_{self.number}"

    def clean(self, start: int, samples: int = SAMPLES) -> Trajectory:
        """The trajectory without noise. `start` is an index into `starts`."""
        t = np.linspace(0, DURATION, samples)
        initial = self.starts[start]
        run = simulate(self.truth.equation, self.truth.params, initial, t)
        if not run.ok:
            raise InputError(f"The true law of {self.system_id} stops early: {run.status}.")
        return Trajectory(t, run.values, initial)

    def pose(self, seed: int, noise: float, samples: int = SAMPLES) -> Problem:
        """The player sees only times and values, each multiplied by 1 + noise * N(0, 1)."""
        rng = np.random.default_rng([seed, self.number])
        run = self.clean(0, samples)
        values = {x: y * (1 + noise * rng.standard_normal(samples)) for x, y in run.values.items()}
        return Problem(
            self.system_id,
            seed,
            BLIND_HINT,
            experiments=(Trajectory(run.t, values),),
            held_out=(self.clean(1),),
            truth=self.truth,
        )

    def scores(self, law: Law | None) -> dict[str, bool]:
        """Whether `law` follows the clean trajectory from the first start, and from the second."""
        return {"reconstructs": self._follows(law, 0), "predicts": self._follows(law, 1)}

    def _follows(self, law: Law | None, start: int) -> bool:
        return law is not None and weighted_r_squared(law, self.clean(start)) > SUCCESS


def weighted_r_squared(law: Law, clean: Trajectory) -> float:
    """R², with each variable weighted by its variance. Minus infinity if the law stops early."""
    initial = {**law.initial, **(clean.initial or {})}
    curve = simulate(law.equation, law.params, initial, clean.t)
    if not curve.ok:
        return -np.inf
    with np.errstate(over="ignore"):
        error = sum(np.mean((curve.values[x] - y) ** 2) for x, y in clean.values.items())
    return float(1 - error / sum(y.var() for y in clean.values.values()))


def read_odebench(path: str | Path) -> list[BenchSystem]:
    try:
        entries = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}.") from None
    if not isinstance(entries, list) or not entries:
        raise InputError(f"{path} is not an ODEBench file, which holds a list of systems.")
    systems = []
    for position, entry in enumerate(entries, 1):
        try:
            systems.append(_system(entry))
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            cause = "It needs id, eq, consts and two of init."
            if isinstance(error, InputError):
                cause = str(error)
            raise InputError(f"System {position} of {path} cannot be read. {cause}") from None
    if len({system.number for system in systems}) < len(systems):
        raise InputError(f"Two systems of {path} have the same id.")
    return systems


def _system(entry: dict[str, Any]) -> BenchSystem:
    """An entry writes its rates as `x_1 | -c_0*x_0`, with numbered variables and constants."""
    rates = entry["eq"].split("|")
    variables = [f"x_{index}" for index in range(len(rates))]
    params = {f"c_{index}": value for index, value in enumerate(entry["consts"][0])}
    text = "; ".join(f"{x}' = {rate}" for x, rate in zip(variables, rates, strict=True))
    equation = read_equation(text, variables, params)
    starts = []
    for index in (0, 1):
        values = map(float, entry["init"][index])
        starts.append(dict(zip(variables, values, strict=True)))
    number = abs(int(entry["id"]))
    truth = Truth(equation, constant_values(equation, params))
    return BenchSystem(number, truth, tuple(starts))
