"""Reading a long recording, against pandas told the format: `python benchmarks/reading.py`."""

import io
import time
from collections.abc import Callable

import numpy as np
import openpyxl
import pandas as pd

from physix.lab.measuring import measure
from physix.tables import open_bytes

ROWS = 1_000_000


def cpu_s(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def workbook(table: pd.DataFrame) -> bytes:
    book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet()
    for row in (table.columns.tolist(), *table.to_numpy().tolist()):
        sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def compare(kind: str, data: bytes, peer: Callable[[io.BytesIO], object]) -> None:
    ours = cpu_s(lambda: measure(open_bytes(data, kind)))
    theirs = cpu_s(lambda: peer(io.BytesIO(data)))
    print(
        f"{kind:5} {len(data) / 1e6:3.0f} MB  {ours:5.1f} s CPU, {ours / theirs:.1f} times pandas"
    )


def main() -> None:
    t = np.arange(ROWS) / 1000
    x = np.random.default_rng(0).normal(np.exp(-t / 400) * np.cos(6 * t), 0.01)
    table = pd.DataFrame({"Time (s)": t, "Position (m)": x.round(5)})
    print(f"{ROWS:,} rows, from bytes to the thinned trajectory")
    compare("CSV", table.to_csv(index=False).encode(), pd.read_csv)
    compare("xlsx", workbook(table), lambda file: pd.read_excel(file, engine="calamine"))


if __name__ == "__main__":
    main()
