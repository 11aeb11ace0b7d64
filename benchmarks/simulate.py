"""The simulator against SymPy and SciPy, on the systems of an ODEBench file.

python -m benchmarks.simulate strogatz_extended.json
"""

import argparse
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import sympy
from scipy.integrate import odeint, solve_ivp

from physix.equations.tree import Name
from physix.numerics.simulation import TOLERANCE, simulate
from physix.problems.odebench import DURATION, SAMPLES, BenchSystem, read_odebench
from physix.search import warm_up

T = np.linspace(0, DURATION, SAMPLES)
# SciPy is timed at a looser tolerance than the simulator's own.
RTOL = 10 * TOLERANCE
ATOL = 1e-9


class Task(NamedTuple):
    rates: dict[str, str]
    params: dict[str, float]
    start: dict[str, float]

    @classmethod
    def unseen(cls, system: BenchSystem, serial: int) -> "Task":
        """With names that end in `serial`, so that neither side can have the text in a cache."""
        equation = system.truth.equation
        params = system.truth.params
        names = {old: f"{old.replace('_', '')}_{serial}" for old in (*equation.variables, *params)}
        rates = equation.substitute({old: Name(new) for old, new in names.items()}).rhs()
        return cls(
            rates={names[old]: rate for old, rate in rates.items()},
            params={names[old]: value for old, value in params.items()},
            start={names[old]: value for old, value in system.starts[0].items()},
        )

    def nudged(self, serial: int) -> "Task":
        """With slightly different constants, so that no result can come from a cache."""
        factor = 1 + 1e-9 * serial
        return self._replace(params={name: value * factor for name, value in self.params.items()})


class Result(NamedTuple):
    """The CPU seconds of each side on one system, and the simulator's error."""

    scipy_from_text: float
    physix_from_text: float
    scipy_new_constants: float
    physix_new_constants: float
    relative_error: float


def by_physix(task: Task) -> Mapping[str, np.ndarray]:
    text = "; ".join(f"{x}' = {rate}" for x, rate in task.rates.items())
    return simulate(text, task.params, task.start, T).values


def lambdified(task: Task) -> Callable:
    # The text was printed from a checked tree, so SymPy's eval meets nothing from outside.
    rates = [sympy.sympify(rate) for rate in task.rates.values()]
    return sympy.lambdify(["t", [*task.rates], *task.params], rates)


def by_solve_ivp(task: Task) -> np.ndarray:
    rates = lambdified(task)
    y0 = list(task.start.values())
    values = list(task.params.values())
    return solve_ivp(rates, (0, DURATION), y0, t_eval=T, args=values, rtol=RTOL, atol=ATOL).y


def by_odeint(rates: Callable, task: Task, rtol: float = RTOL, atol: float = ATOL) -> np.ndarray:
    y0 = list(task.start.values())
    values = tuple(task.params.values())
    return odeint(rates, y0, T, values, rtol=rtol, atol=atol, tfirst=True, mxstep=10**5).T


def seconds(solve: Callable[[Task], object], tasks: list[Task]) -> float:
    """The CPU time of the quickest of `tasks`."""
    times = []
    for task in tasks:
        start = time.process_time()
        solve(task)
        times.append(time.process_time() - start)
    return min(times)


def measure(system: BenchSystem, serials: range) -> Result:
    unseen = [Task.unseen(system, serial) for serial in serials]
    scipy_from_text = seconds(by_solve_ivp, unseen)
    physix_from_text = seconds(by_physix, unseen)

    seen = unseen[0]
    by_prepared_odeint = partial(by_odeint, lambdified(seen))
    nudged = [seen.nudged(serial) for serial in serials]
    scipy_new_constants = seconds(by_prepared_odeint, nudged)
    physix_new_constants = seconds(by_physix, nudged)

    exact = by_prepared_odeint(seen, rtol=1e-13, atol=1e-14)
    ours = np.array(list(by_physix(seen).values()))
    errors = np.abs(ours - exact).max(axis=1) / np.abs(exact).max(axis=1)
    return Result(
        scipy_from_text, physix_from_text, scipy_new_constants, physix_new_constants, errors.max()
    )


def print_speeds(title: str, peer_s: list[float], ours_s: list[float]) -> None:
    peer_ms = 1e3 * np.array(peer_s)
    ours_ms = 1e3 * np.array(ours_s)
    print(
        f"{title} {np.median(peer_ms):.2f} ms, PhysiX {np.median(ours_ms):.3f} ms, "
        f"{np.median(peer_ms / ours_ms):.0f} times as fast"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("odebench", help="a file in ODEBench's published format")
    parser.add_argument("--repeats", type=int, default=10, help="for each side")
    arguments = parser.parse_args()
    systems = read_odebench(arguments.odebench)
    repeats = arguments.repeats
    warm_up()
    results = [
        measure(system, serials=range(i * repeats, (i + 1) * repeats))
        for i, system in enumerate(systems)
    ]
    print(f"Medians over {len(systems)} systems, {SAMPLES} samples, best of {repeats} a side")
    print_speeds(
        "From unseen text: sympify + lambdify + solve_ivp",
        [result.scipy_from_text for result in results],
        [result.physix_from_text for result in results],
    )
    print_speeds(
        "New constants: odeint",
        [result.scipy_new_constants for result in results],
        [result.physix_new_constants for result in results],
    )
    errors = np.array([result.relative_error for result in results])
    print(f"Error against a tight odeint: median {np.median(errors):.1e}, worst {errors.max():.1e}")


if __name__ == "__main__":
    main()
