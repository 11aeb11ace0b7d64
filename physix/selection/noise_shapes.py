"""The ways in which the white noise may vary along the samples, for the evidence to choose from.

Noise may grow with the value, and may have another level in each variable and in each run. Only its
shape is set here. Its overall level is fitted with each law.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from physix.numerics.noise_models import CONSTANT, COUNTS, RELATIVE
from physix.numerics.samples import NOISE_FLOOR
from physix.selection.layout import Layout, Linearised, rms

# Rows (model, power, floor). Noise goes as hypot(value, floor)**power, with the value as a share
# of its largest.
_GROWTHS = (
    (CONSTANT, 0.0, 1.0),
    (COUNTS, 0.5, 0.01),
    *((RELATIVE, 1.0, floor) for floor in (0.3, 0.1, 0.03, 0.01, 0.003)),
)
# Minus the log prior of noise that grows, and of each further run's having a level of its own.
_GROWTH_COST = 2.0
_OWN_LEVEL_COST = 2.0


@dataclass(frozen=True, eq=False)
class NoiseShape:
    model: str
    sigma: np.ndarray
    """For each sample. In a typical variable, its root mean square is that variable's spread."""
    log_prior: float
    best_model: Linearised
    """The fit that is best under this kind of noise. The shape was taken from its curve."""


def noise_shapes(
    layout: Layout, models: Sequence[Linearised], noise_model: str | None
) -> Iterator[NoiseShape]:
    """One for each row of `_GROWTHS`, or for those of `noise_model`. A stated sigma gives one."""
    if layout.stated_sigma is not None:
        noise_model = CONSTANT
    for name, power, floor in _GROWTHS:
        if noise_model not in (None, name):
            continue
        options = [(model, _growth(layout, model, power, floor)) for model in models]
        best, growth = min(options, key=lambda option: layout.white_noise_misfit(*option))
        log_prior = -_GROWTH_COST if power else 0.0
        yield NoiseShape(name, _with_levels(layout, best, growth), log_prior, best)


def _growth(layout: Layout, model: Linearised, power: float, floor: float) -> np.ndarray:
    """With a root mean square of 1 in each variable."""
    growth = np.empty(len(layout.observed))
    for variable in layout.variables:
        if layout.stated_sigma is None:
            size = np.abs(model.predicted[variable])
            shape = np.hypot(size / (size.max() or 1.0), floor) ** power
        else:
            shape = layout.stated_sigma[variable]
        growth[variable] = shape / rms(shape)
    return growth


def _with_levels(layout: Layout, model: Linearised, growth: np.ndarray) -> np.ndarray:
    """`growth`, times a level for each variable, or for each curve where they clearly differ."""
    sigma = growth.copy()
    relative_levels = []
    for variable in layout.variables:
        spread = layout.spread(variable)
        curves = [rows for rows in layout.curves if variable.start <= rows.start < variable.stop]
        counts = np.array([rows.stop - rows.start for rows in curves])
        residuals = [model.residual[rows] / growth[rows] / spread for rows in curves]
        # Differences between neighbours see the noise, and hardly see a smooth misfit.
        squares = np.array([np.sum(np.diff(residual) ** 2) / 2 for residual in residuals])
        pooled = squares.sum() / counts.sum() + NOISE_FLOOR**2
        # Two samples' worth of the pooled variance keeps a short curve from seeming exact.
        separate = (squares + 2 * pooled) / (counts + 1)

        gain = 0.5 * counts @ np.log(pooled / separate)
        differ = layout.stated_sigma is None and gain > _OWN_LEVEL_COST * (len(curves) - 1)
        variances = np.repeat(separate, counts) if differ else pooled
        sigma[variable] *= spread * np.sqrt(variances)
        relative_levels.append(rms(sigma[variable]) / spread)
    geometric_mean = np.exp(np.mean(np.log(relative_levels)))
    return sigma / geometric_mean
