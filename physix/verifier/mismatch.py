"""Saying in words how a law's curve differs from the data, as in "your period is 12% too long".

The worst curve is described by the features that suit it: period and decay for an oscillation,
end value and pace for a trend, and only the point of departure for chaos or beats.
"""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import uniform_filter1d

from physix.verifier.features import Features, is_irregular
from physix.verifier.residuals import Comparison

_MAX_FACTS = 2
# A curve is about as bad as the worst if it leaves this share as much variance unexplained.
_NEARLY_AS_BAD = 0.7
# Residuals are averaged over this many samples, so that no single noisy one is named as the worst.
_SMOOTHING_SAMPLES = 9

# Between these values of `Features.swing_kept`, an oscillation counts as steady.
_DECAYS_BELOW = 0.85
_GROWS_ABOVE = 1.18
# Noise and decay shift a measured period by about this share.
_PERIOD_PRECISION = 0.015
# Other features are mentioned if they are off by more than this.
_NOTICEABLE = 0.1
_NOTICEABLE_DECAY = 0.15
# A difference of level is mentioned if it is over this share of the data's standard deviation.
_NOTICEABLE_OFFSET = 0.3
# A gap at one sample must also be over this many times the noise.
_TIMES_NOISE = 4

_STEADY = "holds steady"
_DECAYS = "decays"
_GROWS = "grows"


def describe_mismatch(comparisons: list[Comparison]) -> str:
    """One sentence, with up to two faults of the worst curve."""
    worst = _first_of_the_worst(comparisons)
    same_experiment = [each for each in comparisons if each.experiment == worst.experiment]
    # A variable that is coupled to an irregular one is irregular too, however it looks for a while.
    if any(_has_irregular_curve(each) for each in same_experiment):
        facts = list(_departure_facts(worst))
    elif worst.data.period:
        facts = list(_oscillation_facts(worst.data, worst.curve))
    else:
        facts = list(_trend_facts(worst))
    if not facts:
        row = np.abs(worst.predicted - worst.observed).argmax()
        facts = [f"the widest gap is at t = {worst.t[row]:.4g}, where {_values_at(worst, row)}"]

    has_several_experiments = comparisons[-1].experiment > 1
    where = f" of experiment {worst.experiment}" if has_several_experiments else ""
    return f"In {worst.variable}{where}, {'; '.join(facts[:_MAX_FACTS])}."


def describe_worst_place(comparisons: list[Comparison]) -> str:
    """One sentence on where the residual is largest in units of the noise."""

    def smoothed_residual(comparison: Comparison) -> np.ndarray:
        return np.abs(uniform_filter1d(comparison.scaled_residual, _SMOOTHING_SAMPLES))

    worst = max(comparisons, key=lambda comparison: smoothed_residual(comparison).max())
    row = smoothed_residual(worst).argmax()
    where = f"{worst.variable} in experiment {worst.experiment}, near t = {worst.t[row]:.3g}"
    return f"The worst fit is of {where}, where {_values_at(worst, row)}."


def as_multiple(ratio: float) -> str:
    """As in "3.2 times". From 100 up it has two significant digits, as in "1200 times"."""
    if ratio < 100:
        return f"{ratio:.1f} times"
    rounded = float(f"{ratio:.2g}")
    return f"{rounded:g} times"


def _first_of_the_worst(comparisons: list[Comparison]) -> Comparison:
    """The first curve that is about as bad as the worst, so a position comes before its rate."""
    worst_r_squared = min(each.r_squared for each in comparisons)
    threshold = 1 - _NEARLY_AS_BAD * (1 - worst_r_squared)
    return next(each for each in comparisons if each.r_squared <= threshold)


def _has_irregular_curve(comparison: Comparison) -> bool:
    curves = (comparison.observed, comparison.predicted)
    return any(is_irregular(comparison.t, y, comparison.noise) for y in curves)


def _departure_facts(comparison: Comparison) -> Iterator[str]:
    """Where the curves first part, and their ranges. This can be said of any two curves."""
    gaps = np.abs(comparison.predicted - comparison.observed)
    is_apart = gaps > max(0.5 * comparison.data.spread, _TIMES_NOISE * comparison.noise)
    if not is_apart.any():
        return
    row = is_apart.argmax()
    values = _values_at(comparison, row)
    yield f"your curve leaves the data by t = {comparison.t[row]:.4g}, where {values}"
    yield (
        f"yours ranges from {_range_of(comparison.predicted)} "
        f"and the data from {_range_of(comparison.observed)}"
    )


def _oscillation_facts(data: Features, curve: Features) -> Iterator[str]:
    """For data that oscillates: faults of period, amplitude and centre, in that order."""
    if not (data.period and curve.period):
        yield f"the data oscillates with a period of {data.period:.3g} and your curve does not"
        return
    period_ratio = curve.period / data.period
    if abs(period_ratio - 1) >= _PERIOD_PRECISION:
        off = _how_far_off(period_ratio, over="long", under="short")
        yield f"your period is {off} ({curve.period:.3g} against {data.period:.3g})"

    data_envelope = _envelope(data)
    curve_envelope = _envelope(curve)
    envelope_gap = abs(curve.swing_kept - data.swing_kept)
    if curve_envelope != data_envelope and envelope_gap > _NOTICEABLE:
        contrast = "does not" if curve_envelope == _STEADY else curve_envelope
        yield f"the data {data_envelope} and your curve {contrast}"
    elif data_envelope == _DECAYS and envelope_gap > _NOTICEABLE_DECAY * data.swing_kept:
        pace = "slowly" if curve.swing_kept > data.swing_kept else "fast"
        yield f"your curve decays too {pace}"
    elif abs(curve.spread / data.spread - 1) > _NOTICEABLE:
        off = _how_far_off(curve.spread / data.spread, over="large", under="small")
        yield f"your swing is {off}"

    if abs(curve.mean - data.mean) > _NOTICEABLE_OFFSET * data.spread:
        yield f"your curve centres on {curve.mean:.3g} and the data on {data.mean:.3g}"


def _trend_facts(comparison: Comparison) -> Iterator[str]:
    """For data that does not oscillate: faults of kind, and then of end value or pace."""
    data = comparison.data
    curve = comparison.curve
    if curve.period:
        yield "your curve oscillates and the data does not"
    elif curve.spread <= 0.01 * data.spread:
        yield "your curve hardly moves"

    final_gap = abs(comparison.predicted[-1] - comparison.observed[-1])
    if final_gap > max(_NOTICEABLE_OFFSET * data.spread, _TIMES_NOISE * comparison.noise):
        yield f"at the end {_values_at(comparison, -1)}"
    elif data.half_time and abs(curve.half_time / data.half_time - 1) > _NOTICEABLE:
        pace = "slowly" if curve.half_time > data.half_time else "fast"
        yield (
            f"your curve changes too {pace}: it is halfway after {curve.half_time:.3g} "
            f"and the data after {data.half_time:.3g}"
        )


def _envelope(features: Features) -> str:
    if features.swing_kept < _DECAYS_BELOW:
        return _DECAYS
    if features.swing_kept > _GROWS_ABOVE:
        return _GROWS
    return _STEADY


def _how_far_off(ratio: float, over: str, under: str) -> str:
    """As in "12% too short" or "2.5 times too long"."""
    if ratio >= 2:
        return f"{as_multiple(ratio)} too {over}"
    direction = over if ratio > 1 else under
    return f"{abs(ratio - 1):.0%} too {direction}"


def _values_at(comparison: Comparison, row: int | np.intp) -> str:
    return f"yours is {comparison.predicted[row]:.3g} and the data {comparison.observed[row]:.3g}"


def _range_of(y: np.ndarray) -> str:
    return f"{y.min():.3g} to {y.max():.3g}"
