"""Experiments as a language model is shown them: a table, and a sentence on each curve."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from physix.numerics import Trajectory, noise_level
from physix.verifier.features import Features, is_irregular, measure

_TABLE_TOKENS = 1400
_ROWS_PER_CYCLE = 7
_PLAIN_ROWS = 21
_MOST_EXPERIMENTS = 3

_WORD_PIECE = re.compile(" ?[A-Za-z]{1,5}")


@dataclass(frozen=True)
class _Curve:
    y: np.ndarray
    """Without its gaps."""
    features: Features
    irregular: bool


# Every turn of an episode needs the same features. Weak, so that no data outlives its episode.
_measured: WeakKeyDictionary[Trajectory, dict[str, _Curve]] = WeakKeyDictionary()


def estimate_tokens(text: str) -> int:
    """Errs high: Qwen and SmolLM spend a token on each digit, and about one on four letters."""
    return len(_WORD_PIECE.sub("w", text).encode())


def data_view(experiments: Sequence[Trajectory], detail: float, chosen: bool) -> str:
    """`detail` is 1 for a small model, and multiplies the room that the tables take.

    Experiments that the player has `chosen` are all shown and summed up.
    """
    runs = experiments if chosen else experiments[: round(_MOST_EXPERIMENTS * max(detail, 1))]
    tokens, lines = round(_TABLE_TOKENS * detail) // len(runs), []
    for number, run in enumerate(runs, 1):
        title = f"Experiment {number}" if chosen or len(runs) > 1 else "Data"
        curves = _curves(run)
        periods = [curve.features.period for curve in curves.values() if curve.features.period]
        lines += ["", f"{title}{_start(run)}:", *_table(run, periods, tokens, detail)]
        # Small models were trained on a text that gives every swinging curve a period.
        irregular = (chosen or detail != 1) and any(c.irregular for c in curves.values())
        summed_up = len(curves) if number == 1 or detail >= 2 else int(chosen)
        lines += [_described(name, curves[name], irregular) for name in list(curves)[:summed_up]]
    return "\n".join(lines)


def _curves(run: Trajectory) -> dict[str, _Curve]:
    def curve(known: np.ndarray, y: np.ndarray) -> _Curve:
        t, y = run.t[known], y[known]
        noise = noise_level(t, y)
        return _Curve(y, measure(t, y, noise), is_irregular(t, y, noise))

    if run not in _measured:
        gapless = ((name, ~np.isnan(y), y) for name, y in run.values.items())
        _measured[run] = {name: curve(known, y) for name, known, y in gapless if known.sum() > 2}
    return _measured[run]


def _start(run: Trajectory) -> str:
    values = ", ".join(f"{name} = {value:.6g}" for name, value in (run.initial or {}).items())
    return values and f", from exactly {values}"


def _table(run: Trajectory, periods: list[float], tokens: int, detail: float) -> list[str]:
    """Enough rows to a cycle to show it. If that is too many, the first cycles alone."""
    span, columns = float(np.ptp(run.t)), {**run.values, **run.inputs}
    levels = 1000 if detail >= 2 else 100
    resolutions = {name: _range(y) / levels for name, y in columns.items()}
    wanted = max(_PLAIN_ROWS, round(_ROWS_PER_CYCLE * span / min(periods, default=np.inf)))
    typical = _row(run, len(run.t) // 3, span / wanted / max(detail, 1), resolutions)
    affordable = max(4, tokens // (estimate_tokens(typical) + 2))
    # Rows come closer together only once the whole run has room.
    wanted = max(wanted, min(round(wanted * detail), affordable))
    rows = wanted if periods else min(wanted, affordable)
    times = np.linspace(run.t[0], run.t[-1], rows)[:affordable]
    indices = np.unique(np.searchsorted(run.t, times - 1e-9 * span).clip(max=len(run.t) - 1))
    lines = [",".join(["t", *columns]), *(_row(run, i, span / rows, resolutions) for i in indices)]
    return lines + ([f"... on to t = {run.t[-1]:.6g}"] if affordable < rows else [])


def _range(y: np.ndarray) -> float:
    known = y[~np.isnan(y)]
    return float(np.ptp(known)) if len(known) else 0.0


def _row(run: Trajectory, index: int, step: float, resolutions: Mapping[str, float]) -> str:
    cells = [_rounded(run.t[index], step / 5)]
    for name, y in {**run.values, **run.inputs}.items():
        value = y[index]
        if np.isnan(value):
            # A column that was read less often gives its reading nearest to this row, if any is.
            distance = np.where(np.isnan(y), np.inf, np.abs(run.t - run.t[index]))
            value = y[distance.argmin()] if distance.min() < step / 2 else np.nan
        cells.append("" if np.isnan(value) else _rounded(value, resolutions[name]))
    return ",".join(cells)


def _rounded(value: float, resolution: float) -> str:
    """With the digits that matter, also for 1903.5 or 293.15."""
    decimals = -int(np.floor(np.log10(resolution))) if resolution > 0 else 6
    return f"{round(float(value), decimals) + 0.0:.12g}"


def _described(name: str, curve: _Curve, irregular: bool) -> str:
    y, found = curve.y, curve.features
    if irregular:
        course = "in a motion with no one period"
    elif found.period:
        course = (
            f"period {found.period:.3g} (angular frequency {2 * np.pi / found.period:.3g}), "
            f"swing in the second half {found.swing_kept:.2f} of the first"
        )
    else:
        course = f"ends at {y[-1]:.3g}, halfway after {found.half_time:.3g}"
    return f"{name}: ranges from {y.min():.3g} to {y.max():.3g}, {course}."
