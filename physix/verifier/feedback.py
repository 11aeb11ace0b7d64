"""The verifier's sentences: measured facts that a player can act on."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from physix.numerics import Law
from physix.problems import Problem
from physix.verifier.comparison import Comparison
from physix.verifier.convergence import scaled_residuals
from physix.verifier.features import is_irregular
from physix.verifier.missing_term import missing_term
from physix.verifier.reward import percent

_STOPS = {
    "diverged": "Your simulation diverges near t = {t}. Check the signs and the highest powers.",
    "undefined": "Your equation is undefined near t = {t}: "
    "a root, a log or a division leaves its domain.",
    "too_many_steps": "Your simulation is far too fast for the data and was stopped near t = {t}. "
    "Check the size of the constants.",
}
_NO_FIT = "No constants were found that keep your law running."
# The second half of a steady oscillation swings as widely as the first, give or take the noise.
_DECAYS, _GROWS = 0.85, 1.18
# Noise and decay shift the crossings from which a period is read by about this much.
_PERIOD_PRECISION = 0.015


def classic_feedback(law: Law, comparisons: list[Comparison], converged: bool) -> str:
    if not comparisons:
        return _stop(law)
    if converged:
        return f"Your curve follows the data, with R² = {law.match:.4f}."
    return _differences(comparisons)


def discovery_feedback(
    problem: Problem, law: Law, comparisons: list[Comparison], converged: bool
) -> str:
    if not comparisons:
        return f"{_NO_FIT} {_stop(law)}"
    sentences = []
    if law.params:
        sentences.append(f"Fitted {', '.join(f'{c} = {v:.4g}' for c, v in law.params.items())}.")
    for group in law.inseparable[:2]:
        verb = "separate" if len(group) > 1 else "determine"
        sentences.append(f"The data cannot {verb} {' and '.join(group)}.")
    if converged:
        return " ".join([*sentences, "Only noise is left."])

    size = f"The residual is {_excess(comparisons)}"
    if found := missing_term(problem, law):
        pattern = "is a constant" if found.term == "1" else f"grows with {found.term}"
        sentences.append(f"{size}, and what is left in d{found.variable}/dt {pattern}.")
    else:
        sentences += [f"{size}, and no one simple term explains it.", _differences(comparisons)]
    return " ".join(sentences)


def experiment_feedback(
    law: Law, comparisons: list[Comparison], explained: bool, idle: bool
) -> str:
    """It names no term and no variable, so that obeying it finds no law."""
    if not comparisons:
        return f"{_NO_FIT} {_stop(law)}"
    sentences = []
    for number, group in groupby(comparisons, lambda c: c.experiment):
        curves = list(group)
        match = percent(float(np.mean([c.r_squared for c in curves])))
        sentences.append(f"Experiment {number}: R² {match}, residual {_excess(curves)}.")
    sentences.append("Only noise is left." if explained else "The residual is more than noise.")
    return " ".join(sentences + ["A shorter law would do as well."] * idle)


def _excess(comparisons: list[Comparison]) -> str:
    excess = max(np.sqrt(np.mean(r**2)) for r in scaled_residuals(comparisons).values())
    return f"{_times(excess)} the noise"


def _stop(law: Law) -> str:
    curve = next(curve for curve in law.curves if not curve.ok)
    # Digits to suit the span, so that 1903.4 is not cut to 1.9e+03.
    decimals = max(0, 1 - int(np.floor(np.log10(np.ptp(curve.t)))))
    return _STOPS[curve.status].format(t=f"{curve.stopped_at:.{decimals}f}")


def _times(ratio: float) -> str:
    return f"{ratio:.1f} times" if ratio < 100 else f"{float(f'{ratio:.2g}'):g} times"


def _off(ratio: float, over: str, under: str) -> str:
    if ratio >= 2:
        return f"{_times(ratio)} too {over}"
    return f"{abs(ratio - 1):.0%} too {over if ratio > 1 else under}"


def _differences(comparisons: list[Comparison]) -> str:
    """The two plainest faults of the worst curve, or of the first that is about as bad."""
    scores = [c.r_squared for c in comparisons]
    near_worst = 1 - 0.7 * (1 - min(scores))
    worst = next(c for c, score in zip(comparisons, scores, strict=True) if score <= near_worst)
    # What moves with an irregular variable is irregular too, however it looks for a while.
    if any(
        is_irregular(c.t, y, c.noise)
        for c in comparisons
        if c.experiment == worst.experiment
        for y in (c.observed, c.predicted)
    ):
        facts = list(_parting_facts(worst))
    else:
        facts = list(_oscillation_facts(worst) if worst.data.period else _trend_facts(worst))
    gap = np.abs(worst.predicted - worst.observed).argmax()
    facts = facts or [f"the widest gap is at t = {worst.t[gap]:.4g}, where {_values(worst, gap)}"]
    where = f" of experiment {worst.experiment}" if comparisons[-1].experiment > 1 else ""
    return f"In {worst.variable}{where}, {'; '.join(facts[:2])}."


def _values(c: Comparison, index: int | np.intp) -> str:
    return f"yours is {c.predicted[index]:.3g} and the data {c.observed[index]:.3g}"


def _parting_facts(c: Comparison) -> Iterator[str]:
    """What can be said of any two curves."""
    apart = np.abs(c.predicted - c.observed) > max(0.5 * c.data.spread, 4 * c.noise)
    if apart.any():
        first = apart.argmax()
        yield f"your curve leaves the data by t = {c.t[first]:.4g}, where {_values(c, first)}"
        ours, theirs = (f"{y.min():.3g} to {y.max():.3g}" for y in (c.predicted, c.observed))
        yield f"yours ranges from {ours} and the data from {theirs}"


def _oscillation_facts(c: Comparison) -> Iterator[str]:
    data, curve = c.data, c.curve
    if not (data.period and curve.period):
        yield f"the data oscillates with a period of {data.period:.3g} and your curve does not"
        return
    if abs(curve.period / data.period - 1) >= _PERIOD_PRECISION:
        off = _off(curve.period / data.period, "long", "short")
        yield f"your period is {off} ({curve.period:.3g} against {data.period:.3g})"
    ours, theirs = (_envelope(f.swing_kept) for f in (curve, data))
    if ours != theirs and abs(curve.swing_kept - data.swing_kept) > 0.1:
        yield f"the data {theirs} and your curve {'does not' if ours == 'holds steady' else ours}"
    elif theirs == "decays" and abs(curve.swing_kept - data.swing_kept) > 0.15 * data.swing_kept:
        yield f"your curve decays too {'slowly' if curve.swing_kept > data.swing_kept else 'fast'}"
    elif abs(curve.spread / data.spread - 1) > 0.1:
        yield f"your swing is {_off(curve.spread / data.spread, 'large', 'small')}"
    if abs(curve.mean - data.mean) > 0.3 * data.spread:
        yield f"your curve centres on {curve.mean:.3g} and the data on {data.mean:.3g}"


def _envelope(swing_kept: float) -> str:
    return "decays" if swing_kept < _DECAYS else "grows" if swing_kept > _GROWS else "holds steady"


def _trend_facts(c: Comparison) -> Iterator[str]:
    if c.curve.period:
        yield "your curve oscillates and the data does not"
    elif c.curve.spread <= 0.01 * c.data.spread:
        yield "your curve hardly moves"
    if abs(c.predicted[-1] - c.observed[-1]) > max(0.3 * c.data.spread, 4 * c.noise):
        yield f"at the end {_values(c, -1)}"
    elif c.data.half_time and abs(c.curve.half_time / c.data.half_time - 1) > 0.1:
        pace = "slowly" if c.curve.half_time > c.data.half_time else "fast"
        yield (
            f"your curve changes too {pace}: it is halfway after {c.curve.half_time:.3g} "
            f"and the data after {c.data.half_time:.3g}"
        )
