"""What a person would read off a plot of the curves, in few tokens. It fits no law."""

from collections.abc import Mapping
from functools import cache, lru_cache

import numpy as np
from scipy.signal import find_peaks, savgol_filter

from physix.numerics.trajectory import Trajectory

_SAMPLES = 201
_SMOOTHING_SAMPLES = 11
# In cycles per recording.
_FREQUENCIES = np.geomspace(0.8, 40, 2000)
# A single tone has side lobes of 0.05, and a decaying or drifting one somewhat more.
_LEAST_SECOND_TONE = 0.13
# Enough to tell a linear decay from an exponential one.
_ENVELOPE_PARTS = 5

Curves = Mapping[str, np.ndarray]


@lru_cache(maxsize=64)
def describe_curves(run: Trajectory) -> str:
    """Each curve's start and level, the main one's pace, and the others' steepest slopes.

    The last line has the duration, and the main curve's spread in each fifth of it as a digit.
    """
    t, curves = _resampled(run)
    oscillates = any(map(_oscillates, curves.values()))
    lines: list[str] = []
    for name, y in curves.items():
        start = _rounded((run.initial or {}).get(name, y[0]), y)
        if lines:
            pace = _steepest_slope(t, y)
        elif oscillates:
            pace = _describe_oscillation(t, curves)
        else:
            pace = f"half {_half_time(t, y):.2g}"
        lines.append(f"{name} {start}{_level(y, oscillates)} {pace}")
    lines.append(f"t {t[-1] - t[0]:.3g} swing {_envelope(_main(curves))}")
    return "\n".join(lines)


def describe_differences(run: Trajectory, simulated: Trajectory) -> str:
    """By how many per cent the data exceed a simulation: in pace, and in each curve's late size."""
    t, data = _resampled(run)
    _, model = _resampled(simulated)
    if any(map(_oscillates, data.values())):
        parts = [f"ww {_per_cent(_tones(data)[0] ** 2, _tones(model)[0] ** 2)}"]
    else:
        parts = [f"half {_per_cent(_half_time(t, _main(data)), _half_time(t, _main(model)))}"]
    for name, y in data.items():
        parts.append(f"{name} {_per_cent(_late_size(y), _late_size(model[name]))}")
    return " ".join(parts)


def _resampled(run: Trajectory) -> tuple[np.ndarray, Curves]:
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
    sides = np.sign(y - y.mean())[np.abs(y - y.mean()) > 0.3 * y.std()]
    return bool(np.count_nonzero(np.diff(sides)) >= 3)


def _level(y: np.ndarray, oscillates: bool) -> str:
    if not oscillates:
        return f" end {_rounded(_smooth(y)[-1], y)}"
    if abs(y.mean()) > 0.3 * y.std():
        return f" mean {_rounded(y.mean(), y)}"
    return ""


def _steepest_slope(t: np.ndarray, y: np.ndarray) -> str:
    # The filter's estimate is noisiest at the ends.
    slopes = np.abs(_smooth(y, derivative=1)[3:-3]) / (t[1] - t[0])
    return f"slope {_rounded(slopes.max(), slopes)}"


def _half_time(t: np.ndarray, y: np.ndarray) -> float:
    distance = np.abs(_smooth(y) - y[0])
    return float(t[np.argmax(distance >= distance.max() / 2)] - t[0])


def _envelope(y: np.ndarray) -> str:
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
    _, sizes, mixes = np.linalg.svd(centred / np.fmax(centred.std(axis=1), 1e-300)[:, None], False)
    overlaps = _waves() @ mixes[sizes >= 0.1 * sizes[0]].T
    power = np.linalg.eigvalsh(overlaps @ overlaps.transpose(0, 2, 1))[:, -1]
    peaks, _ = find_peaks(power, height=_LEAST_SECOND_TONE * power.max())
    highest = peaks[np.argsort(-power[peaks])[:2]] if len(peaks) else [power.argmax()]
    return _FREQUENCIES[highest]


@cache
def _waves() -> np.ndarray:
    """Shape (frequencies, 2, samples). About the middle, sines and cosines are orthogonal."""
    phases = 2 * np.pi * np.outer(_FREQUENCIES, np.linspace(-0.5, 0.5, _SAMPLES))
    waves = np.stack([np.sin(phases), np.cos(phases)], axis=1)
    waves -= waves.mean(axis=2, keepdims=True)
    return waves / np.linalg.norm(waves, axis=2, keepdims=True)


def _smooth(y: np.ndarray, derivative: int = 0) -> np.ndarray:
    return savgol_filter(y, _SMOOTHING_SAMPLES, 3, deriv=derivative)


def _rounded(value: float, curve: np.ndarray) -> str:
    """To between a 15th and a 150th of the curve's size, since each digit takes a token."""
    size = float(np.abs(curve).max()) or 1.0
    return f"{round(float(value), -int(np.floor(np.log10(size / 15)))) + 0.0:g}"


def _per_cent(value: float, reference: float) -> str:
    """Signed, and at most two digits."""
    excess = 100 * (value - reference) / (reference or 1e-300)
    return f"{round(float(np.clip(np.nan_to_num(excess), -99, 99))):+d}"


def as_digits(levels: np.ndarray) -> str:
    return "".join(str(int(level)) for level in levels)


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
