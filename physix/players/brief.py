"""The brief: a prompt of a few dozen tokens, for a model that is small enough to train on a CPU.

It is made from the observation alone, in the same way for every system, and fits no law.
"""

import re
from functools import cache, lru_cache

import numpy as np
from scipy.signal import find_peaks, savgol_filter

from physix.episode.turn import Attempt, Observation
from physix.numerics.trajectory import Trajectory

BRIEF_VERSION = 1
"""Stored with trained weights. Raise it with any change to the text of a brief."""

TASK = "Give the constants, then the differential equation."
END = "<|im_end|>"

_SAMPLES = 201
_SMOOTHING_SAMPLES = 11
# In cycles per recording.
_FREQUENCIES = np.geomspace(0.8, 40, 2000)
# A single tone has side lobes of 0.05, and a decaying or drifting one somewhat more.
_LEAST_SECOND_TONE = 0.13
_MOST_HINT, _MOST_TRY, _MOST_FEEDBACK = 200, 60, 60
# What the verifier's feedback can lose and still say which way a try was off.
_FILLER = re.compile(
    r" \(.*?\)|: it is .*|(?<=leaves the data) .*|\b(your curve|your|the|is|and) |\.$"
)


def build_brief(observation: Observation) -> str:
    """In SmolLM2's chat format, up to where the reply begins."""
    first_sentence = observation.hint.partition(". ")[0].rstrip(".")[:_MOST_HINT]
    lines = [f"{first_sentence}.", _describe_curves(observation.experiments[0])]
    lines += map(_describe_try, observation.history[-1:])
    # A hint or a reply must not be able to end its message.
    user = "\n".join(lines).replace("<|", "")
    return (
        f"<|im_start|>system\n{TASK}{END}\n<|im_start|>user\n{user}{END}\n<|im_start|>assistant\n"
    )


def _describe_try(attempt: Attempt) -> str:
    values = ", ".join(f"{name}={value:.3g}" for name, value in attempt.params.items())
    feedback = _FILLER.sub("", attempt.feedback)
    return f"Tried {values[:_MOST_TRY] or 'nothing'}\n{feedback[:_MOST_FEEDBACK]}"


@lru_cache(maxsize=64)
def _describe_curves(run: Trajectory) -> str:
    """Each curve's start and level, the main one's pace, and the others' steepest slopes."""
    t = np.linspace(run.t[0], run.t[-1], _SAMPLES)
    curves = {
        name: np.interp(t, run.t[known], y[known])
        for name, y in run.values.items()
        if (known := ~np.isnan(y)).any()
    }
    oscillates = any(map(_oscillates, curves.values()))

    lines: list[str] = []
    for name, y in curves.items():
        start = _rounded((run.initial or {}).get(name, y[0]), y)
        if not oscillates:
            level = f" end {_rounded(_smooth(y)[-1], y)}"
        else:
            level = f" mean {_rounded(y.mean(), y)}" if abs(y.mean()) > 0.3 * y.std() else ""
        if lines:
            # The filter's estimate is noisiest at the ends.
            slopes = np.abs(_smooth(y, derivative=1)[3:-3]) / (t[1] - t[0])
            pace = f"slope {_rounded(slopes.max(), slopes)}"
        elif oscillates:
            pace = _describe_oscillation(t, list(curves.values()))
        else:
            pace = _half_time(t, y)
        lines.append(f"{name} {start}{level} {pace}")
    return "\n".join(lines)


def _oscillates(y: np.ndarray) -> bool:
    """Whether it goes from clearly one side of its mean to the other at least three times."""
    sides = np.sign(y - y.mean())[np.abs(y - y.mean()) > 0.3 * y.std()]
    return bool(np.count_nonzero(np.diff(sides)) >= 3)


def _half_time(t: np.ndarray, y: np.ndarray) -> str:
    distance = np.abs(_smooth(y) - y[0])
    return f"half {t[np.argmax(distance >= distance.max() / 2)] - t[0]:.2g}"


def _describe_oscillation(t: np.ndarray, curves: list[np.ndarray]) -> str:
    """The squared angular frequency, the share of the swing kept, and two tones if it has two."""
    squares = (2 * np.pi * _tones(np.array(curves)) / (t[-1] - t[0])) ** 2
    first, second = np.array_split(curves[0], 2)
    text = f"ww {squares[0]:.3g} kept {second.std() / (first.std() or 1.0):.1f}"
    if len(squares) == 1:
        return text
    low, high = sorted(squares)
    return f"{text} tones {low:.3g} {high:.3g} gap {high - low:.2g}"


def _tones(curves: np.ndarray) -> np.ndarray:
    """The one or two highest peaks of the curves' joint periodogram, in cycles per recording.

    Its height is the largest share of the variance of any mix of the curves that lies at that
    frequency. That separates two tones which are too close for the spectrum of any one curve.
    """
    centred = curves - curves.mean(axis=1, keepdims=True)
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
