"""The content of summary.json: each player's rates and means, and the players compared in pairs."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

from physix.bench.intervals import mean, paired_difference, rate
from physix.bench.outcome import PROVENANCE, Outcome
from physix.verifier.verdict_types import RECOVERED

Summary = dict[str, Any]
"""A folder's settings, its `systems` and `seeds`, and an entry for each of its `players`."""


def summary_of(
    settings: Mapping[str, Any], outcomes: Sequence[Outcome], models: Iterable[str]
) -> Summary:
    """The players come in the order of `models`, each of which must have an outcome."""
    by_model = {
        model: [outcome for outcome in outcomes if outcome.model == model] for model in models
    }
    headline = next(iter(outcomes[0].successes))
    pairs = [_pair_entry(a, b, headline) for a, b in combinations(by_model.values(), 2)]
    return {
        **settings,
        **{name: _distinct_values(outcomes, name) for name in PROVENANCE},
        "headline": headline,
        "complete": not any(outcome.error for outcome in outcomes),
        "systems": list(dict.fromkeys(outcome.system_id for outcome in outcomes)),
        "seeds": list(dict.fromkeys(outcome.seed for outcome in outcomes)),
        "players": [_player_entry(model, played) for model, played in by_model.items()],
        "pairs": [pair for pair in pairs if pair],
    }


def _distinct_values(outcomes: Sequence[Outcome], fact: str) -> str:
    values = {str(outcome.facts.get(fact, "unknown")) for outcome in outcomes}
    return ", ".join(sorted(values))


def _pair_entry(a: list[Outcome], b: list[Outcome], success: str) -> dict[str, Any] | None:
    """The rate of `a` less that of `b`, on the problems that both finished. None if none."""
    results_a = _results_by_problem(a, success)
    results_b = _results_by_problem(b, success)
    shared = results_a.keys() & results_b.keys()
    if not shared:
        return None
    wins = sum(results_a[problem] > results_b[problem] for problem in shared)
    losses = sum(results_a[problem] < results_b[problem] for problem in shared)
    return {
        "a": a[0].model,
        "b": b[0].model,
        "problems": len(shared),
        **paired_difference(wins, losses, len(shared)),
    }


def _results_by_problem(outcomes: list[Outcome], success: str) -> dict[tuple[str, int], bool]:
    """By system and seed, for the episodes that reached a verdict."""
    return {
        (outcome.system_id, outcome.seed): outcome.successes[success]
        for outcome in outcomes
        if outcome.label
    }


def _player_entry(model: str, outcomes: list[Outcome]) -> dict[str, Any]:
    """Rates count an episode whose endpoint failed as a miss. Means leave it out."""
    scored = [outcome for outcome in outcomes if not outcome.error]
    errors = [outcome.error for outcome in outcomes if outcome.error]
    rates = {
        name: rate([outcome.successes[name] for outcome in outcomes])
        for name in outcomes[0].successes
    }
    means = {
        name: mean([outcome.measures[name] for outcome in scored], name)
        for name in outcomes[0].measures
    }
    recovered_by_level = rates_by_level(
        [outcome.successes[RECOVERED] for outcome in outcomes],
        [outcome.level for outcome in outcomes],
    )
    notes: set[str] = set()
    labels_by_seed: dict[str, dict[str, str | None]] = {}
    for outcome in outcomes:
        notes.update(outcome.facts.get("notes", ()))
        labels_by_seed.setdefault(str(outcome.seed), {})[outcome.system_id] = outcome.label
    return {
        "model": model,
        "episodes": len(scored),
        "endpoint_failures": len(errors),
        "last_failure": errors[-1] if errors else None,
        "rates": rates,
        "means": means,
        "levels": recovered_by_level,
        "replies": sum(int(outcome.measures["turns"] or 0) for outcome in scored),
        "cut_off": sum(outcome.cut_off for outcome in scored),
        "unreadable": sum(outcome.unreadable for outcome in scored),
        "spoilt": sum(outcome.failed_with_lost_replies for outcome in scored),
        "notes": sorted(notes),
        "verdicts": labels_by_seed,
    }


def rates_by_level(successes: Sequence[float], levels: Sequence[int | None]) -> dict[str, Any]:
    """The `rate` at each level, lowest first, from a success and a level for each episode."""
    by_level: dict[int, list[float]] = {}
    for success, level in zip(successes, levels, strict=True):
        if level:
            by_level.setdefault(level, []).append(success)
    return {str(level): rate(by_level[level]) for level in sorted(by_level)}


def verdicts(player: Mapping[str, Any]) -> dict[tuple[str, int], str | None]:
    """The labels in a player's entry of a summary, by system and seed."""
    return {
        (system_id, int(seed)): label
        for seed, labels in player.get("verdicts", {}).items()
        for system_id, label in labels.items()
    }
