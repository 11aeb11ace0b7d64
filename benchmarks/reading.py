"""Reading long recordings, beside pandas told the format: `python benchmarks/reading.py [KIND...]`.

Each read has a process of its own, so that its peak memory can be told. Linux only.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from physix.lab.measuring import measure
from physix.tables import open_file


def recording(rows: int, channels: int = 1, dated: bool = False) -> pd.DataFrame:
    t, rng = np.arange(rows) / 1000, np.random.default_rng(0)
    curves = (np.exp(-t / 400) * np.cos((6 + n) * t) for n in range(channels))
    columns = {f"θ{n} (rad)": rng.normal(x, 0.01).round(5) for n, x in enumerate(curves, 1)}
    time = {"Date": pd.date_range("2024", periods=rows, freq="s")} if dated else {"Time (s)": t}
    return pd.DataFrame(time | columns)


# The file's suffix, and its recording.
KINDS = {
    "plain": ("csv", {"rows": 1_000_000}),
    "dated": ("csv", {"rows": 1_000_000, "dated": True}),
    "large": ("csv", {"rows": 1_720_000, "channels": 5}),
    "workbook": ("xlsx", {"rows": 1_000_000}),
}


def write(kind: str, path: Path) -> None:
    table = recording(**KINDS[kind][1])
    (table.to_csv if path.suffix == ".csv" else table.to_excel)(path, index=False)


def ours(path: Path) -> None:
    measure(open_file(path))


def theirs(path: Path) -> None:
    if path.suffix == ".csv":
        pd.read_csv(path, parse_dates=[0] if path.stem == "dated" else None)
    else:
        pd.read_excel(path, engine="calamine")


def cost(read: Callable[[Path], None], path: Path) -> tuple[float, float]:
    """CPU seconds, and the peak of memory that it added over the size of the file."""
    started, before = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    read(path)
    added = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    return time.process_time() - started, added / path.stat().st_size


def main(kinds: list[str]) -> None:
    print("From the file to the thinned run. pandas only parses.")
    print("kind           rows   MB  CPU s  x pandas  peak/size  pandas")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, max_tasks_per_child=1) as pool,
    ):
        for kind in kinds:
            suffix, shape = KINDS[kind]
            path = Path(folder, f"{kind}.{suffix}")
            pool.submit(write, kind, path).result()
            (cpu, peak), (peer_cpu, peer_peak) = pool.map(cost, (ours, theirs), (path, path))
            print(
                f"{kind:9} {shape['rows']:9,} {path.stat().st_size / 1e6:4.0f} {cpu:6.1f} "
                f"{cpu / peer_cpu:9.1f} {peak:10.1f} {peer_peak:7.1f}"
            )


if __name__ == "__main__":
    main(sys.argv[1:] or [*KINDS])
