"""`physix discover` on real laboratory files, against their reference fits.

    python benchmarks/measured.py FOLDER [--only TEXT] [--trials search guess form]

FOLDER holds the files, a manifest.json and a laws.json. Each trial is a process of its own:
`search` has the listed columns and window, `guess` no options, and `form` the reference's form.
"""

import argparse
import csv
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from physix.equations.equation import Equation, rate_name
from physix.equations.forms import same_form
from physix.equations.reader import read_equation
from physix.equations.tree import Name

MATCH_SLACK, TIME_LIMIT_S = 0.01, 60

# What laws.json says in words: the options that pick the reference's rows.
OPTIONS = {
    "silverbox.csv": ["--interval", "0.0016384"],
    "cascaded_tanks.csv": ["--interval", "4"],
    "theoph.csv": ["--run", "1"],
    "abts_laccase.tsv": ["--run", "all"],
    "balls_drop.xls": ["--run", "15"],
    "kaheman_pendulum.mat": ["--run", "1"],
}
# How a form with hidden states meets the measured column.
FORMULAS = {"flu_boarding_school.txt": "; B = I"}
# Model-labelled: laws in the measured columns alone that a physicist would take for the reference.
EQUIVALENTS = {
    "flu_boarding_school.txt": ["x'' = x'**2/x - b*x*x' - c*x**2"],
    # Its input never changes, and so stands in for the room's temperature.
    "tclab_step.csv": ["x'' = -k*x - c*x' + a*Q1"],
    "sl_pendulum.txt": ["x'' = -k*sin(x) - q*x'*abs(x')"],
    "coffee_filter.txt": ["x'' = -g - b*x'"],
}
POOLED = ("abts_laccase.tsv",)


@dataclass(frozen=True)
class Case:
    file: str
    options: list[str]
    law: str
    inputs: list[str]
    match: float
    rows: int | None
    """Listed only for the files that need no option."""


def read_cases(folder: Path) -> Iterator[Case]:
    for listing in ("manifest.json", "laws.json"):
        for case in json.loads((folder / listing).read_text(encoding="utf-8")):
            options, reference = OPTIONS.get(case["file"], []), case["reference"]
            options = [*options, "--columns", *map(str, case["columns"])]
            if "--interval" not in options:
                options += ["--time", str(case["time"])]
            if inputs := [str(column) for column in case.get("inputs", ())]:
                options += ["--inputs", *inputs]
            if case["window"]:
                options += ["--from", repr(case["window"][0]), "--to", repr(case["window"][1])]
            law = case.get("law") or "; ".join(map(" = ".join, reference["form"].items()))
            match = float(np.mean(reference["r2"]))
            yield Case(case["file"], options, law, inputs, match, case.get("rows"))


def accepted(case: Case, columns: list[str], inputs: list[str]) -> Iterator[Equation]:
    """The reference and its equivalents in these symbols, about zero or any other level."""
    # The manifest writes the level as c, and dry friction as a steep tanh.
    bare = re.sub(r"(?<=\(x)-c(?=\))| \+ o$", "", case.law).replace("tanh(v/0.001)", "sign(v)")
    for text in (bare, *EQUIVALENTS.get(case.file, ())):
        law = read_equation(text, inputs=[u for u in case.inputs if u.isidentifier()])
        positions = [x for x in law.variables if x not in law.rate_of.values()]
        if len(positions) != len(columns):
            continue
        for order in (columns, columns[::-1]):
            names = dict(zip(positions, order, strict=True))
            names |= {rate: rate_name(names[x]) for x, rate in law.rate_of.items()}
            names |= dict(zip(law.inputs, inputs, strict=False))
            values = {c: 1.3 + 0.17 * i for i, c in enumerate(law.constants)}
            plain = law.filled(values).rename(names)
            yield plain
            yield plain.substitute({x: Name(x) - 0.37 for x in columns})
            if len(columns) == 1:
                yield replace(plain, rates=(*plain.rates[:-1], plain.rates[-1] + 0.37))


def is_right(case: Case, found: dict[str, Any]) -> bool:
    law, columns, inputs = found["law"], list(found["columns"]), list(found["inputs"])
    equation = read_equation(law["equation"], None, law["params"], inputs).filled(law["params"])
    return any(same_form(equation, form, ()) for form in accepted(case, columns, inputs))


def pooled_match(predictions: Path) -> float:
    """R² of the variation within runs, over all of them together."""
    _, *rows = csv.reader(predictions.read_text(encoding="utf-8").splitlines())
    run, _, measured, _, residual = np.array(rows, float).T
    within = sum(measured[run == number].var() * (run == number).sum() for number in set(run))
    return float(1 - residual @ residual / within)


def cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def trial(folder: Path, case: Case, kind: str) -> tuple[list[str], float]:
    """Prints a line, and gives what it counts towards and its wall time."""
    command = [sys.executable, "-m", "physix", "discover", str(folder / case.file), "--json"]
    command += case.options if kind != "guess" else []
    command += ["--equation", case.law + FORMULAS.get(case.file, "")] if kind == "form" else []
    with tempfile.TemporaryDirectory() as exports:
        command += ["--export", exports] if case.file in POOLED else []
        started, used = time.perf_counter(), cpu_s()
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        wall_s, used = time.perf_counter() - started, cpu_s() - used
        if done.returncode:
            print(f"{case.file:28} {done.stderr.strip().splitlines()[-1]}", flush=True)
            return ["failed"], wall_s
        found = json.loads(done.stdout)
        match = found["law"]["match"]
        if case.file in POOLED:
            match = pooled_match(Path(exports) / "predictions.csv")
    doubted = bool(found["doubts"] or found["cannot_tell"])
    right = kind == "form" or is_right(case, found)
    outcome = ("right" if right else "wrong") + (", doubted" if doubted else ", no doubt")
    print(
        f"{case.file:28} {outcome:16} R² {match:.4f} ({case.match:.4f})  "
        f"{wall_s:4.1f} s ({used:4.1f} CPU)  {found['law']['equation']}",
        flush=True,
    )
    counts = {
        outcome: True,
        "R² reached": match >= case.match - MATCH_SLACK,
        "rows misread": case.rows not in (None, found["rows"]),
        "too slow": wall_s > TIME_LIMIT_S,
    }
    return [name for name, met in counts.items() if met], wall_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="A pattern for the files' names.")
    parser.add_argument("--trials", nargs="+", default=["search", "guess", "form"])
    arguments = parser.parse_args()
    cases = [case for case in read_cases(arguments.folder) if re.search(arguments.only, case.file)]
    simple, rich = ([c for c in cases if (c.rows is None) == side] for side in (False, True))
    subprocess.run([sys.executable, "-c", "import physix.search as s; s.warm_up()"], check=True)
    for listing, kind, chosen in (
        ("manifest.json", "search", simple),
        ("manifest.json", "guess", simple),
        ("laws.json", "form", rich),
        ("laws.json", "search", rich),
    ):
        if chosen and kind in arguments.trials:
            print(f"{listing}, {kind} (the reference's R² in brackets)")
            counted, times = zip(*(trial(arguments.folder, c, kind) for c in chosen), strict=True)
            totals = Counter(name for names in counted for name in names)
            summary = "; ".join(f"{name}: {count}" for name, count in sorted(totals.items()))
            print(f"Of {len(chosen)}: {summary}.")
            print(f"Mean {fmean(times):.1f} s, and at most {max(times):.1f} s.\n")


if __name__ == "__main__":
    main()
