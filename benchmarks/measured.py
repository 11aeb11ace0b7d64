"""`physix discover` on real laboratory files, against their reference fits.

    python benchmarks/measured.py FOLDER [--only PATTERN] [--trials search guess form]

FOLDER holds the files, with manifest.json, laws.json and named.json. `search` is given the listed
columns and window, `guess` no options, and `form` the reference's form. The process is warm.
"""

import argparse
import asyncio
import json
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from physix import InputError
from physix.lab.finding import Finding
from physix.lab.measurements import read_measurements
from physix.lab.options import Options
from physix.lab.pipeline import Progress, find_law
from physix.search import warm_up

MATCH_SLACK = 0.01

# What the listings say in words: the options that pick the reference's rows.
OPTIONS: dict[str, dict[str, Any]] = {
    "silverbox.csv": {"interval": 0.0016384, "time": None},
    "cascaded_tanks.csv": {"interval": 4, "time": None},
    "theoph.csv": {"run": 1},
    "abts_laccase.tsv": {"run": "all"},
    "balls_drop.xls": {"run": 15},
    "kaheman_pendulum.mat": {"run": 1},
    "dspace_motor.mat": {"columns": ["3"], "inputs": ["4"]},
}
# How a form with hidden states meets the measured column.
FORMULAS = {"flu_boarding_school.txt": "; B = I"}
# Model-labelled: the names, or failing a name the equations, that count as the reference's law.
DRY, DRAG = "Oscillation with dry", "Oscillation with (linear and )?quadratic drag"
RELAXATION = "Newton's law|Relaxation|Charging of|Exponential decay, on"
RIGHT = {
    "tracker_massA_ball.txt": DRY,
    "tracker_pendulum_large.csv": "Pendulum with air drag",
    "pendulum_in_water.csv": f"{DRAG}|Pendulum with air drag",
    "phyphox_pendulum.xls": "Damped (oscillation|pendulum)",
    "vernier_cooling.csv": RELAXATION,
    "pasco_cooling.csv": RELAXATION,
    "tektronix_rc.csv": RELAXATION,
    "labview_rlc.csv": "Damped oscillation|Ringing",
    "cassy_pohl_wheel.csv": DRY,
    "sl_pendulum.txt": "Damped pendulum|Pendulum with air drag",
    "coffee_filter.txt": "Fall with",
    "lynx_hare.csv": "Lotka–Volterra predator",
    "bacteria_growth.txt": "Logistic",
    "silverbox.csv": "Driven Duffing",
    "cascaded_tanks.csv": "Two tanks",
    "tclab_step.csv": "Response of second order|Overdamped",
    "wall_heat.csv": "(?!)",
    "theoph.csv": "One compartment, after an oral|Rise and fall",
    "abts_laccase.tsv": "Michaelis–Menten with inactivation",
    "balls_drop.xls": "Fall with air drag",
    "flu_boarding_school.txt": "SIR",
    "horizons_earth.txt": "Kepler",
    "kaheman_pendulum.mat": "Damped pendulum",
    "pasco_dry_friction.csv": DRY,
    "draining_tank.csv": "Torricelli",
    "rhodium_decay.dat": "Two exponentials|Decay of two",
    "hmf_reactions.csv": "Parallel and consecutive",
    "biotek_plate.csv": "Logistic",
    "dspace_motor.mat": "Response of first order(, on|$)",
    "heater_dead_time.csv": "Response of first order with dead time",
    "car_coastdown.csv": "Coast-down",
}


@dataclass(frozen=True)
class Case:
    file: str
    options: dict[str, Any]
    law: str
    match: float


def read_cases(folder: Path) -> Iterator[Case]:
    for listing in ("manifest.json", "laws.json", "named.json"):
        for case in json.loads((folder / listing).read_text(encoding="utf-8")):
            reference, options = case["reference"], {}
            if "columns" in case:
                start, end = case["window"] or (None, None)
                options = {key: case.get(key) or None for key in ("time", "columns", "inputs")}
                options |= {"start": start, "end": end}
            for flag, *values in map(
                str.split, " ".join(case.get("options") or ()).split("--")[1:]
            ):
                name = {"from": "start", "to": "end", "no-inputs": "inputs"}.get(flag, flag)
                options[name] = values[0] if name in ("start", "end") else values
            law = "; ".join(map(" = ".join, reference.get("form", {}).items()))
            law = (law or case.get("equation") or case["law"]) + FORMULAS.get(case["file"], "")
            options |= OPTIONS.get(case["file"], {})
            yield Case(case["file"], options, law, float(np.mean(reference["r2"])))


def pooled_match(finding: Finding) -> float:
    """R² of the variation within runs, over all of them together."""
    runs, name = finding.measurements.experiments, next(iter(finding.measurements.columns))
    pairs = [
        (run.values[name], c.values[name]) for run, c in zip(runs, finding.law.curves, strict=True)
    ]
    return 1 - sum(np.nansum((y - c) ** 2) for y, c in pairs) / sum(
        np.nanvar(y) * len(y) for y, _ in pairs
    )


def trial(folder: Path, case: Case, kind: str) -> tuple[list[str], float | None]:
    """Prints a line, and gives what it counts towards and the seconds to the first answer."""
    given = {} if kind == "guess" else case.options
    options, firsts = Options(**given, equation=case.law if kind == "form" else ""), []
    try:
        read, started = read_measurements(folder / case.file, options), time.perf_counter()
        progress = Progress(on_first=lambda _: firsts.append(time.perf_counter() - started))
        finding = asyncio.run(find_law(read, options, None, progress))
    except InputError as error:
        print(f"{case.file:28} {error}", flush=True)
        return ["failed"], None
    law, seconds = finding.law, time.perf_counter() - started
    match = pooled_match(finding) if finding.measurements.further else law.match
    right = kind == "form" or re.match(RIGHT[case.file], law.name or "")
    outcome = ("right" if right else "wrong") + (", doubted" if finding.doubts else ", no doubt")
    print(
        f"{case.file:28} {outcome:16} R² {match:.4f} ({case.match:.4f}) "
        f"{firsts[0] if firsts else 0:4.1f} {seconds:4.1f} s ",
        finding.title or law.equation.shown(),
        *(f"\n{'':30}{doubt[:110]}" for doubt in finding.doubts),
        flush=True,
    )
    reached = ["R² reached"] if match >= case.match - MATCH_SLACK else []
    return [outcome, *reached], firsts[0] if firsts else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", help="A pattern for the files' names.")
    parser.add_argument("--trials", nargs="+", default=["search", "guess", "form"])
    arguments = parser.parse_args()
    cases = [case for case in read_cases(arguments.folder) if re.search(arguments.only, case.file)]
    warm_up()
    for kind in arguments.trials:
        print(f"{kind}: R² (the reference's), and seconds to the first and to the last answer")
        counted, firsts = zip(*(trial(arguments.folder, c, kind) for c in cases), strict=True)
        totals = Counter(name for names in counted for name in names)
        print(
            f"Of {len(cases)}: " + "; ".join(f"{name}: {n}" for name, n in sorted(totals.items()))
        )
        if any(firsts):
            print(f"The first answer takes a median of {median(filter(None, firsts)):.1f} s.\n")


if __name__ == "__main__":
    main()
