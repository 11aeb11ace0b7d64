"""The brief: a prompt of 100 to 300 tokens, for a model that is small enough to train on a CPU.

It is made from the observation alone, in the same way for every system. What stays the same all
through an episode comes first, so that training computes it once for all of the episode's turns.
"""

import math
import re
from collections.abc import Sequence

import numpy as np

from physix.episode.turn import Attempt, Observation
from physix.equations.equation import Equation
from physix.equations.reader import read_equation
from physix.errors import InputError
from physix.numerics.simulation import simulate
from physix.numerics.trajectory import Trajectory
from physix.players.prompts.curve_features import describe_curves, describe_differences
from physix.players.prompts.residual_plots import can_plot, plot_residual

BRIEF_VERSION = 2
"""Stored with trained weights. Raise it with any change to the text of a brief."""

TASK = "Give the constants, then the differential equation."
END = "<|im_end|>"


_MAX_HINT_CHARACTERS = 200
_MAX_LAW_CHARACTERS = 160
_MAX_CONSTANTS_CHARACTERS = 90

_MAX_OTHER_TRIES = 3
# A simulation that runs away is clipped here, so that its squares stay finite.
_MAX_VALUE = 1e100
# Matches "du1/dt = u2; " where "du2/dt" follows: an equation that only names a rate.
_PLAIN_RATE = re.compile(r"d(\w+)/dt = (\w+); (?=d\2/dt)")


def build_brief(observation: Observation) -> str:
    """In SmolLM2's chat format, up to where the reply begins."""
    first_sentence = observation.hint.partition(". ")[0].rstrip(".")[:_MAX_HINT_CHARACTERS]
    lines = [f"{first_sentence}.", describe_curves(observation.experiments[0])]
    lines += _describe_rules(observation)
    tries = current_tries(observation)
    with np.errstate(all="ignore"):
        if tries and observation.ruleset.fits_constants:
            lines += _describe_fits(observation, tries)
        elif tries:
            lines += _describe_best_try(observation, tries)
    # A hint or a reply must not be able to end its message.
    user = "\n".join(lines).replace("<|", "")
    return (
        f"<|im_start|>system\n{TASK}{END}\n<|im_start|>user\n{user}{END}\n<|im_start|>assistant\n"
    )


def current_tries(observation: Observation) -> list[Attempt]:
    """The attempts whose laws were scored on all the experiments that there now are."""
    tries: list[Attempt] = []
    for attempt in observation.history:
        if attempt.experiment:
            tries.clear()
        if attempt.equation:
            tries.append(attempt)
    return tries


def _describe_rules(observation: Observation) -> list[str]:
    """The rules' name and, under experiment rules, the allowed starts and the experiments run."""
    if not observation.allowed:
        return [observation.rules]
    spans = (f"{x} {low:g} {high:g}" for x, (low, high) in observation.allowed.items())
    return [f"may start {', '.join(spans)}", f"{observation.rules} {len(observation.experiments)}"]


def _describe_best_try(observation: Observation, tries: Sequence[Attempt]) -> list[str]:
    """The best try so far, and how the data differ from its simulation.

    Only the best is shown, so that each retry starts from it and a worse try loses nothing.
    """
    best = max(reversed(tries), key=lambda attempt: attempt.match)
    lines = [f"Tried {_law_text(best)}", f"{_constants_text(best, 3)}: {100 * best.match:.0f}%"]
    run = observation.experiments[0]
    law = _read_law(observation, best)
    if law is None or run.initial is None:
        return lines
    curves = simulate(law, best.params, run.initial, run.t)
    if not curves.ok:
        return [*lines, "fails"]
    values = {name: np.clip(y, -_MAX_VALUE, _MAX_VALUE) for name, y in curves.values.items()}
    return [*lines, describe_differences(run, Trajectory(run.t, values))]


def _describe_fits(observation: Observation, tries: Sequence[Attempt]) -> list[str]:
    """A line on each of the latest other laws, then the closest law with its residual's plots."""
    closest = min(reversed(tries), key=_misfit)
    if closest.leaves_only_noise:
        tries = tries[tries.index(closest) :]
    others = {attempt.equation: attempt for attempt in tries}
    del others[closest.equation]
    latest = list(others.values())[-_MAX_OTHER_TRIES:]
    lines = [f"Not {_law_text(attempt, beside=closest)}: {_outcome(attempt)}" for attempt in latest]
    lines += [f"Tried {_law_text(closest)}", f"{_constants_text(closest, 2)}: {_outcome(closest)}"]
    if closest.residual is None or closest.residual.only_noise:
        return lines
    law = _read_law(observation, closest)
    if law is None or not can_plot(observation.experiments):
        return lines
    return lines + plot_residual(observation.experiments, law, closest.params)


def _misfit(attempt: Attempt) -> float:
    """The residual in multiples of the noise. All laws that leave only noise tie at 0."""
    if attempt.residual is None:
        return math.inf
    return 0.0 if attempt.residual.only_noise else attempt.residual.ratio


def _outcome(attempt: Attempt) -> str:
    residual = attempt.residual
    if residual is None:
        return "fails"
    if residual.only_noise:
        return "only noise"
    clue = f", {residual.variable}' lacks {residual.term}" if residual.term else ""
    return f"{residual.ratio:.2g} times{clue}"


def _law_text(attempt: Attempt, beside: Attempt | None = None) -> str:
    """The law, without equations such as du1/dt = u2, or those that it shares with `beside`."""
    shared = beside.equation.split("; ") if beside else []
    rates = _PLAIN_RATE.sub("", attempt.equation).split("; ")
    return "; ".join(rate for rate in rates if rate not in shared)[:_MAX_LAW_CHARACTERS]


def _constants_text(attempt: Attempt, digits: int) -> str:
    values = (f"{name}={value:.{digits}g}" for name, value in attempt.params.items())
    return ", ".join(values)[:_MAX_CONSTANTS_CHARACTERS]


def _read_law(observation: Observation, attempt: Attempt) -> Equation | None:
    """None for a law with inputs or hidden states, whose rates the data alone do not give."""
    try:
        law = read_equation(attempt.equation, observation.variables, attempt.params)
    except InputError:
        return None
    is_measured = set(law.variables) == set(observation.variables)
    has_all_constants = set(law.constants) <= set(attempt.params)
    return law if is_measured and has_all_constants else None
