"""Simulated files for the tests of discovery."""

import asyncio

import numpy as np

from physix.lab.discover_options import Options
from physix.lab.measuring.reading import measure
from physix.lab.pipeline import find_law
from physix.numerics.simulation import simulate
from physix.tables.document import open_bytes

T = 3 + np.arange(200) / 20
SPRING = "x'' = -k*x - b*x'"


def spring(offset=0.0, start=1.0, law="x'' = -9*x - 0.3*x'", noise=0.005, seed=0):
    curve = simulate(law, {}, {"x": start, "vx": 0.5}, T).values["x"]
    return np.random.default_rng(seed).normal(curve + offset, noise)


def csv_of(*columns, t=T, header="t,x"):
    rows = (",".join(map(repr, row)) for row in np.column_stack([t, *columns]).tolist())
    return "\n".join([header, *rows]) + "\n"


def measurements_of(text, **options):
    return measure(open_bytes(text.encode(), "lab.csv"), Options(**options))


def fitted(text, equation="", **options):
    options |= {"equation": equation}
    return asyncio.run(find_law(measurements_of(text, **options), Options(**options)))


def asked(measurements, equation="", **options):
    return asyncio.run(find_law(measurements, Options(equation=equation, **options)))


def notes_of(finding):
    return " ".join(finding.to_dict()["notes"])


def motor(header="Time (s),Voltage (V),Speed (rad/s)"):
    """Speed' = -2*Speed + 6*Voltage."""
    voltage = np.repeat([1.0, 3.0, 0.0, 2.0, 0.5], len(T) // 5)
    curve = simulate("w' = -2*w + 6*u", {}, {"w": 0}, T, inputs={"u": voltage}).values["w"]
    return csv_of(voltage, np.random.default_rng(0).normal(curve, 0.03), header=header)


def stacked(curves, t=T, header="Trial,t,x"):
    rows = [(number, *row) for number, y in enumerate(curves, 1) for row in zip(t, y, strict=True)]
    trial, times, values = np.transpose(rows)
    return csv_of(times, values, t=trial, header=header)
