"""How the search chooses its next experiment."""

import numpy as np

from physix.episode import Observation
from physix.numerics import Law, simulate
from physix.search import Discovery
from physix.selection.design import State, next_experiment, trial_starts

# A rival this many nats behind is as good as refuted.
_REFUTED = 15.0
# The share of a variable's allowed range by which a run must go beyond all earlier ones to be new.
_NEW_GROUND = 0.15


def where_rivals_disagree(observation: Observation, found: Discovery) -> State | None:
    """Failing that, on new ground: a term that acts only there is a rival that no data suggests."""
    rivals = [rival.law for rival in found.rivals if rival.behind < _REFUTED]
    start = next_experiment(found, rivals, observation.experiments, observation.allowed)
    return start or _furthest_afield(observation, found)


def _furthest_afield(observation: Observation, law: Law) -> State | None:
    allowed, runs = observation.allowed or {}, observation.experiments
    seen = {x: np.concatenate([run.values[x] for run in runs]) for x in allowed}

    def novelty(start: State) -> float:
        curves = simulate(law.equation, law.params, {**law.initial, **start}, runs[0].t).values
        total = 0.0
        for x, (low, high) in allowed.items():
            y = np.clip(curves[x], low, high)
            beyond = max(np.nanmax(y) - seen[x].max(), 0) + max(seen[x].min() - np.nanmin(y), 0)
            total += beyond / (high - low) if beyond > _NEW_GROUND * (high - low) > 0 else 0
        return total

    best = max(trial_starts(allowed, allowed.keys() & law.equation.rate_of.values()), key=novelty)
    return best if novelty(best) else None
