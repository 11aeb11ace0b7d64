"""The functions that a term may hold besides whole powers.

A family's `grid` gives, from the values that its argument takes, the constants worth trying, so
nothing here depends on units. How rare each is in science is a matter for the prior.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from physix.equations.tree import PI, Call, Expr, Name, call, heaviside
from physix.selection.dataset import is_positive

Point = tuple[tuple[float, float], ...]
"""For each constant of a family, a value, and how far from it the neighbouring values lie."""
Grid = Callable[[Any], Sequence[Point]]
"""From the values of a family's argument, or from the `Timing` for a function of time."""

# A threshold is tried at this many places along its variable.
_PLACES = 9


@dataclass(frozen=True, eq=False)
class Timing:
    t: np.ndarray
    span: float
    """The length of the longest run."""
    frequencies: Sequence[float]
    """The angular frequencies at which a drive is tried."""


@dataclass(frozen=True)
class Basis:
    build: Callable[..., Expr]
    """From the variables, and then the constants."""
    grid: Grid
    """Empty where the family does not apply."""
    letters: tuple[str, ...] = ()
    """One for each constant. Families of one argument share those with the same letter."""
    degree: int = 1
    """The highest degree of a monomial that may multiply it."""
    absorbs: bool = False
    """Whether a power of its own variable would only turn it into another family."""
    arity: int = 1
    """The number of variables. With 0, it is a function of time. With 1, it may be of a sum."""
    powers: tuple[int, ...] = (1,)
    """Those of a variable that it is tried on."""
    exponents: tuple[float, ...] = (1.0,)
    """Those to which a wide search raises it from the start. Edits try any other."""
    folds: bool = False
    """Whether a wide search also tries it on the magnitude of a variable that takes both signs."""
    threshold: str = ""
    """The letter of the constant that says where along its argument it sets in."""
    jumps: bool = False
    """Whether it has no slope along its constant, so that a secant has to serve."""


def _when(applies: Callable[[np.ndarray], bool]) -> Grid:
    return lambda x: [()] if applies(x) else []


def _crosses(x: np.ndarray) -> bool:
    return bool(x.min() < -0.02 * x.max() < 0)


def _largest(x: np.ndarray) -> float:
    return float(np.abs(x).max())


def _near_one(x: np.ndarray) -> bool:
    """Whether `x` could be in radians, or a pure number."""
    return _largest(x) > 0.1 and np.ptp(x) < 300 and _largest(x) < 1000


def log_grid(low: float, high: float, count: int, sign: int = 1) -> list[Point]:
    step = min(0.9, np.log(high / low) / (count - 1))  # A whole step down must keep the sign.
    return [((sign * v, step * v),) for v in np.geomspace(low, high, count)]


def _half_way(x: np.ndarray) -> list[Point]:
    return log_grid(0.004 * _largest(x), 6 * _largest(x), 9) if is_positive(x) else []


def _exponents(applies: Callable[[np.ndarray], bool], *values: float) -> Grid:
    return lambda x: [((p, 0.4),) for p in values] if applies(x) else []


def _growth_rates(x: np.ndarray) -> list[Point]:
    low, high = 0.7 / np.ptp(x), 12 / np.ptp(x)
    return (
        log_grid(low, high, 5) + log_grid(low, high, 5, -1) if _largest(x) < 10 * np.ptp(x) else []
    )


def _widths(x: np.ndarray) -> list[Point]:
    return log_grid(0.07 * _largest(x), _largest(x), 5)


def _wave_numbers(x: np.ndarray) -> list[Point]:
    turns = np.arange(0.8, 12, 0.9) / _largest(x)
    return [((a, 0.7 / _largest(x)),) for a in turns]


def _shifted_waves(x: np.ndarray) -> list[Point]:
    width, middle = np.ptp(x), (x.max() + x.min()) / 2
    return [
        ((a, 1.5 / width), (middle + phase / a, 0.9 / a))
        for a in np.arange(2.0, 16, 2) / width
        for phase in (-1.0, 0.0, 1.0)
    ]


def _thresholds(x: np.ndarray) -> list[Point]:
    width = np.ptp(x)
    return [
        ((w * width, 0.7 * w * width), (x.min() + at * width, max(w, 0.15) * width))
        for w, places in ((0.06, 7), (0.13, 5), (0.28, 4), (0.6, 3))
        for at in np.linspace(-w, 1 + w, places)
    ]


def _hill(x: np.ndarray) -> list[Point]:
    halves = log_grid(0.1 * _largest(x), _largest(x), 6) if is_positive(x) else []
    return [(half, (n, 0.35 * n)) for (half,) in halves for n in (2.8, 5.6)]


def _ceilings(x: np.ndarray) -> list[Point]:
    gaps = log_grid(0.02 * np.ptp(x), 1.5 * np.ptp(x), 6) if is_positive(x) else []
    return [((x.max() + gap, step),) for ((gap, step),) in gaps]


def _places(x: np.ndarray) -> list[Point]:
    """Half way between even steps and quantiles, so closer together where the samples are."""
    shares = np.linspace(0, 1, _PLACES + 2)
    places = (np.quantile(x, shares) + x.min() + shares * np.ptp(x)) / 2
    steps = np.gradient(places)
    return [((place, step),) for place, step in zip(places[1:-1], steps[1:-1], strict=True)]


def _moments(timing: Timing) -> list[Point]:
    return _places(timing.t)


def _drift_rates(timing: Timing) -> list[Point]:
    return _growth_rates(timing.t)


def _drives(timing: Timing) -> list[Point]:
    return [((w, 1 / timing.span),) for w in timing.frequencies]


def _unshifted_drives(timing: Timing) -> list[Point]:
    """A phase of zero means something only if the clock starts with the runs."""
    return _drives(timing) if abs(np.median(timing.t)) < 2 * timing.span else []


def _shifted_drives(timing: Timing) -> list[Point]:
    middle = float(np.median(timing.t))
    return [
        ((w, step), (middle + phase / w, 0.9 / w))
        for ((w, step),) in _drives(timing)
        for phase in (-1.0, 0.0, 1.0)
        if w > 0
    ]


def radians(degrees: Expr) -> Expr:
    return Name(PI) * degrees / 180


def _plus(first: Expr, rest: Expr) -> Expr:
    """Without brackets around a `rest` that is itself a sum."""
    if isinstance(rest, Call) and rest.function == "+":
        return _plus(first, rest.arguments[0]) + rest.arguments[1]
    return first + rest


def _of(function: str) -> Callable[[Expr], Expr]:
    return lambda x: call(function, x)


def _above(x: Expr, place: Expr) -> Expr:
    return call("max", x - place, 0)


def _below(x: Expr, place: Expr) -> Expr:
    return call("max", place - x, 0)


def _threshold(build: Callable[..., Expr], letter: str, **options: Any) -> Basis:
    return Basis(build, _places, (letter,), threshold=letter, **options)


def _event(build: Callable[..., Expr], letter: str, **options: Any) -> Basis:
    return Basis(build, _moments, (letter,), arity=0, threshold=letter, **options)


_ALWAYS, _ANGLE, _POSITIVE = _when(lambda x: True), _when(_near_one), _when(is_positive)
_ONE_SIDED = _when(lambda x: x.min() > 0 or x.max() < 0)
_SMALL = _when(lambda x: _near_one(x) and _largest(x) < 30)

_FITTED_POWERS = _exponents(is_positive, -3.3, -2.4, -1.5, -0.5, 0.3, 0.7, 1.3, 1.7, 2.4, 3.3)
_ODD_POWERS = _exponents(lambda x: not is_positive(x), 0.4, 0.7, 1.4, 1.8, 2.4, 3.3)
_RADIAL_POWERS = _exponents(lambda x: True, -2.0, -1.2, -0.5, 0.3, 1.0)

# fmt: off
_USUAL = {
    "inverse": Basis(lambda x: 1 / x, _ONE_SIDED, degree=2, absorbs=True, powers=(1, 2)),
    "saturation": Basis(
        lambda x, K: 1 / _plus(K, x), _half_way, ("K",), degree=3, powers=(1, 2),
        exponents=(1.0, 0.5, -0.5), folds=True,
    ),
    "hill": Basis(
        lambda x, K, n: x**n / (K**n + x**n), _hill, ("K", "n"), absorbs=True, threshold="K"
    ),
    "repression": Basis(
        lambda x, K, n: 1 / (K**n + x**n), _hill, ("K", "n"), absorbs=True, threshold="K"
    ),
    "headroom": Basis(lambda x, L: 1 / (L - x), _ceilings, ("L",), degree=2),
    "root": Basis(_of("sqrt"), _POSITIVE),
    "power": Basis(lambda x, p: x**p, _FITTED_POWERS, ("p",), absorbs=True, folds=True),
    "odd power": Basis(
        lambda x, p: call("sign", x) * call("abs", x) ** p, _ODD_POWERS, ("p",), absorbs=True
    ),
    "log": Basis(_of("log"), _POSITIVE),
    "exp": Basis(_of("exp"), _SMALL),
    "decay": Basis(lambda x: call("exp", -x), _SMALL),
    "exponential": Basis(lambda x, r: call("exp", r * x), _growth_rates, ("r",)),
    "tanh": Basis(lambda x, s: call("tanh", x / s), _widths, ("s",)),
    "logistic": Basis(
        lambda x, s, m: 1 / (1 + call("exp", (m - x) / s)), _thresholds, ("s", "m"), degree=0,
        threshold="m",
    ),
    "falling logistic": Basis(
        lambda x, s, m: 1 / (1 + call("exp", (x - m) / s)), _thresholds, ("s", "m"), degree=0,
        threshold="m",
    ),
    "sin": Basis(_of("sin"), _ANGLE, degree=2),
    "cos": Basis(_of("cos"), _ANGLE, degree=2),
    "sin of degrees": Basis(lambda x: call("sin", radians(x)), _ALWAYS, degree=2),
    "cos of degrees": Basis(lambda x: call("cos", radians(x)), _ALWAYS, degree=2),
    "tan": Basis(_of("tan"), _when(lambda x: _near_one(x) and not _crosses(np.cos(x)))),
    "sine": Basis(lambda x, k: call("sin", k * x), _wave_numbers, ("k",)),
    "cosine": Basis(lambda x, k: call("cos", k * x), _wave_numbers, ("k",)),
    "shifted sine": Basis(
        lambda x, k, m: call("sin", k * (x - m)), _shifted_waves, ("k", "m"), degree=0
    ),
    "abs": Basis(_of("abs"), _when(_crosses), absorbs=True),
    "sign": Basis(_of("sign"), _when(_crosses), degree=0),
    "drag": Basis(lambda x: x * call("abs", x), _ALWAYS, degree=0),
    "phase lag": Basis(lambda x, y: call("sin", x - y), _ANGLE, degree=0, arity=2),
    "stretch cubed": Basis(lambda x, y: (x - y) ** 3, _ALWAYS, degree=0, arity=2),
    "length": Basis(lambda x, y: call("sqrt", x**2 + y**2), _ALWAYS, arity=2),
    "central": Basis(lambda x, y: 1 / (x**2 + y**2) ** 1.5, _ALWAYS, arity=2),
    "radial": Basis(lambda x, y, p: (x**2 + y**2) ** p, _RADIAL_POWERS, ("p",), arity=2),
    "cosine drive": Basis(lambda t, w: call("cos", w * t), _unshifted_drives, ("w",), arity=0),
    "sine drive": Basis(lambda t, w: call("sin", w * t), _unshifted_drives, ("w",), arity=0),
    "drive": Basis(
        lambda t, w, t0: call("cos", w * (t - t0)), _shifted_drives, ("w", "t0"), arity=0
    ),
    "ramp": Basis(lambda t: t, _ALWAYS, degree=0, arity=0, exponents=(1.0, 0.5, 2.0)),
}
# Thresholds, drifts and rarer curves. Only the wide table holds these.
_APPARATUS = {
    "kink": _threshold(_above, "d", exponents=(1.0, 2.0), folds=True),
    "falling kink": _threshold(_below, "e", exponents=(1.0, 2.0)),
    "limit": _threshold(lambda x, d: call("min", x, d), "d", folds=True),
    "floor": _threshold(lambda x, e: call("max", x, e), "e"),
    "step": _threshold(lambda x, d: heaviside(x - d), "d", folds=True, jumps=True),
    "falling step": _threshold(lambda x, e: heaviside(e - x), "e", jumps=True),
    "onset": _event(_above, "t_on"),
    "run-in": _event(lambda t, t0: call("min", t, t0), "t_off"),
    "switch on": _event(lambda t, t0: heaviside(t - t0), "t_on", jumps=True),
    "switch off": _event(lambda t, t0: heaviside(t0 - t), "t_off", jumps=True),
    "drift": Basis(lambda t, r: call("exp", r * t), _drift_rates, ("r",), arity=0),
    "fading": Basis(lambda t, K: 1 / (K + t), lambda timing: _half_way(timing.t), ("K",), arity=0),
    "gaussian": Basis(lambda x, r: call("exp", r * x), _growth_rates, ("r",), powers=(2,)),
    "atan": Basis(lambda x, s: call("atan", x / s), _widths, ("s",)),
    "sinh": Basis(lambda x, s: call("sinh", x / s), _widths, ("s",)),
    "soft log": Basis(lambda x, K: call("log", 1 + x / K), _half_way, ("K",), powers=(1, 2)),
}
# fmt: on

FAMILIES: dict[str, Basis] = _USUAL | _APPARATUS
USUAL = tuple(_USUAL)
SHARP = tuple(name for name, family in _APPARATUS.items() if family.threshold)
"""Kinks and steps, in a variable or in time."""
KINKS = ("kink", "falling kink", "onset")
DEAD_ZONES = ("kink", "limit", "step")
"""Of a magnitude, these are also tried times the sign, as an odd function."""
KINETIC = ("saturation", "headroom", "hill", "repression", "power")
KINKED = {"abs", "sign", "drag"}
OF_RADIANS, OF_DEGREES = ("sin", "cos", "tan", "phase lag"), ("sin of degrees", "cos of degrees")
WAVES = ("sin", "cos", *OF_DEGREES)
"""Products of two of these are tried from the start. Other products have to be grown."""
