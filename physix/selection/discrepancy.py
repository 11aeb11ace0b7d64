"""The smooth error of a rig, as a Gaussian process that is independent in each curve.

The process is Matérn 3/2, approximated by a few cosines. With so low a rank, its covariance can be
inverted for any size of the process by Woodbury's identity, at little cost.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from physix.selection.layout import Layout
from physix.signals.cycles import swings_and_period

_MOST_COSINES = 40


class Discrepancies:
    """For each law that is scored, a process for each correlation length.

    Where a law oscillates, its amplitude and phase may drift as well as its level. To save work,
    all laws that follow the `closest` curve share its oscillation. No other law may, or the
    discrepancy would supply the very motion that the law lacks.
    """

    def __init__(self, layout: Layout, closest: np.ndarray, lengths: Sequence[float]) -> None:
        self._layout = layout
        self._closest = closest
        self._lengths = lengths
        self._carriers = [_carriers(layout.t[rows], closest[rows]) for rows in layout.curves]

    def for_law(self, predicted: np.ndarray) -> list[Discrepancy]:
        oscillates = any(len(carriers) > 1 for carriers in self._carriers)
        if oscillates and self._follows_closest(predicted):
            return self._of_level_and_oscillation
        return self._of_level

    def _follows_closest(self, predicted: np.ndarray) -> bool:
        """Whether it differs from the closest curve by under half of the data's variance."""
        gaps = [
            np.mean((predicted[rows] - self._closest[rows]) ** 2) / self._layout.spread(rows) ** 2
            for rows in self._layout.variables
        ]
        return bool(np.mean(gaps) < 0.5)

    @cached_property
    def _of_level_and_oscillation(self) -> list[Discrepancy]:
        return [Discrepancy(self._layout, self._carriers, length) for length in self._lengths]

    @cached_property
    def _of_level(self) -> list[Discrepancy]:
        levels = [[np.ones(rows.stop - rows.start)] for rows in self._layout.curves]
        return [Discrepancy(self._layout, levels, length) for length in self._lengths]


class Discrepancy:
    """With unit variance, and a correlation `length` that is a share of each curve's duration.

    In each curve, an independent slow process multiplies each of that curve's `carriers`. The
    methods take `ratios`: sizes of the process, as multiples of the white noise.
    """

    def __init__(self, layout: Layout, carriers: Sequence[list[np.ndarray]], length: float) -> None:
        self._curves = layout.curves
        self._bases = []
        variances = []
        for rows, carriers_of_curve in zip(layout.curves, carriers, strict=True):
            cosines = _cosines(layout.t[rows], length)
            basis = np.hstack([cosines * carrier[:, None] for carrier in carriers_of_curve])
            # Along the eigenvectors, the covariance is diagonal for every size of the process.
            eigenvalues, eigenvectors = np.linalg.eigh(basis.T @ basis)
            kept = eigenvalues > 1e-12 * eigenvalues[-1]
            self._bases.append(basis @ eigenvectors[:, kept])
            variances.append(eigenvalues[kept])
        self._variances = np.concatenate(variances)

    def absorbed(self, columns: np.ndarray, ratios: np.ndarray) -> np.ndarray:
        """The part of `columns.T @ columns` that the process takes up, at each ratio."""
        curves = zip(self._bases, self._curves, strict=True)
        projected = np.concatenate([basis.T @ columns[rows] for basis, rows in curves])
        shrinkage = 1 / (ratios[:, None] ** -2 + self._variances)
        return (projected.T * shrinkage[:, None, :]) @ projected

    def log_det(self, ratios: np.ndarray) -> np.ndarray:
        """Of the covariance of the process plus unit noise, at each ratio."""
        return np.log1p(ratios[:, None] ** 2 * self._variances).sum(axis=1)


def _cosines(t: np.ndarray, length: float) -> np.ndarray:
    """A column for each order, weighted by the root of the Matérn spectrum."""
    orders = np.arange(min(len(t), int(2 / length) + 3, _MOST_COSINES))
    # Halfway between time and row number, so that a densely sampled stretch gets its share.
    position = ((t - t[0]) / (np.ptp(t) or 1.0) + np.linspace(0, 1, len(t))) / 2
    amplitudes = 1 / (1 + (np.pi * orders * length) ** 2 / 3)
    cosines = np.cos(np.pi * np.outer(position, orders)) * amplitudes
    return cosines / np.sqrt(np.mean((cosines**2).sum(axis=1)))


def _carriers(t: np.ndarray, curve: np.ndarray) -> list[np.ndarray]:
    """What the slow process multiplies: 1, and for an oscillation also the curve and its slope.

    Those three make the level, the amplitude and the phase drift.
    """
    level = np.ones(len(t))
    if not (np.ptp(curve) and np.ptp(t)):
        return [level]
    centred = (curve - curve.mean()) / np.ptp(curve)
    _, period = swings_and_period(t - t[0], centred)
    if not period:
        return [level]
    times, distinct = np.unique(t, return_index=True)
    slope = np.gradient(centred[distinct], (times - t[0]) / np.ptp(t))
    slope = np.interp(t, times, slope)
    return [level / 2, centred / centred.std(), slope / slope.std()]
