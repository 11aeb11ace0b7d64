"""`physix discover` against a SciPy script that is told the form, each as a whole process.

python -m benchmarks.lab_speed
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

import physix

SCRIPT = Path(__file__).with_name("scipy_script.py")
LOGISTIC = "x' = r*x*(1 - x/K)"
NOISE = 0.01
WIDEST = 1999
Case = tuple[Sequence[str], Sequence[str]]
"""The arguments of `physix discover`, and those of the script."""


def curve(form: str, t: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A noisy curve of that form, with constants of its own."""
    a, b, c = rng.uniform(0.7, 1.4, 3)
    law, constants, start = {
        "cooling": ("x' = -k*(x - room)", {"k": 0.3 * a, "room": 20 * b}, {"x": 80 * c}),
        "logistic": (LOGISTIC, {"r": a, "K": b}, {"x": 0.03 * c}),
        "spring": ("x'' = -k*x - c*vx", {"k": 9 * a, "c": 0.3 * b}, {"x": c, "vx": 0}),
    }[form]
    clean = physix.simulate(law, constants, start, t).values["x"]
    return rng.normal(clean, NOISE * clean.std())


def write(path: Path, columns: Mapping[str, np.ndarray]) -> str:
    table = np.column_stack([*columns.values()])
    np.savetxt(path, table, "%.6g", ",", header=",".join(columns), comments="")
    return str(path)


def cases(folder: Path, rng: np.random.Generator) -> dict[str, Case]:
    found: dict[str, Case] = {}
    t = np.linspace(0, 12, 200)
    for form in ("cooling", "logistic", "spring"):
        file = write(folder / f"{form}.csv", {"t": t, "x": curve(form, t, rng)})
        found[f"One curve: {form}"] = [file], [file, form]

    t = np.linspace(0, 12, 97)
    wells = [f"{row}{column}" for row in "ABCDEFGH" for column in range(1, 13)]
    plate = {well: curve("logistic", t, rng) for well in wells}
    file = write(folder / "plate.csv", {"t": t, **plate})
    typed = ["--equation", LOGISTIC, "--run", "all", "--per-run", "all"]
    found["A plate of 96 wells"] = [file, *typed], [file, "logistic"]

    wide = {f"c{number}": curve("logistic", t, rng) for number in range(1, WIDEST)}
    file = write(folder / "wide.csv", {"t": t, **wide})
    alone = write(folder / "alone.csv", {"t": t, "c7": wide["c7"]})
    typed = ["--equation", LOGISTIC, "--columns", "c7"]
    found[f"One of {WIDEST:,} columns"] = [file, *typed], [alone, "logistic"]
    return found


def seconds(command: Sequence[str]) -> np.ndarray:
    """Of CPU, and on the clock."""

    def now() -> np.ndarray:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([used.ru_utime + used.ru_stime, time.perf_counter()])

    start = now()
    subprocess.run([sys.executable, *command], check=True, capture_output=True)
    return now() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3], help="of the files")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the files")
    arguments = parser.parse_args()

    timings: dict[str, list[np.ndarray]] = {}
    for seed in arguments.seeds:
        with tempfile.TemporaryDirectory() as folder:
            posed = cases(arguments.keep or Path(folder), np.random.default_rng(seed))
            for name, (ours, theirs) in posed.items():
                both = seconds(["-m", "physix", "discover", *ours]), seconds([str(SCRIPT), *theirs])
                timings.setdefault(name, []).append(np.concatenate(both))

    print("| Job | PhysiX, CPU | Script, CPU | Ratio | Ratio on the clock |\n|---|---|---|---|---|")
    for name, rows in timings.items():
        cpu, clock, peer_cpu, peer_clock = np.median(rows, axis=0)
        ratios = f"{cpu / peer_cpu:.2f} | {clock / peer_clock:.2f}"
        print(f"| {name} | {cpu:.2f} s | {peer_cpu:.2f} s | {ratios} |")


if __name__ == "__main__":
    main()
