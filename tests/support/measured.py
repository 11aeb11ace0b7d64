"""Simulated files for the tests of discovery."""

import asyncio

import numpy as np

from physix.lab import Inquiry
from physix.lab.measuring import Selection, measure
from physix.numerics import simulate
from physix.tables import open_bytes

T = 3 + np.arange(200) / 20
SPRING = "x'' = -k*x - b*x'"


def spring(offset=0.0, start=1.0, law="x'' = -9*x - 0.3*x'", noise=0.005, seed=0):
    curve = simulate(law, {}, {"x": start, "vx": 0.5}, T).values["x"]
    return np.random.default_rng(seed).normal(curve + offset, noise)


def csv_of(*columns, t=T, header="t,x"):
    rows = (",".join(map(repr, row)) for row in np.column_stack([t, *columns]).tolist())
    return "\n".join([header, *rows]) + "\n"


def measurements_of(text, **selection):
    return measure(open_bytes(text.encode(), "lab.csv"), Selection(**selection))


def fitted(text, equation, **selection):
    return asyncio.run(Inquiry.of_form(measurements_of(text, **selection), equation).conclude())
