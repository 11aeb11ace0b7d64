"""The simulator against SymPy and SciPy, on the systems of an ODEBench file.

python -m benchmarks.simulate strogatz_extended.json
"""

import argparse
import time
from collections.abc import Callable
from itertools import count

import numpy as np
import sympy
from scipy.integrate import odeint, solve_ivp

from physix.numerics import simulate, warm_up
from physix.numerics.program import compile_equation
from physix.numerics.simulation import TOLERANCE, _read
from physix.problems.odebench import DURATION, SAMPLES, BenchSystem, read_odebench

T = np.linspace(0, DURATION, SAMPLES)
# SciPy is timed at a looser tolerance than the simulator's own.
RTOL, ATOL = 10 * TOLERANCE, 1e-9
FROM_TEXT_TARGET, AGAIN_TARGET = 30, 10


def seconds(task: Callable[[], object], repeats: int) -> float:
    """The quickest of `repeats` runs, which other load on the machine cannot inflate."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        task()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(system: BenchSystem) -> tuple[float, ...]:
    equation, params, start = system.truth.equation, dict(system.truth.params), system.starts[0]
    text, y0 = "; ".join(f"{x}' = {f}" for x, f in equation.rhs().items()), list(start.values())
    turns = count()

    def new_constants() -> dict[str, float]:
        nudge = 1 + 1e-9 * next(turns)
        return {name: value * nudge for name, value in params.items()}

    def lambdified() -> Callable:
        # The text was printed from a checked tree, so SymPy's eval meets nothing from outside.
        rates = [sympy.sympify(rate) for rate in equation.rhs().values()]
        return sympy.lambdify(["t", equation.variables, *params], rates)

    def scipy_from_text() -> object:
        sympy.core.cache.clear_cache()
        values = tuple(params.values())
        return solve_ivp(
            lambdified(), (0, DURATION), y0, t_eval=T, args=values, rtol=RTOL, atol=ATOL
        )

    def ours_from_text() -> object:
        _read.cache_clear()
        compile_equation.cache_clear()
        return simulate(text, params, start, T)

    rates = lambdified()

    def scipy_again() -> object:
        return odeint(
            rates, y0, T, tuple(new_constants().values()), rtol=RTOL, atol=ATOL, tfirst=True
        )

    exact = odeint(
        rates, y0, T, tuple(params.values()), rtol=1e-13, atol=1e-14, tfirst=True, mxstep=10**5
    )
    ours = np.stack(list(simulate(text, params, start, T).values.values()), axis=1)
    return (
        seconds(scipy_from_text, 3),
        seconds(ours_from_text, 30),
        seconds(scipy_again, 10),
        seconds(lambda: simulate(text, new_constants(), start, T), 100),
        float((np.abs(ours - exact).max(axis=0) / np.abs(exact).max(axis=0)).max()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("odebench", help="a file in ODEBench's published format")
    systems = read_odebench(parser.parse_args().odebench)
    warm_up()
    table = np.array([measure(system) for system in systems])
    medians = 1e3 * np.median(table, axis=0)
    ratios = np.median(table[:, [0, 2]] / table[:, [1, 3]], axis=0)
    print(f"Medians over {len(systems)} systems, {SAMPLES} samples")
    print(
        f"From text: sympify + lambdify + solve_ivp {medians[0]:.2f} ms, "
        f"PhysiX {medians[1]:.3f} ms, {ratios[0]:.0f} times as fast (target {FROM_TEXT_TARGET})"
    )
    print(
        f"New constants: odeint {medians[2]:.3f} ms, PhysiX {medians[3]:.3f} ms, "
        f"{ratios[1]:.0f} times as fast (target {AGAIN_TARGET})"
    )
    errors = table[:, 4]
    print(f"Error against a tight odeint: median {np.median(errors):.1e}, worst {errors.max():.1e}")


if __name__ == "__main__":
    main()
