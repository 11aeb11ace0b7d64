"""The search against PySINDy, on the same data in the same run.

python -m benchmarks.search strogatz_extended.json  # an ODEBench file, at 0 and 5% noise
python -m benchmarks.search generated --noise 0.01 --seeds 1
python -m benchmarks.search generated --noise 0.01 --seeds 1 --laws 15 --samples 1500
"""

import argparse
import time
from collections.abc import Callable

import numpy as np

from benchmarks import sindy
from benchmarks.generated_laws import FIRST_UNSEEN, generated_system
from physix.numerics import Law, Trajectory, fit_trajectories
from physix.problems.odebench import SAMPLES, BenchSystem, read_odebench
from physix.search import search, warm_up

Method = Callable[[BenchSystem, Trajectory], Law | None]


def true_form(system: BenchSystem, run: Trajectory) -> Law:
    """The ceiling: only the constants have to be found, from their true values."""
    equation, params = system.truth.equation, system.truth.params
    if not params:
        equation, params = equation.with_numbers_named()
    return fit_trajectories(equation, [run], guess=params)


METHODS: dict[str, Method] = {
    "PhysiX search": lambda _, run: search([run]),
    "PySINDy": lambda _, run: sindy.plain(run),
    "PySINDy, weak form": lambda _, run: sindy.weak(run),
    "True form, fitted": true_form,
}


def trial(method: Method, system: BenchSystem, run: Trajectory) -> tuple[bool, bool, float]:
    start = time.process_time()
    law = method(system, run)
    elapsed, scores = time.process_time() - start, system.scores(law)
    return scores["predicts"], scores["reconstructs"], elapsed


def report(
    systems: list[BenchSystem], noise: float, seeds: range, samples: int, peers: bool
) -> None:
    print(f"\n{len(systems)} systems, {samples} samples, noise {noise:g}, seeds {list(seeds)}")
    runs = [[(s, s.pose(seed, noise, samples).experiments[0]) for s in systems] for seed in seeds]
    for name, method in list(METHODS.items())[: None if peers else 1]:
        table = np.array([[trial(method, *posed) for posed in row] for row in runs])
        predicts, reconstructs = table[:, :, :2].sum(axis=1).astype(int).T
        times = table[:, :, 2]
        print(
            f"{name:20} predicts {predicts.mean():.1f} {predicts}, "
            f"reconstructs {reconstructs.mean():.1f} {reconstructs}, "
            f"CPU s: median {np.median(times):.2f}, worst {times.max():.1f}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suite", help="'generated', or a file in ODEBench's published format")
    parser.add_argument("--noise", type=float, nargs="+", default=[0.0, 0.05])
    parser.add_argument("--seeds", type=int, default=3, help="of the noise")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--laws", type=int, default=120, help="how many to generate")
    parser.add_argument("--samples", type=int, default=SAMPLES)
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    arguments = parser.parse_args()
    if arguments.suite == "generated":
        systems = [generated_system(FIRST_UNSEEN + i) for i in range(arguments.laws)]
    else:
        systems = read_odebench(arguments.suite)
    warm_up()
    for noise in arguments.noise:
        # Without noise every seed gives the same data.
        seeds = range(
            arguments.first_seed, arguments.first_seed + (arguments.seeds if noise else 1)
        )
        report(systems, noise, seeds, arguments.samples, peers=not arguments.alone)


if __name__ == "__main__":
    main()
