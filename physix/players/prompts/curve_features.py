"""The lines of a brief that describe the curves, in few tokens and without fitting any law.

For a damped spring they are:

    x 1.38 ww 8.26 kept 0.3
    vx -0.4 slope 9.1
    t 10 swing 96421

Here x starts at 1.38, its squared angular frequency is 8.26, and its second half keeps 0.3 of the
first half's swing. vx starts at -0.4, and its steepest slope is 9.1. The run lasts 10, and the
digits are the spread of x in each fifth of it.
"""

from collections.abc import Mapping
from functools import cache, lru_cache

import numpy as np
from scipy.signal import find_peaks, savgol_filter

from physix.numerics.trajectory import Trajectory

_SAMPLES = 201
_SMOOTHING_SAMPLES = 11
# In cycles per recording.
_FREQUENCIES = np.geomspace(0.8, 40, 2000)
# As a share of the first tone's power. A single tone has side lobes of 0.05, and a decaying or
# drifting one somewhat more.
_MIN_SECOND_TONE = 0.13
# Enough to tell a linear decay from an exponential one.
_ENVELOPE_PARTS = 5
# A value is clearly apart from a curve's mean beyond this many standard deviations.
_CLEAR_DEVIATION = 0.3

Curves = Mapping[str, np.ndarray]


@lru_cache(maxsize=64)
def describe_curves(run: Trajectory) -> str:
    """A line for each curve, with its start, level and time scale, and one for the whole run."""
    t, curves = _resampled(run)
    oscillates = any(map(_oscillates, curves.values()))
    known_start = run.initial or {}
    lines = []
    for index, (name, y) in enumerate(curves.items()):
        start = _rounded(known_start.get(name, y[0]), y)
        if index > 0:
            time_scale = _steepest_slope(t, y)
        elif oscillates:
            time_scale = _describe_oscillation(t, curves)
        else:
            time_scale = f"half {_half_time(t, y):.2g}"
        lines.append(f"{name} {start}{_level(y, oscillates)} {time_scale}")
    lines.append(f"t {t[-1] - t[0]:.3g} swing {_envelope(_main(curves))}")
    return "\n".join(lines)


def describe_differences(run: Trajectory, simulated: Trajectory) -> str:
    """By how many per cent the data exceed a simulation, as in "ww +38 x -82 vx -80".

    The first figure is for the squared frequency or the half time. The others are for each
    curve's size in the second half of the run.
    """
    t, data = _resampled(run)
    _, model = _resampled(simulated)
    if any(map(_oscillates, data.values())):
        excess = _per_cent(_tones(data)[0] ** 2, _tones(model)[0] ** 2)
        parts = [f"ww {excess}"]
    else:
        excess = _per_cent(_half_time(t, _main(data)), _half_time(t, _main(model)))
        parts = [f"half {excess}"]
    for name, y in data.items():
        parts.append(f"{name} {_per_cent(_late_size(y), _late_size(model[name]))}")
    return " ".join(parts)


def _resampled(run: Trajectory) -> tuple[np.ndarray, Curves]:
    """Evenly spaced times, and the curves interpolated at them. An empty curve is left out."""
    t = np.linspace(run.t[0], run.t[-1], _SAMPLES)
    curves = {}
    for name, y in run.values.items():
        known = ~np.isnan(y)
        if known.any():
            curves[name] = np.interp(t, run.t[known], y[known])
    return t, curves


def _main(curves: Curves) -> np.ndarray:
    return next(iter(curves.values()))


def _oscillates(y: np.ndarray) -> bool:
    """Whether it goes from clearly one side of its mean to the other at least three times."""
    deviation = y - y.mean()
    is_clear = np.abs(deviation) > _CLEAR_DEVIATION * y.std()
    sides = np.sign(deviation[is_clear])
    return bool(np.count_nonzero(np.diff(sides)) >= 3)


def _level(y: np.ndarray, oscillates: bool) -> str:
    """Where the curve ends or, in an oscillation, its mean if that is not about zero."""
    if not oscillates:
        return f" end {_rounded(_smooth(y)[-1], y)}"
    if abs(y.mean()) > _CLEAR_DEVIATION * y.std():
        return f" mean {_rounded(y.mean(), y)}"
    return ""


def _steepest_slope(t: np.ndarray, y: np.ndarray) -> str:
    # The filter's estimate is noisiest at the ends.
    slopes = np.abs(_smooth(y, derivative=1)[3:-3]) / (t[1] - t[0])
    return f"slope {_rounded(slopes.max(), slopes)}"


def _half_time(t: np.ndarray, y: np.ndarray) -> float:
    """How long the curve takes to cover half of its greatest distance from its start."""
    distance = np.abs(_smooth(y) - y[0])
    return float(t[np.argmax(distance >= distance.max() / 2)] - t[0])


def _envelope(y: np.ndarray) -> str:
    """The standard deviation of each part of the curve, as a digit. The largest is 9."""
    spreads = np.array([part.std() for part in np.array_split(y, _ENVELOPE_PARTS)])
    levels = np.rint(9 * np.nan_to_num(spreads / (spreads.max() or 1.0)))
    return as_digits(levels)


def _late_size(y: np.ndarray) -> float:
    return rms(y[len(y) // 2 :])


def _describe_oscillation(t: np.ndarray, curves: Curves) -> str:
    """The squared angular frequency, the share of the swing kept, and two tones if it has two."""
    squares = (2 * np.pi * _tones(curves) / (t[-1] - t[0])) ** 2
    first, second = np.array_split(_main(curves), 2)
    text = f"ww {squares[0]:.3g} kept {second.std() / (first.std() or 1.0):.1f}"
    if len(squares) == 1:
        return text
    low, high = sorted(squares)
    return f"{text} tones {low:.3g} {high:.3g} gap {high - low:.2g}"


def _tones(curves: Curves) -> np.ndarray:
    """The one or two highest peaks of the curves' joint periodogram, in cycles per recording.

    Its height is the largest share of the variance of any mix of the curves that lies at that
    frequency. That separates two tones which are too close for the spectrum of any one curve.
    """
    centred = np.array([y - y.mean() for y in curves.values()])
    standardised = centred / np.fmax(centred.std(axis=1), 1e-300)[:, None]
    _, singular_values, components = np.linalg.svd(standardised, full_matrices=False)
    # An orthonormal basis of the curves' mixes, without the weak components, which are noise.
    basis = components[singular_values >= 0.1 * singular_values[0]]
    overlaps = _waves() @ basis.T
    # At each frequency, the largest eigenvalue is the share of the best mix.
    power = np.linalg.eigvalsh(overlaps @ overlaps.transpose(0, 2, 1))[:, -1]
    peaks, _ = find_peaks(power, height=_MIN_SECOND_TONE * power.max())
    if len(peaks) == 0:
        return _FREQUENCIES[[power.argmax()]]
    highest = peaks[np.argsort(-power[peaks])[:2]]
    return _FREQUENCIES[highest]


@cache
def _waves() -> np.ndarray:
    """A sine and a cosine of unit norm at each frequency, with shape (frequencies, 2, samples).

    Time is counted from the middle of the run, which makes the two orthogonal.
    """
    phases = 2 * np.pi * np.outer(_FREQUENCIES, np.linspace(-0.5, 0.5, _SAMPLES))
    waves = np.stack([np.sin(phases), np.cos(phases)], axis=1)
    waves -= waves.mean(axis=2, keepdims=True)
    return waves / np.linalg.norm(waves, axis=2, keepdims=True)


def _smooth(y: np.ndarray, derivative: int = 0) -> np.ndarray:
    return savgol_filter(y, _SMOOTHING_SAMPLES, 3, deriv=derivative)


def _rounded(value: float, curve: np.ndarray) -> str:
    """Rounds to between a 15th and a 150th of the curve's size, since each digit takes a token."""
    size = float(np.abs(curve).max()) or 1.0
    decimals = -int(np.floor(np.log10(size / 15)))
    # Adding 0.0 turns -0.0 into 0.0.
    return f"{round(float(value), decimals) + 0.0:g}"


def _per_cent(value: float, reference: float) -> str:
    """The excess of `value` over `reference`, in per cent, with a sign and at most two digits."""
    excess = 100 * (value - reference) / (reference or 1e-300)
    clipped = float(np.clip(np.nan_to_num(excess), -99, 99))
    return f"{round(clipped):+d}"


def as_digits(levels: np.ndarray) -> str:
    return "".join(str(int(level)) for level in levels)


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
