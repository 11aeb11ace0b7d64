"""The first `physix run` with nothing compiled, against `import gradio`.

python -m benchmarks.cold_start
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time

import numpy as np


def seconds(arguments: list[str], cache: str) -> tuple[float, float]:
    """On the clock and of CPU, for a fresh interpreter that keeps its kernels in `cache`."""

    def now() -> np.ndarray:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.perf_counter(), used.ru_utime + used.ru_stime])

    start, environment = now(), os.environ | {"NUMBA_CACHE_DIR": cache}
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return tuple(now() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="for each side")
    repeats, table = parser.parse_args().repeats, []
    for seed in range(repeats):
        with tempfile.TemporaryDirectory() as cache:
            run = ["-m", "physix", "run", "--seed", str(seed)]
            table.append([seconds(each, cache) for each in (["-c", "import gradio"], run, run)])
    medians = np.median(table, axis=0)
    print(f"Medians of {repeats}: seconds on the clock and of CPU, and as multiples of the first")
    for name, times in zip(("import gradio", "first run", "second run"), medians, strict=True):
        print("{:15}{:6.1f}{:6.1f}{:8.2f}{:6.2f}".format(name, *times, *times / medians[0]))


if __name__ == "__main__":
    main()
