"""The data in a chat prompt: for each experiment, a table of samples and a summary of its curves.

`detail` is the prompt's budget as a multiple of a small model's. More detail gives more
experiments, more rows and more digits.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from physix.numerics.trajectory import Trajectory
from physix.players.prompts.token_estimate import estimate_tokens
from physix.signals.noise import noise_level
from physix.verifier.features import Features, is_irregular, measure

# These two are at a detail of 1, and grow with it.
_TABLE_TOKENS = 1400
_MAX_EXPERIMENTS = 3

_ROWS_PER_CYCLE = 7
# For curves that have no period, or few cycles.
_DEFAULT_ROWS = 21
# A table has so many rows even if they exceed its budget.
_MIN_ROWS = 4
# From here on, values get a further digit and every curve gets a summary.
_HIGH_DETAIL = 2


@dataclass(frozen=True)
class _Curve:
    y: np.ndarray
    """The samples, without their gaps."""
    features: Features
    is_irregular: bool


# Every turn of an episode needs the same features. Weak, so that no data outlives its episode.
_curve_cache: WeakKeyDictionary[Trajectory, dict[str, _Curve]] = WeakKeyDictionary()


def describe_experiments(
    experiments: Sequence[Trajectory], detail: float, player_chooses: bool
) -> str:
    """If the player chooses the experiments, all are shown. Otherwise only the first few are."""
    if not player_chooses:
        experiments = experiments[: round(_MAX_EXPERIMENTS * max(detail, 1))]
    tokens_per_table = round(_TABLE_TOKENS * detail) // len(experiments)
    # Small models were trained on a text that gives every oscillating curve a period.
    may_say_irregular = player_chooses or detail != 1

    lines = []
    for number, run in enumerate(experiments, 1):
        title = f"Experiment {number}" if player_chooses or len(experiments) > 1 else "Data"
        curves = _curves(run)
        periods = [curve.features.period for curve in curves.values() if curve.features.period]
        lines += ["", f"{title}{_start_clause(run)}:"]
        lines += _table(run, periods, tokens_per_table, detail)

        if number == 1 or detail >= _HIGH_DETAIL:
            summarised = list(curves)
        elif player_chooses:
            summarised = list(curves)[:1]
        else:
            summarised = []
        irregular = may_say_irregular and any(curve.is_irregular for curve in curves.values())
        lines += [_summary(name, curves[name], irregular) for name in summarised]
    return "\n".join(lines)


def _curves(run: Trajectory) -> dict[str, _Curve]:
    """The run's curves that have at least three samples."""
    if run in _curve_cache:
        return _curve_cache[run]
    curves = {}
    for name, values in run.values.items():
        known = ~np.isnan(values)
        if known.sum() <= 2:
            continue
        t = run.t[known]
        y = values[known]
        noise = noise_level(t, y)
        curves[name] = _Curve(y, measure(t, y, noise), is_irregular(t, y, noise))
    _curve_cache[run] = curves
    return curves


def _start_clause(run: Trajectory) -> str:
    if not run.initial:
        return ""
    values = ", ".join(f"{name} = {value:.6g}" for name, value in run.initial.items())
    return f", from exactly {values}"


def _table(run: Trajectory, periods: list[float], tokens: int, detail: float) -> list[str]:
    """CSV lines, with enough rows to show each cycle. If too many, only the first cycles."""
    duration = float(np.ptp(run.t))
    columns = {**run.values, **run.inputs}
    levels = 1000 if detail >= _HIGH_DETAIL else 100
    resolutions = {name: _range(y) / levels for name, y in columns.items()}

    shortest_period = min(periods, default=np.inf)
    wanted = max(_DEFAULT_ROWS, round(_ROWS_PER_CYCLE * duration / shortest_period))
    typical_row = _row(run, len(run.t) // 3, duration / wanted / max(detail, 1), resolutions)
    affordable = max(_MIN_ROWS, tokens // (estimate_tokens(typical_row) + 2))
    # More detail puts rows closer together only once the whole run has room.
    wanted = max(wanted, min(round(wanted * detail), affordable))
    # An oscillation keeps its spacing and is cut short. Any other curve is thinned out.
    rows = wanted if periods else min(wanted, affordable)

    times = np.linspace(run.t[0], run.t[-1], rows)[:affordable]
    next_samples = np.searchsorted(run.t, times - 1e-9 * duration)
    indices = np.unique(next_samples.clip(max=len(run.t) - 1))
    lines = [",".join(["t", *columns])]
    lines += [_row(run, index, duration / rows, resolutions) for index in indices]
    if affordable < rows:
        lines.append(f"... on to t = {run.t[-1]:.6g}")
    return lines


def _range(y: np.ndarray) -> float:
    known = y[~np.isnan(y)]
    return float(np.ptp(known)) if len(known) else 0.0


def _row(run: Trajectory, index: int, step: float, resolutions: Mapping[str, float]) -> str:
    """The sample at `index`. `step` is the time between rows."""
    cells = [_rounded(run.t[index], step / 5)]
    columns = {**run.values, **run.inputs}
    for name, y in columns.items():
        value = y[index]
        if np.isnan(value):
            # A column that was read less often gives its nearest reading, within half a step.
            distance = np.where(np.isnan(y), np.inf, np.abs(run.t - run.t[index]))
            value = y[distance.argmin()] if distance.min() < step / 2 else np.nan
        cells.append("" if np.isnan(value) else _rounded(value, resolutions[name]))
    return ",".join(cells)


def _rounded(value: float, resolution: float) -> str:
    """Rounds to decimal places, so that a small change on a large offset (293.15) still shows."""
    decimals = -int(np.floor(np.log10(resolution))) if resolution > 0 else 6
    # Adding 0.0 turns -0.0 into 0.0.
    return f"{round(float(value), decimals) + 0.0:.12g}"


def _summary(name: str, curve: _Curve, irregular: bool) -> str:
    y = curve.y
    features = curve.features
    if irregular:
        course = "in a motion with no one period"
    elif features.period:
        angular_frequency = 2 * np.pi / features.period
        course = (
            f"period {features.period:.3g} (angular frequency {angular_frequency:.3g}), "
            f"swing in the second half {features.swing_kept:.2f} of the first"
        )
    else:
        course = f"ends at {y[-1]:.3g}, halfway after {features.half_time:.3g}"
    return f"{name}: ranges from {y.min():.3g} to {y.max():.3g}, {course}."
