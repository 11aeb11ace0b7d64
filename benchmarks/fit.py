"""Fitting the true forms of an ODEBench file with no starting values, against plain least squares.

python -m benchmarks.fit strogatz_extended.json
"""

import argparse
import time
from collections.abc import Callable, Mapping

import numpy as np
from scipy.optimize import least_squares

from physix.equations.equation import Equation
from physix.numerics.fitting.fitter import fit_equation
from physix.numerics.fitting.shooting import Shooter
from physix.numerics.integration.assembler import compile_equation
from physix.numerics.law import Law
from physix.numerics.samples import Samples
from physix.numerics.simulated_law import simulated_law
from physix.numerics.trajectory import Trajectory
from physix.problems.odebench import SUCCESS, BenchSystem, read_odebench, weighted_r_squared
from physix.search import warm_up

NOISE = 0.02
Fitter = Callable[[BenchSystem, Trajectory], Law]


def plain_fit(equation: Equation, run: Trajectory, start: Mapping[str, float]) -> Law:
    """SciPy's least squares on the constants and the initial state, with the same kernel."""
    samples = Samples.of([run], equation.variables, {})
    program = compile_equation(equation)
    shooter = Shooter(samples, tolerance=1e-8)
    n_states = len(equation.variables)

    def residual(unknowns: np.ndarray) -> np.ndarray:
        """The unknowns are the initial state, and then the constants."""
        starts = unknowns[None, :n_states].copy()
        constants = unknowns[n_states:]
        curves = shooter.shoot(program, constants, starts, starts, samples.runs, samples.t, 0)
        misses = np.inf if curves is None else curves - samples.observed
        return (samples.weights * misses).clip(-1e3, 1e3).ravel()

    guess = np.array([*samples.observed[0], *(start[name] for name in program.constants)])
    found = least_squares(residual, guess, diff_step=1e-5, max_nfev=100).x
    params = dict(zip(program.constants, found[n_states:].tolist(), strict=True))
    return simulated_law(equation, params, samples, found[None, :n_states])


def from_ones(system: BenchSystem, run: Trajectory) -> Law:
    return plain_fit(system.truth.equation, run, dict.fromkeys(system.truth.params, 1.0))


def from_truth(system: BenchSystem, run: Trajectory) -> Law:
    return plain_fit(system.truth.equation, run, system.truth.params)


def by_physix(system: BenchSystem, run: Trajectory) -> Law:
    return fit_equation(system.truth.equation, [run]).law


def score(fitter: Fitter, system: BenchSystem, seed: int) -> tuple[bool, float]:
    """Whether the fit follows the noise-free curve, and its CPU seconds."""
    (run,) = system.pose(seed, NOISE).experiments
    start = time.process_time()
    law = fitter(system, run)
    elapsed = time.process_time() - start
    clean = Trajectory(run.t, system.clean(0).values)  # From the start that was fitted.
    return weighted_r_squared(law, clean) > SUCCESS, elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("odebench", help="a file in ODEBench's published format")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    systems = read_odebench(arguments.odebench)
    warm_up()
    print(f"R² > {SUCCESS} of {len(systems)} at {NOISE:.0%} noise, by seed; CPU seconds a fit")
    fitters = {
        "physix.fit": by_physix,
        "least_squares from 1": from_ones,
        "from the truth": from_truth,
    }
    for name, fitter in fitters.items():
        counts = np.zeros(arguments.seeds, dtype=int)
        times = []
        for seed in range(arguments.seeds):
            for system in systems:
                succeeded, cpu_s = score(fitter, system, seed)
                counts[seed] += succeeded
                times.append(cpu_s)
        print(f"{name:22}{counts}  median {np.median(times):.3f}, worst {max(times):.2f}")


if __name__ == "__main__":
    main()
