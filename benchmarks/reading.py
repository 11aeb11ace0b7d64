"""Reading long recordings, beside pandas told the format: `python benchmarks/reading.py [KIND...]`.

Each read has a process of its own, so that its peak memory can be measured. Linux only.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from physix.lab.measuring.reading import measure
from physix.tables.document import open_file

REPEATS = 3


class Kind(NamedTuple):
    suffix: str
    rows: int
    channels: int = 1
    dated: bool = False
    """Whether its times are dates, and not seconds."""


KINDS = {
    "plain": Kind("csv", 1_000_000),
    "dated": Kind("csv", 1_000_000, dated=True),
    "large": Kind("csv", 1_720_000, channels=5),
    "workbook": Kind("xlsx", 200_000),
}


class Cost(NamedTuple):
    cpu_s: float
    peak_bytes: int

    @classmethod
    def so_far(cls) -> "Cost":
        """Of this process."""
        return cls(time.process_time(), 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)

    @classmethod
    def since(cls, start: "Cost") -> "Cost":
        now = cls.so_far()
        return cls(now.cpu_s - start.cpu_s, now.peak_bytes - start.peak_bytes)


def recording(kind: Kind) -> pd.DataFrame:
    """A noisy damped oscillation in each channel."""
    t = np.arange(kind.rows) / 1000
    rng = np.random.default_rng(0)
    if kind.dated:
        columns = {"Date": pd.date_range("2024", periods=kind.rows, freq="s")}
    else:
        columns = {"Time (s)": t}
    for channel in range(kind.channels):
        curve = np.exp(-t / 400) * np.cos((6 + channel) * t)
        columns[f"θ{channel + 1} (rad)"] = rng.normal(curve, 0.01).round(5)
    return pd.DataFrame(columns)


def write(kind: Kind, path: Path) -> None:
    table = recording(kind)
    if kind.suffix == "csv":
        table.to_csv(path, index=False)
    else:
        table.to_excel(path, index=False)


def by_physix(path: Path) -> tuple[Cost, Cost]:
    """The cost until the file is read, and until it is also thinned to a run."""
    start = Cost.so_far()
    document = open_file(path)
    read = Cost.since(start)
    measure(document)
    return read, Cost.since(start)


def by_pandas(kind: Kind, path: Path) -> Cost:
    start = Cost.so_far()
    if kind.suffix == "csv":
        pd.read_csv(path, parse_dates=[0] if kind.dated else None)
    else:
        pd.read_excel(path, engine="calamine")
    return Cost.since(start)


def compare(name: str, folder: str, pool: ProcessPoolExecutor) -> None:
    """Print a row of the table, from the quickest repeat of each side."""
    kind = KINDS[name]
    path = Path(folder, f"{name}.{kind.suffix}")
    pool.submit(write, kind, path).result()
    read, thinned = min(pool.submit(by_physix, path).result() for _ in range(REPEATS))
    peer = min(pool.submit(by_pandas, kind, path).result() for _ in range(REPEATS))
    size = path.stat().st_size
    print(
        f"{name:9} {kind.rows:9,} {size / 1e6:4.0f} "
        f"{read.cpu_s:6.2f} {read.cpu_s / peer.cpu_s:9.1f} {thinned.cpu_s:9.1f} "
        f"{read.peak_bytes / size:6.1f} {thinned.peak_bytes / size:8.1f} "
        f"{peer.peak_bytes / size:7.1f}"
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
