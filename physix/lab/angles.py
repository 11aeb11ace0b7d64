"""Angles in degrees, which stay as they are until a law takes their sine."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from physix.equations import Call, Equation, Expr, rate_name
from physix.equations.tree import names_in, walk
from physix.equations.units import RADIAN, is_degrees, powers, written
from physix.lab.measuring import Measurements
from physix.numerics import Trajectory, evaluate
from physix.tables.table import Column
from physix.wording import Remark, listed

_DEGREE = "deg"
_CIRCULAR = ("sin", "cos", "tan", "cot")
# sin(x/2) takes a bare angle. With a smaller factor, such as pi/180, the law converts it itself.
_LEAST_BARE_FACTOR = 0.1


def has_degrees(measurements: Measurements) -> bool:
    return any(map(is_degrees, measurements.units.values()))


def takes_sine(equation: Equation, units: Mapping[str, str]) -> bool:
    """Whether a circular function is taken of anything in degrees."""
    return any(_sines(equation, units))


def takes_bare_sine(equation: Equation, units: Mapping[str, str]) -> bool:
    """Likewise, with no factor that could convert it: neither pi/180 nor a constant."""

    def factor(argument: Expr, angle: str, others: float) -> float:
        values: dict[str, Any] = dict.fromkeys(names_in(argument), others)
        return float(np.ptp(evaluate(argument, values | {angle: np.array([0.0, 1.0])})))

    factors = ((factor(*sine, 1.0), factor(*sine, 2.0)) for sine in _sines(equation, units))
    return any(a > _LEAST_BARE_FACTOR and np.isclose(a, b) for a, b in factors)


def _sines(equation: Equation, units: Mapping[str, str]) -> Iterator[tuple[Expr, str]]:
    for side in (*equation.rates, *equation.outputs.values()):
        for node in walk(side):
            if isinstance(node, Call) and node.function in _CIRCULAR:
                angles = (x for x in names_in(node) if is_degrees(units.get(x, "")))
                yield from ((node.arguments[0], angle) for angle in angles)


def in_radians(measurements: Measurements) -> Measurements:
    """With every column in degrees, or degrees in a time, converted, and a note of it."""
    units = measurements.units
    turned = [x for x, unit in units.items() if x != "t" and powers(unit).get(_DEGREE) == 1]
    scaled = {*turned, *map(rate_name, turned)}

    def converted(values: Mapping[str, Any]) -> dict[str, Any]:
        return {x: y * (np.pi / 180) if x in scaled else y for x, y in values.items()}

    def run(old: Trajectory) -> Trajectory:
        values, inputs, sigma = map(converted, (old.values, old.inputs, old.sigma))
        initial = old.initial and converted(old.initial)
        return replace(old, values=values, inputs=inputs, sigma=sigma, initial=initial)

    def relabelled(columns: Mapping[str, Column]) -> dict[str, Column]:
        return {
            x: replace(c, unit=_of_radians(c.unit)) if x in turned else c
            for x, c in columns.items()
        }

    note = f"Converted {listed(turned)} from degrees to radians, in which a sine is taken"
    return replace(
        with_runs(measurements, run),
        columns=relabelled(measurements.columns),
        inputs=relabelled(measurements.inputs),
        notes=(*measurements.notes, Remark(note)),
    )


def with_runs(
    measurements: Measurements, change: Callable[[Trajectory], Trajectory]
) -> Measurements:
    return replace(
        measurements,
        recording=change(measurements.recording),
        trajectory=change(measurements.trajectory),
        further={number: change(run) for number, run in measurements.further.items()},
        other=measurements.other and change(measurements.other),
    )


def _of_radians(unit: str) -> str:
    return written(
        {RADIAN if symbol == _DEGREE else symbol: n for symbol, n in powers(unit).items()}
    )
