"""The verdict on a law for measured data, where no true law is known: how well it forecasts.

The held-out data is the *continuation* of the first experiment if it begins after that ends, and
otherwise another run. Errors are root mean squares, as a share of the standard deviation of the
whole run, since a stretch that has come to rest has almost none.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from physix.numerics.law import Law
from physix.numerics.simulation import Simulation, simulate
from physix.numerics.trajectory import Trajectory
from physix.problems.problem import Problem
from physix.signals.noise import noise_level
from physix.verifier.proposal_to_law import quick_fit
from physix.verifier.residuals import measured_rows
from physix.verifier.rules import CONVERGED
from physix.verifier.verdict_types import FITS_ONLY, MISSED, NO_READABLE_LAW, PREDICTS, Verdict

UNCHECKED = "unchecked"
"""A finding's label where nothing was held out."""
ANOTHER_RUN = "another run"

# The lead-in is the first part of another run, from which that run's start is fitted.
_LEAD_IN_SHARE = 0.25
_MIN_ROWS = 3

# A forecast's error may be this many times the fit's, since errors grow beyond the data.
_ERROR_GROWTH = 3.0
# On noisy data, where the fit's error is already large, it may be only this many times.
_ERROR_GROWTH_IF_NOISY = 1.5
# An error under this is always accepted. On clean data a fit is closer than a forecast need be.
_NEGLIGIBLE_ERROR = 0.01


def forecast(problem: Problem, law: Law | None) -> Verdict:
    """`law` is the best turn's, with the constants that it was scored with."""
    if law is None:
        return Verdict(
            MISSED, NO_READABLE_LAW, same_form=None, held_out_match=0.0, held_out=problem.held_out
        )
    seen = problem.experiments[0]
    fits = law.match >= CONVERGED or _is_within_noise(seen, law.curves[0])
    if not problem.held_out:
        label = FITS_ONLY if fits else MISSED
        meaning = "There are too few rows to hold any back, so the law is unchecked."
        return Verdict(label, meaning, same_form=None, held_out_match=0.0, held_out=())

    # The law is simulated over the `whole` run, and scored from the row `first_unseen` on.
    held_out = problem.held_out[0]
    is_continuation = _is_continuation(problem)
    if is_continuation:
        whole = _joined(seen, held_out)
        first_unseen = len(seen.t)
        started = law
    else:
        whole = held_out
        first_unseen = _lead_in_rows(law, len(whole.t))
        started = _fitted_to_lead_in(law, whole.rows(slice(first_unseen)))
    curve = simulate(law.equation, started.params, started.initial, whole.t, inputs=whole.inputs)
    unseen = whole.rows(slice(first_unseen, None))
    unseen_curve = _from_row(curve, first_unseen)
    error = _relative_error(unseen, unseen_curve, scale=whole)

    part = held_out_part(problem)
    weak = False
    if not fits:
        label = MISSED
        meaning = "This law does not match the data that it was fitted to."
    elif _follows(unseen, unseen_curve) or error <= _max_error(seen, law.curves[0], whole):
        label = PREDICTS
        meaning = f"Fitted without {part}, this law forecasts it well."
        weak = _barely_moves(unseen, whole)
        if weak:
            meaning += " Little moves there, so this is a weak check."
    else:
        label = FITS_ONLY
        meaning = f"This law fits the data that it saw, but its forecast of {part} strays."
    return Verdict(
        label,
        meaning,
        same_form=None,
        held_out_match=float(np.clip(1 - error**2, 0, 1)),
        held_out=(held_out,),
        predicted=(unseen_curve if is_continuation else curve,),
        weak=weak,
    )


def label_despite_noise(verdict: Verdict, law: Law) -> str:
    """The label for a law that is known to fit, though noise or blank runs keep its R² low."""
    if verdict.label != MISSED:
        return verdict.label
    # 1 - R² is the square of a relative error.
    is_as_close = 1 - verdict.held_out_match <= _ERROR_GROWTH_IF_NOISY**2 * (1 - law.match)
    return PREDICTS if is_as_close else FITS_ONLY


def held_out_part(problem: Problem) -> str:
    """What was held out, in words."""
    return "the last stretch" if _is_continuation(problem) else ANOTHER_RUN


def rejoined(problem: Problem) -> tuple[Trajectory, ...]:
    """The experiments, with a held-out continuation joined to the first one again."""
    if not _is_continuation(problem):
        return problem.experiments
    first, *others = problem.experiments
    return (_joined(first, problem.held_out[0]), *others)


def _is_continuation(problem: Problem) -> bool:
    return bool(problem.held_out and problem.held_out[0].t[0] > problem.experiments[0].t[-1])


def _joined(first: Trajectory, second: Trajectory) -> Trajectory:
    def join(
        earlier: Mapping[str, np.ndarray], later: Mapping[str, np.ndarray]
    ) -> dict[str, np.ndarray]:
        return {name: np.r_[y, later[name]] for name, y in earlier.items()}

    return Trajectory(
        t=np.r_[first.t, second.t],
        values=join(first.values, second.values),
        initial=first.initial,
        inputs=join(first.inputs, second.inputs),
        sigma=join(first.sigma, second.sigma),
    )


def _lead_in_rows(law: Law, row_count: int) -> int:
    if not law.per_run:
        return max(round(_LEAD_IN_SHARE * row_count), _MIN_ROWS)
    # Constants that differ between runs must be fitted too. That takes half the run, and at least
    # two rows for each unknown, but some rows must be left to forecast.
    unknowns = len(law.per_run) + len(law.initial)
    wanted = max(row_count // 2, 2 * unknowns)
    return max(min(wanted, row_count - _MIN_ROWS), _MIN_ROWS)


def _fitted_to_lead_in(law: Law, lead_in: Trajectory) -> Law:
    """The law with only its start and its per-run constants fitted again."""
    shared = {name: value for name, value in law.params.items() if name not in law.per_run}
    return quick_fit(law.equation, [lead_in], fixed=shared, guess=law.params)


def _from_row(curve: Simulation, row: int) -> Simulation:
    values = {name: y[row:] for name, y in curve.values.items()}
    return replace(curve, t=curve.t[row:], values=values)


def _follows(run: Trajectory, curve: Simulation) -> bool:
    """Whether the curve has a high R² on this stretch alone."""
    return 1 - _relative_error(run, curve, scale=run) ** 2 >= CONVERGED


def _max_error(seen: Trajectory, fitted_curve: Simulation, whole: Trajectory) -> float:
    """The largest error at which a forecast is about as close as the fit was."""
    fit_error = _relative_error(seen, fitted_curve, scale=whole)
    error_at_convergence = np.sqrt(1 - CONVERGED)
    cap = max(error_at_convergence, _ERROR_GROWTH_IF_NOISY * fit_error)
    return max(min(_ERROR_GROWTH * fit_error, cap), _NEGLIGIBLE_ERROR)


def _relative_error(run: Trajectory, curve: Simulation, scale: Trajectory) -> float:
    """The root mean square error, as a share of each variable's standard deviation in `scale`."""
    if not curve.ok:
        return np.inf
    mean_squares = []
    with np.errstate(all="ignore"):
        for name, y in run.values.items():
            measured = ~np.isnan(y)
            if measured.any():
                errors = (curve.values[name] - y)[measured] / np.nanstd(scale.values[name])
                mean_squares.append(np.mean(errors**2))
    mean_square = np.mean(mean_squares) if mean_squares else np.inf
    return float(np.sqrt(np.nan_to_num(mean_square, nan=np.inf)))


def _is_within_noise(run: Trajectory, curve: Simulation) -> bool:
    """Whether each residual is about as small as the noise, and well under the data's spread.

    On noisy data even the right law has a low R², and this test accepts it.
    """
    if not curve.ok:
        return False
    for name, rows in measured_rows(run).items():
        y = run.values[name][rows]
        limit = min(1.2 * noise_level(run.t[rows], y), 0.7 * y.std())
        is_within = np.nanstd(curve.values[name] - run.values[name]) <= limit
        if not is_within:
            return False
    return True


def _barely_moves(part: Trajectory, whole: Trajectory) -> bool:
    """Whether each variable's spread in `part` is small beside the whole run's, or its noise."""
    for name, rows in measured_rows(part).items():
        y = part.values[name][rows]
        if y.std() < 0.05 * np.nanstd(whole.values[name]):
            continue
        # The noise cannot be estimated from only a few rows.
        is_only_noise = len(y) > 20 and y.std() <= 3 * noise_level(part.t[rows], y)
        if not is_only_noise:
            return False
    return True
