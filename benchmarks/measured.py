"""`physix discover` on real laboratory files, against their reference fits.

    python benchmarks/measured.py FOLDER

FOLDER holds the files and a manifest.json with each one's columns, window, row count and reference.
Each file is run twice, as a process of its own: with the manifest's options, and with none.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean
from typing import Any

MATCH_SLACK, EXTRA_CONSTANTS, TIME_LIMIT_S = 0.02, 2, 20


def manifest_options(case: dict[str, Any]) -> list[str]:
    options = ["--time", str(case["time"]), "--columns", *map(str, case["columns"])]
    if case["window"]:
        options += ["--from", repr(case["window"][0]), "--to", repr(case["window"][1])]
    return options


def cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def trial(folder: Path, case: dict[str, Any], options: list[str]) -> tuple[bool, bool]:
    """Prints a line, and says whether the rows were right and whether the law met its target."""
    command = [sys.executable, "-m", "physix", "discover", str(folder / case["file"]), "--json"]
    started, used = time.perf_counter(), cpu_s()
    done = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
    wall_s, used = time.perf_counter() - started, cpu_s() - used
    if done.returncode:
        print(f"{case['file']:28} {done.stderr.strip().splitlines()[-1]}")
        return False, False
    found, reference = json.loads(done.stdout), case["reference"]
    law, wanted = found["law"], fmean(reference["r2"])
    reached = (
        law["match"] >= wanted - MATCH_SLACK
        and len(law["params"]) <= len(reference["params"]) + EXTRA_CONSTANTS
        and wall_s <= TIME_LIMIT_S
    )
    verdict = "cannot tell" if found["cannot_tell"] else found["verdict"]["label"]
    print(
        f"{case['file']:28} {'ok  ' if reached else 'MISS'} R² {law['match']:.4f} ({wanted:.4f})  "
        f"constants {len(law['params'])} ({len(reference['params'])})  "
        f"{wall_s:4.1f} s ({used:4.1f} CPU)  {verdict:11}  {law['equation']}",
        flush=True,
    )
    return found["rows"] == case["rows"], reached


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    cases = json.loads((folder / "manifest.json").read_text(encoding="utf-8"))
    subprocess.run([sys.executable, "-c", "import physix.search as s; s.warm_up()"], check=True)
    for title, options in (
        ("The manifest's options", manifest_options),
        ("No options", lambda _: []),
    ):
        print(f"{title} (the reference in brackets)")
        read, reached = map(sum, zip(*(trial(folder, c, options(c)) for c in cases), strict=True))
        print(f"Rows right: {read} of {len(cases)}. Target reached: {reached} of {len(cases)}.\n")


if __name__ == "__main__":
    main()
