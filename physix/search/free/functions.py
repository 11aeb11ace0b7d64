"""The table of functions that a term may hold besides whole powers.

A family is one function, with the grid of its constants from `grids.py`. How likely each is, is a
matter for the prior in `selection/free_forms/prices.py`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from physix.equations.tree import PI, Call, Expr, Name, call, heaviside
from physix.search.free import grids


@dataclass(frozen=True)
class Family:
    build: Callable[..., Expr]
    """From the variables, and then the constants."""
    grid: grids.Grid
    letters: tuple[str, ...] = ()
    """One for each constant. Families of one argument share the constants with the same letter."""
    degree: int = 1
    """The highest degree of a monomial that may multiply it."""
    absorbs: bool = False
    """Whether a power of its own variable would only turn it into another family."""
    arity: int = 1
    """The number of variables. With 0, it is a function of time. With 1, it may be of a sum."""
    powers: tuple[int, ...] = (1,)
    """The powers of a variable that it is tried on."""
    exponents: tuple[float, ...] = (1.0,)
    """Those to which the wide set of terms raises it. Edits try any other."""
    folds: bool = False
    """Whether the wide set also tries it on the magnitude of a variable that takes both signs."""
    threshold: str = ""
    """The letter of the constant that says where along its argument it sets in."""
    jumps: bool = False
    """Whether it has no derivative by its constant, so that a secant has to serve."""


def _radians(degrees: Expr) -> Expr:
    return Name(PI) * degrees / 180


def _plus(first: Expr, rest: Expr) -> Expr:
    """Without brackets around a `rest` that is itself a sum."""
    if isinstance(rest, Call) and rest.function == "+":
        return _plus(first, rest.arguments[0]) + rest.arguments[1]
    return first + rest


def _plain(function: str) -> Callable[[Expr], Expr]:
    return lambda x: call(function, x)


def _excess_over(x: Expr, place: Expr) -> Expr:
    return call("max", x - place, 0)


def _shortfall_from(x: Expr, place: Expr) -> Expr:
    return call("max", place - x, 0)


def _at_threshold(build: Callable[..., Expr], letter: str, **options: Any) -> Family:
    return Family(build, grids.thresholds, (letter,), threshold=letter, **options)


def _at_time(build: Callable[..., Expr], letter: str, **options: Any) -> Family:
    return Family(build, grids.event_times, (letter,), arity=0, threshold=letter, **options)


# fmt: off
_USUAL = {
    "inverse": Family(lambda x: 1 / x, grids.if_never_zero, degree=2, absorbs=True, powers=(1, 2)),
    "saturation": Family(
        lambda x, K: 1 / _plus(K, x), grids.half_saturations, ("K",),
        degree=3, powers=(1, 2), exponents=(1.0, 0.5, -0.5), folds=True,
    ),
    "hill": Family(
        lambda x, K, n: x**n / (K**n + x**n), grids.hill_constants, ("K", "n"),
        absorbs=True, threshold="K",
    ),
    "repression": Family(
        lambda x, K, n: 1 / (K**n + x**n), grids.hill_constants, ("K", "n"),
        absorbs=True, threshold="K",
    ),
    "headroom": Family(lambda x, L: 1 / (L - x), grids.ceilings, ("L",), degree=2),
    "root": Family(_plain("sqrt"), grids.if_positive),
    "power": Family(lambda x, p: x**p, grids.powers, ("p",), absorbs=True, folds=True),
    "odd power": Family(
        lambda x, p: call("sign", x) * call("abs", x) ** p, grids.odd_powers, ("p",), absorbs=True
    ),
    "log": Family(_plain("log"), grids.if_positive),
    "exp": Family(_plain("exp"), grids.if_small),
    "decay": Family(lambda x: call("exp", -x), grids.if_small),
    "exponential": Family(lambda x, r: call("exp", r * x), grids.growth_rates, ("r",)),
    "tanh": Family(lambda x, s: call("tanh", x / s), grids.widths, ("s",)),
    "logistic": Family(
        lambda x, s, m: 1 / (1 + call("exp", (m - x) / s)), grids.widths_and_midpoints, ("s", "m"),
        degree=0, threshold="m",
    ),
    "falling logistic": Family(
        lambda x, s, m: 1 / (1 + call("exp", (x - m) / s)), grids.widths_and_midpoints, ("s", "m"),
        degree=0, threshold="m",
    ),
    "sin": Family(_plain("sin"), grids.if_angle, degree=2),
    "cos": Family(_plain("cos"), grids.if_angle, degree=2),
    "sin of degrees": Family(lambda x: call("sin", _radians(x)), grids.always, degree=2),
    "cos of degrees": Family(lambda x: call("cos", _radians(x)), grids.always, degree=2),
    "tan": Family(_plain("tan"), grids.if_angle_without_pole),
    "sine": Family(lambda x, k: call("sin", k * x), grids.wave_numbers, ("k",)),
    "cosine": Family(lambda x, k: call("cos", k * x), grids.wave_numbers, ("k",)),
    "shifted sine": Family(
        lambda x, k, m: call("sin", k * (x - m)), grids.wave_numbers_and_shifts, ("k", "m"),
        degree=0,
    ),
    "abs": Family(_plain("abs"), grids.if_sign_changes, absorbs=True),
    "sign": Family(_plain("sign"), grids.if_sign_changes, degree=0),
    "drag": Family(lambda x: x * call("abs", x), grids.always, degree=0),

    "phase lag": Family(lambda x, y: call("sin", x - y), grids.if_angle, degree=0, arity=2),
    "stretch cubed": Family(lambda x, y: (x - y) ** 3, grids.always, degree=0, arity=2),
    "length": Family(lambda x, y: call("sqrt", x**2 + y**2), grids.always, arity=2),
    "central": Family(lambda x, y: 1 / (x**2 + y**2) ** 1.5, grids.always, arity=2),
    "radial": Family(lambda x, y, p: (x**2 + y**2) ** p, grids.radial_powers, ("p",), arity=2),

    "cosine drive": Family(lambda t, w: call("cos", w * t), grids.frequencies, ("w",), arity=0),
    "sine drive": Family(lambda t, w: call("sin", w * t), grids.frequencies, ("w",), arity=0),
    "drive": Family(
        lambda t, w, t0: call("cos", w * (t - t0)), grids.frequencies_and_shifts, ("w", "t0"),
        arity=0,
    ),
    "ramp": Family(lambda t: t, grids.always, degree=0, arity=0, exponents=(1.0, 0.5, 2.0)),
}

# Thresholds, drifts and rarer curves. Only the wide set of terms holds these.
_RARE = {
    "kink": _at_threshold(_excess_over, "d", exponents=(1.0, 2.0), folds=True),
    "falling kink": _at_threshold(_shortfall_from, "e", exponents=(1.0, 2.0)),
    "limit": _at_threshold(lambda x, d: call("min", x, d), "d", folds=True),
    "floor": _at_threshold(lambda x, e: call("max", x, e), "e"),
    "step": _at_threshold(lambda x, d: heaviside(x - d), "d", folds=True, jumps=True),
    "falling step": _at_threshold(lambda x, e: heaviside(e - x), "e", jumps=True),

    "onset": _at_time(_excess_over, "t_on"),
    "run-in": _at_time(lambda t, t0: call("min", t, t0), "t_off"),
    "switch on": _at_time(lambda t, t0: heaviside(t - t0), "t_on", jumps=True),
    "switch off": _at_time(lambda t, t0: heaviside(t0 - t), "t_off", jumps=True),
    "drift": Family(lambda t, r: call("exp", r * t), grids.drift_rates, ("r",), arity=0),
    "fading": Family(lambda t, K: 1 / (K + t), grids.fading_times, ("K",), arity=0),

    "gaussian": Family(lambda x, r: call("exp", r * x), grids.growth_rates, ("r",), powers=(2,)),
    "atan": Family(lambda x, s: call("atan", x / s), grids.widths, ("s",)),
    "sinh": Family(lambda x, s: call("sinh", x / s), grids.widths, ("s",)),
    "soft log": Family(
        lambda x, K: call("log", 1 + x / K), grids.half_saturations, ("K",), powers=(1, 2)
    ),
}
# fmt: on

FAMILIES: dict[str, Family] = _USUAL | _RARE

# Groups of families, by their names.
USUAL = tuple(_USUAL)
KINKS_AND_STEPS = tuple(name for name, family in _RARE.items() if family.threshold)
KINKS = ("kink", "falling kink", "onset")
DEAD_ZONES = ("kink", "limit", "step")
"""Of a magnitude, these are also tried times the sign, as an odd function."""
KINETIC = ("saturation", "headroom", "hill", "repression", "power")
BENT_AT_ZERO = {"abs", "sign", "drag"}
OF_RADIANS = ("sin", "cos", "tan", "phase lag")
OF_DEGREES = ("sin of degrees", "cos of degrees")
WAVES = ("sin", "cos", *OF_DEGREES)
"""Products of two of these are tried from the start. Other products have to be built in steps."""
