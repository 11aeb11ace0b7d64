"""Weights for noise that grows with the value, or differs from one experiment to the next."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from physix.numerics.samples import NOISE_FLOOR, Samples
from physix.numerics.simulation import Simulation
from physix.numerics.trajectory import Trajectory
from physix.signals.noise import differences, independence, roughness

# Noise is taken to go as hypot(value, floor), with the floor one of these shares of the values.
_FLOORS = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001)
_ORDER = 4
# Nats by which noise that varies must beat even noise.
_EVIDENCE = 4.0
# No experiment is taken to be more than this many times as precise as the average.
_MOST_PRECISE = 30
# Noise is even if the small values have this share of the large ones' scatter. The margin, over the
# root of their number, is about two standard errors of the logarithm of that share.
_EVEN, _MARGIN = 0.7, 3.5


NOISE_MODELS = CONSTANT, RELATIVE, COUNTS = "constant", "relative", "counts"
_POWERS = {CONSTANT: 0.0, RELATIVE: 1.0, COUNTS: 0.5}


def with_noise_model(
    runs: Sequence[Trajectory], curves: Sequence[Simulation], model: str
) -> list[Trajectory]:
    """With each sample's sigma as `model` has it, at these curves. A stated sigma stays."""
    if model == CONSTANT or not all(curve.ok for curve in curves):
        return list(runs)
    sigmas: list[dict[str, np.ndarray]] = [{} for _ in runs]
    for name in runs[0].values:
        observed, predicted = _joined(runs, curves, name)
        # Half the level, since a sigma is also a floor under the noise that errors are taken from.
        sigma = 0.5 * _likeliest_sigma(observed, predicted, model)
        for own, part in zip(
            sigmas, np.split(sigma, np.cumsum([len(r.t) for r in runs])), strict=False
        ):
            own[name] = part
    return [replace(run, sigma=own | {**run.sigma}) for run, own in zip(runs, sigmas, strict=True)]


def weighted_by_values(runs: Sequence[Trajectory], model: str) -> list[Trajectory]:
    """With the sigmas that `model` gives at the measured values, for want of a good curve."""

    def sigma(y: np.ndarray) -> np.ndarray:
        largest = np.nanmax(np.abs(y)) or 1.0
        # A reading under zero shows how much noise there is where the value is nothing.
        floor = max(_FLOORS[-1], -3 * np.nanmin(y) / largest)
        shape = np.hypot(np.nan_to_num(y) / largest, floor) ** _POWERS[model]
        return NOISE_FLOOR * largest * shape

    return [
        replace(run, sigma={name: sigma(y) for name, y in run.values.items()} | {**run.sigma})
        for run in runs
    ]


def noise_cost(
    runs: Sequence[Trajectory], curves: Sequence[Simulation], model: str
) -> tuple[float, float]:
    """Minus the log likelihood of what the curves leave, and its independent share."""
    cost = sum(np.log(sigma).sum() for _, sigma in _with_sigmas(runs, curves, model))
    share = min(map(independence, standardised(runs, curves, model)))
    return float(cost) if np.isfinite(cost) else np.inf, share


def is_even(runs: Sequence[Trajectory], curves: Sequence[Simulation]) -> bool:
    """Whether the smallest values clearly scatter about as much as the largest (Goldfeld-Quandt).

    Scatter is taken between neighbours, so it holds even where the curves miss the small values.
    """
    for name in runs[0].values:
        observed, predicted = _joined(runs, curves, name)
        scatter = np.diff(observed - predicted)
        kept = np.isfinite(scatter)
        by_size = scatter[kept][np.argsort(np.abs(predicted[1:][kept]))]
        count = len(by_size) // 4
        if not count:
            return False
        # Medians, since a step from one run to the next is no scatter.
        ratio = np.median(np.abs(by_size[:count])) / np.median(np.abs(by_size[-count:]))
        if not ratio > _EVEN * np.exp(_MARGIN / np.sqrt(count)):
            return False
    return True


def standardised(
    runs: Sequence[Trajectory], curves: Sequence[Simulation], model: str
) -> list[np.ndarray]:
    """What the curves leave of each variable, in units of the noise."""
    return [residual / sigma for residual, sigma in _with_sigmas(runs, curves, model)]


def _with_sigmas(
    runs: Sequence[Trajectory], curves: Sequence[Simulation], model: str
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for name in runs[0].values:
        observed, predicted = _joined(runs, curves, name)
        kept = np.isfinite(observed)
        yield (observed - predicted)[kept], _likeliest_sigma(observed, predicted, model)[kept]


def _joined(
    runs: Sequence[Trajectory], curves: Sequence[Simulation], name: str
) -> list[np.ndarray]:
    each: list[Sequence[Trajectory | Simulation]] = [runs, curves]
    return [np.concatenate([x.values.get(name, np.nan * x.t) for x in of]) for of in each]


def _likeliest_sigma(observed: np.ndarray, predicted: np.ndarray, model: str) -> np.ndarray:
    kept, size = np.isfinite(observed), np.abs(predicted) / (np.abs(predicted).max() or 1.0)
    power = _POWERS[model]
    least = (NOISE_FLOOR * np.nanstd(observed)) ** 2
    shapes = (np.hypot(size, floor) ** power for floor in (_FLOORS[2:] if power else [1]))
    sigmas = (s * np.sqrt(np.mean(((observed - predicted) / s)[kept] ** 2) + least) for s in shapes)
    return min(sigmas, key=lambda sigma: np.log(sigma[kept]).sum())


def _noise_shape(
    errors: np.ndarray, squares: np.ndarray, runs: np.ndarray, least: float, worth: float
) -> tuple[float, np.ndarray]:
    """The likeliest floor (infinite for even noise), and the noise's size in each run.

    `errors` stand at values with those `squares`, and count as `worth` independent samples.
    """
    counts, options = np.maximum(1, np.bincount(runs)), []
    for floor in (np.inf, *(floor for floor in _FLOORS if floor >= least)):
        shape = 1 + squares / floor**2
        pooled = np.full(len(counts), np.mean(errors**2 / shape) + 1e-300)
        apart = np.maximum(np.bincount(runs, errors**2 / shape) / counts, pooled / _MOST_PRECISE**2)
        for levels, extra in ((pooled, 0), (apart, len(counts) - 1)):
            misfit = 0.5 * worth * np.mean(np.log(shape * levels[runs]))
            options.append((misfit + _EVIDENCE * ((floor < np.inf) + extra), floor, levels))
    _, floor, levels = min(options, key=lambda option: option[0])
    return floor, np.sqrt(levels)


def _weighted(
    samples: Samples, states: np.ndarray, shapes: dict[int, tuple[float, np.ndarray]]
) -> Samples:
    weights = (samples.weights > 0) / np.nan_to_num(samples.spreads, nan=1.0)
    for i, (floor, levels) in shapes.items():
        growth = np.hypot(np.nan_to_num(states[:, i]) / _size(samples, i) / floor, 1)
        noise = growth * levels[np.minimum(samples.run_of, len(levels) - 1)] / levels.max()
        weights[:, i] *= np.sqrt(np.mean(noise**2)) / noise
    return replace(samples, weights=np.where(samples.stated_noise, samples.weights, weights))


def _size(samples: Samples, i: int) -> float:
    values = samples.observed[samples.weights[:, i] > 0, i]
    return float(np.hypot(values.mean(), samples.spreads[i]))


def weighted_by_roughness(samples: Samples) -> Samples:
    """With weights that go as 1 / noise, judged before there is a law."""
    shapes = {}
    for i in samples.measured:
        errors, squares, runs = [], [], []
        for first, end in samples.stretches:
            kept = first + np.flatnonzero(samples.weights[first:end, i])
            t, once = np.unique(samples.t[kept], return_index=True)
            if len(t) > 2 * _ORDER:
                y = samples.observed[kept[once], i] / _size(samples, i)
                errors.append(roughness(t, y, _ORDER))
                nearby = sliding_window_view(y**2, _ORDER + 1)
                squares.append((differences(t, _ORDER) ** 2 * nearby).sum(axis=1))
                runs.append(np.full(len(t) - _ORDER, samples.run_of[first]))
        if errors:
            error, square, run = map(np.concatenate, (errors, squares, runs))
            # Neighbouring differences share most of their samples.
            shapes[i] = _noise_shape(error, square, run, 0.1, len(error) / 3)
    return _weighted(samples, samples.states, shapes)


def weighted_by_residual(samples: Samples, predicted: np.ndarray) -> Samples:
    """Likewise, judged from what a good law leaves."""
    shapes = {}
    for i in samples.measured:
        kept, size = samples.weights[:, i] > 0, _size(samples, i)
        errors, values = (samples.observed - predicted)[kept, i] / size, predicted[kept, i] / size
        # Near a crossing of zero the law's own error would outweigh the noise.
        least = 0.03 if values.min() < 0 < values.max() else 0.0
        worth = len(errors) * independence(errors)
        shapes[i] = _noise_shape(errors, values**2, samples.run_of[kept], least, worth)
    return _weighted(samples, predicted, shapes)
