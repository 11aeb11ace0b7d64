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


def clocks() -> np.ndarray:
    """The wall clock, and the CPU seconds of all finished child processes."""
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return np.array([time.perf_counter(), used.ru_utime + used.ru_stime])


def seconds(arguments: list[str], cache: str) -> np.ndarray:
    """The wall and CPU seconds of a fresh interpreter, which keeps compiled kernels in `cache`."""
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    start = clocks()
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return clocks() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="for each side")
    repeats = parser.parse_args().repeats
    timings: dict[str, list[np.ndarray]] = {"import gradio": [], "first run": [], "second run": []}
    for seed in range(repeats):
        run = ["-m", "physix", "run", "--seed", str(seed)]
        with tempfile.TemporaryDirectory() as cache:
            timings["import gradio"].append(seconds(["-c", "import gradio"], cache))
            timings["first run"].append(seconds(run, cache))
            timings["second run"].append(seconds(run, cache))

    print(f"Medians of {repeats}: seconds on the clock and of CPU, and as multiples of the first")
    gradio_wall, gradio_cpu = np.median(timings["import gradio"], axis=0)
    for name, times in timings.items():
        wall, cpu = np.median(times, axis=0)
        print(f"{name:15}{wall:6.1f}{cpu:6.1f}{wall / gradio_wall:8.2f}{cpu / gradio_cpu:6.2f}")


if __name__ == "__main__":
    main()
