"""One Levenberg-Marquardt step, under the rules that say how each unknown may move."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from physix.numerics.kernel.least_squares import BY_RATIO, HIGH, LOW, MOVES, damped_step


@dataclass(frozen=True, eq=False)
class Stepper:
    """The unknowns are a segment's start, and then the constants."""

    bounds: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))
    """A row with each unknown's lowest value, and one with its highest. Empty for no bounds."""
    by_ratio: np.ndarray | None = None
    """Which unknowns move as their logarithms would: over decades, and never through zero."""
    moving: np.ndarray | None = None
    """Which unknowns move at all. None for all of them."""
    _rules_by_count: dict[int, np.ndarray] = field(default_factory=dict, init=False)

    def step(
        self, grams: np.ndarray, damping: float, constants: np.ndarray, starts: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """The new constants, the new starts, and the predicted gain in log likelihood.

        `grams` holds J'[J r] for each segment, with its Jacobian J and its residual r.
        """
        rules = self._rules(grams.shape[1])
        # Room for the elimination: a block for each segment, and one for the constants.
        blocks = np.zeros((len(starts) + 1, *grams.shape[1:]))
        constants = constants.copy()
        starts = starts.copy()
        predicted_gain = damped_step(grams, damping, rules, blocks, constants, starts)
        return constants, starts, predicted_gain

    def clipped(self, constants: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self._has_bounds:
            return constants, starts
        n = starts.shape[1]
        return constants.clip(*self.bounds[:, n:]), starts.clip(*self.bounds[:, :n])

    def only(self, unknowns: list[int]) -> Stepper:
        """With the bounds of those unknowns alone."""
        return Stepper(self.bounds[:, unknowns]) if self._has_bounds else Stepper()

    def within_bounds(self, unknown: int, values: np.ndarray) -> np.ndarray:
        """Those of `values` that the unknown may take."""
        if not self._has_bounds:
            return values
        low, high = self.bounds[:, unknown]
        return values[(low <= values) & (values <= high)]

    def _rules(self, count: int) -> np.ndarray:
        """The kernel's table. A stepper with no bounds serves fits of any `count` of unknowns."""
        if count not in self._rules_by_count:
            rules = np.empty((4, count))
            rules[[LOW, HIGH]] = self.bounds if self._has_bounds else [[-np.inf], [np.inf]]
            rules[BY_RATIO] = False if self.by_ratio is None else self.by_ratio
            rules[MOVES] = True if self.moving is None else self.moving
            self._rules_by_count[count] = rules
        return self._rules_by_count[count]

    @cached_property
    def _has_bounds(self) -> bool:
        return bool(np.isfinite(self.bounds).any())
