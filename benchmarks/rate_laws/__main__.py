"""The search on standard rate laws, from one run and from three, against Operon.

python -m benchmarks.rate_laws unseen --methods search operon true-form
python -m benchmarks.rate_laws development --runs 3 --only chemostat --each
"""

import argparse
import time
from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.rate_laws import HALVES, RateLaw, rate_laws
from physix.equations.forms import same_form
from physix.numerics.law import Law
from physix.numerics.trajectory import Trajectory
from physix.search import warm_up
from physix.search.discover import search
from physix.verifier.proposal_to_law import quick_fit

Method = Callable[[RateLaw, Sequence[Trajectory]], Law | None]


def true_form(truth: RateLaw, runs: Sequence[Trajectory]) -> Law:
    """The ceiling: only the constants have to be found, from their true values."""
    equation, params = truth.equation.with_numbers_named()
    return quick_fit(equation, runs, guess=params)


def by_operon(_: RateLaw, runs: Sequence[Trajectory]) -> Law | None:
    from benchmarks.operon import operon  # Needs the bench extra.

    return operon(runs)


METHODS: dict[str, Method] = {
    "search": lambda _, runs: search(runs),
    "operon": by_operon,
    "true-form": true_form,
}


def report(name: str, count: int, options: argparse.Namespace) -> None:
    rows = []
    for truth in (law for law in rate_laws(options.half) if options.only in law.name):
        runs = truth.runs(count, options.noise, options.seed)
        started = time.process_time()
        law = METHODS[name](truth, runs)
        seconds = time.process_time() - started
        found = law and law.equation.filled(law.params)
        predicts = bool(law and truth.predicted_by(law))
        form = bool(found and same_form(found, truth.equation, truth.equation.variables))
        sure = not getattr(law, "doubts", ())
        rows.append((predicts, form, predicts and sure, sure and not predicts, seconds))
        if options.each:
            marks = f"{'predicts' * predicts:8} {'form' * form:4} {'doubt' * (not sure):5}"
            print(f"{marks} {seconds:4.1f} s  {truth.name}: {found and found.text(3)}", flush=True)
    predicting, forms, right_and_sure, wrong_and_sure, seconds = np.sum(rows, axis=0)
    print(
        f"{name}, {count} of 3 runs, {len(rows)} laws: predicts {predicting:.0f} "
        f"({right_and_sure:.0f} with no doubt), true form {forms:.0f}, wrong with no doubt "
        f"{wrong_and_sure:.0f}, mean CPU {seconds / len(rows):.1f} s",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("half", choices=HALVES)
    parser.add_argument("--runs", type=int, nargs="+", choices=(1, 2, 3), default=[1, 3])
    parser.add_argument("--noise", type=float, default=0.01)
    parser.add_argument("--seed", type=int, default=0, help="of the noise")
    parser.add_argument("--only", default="", help="a part of the laws' names")
    parser.add_argument("--each", action="store_true", help="print every law that is found")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["search"])
    options = parser.parse_args()
    warm_up()
    for name in options.methods:
        for count in options.runs:
            report(name, count, options)


if __name__ == "__main__":
    main()
