"""Draws a suite from the generator, and prints it in the format of presets/systems.toml.

    python -m benchmarks.freeze_suite physix1 > presets/physix-1.toml

No player is consulted. A released suite is never drawn again: a new one takes a new name.
"""

import json
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count, cycle
from typing import Any

import numpy as np

from physix.numerics.quick_fit import fit_trajectories
from physix.problems.alterations import PLAIN, RARE, THRESHOLDS, TermList, alterations
from physix.problems.catalogue import GENERATED, SUITES
from physix.problems.generator import Draw, Family, first_fair, in_noises
from physix.problems.problem import DEFAULT_NOISE, with_noise

PROBLEMS = {1: 40, 2: 30, 3: 30}
# How far behind the true law, in chi-squared, the best fit of each kind of rival must stay.
SIMPLER, LOOK_ALIKE = 100, 10
# A small family soon has no new form left.
TRIES = 6
FIELDS = "title level hint textbook equation params duration allowed gentle start new_start"


def simplifications(draw: Draw) -> Iterator[TermList]:
    """The law with an alteration undone, or with a term of the textbook's left out."""
    yield from (draw.draft({n: None}) for n in range(len(draw.changes)))
    law = draw.draft()
    for term in law.terms[: len(draw.textbook.terms)]:
        rest = replace(law, terms=tuple(other for other in law.terms if other != term))
        if set(rest.rows) == set(law.rows):
            yield rest


def look_alikes(draw: Draw) -> Iterator[TermList]:
    """The law with a term bent in another way, as by atan for tanh."""
    for n, change in enumerate(draw.changes):
        for shape in PLAIN + THRESHOLDS + RARE:
            other = replace(change, shape=shape)
            if shape.bends and other != change and other in alterations(shape, draw.family):
                yield draw.draft({n: other})


def stands_out(draw: Draw) -> bool:
    clean, rng = draw.experiments()[1], np.random.default_rng(draw.seed)
    measured = [with_noise(run, DEFAULT_NOISE, rng) for run in clean]

    def behind(rival: TermList) -> float:
        guess = rival.truth(draw.family.variables)
        curves = fit_trajectories(guess.equation, measured, guess=guess.params).curves
        pairs = zip(curves, clean, strict=True)
        return sum(np.sum(in_noises(curve.values, run) ** 2) for curve, run in pairs)

    return all(behind(rival) > LOOK_ALIKE for rival in look_alikes(draw)) and all(
        behind(rival) > SIMPLER for rival in simplifications(draw)
    )


def problems(level: int) -> Iterator[tuple[Family, int]]:
    """The families take turns, each with its next seed that gives a new form that stands out."""
    families = [family for family in SUITES[GENERATED]().values() if family.level == level]
    seeds, forms = {family: count() for family in families}, set()
    for family in cycle(families):
        for _, seed in zip(range(TRIES), seeds[family], strict=False):
            draw = first_fair(family, seed)
            form = frozenset((term.row, term.text) for term in draw.draft().terms)
            if form not in forms and stands_out(draw):
                forms.add(form)
                yield family, seed
                break


def toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, tuple) and value[0] == value[1]:
        return toml(value[0])
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml, value))}]"
    return f"{value:g}" if isinstance(value, float) else json.dumps(value)


def main(prefix: str) -> None:
    print("# A frozen suite, written by benchmarks/freeze_suite.py. Do not edit it.")
    numbers = count(1)
    for level, size in PROBLEMS.items():
        for _, (family, seed) in zip(range(size), problems(level), strict=False):
            print(f"\n[{prefix}_{next(numbers):03}]  # {family.system_id}, seed {seed}")
            for field in FIELDS.split():
                print(f"{field} = {toml(getattr(family.at(seed), field))}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
