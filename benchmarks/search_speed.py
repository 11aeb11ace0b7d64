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


def posed(count: int, every: int) -> list[Data]:
    runs = (law.runs(count, 0.01, 0) for law in rate_laws("development")[::every])
    return [([run.t for run in each], [dict(run.values) for run in each]) for each in runs]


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
    """The seconds until the last of them ends."""

    def search(_: int) -> None:
        os.sched_setaffinity(0, cores)
        physix.discover(*problem)

    started = time.perf_counter()
    with ThreadPoolExecutor(searches) as threads:
        list(threads.map(search, range(searches)))
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--peer", type=Path, help="another checkout of PhysiX")
    parser.add_argument("--every", type=int, default=4, help="take every so many laws")
    options = parser.parse_args()
    for count in (1, 3) if options.peer else ():
        problems = posed(count, options.every)
        ours, theirs = (
            mean_seconds(p, problems) for p in (Path(__file__).parents[1], options.peer)
        )
        print(
            f"{len(problems)} laws, {count} of 3 runs: a mean of {ours:.2f} s against "
            f"{theirs:.2f} s, {ours / theirs:.2f} times as long",
            flush=True,
        )
    warm_up(second_search=True)
    first, second, *_ = sorted(os.sched_getaffinity(0))
    problems = posed(3, options.every)
    at_once(problems[0], 2, {first, second})
    times = [(at_once(p, 1, {first}), at_once(p, 2, {first, second})) for p in problems]
    one, two = np.mean(times, axis=0)
    print(f"One search on one core: {one:.2f} s. Two on two: {two:.2f} s, {two / one:.2f} times")


if __name__ == "__main__":
    main()
