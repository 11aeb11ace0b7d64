"""The search against Operon and PySINDy, on the same data in the same run.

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
from benchmarks.operon import operon
from physix.equations.forms import same_form
from physix.numerics.law import Law
from physix.numerics.trajectory import Trajectory
from physix.problems.odebench import SAMPLES, BenchSystem, read_odebench
from physix.search import warm_up
from physix.search.discover import search
from physix.verifier.proposal_to_law import quick_fit

Method = Callable[[BenchSystem, Trajectory], Law | None]


def true_form(system: BenchSystem, run: Trajectory) -> Law:
    """The ceiling: only the constants have to be found, from their true values."""
    equation, params = system.truth.equation, system.truth.params
    if not params:
        equation, params = equation.with_numbers_named()
    return quick_fit(equation, [run], guess=params)


METHODS: dict[str, Method] = {
    "search": lambda _, run: search([run]),
    "operon": lambda _, run: operon([run]),
    "sindy": lambda _, run: sindy.plain(run),
    "weak-sindy": lambda _, run: sindy.weak(run),
    "true-form": true_form,
}
COUNTS = ("predicts", "true form", "reconstructs", "wrong with no doubt")


def trial(method: Method, system: BenchSystem, run: Trajectory) -> list[float]:
    """Each of `COUNTS`, and then the seconds."""
    start = time.process_time()
    law = method(system, run)
    elapsed, scores, truth = time.process_time() - start, system.scores(law), system.truth
    form = law is not None and same_form(
        law.equation.filled(law.params),
        truth.equation.filled(truth.params),
        truth.equation.variables,
    )
    misleads = not scores["predicts"] and not getattr(law, "doubts", ())
    return [scores["predicts"], form, scores["reconstructs"], misleads, elapsed]


def report(
    systems: list[BenchSystem], noise: float, seeds: range, samples: int, methods: list[str]
) -> None:
    print(f"\n{len(systems)} systems, {samples} samples, noise {noise:g}, seeds {list(seeds)}")
    runs = [[(s, s.pose(seed, noise, samples).experiments[0]) for s in systems] for seed in seeds]
    for name in methods:
        table = np.array([[trial(METHODS[name], *posed) for posed in row] for row in runs])
        counts, times = table[:, :, :-1].sum(axis=1).astype(int).T, table[:, :, -1]
        figures = (f"{what} {n.mean():.1f} {n}" for what, n in zip(COUNTS, counts, strict=True))
        print(
            f"{name:10} {', '.join(figures)}, "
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
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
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
        report(systems, noise, seeds, arguments.samples, arguments.methods)


if __name__ == "__main__":
    main()
