"""Reading long recordings, beside pandas told the format: `python benchmarks/reading.py [KIND...]`.

Each read has a process of its own, so that its peak memory can be told. Linux only.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from physix.lab.measuring.reading import measure
from physix.tables.document import open_file


def recording(rows: int, channels: int = 1, dated: bool = False) -> pd.DataFrame:
    t, rng = np.arange(rows) / 1000, np.random.default_rng(0)
    curves = (np.exp(-t / 400) * np.cos((6 + n) * t) for n in range(channels))
    columns = {f"θ{n} (rad)": rng.normal(x, 0.01).round(5) for n, x in enumerate(curves, 1)}
    time = {"Date": pd.date_range("2024", periods=rows, freq="s")} if dated else {"Time (s)": t}
    return pd.DataFrame(time | columns)


REPEATS = 3
# The file's suffix, and its recording.
KINDS = {
    "plain": ("csv", {"rows": 1_000_000}),
    "dated": ("csv", {"rows": 1_000_000, "dated": True}),
    "large": ("csv", {"rows": 1_720_000, "channels": 5}),
    "workbook": ("xlsx", {"rows": 200_000}),
}


def write(kind: str, path: Path) -> None:
    table = recording(**KINDS[kind][1])
    (table.to_csv if path.suffix == ".csv" else table.to_excel)(path, index=False)


def peak() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def ours(path: Path) -> tuple[float, float, int, int]:
    """CPU seconds, and the peak of added memory: once it is read, and once it is thinned."""
    started, before = time.process_time(), peak()
    document = open_file(path)
    seconds, read = time.process_time() - started, peak()
    measure(document)
    return seconds, time.process_time() - started, read - before, peak() - before


def theirs(path: Path) -> tuple[float, int]:
    started, before = time.process_time(), peak()
    if path.suffix == ".csv":
        pd.read_csv(path, parse_dates=[0] if path.stem == "dated" else None)
    else:
        pd.read_excel(path, engine="calamine")
    return time.process_time() - started, peak() - before


def compare(kind: str, folder: str, pool: ProcessPoolExecutor) -> None:
    suffix, shape = KINDS[kind]
    path = Path(folder, f"{kind}.{suffix}")
    pool.submit(write, kind, path).result()
    cpu, all_cpu, read, thinned = min(pool.submit(ours, path).result() for _ in range(REPEATS))
    peer_cpu, peer_read = min(pool.submit(theirs, path).result() for _ in range(REPEATS))
    size = path.stat().st_size
    print(
        f"{kind:9} {shape['rows']:9,} {size / 1e6:4.0f} {cpu:6.2f} {cpu / peer_cpu:9.1f} "
        f"{all_cpu:9.1f} {read / size:6.1f} {thinned / size:8.1f} {peer_read / size:7.1f}"
    )


def main(kinds: list[str]) -> None:
    print("CPU seconds to read, and to the thinned run. Then peak memory over the file's size.")
    print("kind           rows   MB   read  x pandas   thinned   read  thinned  pandas")
    pool = ProcessPoolExecutor(1, max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, pool:
        for kind in kinds:
            compare(kind, folder, pool)


if __name__ == "__main__":
    main(sys.argv[1:] or [*KINDS])
