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
RTOL, ATOL = 10 * TOLERANCE, 1e-9


class Task(NamedTuple):
    rates: dict[str, str]
    params: dict[str, float]
    start: dict[str, float]

    @classmethod
    def unseen(cls, system: BenchSystem, serial: int) -> "Task":
        """With names that end in `serial`, so that neither side can have the text in a cache."""
        equation, params = system.truth.equation, system.truth.params
        new = {x: f"{x.replace('_', '')}_{serial}" for x in (*equation.variables, *params)}
        rates = equation.substitute({old: Name(name) for old, name in new.items()}).rhs()
        tables = (rates, params, system.starts[0])
        return cls(*({new[name]: item for name, item in table.items()} for table in tables))

    def nudged(self, serial: int) -> "Task":
        return self._replace(params={c: x * (1 + 1e-9 * serial) for c, x in self.params.items()})


def by_physix(task: Task) -> Mapping[str, np.ndarray]:
    text = "; ".join(f"{x}' = {rate}" for x, rate in task.rates.items())
    return simulate(text, task.params, task.start, T).values


def lambdified(task: Task) -> Callable:
    # The text was printed from a checked tree, so SymPy's eval meets nothing from outside.
    rates = [sympy.sympify(rate) for rate in task.rates.values()]
    return sympy.lambdify(["t", [*task.rates], *task.params], rates)


def by_solve_ivp(task: Task) -> np.ndarray:
    rates, y0, values = lambdified(task), [*task.start.values()], [*task.params.values()]
    return solve_ivp(rates, (0, DURATION), y0, t_eval=T, args=values, rtol=RTOL, atol=ATOL).y


def by_odeint(rates: Callable, task: Task, rtol: float = RTOL, atol: float = ATOL) -> np.ndarray:
    y0, values = [*task.start.values()], (*task.params.values(),)
    return odeint(rates, y0, T, values, rtol=rtol, atol=atol, tfirst=True, mxstep=10**5).T


def seconds(solve: Callable[[Task], object], tasks: list[Task]) -> float:
    """The CPU time of the quickest of `tasks`."""
    times = []
    for task in tasks:
        start = time.process_time()
        solve(task)
        times.append(time.process_time() - start)
    return min(times)


def measure(system: BenchSystem, serials: range) -> tuple[float, ...]:
    unseen = [Task.unseen(system, serial) for serial in serials]
    from_text = seconds(by_solve_ivp, unseen), seconds(by_physix, unseen)
    seen, by_rates = unseen[0], partial(by_odeint, lambdified(unseen[0]))
    nudged = [seen.nudged(serial) for serial in serials]
    again = seconds(by_rates, nudged), seconds(by_physix, nudged)
    exact, ours = by_rates(seen, 1e-13, 1e-14), np.array([*by_physix(seen).values()])
    error = np.abs(ours - exact).max(axis=1) / np.abs(exact).max(axis=1)
    return *from_text, *again, error.max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("odebench", help="a file in ODEBench's published format")
    parser.add_argument("--repeats", type=int, default=10, help="for each side")
    arguments = parser.parse_args()
    systems, repeats = read_odebench(arguments.odebench), arguments.repeats
    warm_up()
    serials = (range(i * repeats, (i + 1) * repeats) for i in range(len(systems)))
    table = np.array(list(map(measure, systems, serials)))
    print(f"Medians over {len(systems)} systems, {SAMPLES} samples, best of {repeats} a side")
    for title, (peer, ours) in {
        "From unseen text: sympify + lambdify + solve_ivp": 1e3 * table.T[:2],
        "New constants: odeint": 1e3 * table.T[2:4],
    }.items():
        print(
            f"{title} {np.median(peer):.2f} ms, PhysiX {np.median(ours):.3f} ms, "
            f"{np.median(peer / ours):.0f} times as fast"
        )
    errors = table[:, 4]
    print(f"Error against a tight odeint: median {np.median(errors):.1e}, worst {errors.max():.1e}")


if __name__ == "__main__":
    main()
