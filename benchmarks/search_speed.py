"""How long a hard search takes: beside another checkout's, and beside a second search.

python -m benchmarks.search_speed --peer ../physix-0.1  # needs Linux and two idle cores
"""

import argparse
import os
import pickle
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import physix
from benchmarks.rate_laws import rate_laws
from physix.search import warm_up

Data = tuple[list[np.ndarray], list[dict[str, np.ndarray]]]
"""The arguments of `physix.discover`: the times and the values of each run."""

# Each checkout runs this in a process of its own. The first search only compiles.
_TIMER = """
import pickle, sys, time, physix
problems = pickle.load(sys.stdin.buffer)
physix.discover(*problems[0])
started = time.perf_counter()
for problem in problems:
    physix.discover(*problem)
print((time.perf_counter() - started) / len(problems))
"""


def posed(n_runs: int, every: int) -> list[Data]:
    """Data with 1% noise, for one in `every` of the rate laws."""
    problems = []
    for law in rate_laws("development")[::every]:
        runs = law.runs(n_runs, 0.01, 0)
        problems.append(([run.t for run in runs], [dict(run.values) for run in runs]))
    return problems


def mean_seconds(checkout: Path, problems: list[Data]) -> float:
    timer = subprocess.run(
        [sys.executable, "-c", _TIMER],
        input=pickle.dumps(problems),
        stdout=subprocess.PIPE,
        cwd=checkout,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        check=True,
    )
    return float(timer.stdout)


def at_once(problem: Data, searches: int, cores: set[int]) -> float:
    """Start that many searches on threads, and return the seconds until the last one ends."""

    def search(_: int) -> None:
        os.sched_setaffinity(0, cores)
        physix.discover(*problem)

    started = time.perf_counter()
    with ThreadPoolExecutor(searches) as threads:
        list(threads.map(search, range(searches)))
    return time.perf_counter() - started


def compare_with_peer(peer: Path, every: int) -> None:
    for n_runs in (1, 3):
        problems = posed(n_runs, every)
        ours = mean_seconds(Path(__file__).parents[1], problems)
        theirs = mean_seconds(peer, problems)
        print(
            f"{len(problems)} laws, {n_runs} of 3 runs: a mean of {ours:.2f} s against "
            f"{theirs:.2f} s, {ours / theirs:.2f} times as long",
            flush=True,
        )


def compare_one_with_two(every: int) -> None:
    warm_up(second_search=True)
    cores = sorted(os.sched_getaffinity(0))
    one_core = {cores[0]}
    two_cores = {cores[0], cores[1]}
    problems = posed(3, every)
    at_once(problems[0], 2, two_cores)  # To warm up.
    alone = []
    together = []
    for problem in problems:
        alone.append(at_once(problem, 1, one_core))
        together.append(at_once(problem, 2, two_cores))
    one = np.mean(alone)
    two = np.mean(together)
    print(f"One search on one core: {one:.2f} s. Two on two: {two:.2f} s, {two / one:.2f} times")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peer", type=Path, help="another checkout of PhysiX")
    parser.add_argument("--every", type=int, default=4, help="take every so many laws")
    options = parser.parse_args()
    if options.peer:
        compare_with_peer(options.peer, options.every)
    compare_one_with_two(options.every)


if __name__ == "__main__":
    main()
