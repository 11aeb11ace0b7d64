"""One step of a descent: where it leads, within any bounds."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from physix.numerics.kernel.least_squares import damped_step

# No step by ratios changes a value by more than e to this power.
_BOLDEST = 2.5


@dataclass(frozen=True, eq=False)
class Stepper:
    """Unknowns are counted as tangents are: a segment's start, and then the constants."""

    bounds: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))
    """Each unknown's lowest value, and its highest. Empty where there are none."""
    by_ratio: np.ndarray | None = None
    """Which unknowns move as their logarithms would: over decades, and never through zero."""

    def step(
        self, grams: np.ndarray, damping: float, constants: np.ndarray, starts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """The constants and starts after a Levenberg-Marquardt step, and the gain promised."""
        blocks = np.zeros((len(starts) + 1, *grams.shape[1:]))
        blocks[:-1] = grams
        if self._bounded:
            # What presses against its bound stays there, and the others move as if it were fixed.
            moves = ~self._pressing(grams[:, :, -1], constants, starts)
            blocks[:-1] *= moves[:, :, None]
            blocks[:-1, :, :-1] *= moves[:, None, :]
        new_constants, new_starts = constants.copy(), starts.copy()
        promise = damped_step(blocks, damping, new_constants, new_starts)
        if self.by_ratio is not None:
            n = starts.shape[1]
            new_starts = _by_ratio(starts, new_starts, self.by_ratio[:n])
            new_constants = _by_ratio(constants, new_constants, self.by_ratio[n:])
        return *self.clipped(new_constants, new_starts), promise

    def clipped(self, constants: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self._bounded:
            return constants, starts
        n = starts.shape[1]
        return constants.clip(*self.bounds[:, n:]), starts.clip(*self.bounds[:, :n])

    @cached_property
    def _bounded(self) -> bool:
        return bool(np.isfinite(self.bounds).any())

    def _pressing(self, pull: np.ndarray, constants: np.ndarray, starts: np.ndarray) -> np.ndarray:
        n, (low, high) = starts.shape[1], self.bounds
        values = np.hstack([starts, np.tile(constants, (len(starts), 1))])
        pull = np.hstack([pull[:, :n], np.tile(pull[:, n:].sum(axis=0), (len(starts), 1))])
        return ((values <= low) & (pull < 0)) | ((values >= high) & (pull > 0))


def _by_ratio(old: np.ndarray, new: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    scaled = old * np.exp((new / old - 1).clip(-_BOLDEST, _BOLDEST))
    return np.where(chosen & (old != 0), scaled, new)
