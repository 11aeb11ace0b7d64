"""`physix discover` on real laboratory files, against their reference fits.

    python benchmarks/measured.py FOLDER [--only PATTERN] [--trials search guess form]

FOLDER holds the files, with manifest.json, laws.json and named.json. `search` is given the listed
columns and window, `guess` no options, and `form` the reference's form. The process is warm.
Each file is fitted with no field, and then ranked again under its own, which is what is judged.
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
from physix.lab.discover_options import Options
from physix.lab.finding import Finding
from physix.lab.measuring.reading import read_measurements
from physix.lab.pipeline import Progress, find_law
from physix.lab.revising import reranked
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
# Model-labelled: each file's field, and the ids that count as the reference's law.
DRY = ("spring_dry_friction", "spring_mixed_friction", "pendulum_dry_friction")
SWING = ("damped_pendulum", "pendulum_air_drag")
RELAXATION = ("newton_cooling", "relaxation", "capacitor_charging")
FALL = ("fall_quadratic_drag", "fall_linear_drag")
RIGHT: dict[str, tuple[str, tuple[str, ...]]] = {
    "tracker_massA_ball.txt": ("mechanics", DRY),
    "tracker_pendulum_large.csv": ("mechanics", ("pendulum_air_drag",)),
    "pendulum_in_water.csv": (
        "mechanics",
        ("spring_air_drag", "spring_mixed_drag", "pendulum_air_drag"),
    ),
    "phyphox_pendulum.xls": ("mechanics", ("damped_oscillation", "damped_pendulum")),
    "vernier_cooling.csv": ("heat", RELAXATION),
    "pasco_cooling.csv": ("heat", RELAXATION),
    "tektronix_rc.csv": ("circuits", RELAXATION),
    "labview_rlc.csv": ("circuits", ("damped_oscillation", "rlc_ringing")),
    "cassy_pohl_wheel.csv": ("mechanics", DRY),
    "sl_pendulum.txt": ("mechanics", SWING),
    "coffee_filter.txt": ("mechanics", FALL),
    "lynx_hare.csv": ("populations", ("predator_prey",)),
    "bacteria_growth.txt": ("growth", ("logistic",)),
    "silverbox.csv": ("process control", ("second_order_response",)),
    "cascaded_tanks.csv": ("fluids", ("pumped_tank",)),
    "tclab_step.csv": ("process control", ("second_order_response", "overdamped")),
    "wall_heat.csv": ("heat", ()),
    "theoph.csv": ("pharmacokinetics", ("oral_dose", "intermediate")),
    "abts_laccase.tsv": ("enzyme kinetics", ("michaelis_menten", "michaelis_menten_product")),
    "balls_drop.xls": ("mechanics", ("fall_quadratic_drag",)),
    "flu_boarding_school.txt": ("epidemics", ("sir_infected",)),
    "horizons_earth.txt": ("mechanics", ("kepler_orbit",)),
    "kaheman_pendulum.mat": ("mechanics", ("damped_pendulum",)),
    "pasco_dry_friction.csv": ("mechanics", DRY),
    "draining_tank.csv": ("fluids", ("torricelli",)),
    "rhodium_decay.dat": ("radioactivity", ("two_exponentials", "two_isotopes")),
    "hmf_reactions.csv": ("chemical kinetics", ("parallel_reactions",)),
    "biotek_plate.csv": ("growth", ("logistic",)),
    "dspace_motor.mat": ("process control", ("first_order_response",)),
    "heater_dead_time.csv": ("process control", ("first_order_response",)),
    "car_coastdown.csv": ("mechanics", ("coast_down",)),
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
    law, seconds = finding.discovery, time.perf_counter() - started
    match = pooled_match(finding) if finding.measurements.further_runs else law.match
    field, right = RIGHT[case.file]
    counts = ["R² reached"] if match >= case.match - MATCH_SLACK else []
    if kind != "form":
        if {law.id, *(rival.id for rival in law.rivals[:2])} & {*right}:
            counts.append("among the first three with no field")
        finding = reranked(finding, field)
    is_right = kind == "form" or finding.discovery.id in right
    outcome = ("right" if is_right else "wrong") + (", doubted" if finding.doubts else ", no doubt")
    print(
        f"{case.file:28} {outcome:16} {finding.discovery.probability:4.0%} "
        f"R² {match:.4f} ({case.match:.4f}) {firsts[0] if firsts else 0:4.1f} {seconds:4.1f} s ",
        finding.title or finding.law.equation.shown(),
        *(f"\n{'':30}{doubt[:110]}" for doubt in finding.doubts),
        flush=True,
    )
    return [outcome, *counts], firsts[0] if firsts else None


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
