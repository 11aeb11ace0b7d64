"""The few results of one benchmark episode that a summary and results.csv need."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from physix.episode.record import EpisodeRecord, Record
from physix.errors import InputError
from physix.verifier.verdict_types import GRADED, LABELS, RECOVERED

PROVENANCE = ("version", "suite_hash", "prompt_hash")
"""The facts that say which release, problems and prompts an episode was played with."""
_ODEBENCH_TESTS = ("reconstructs", "predicts")


@dataclass(frozen=True)
class Outcome:
    model: str
    system_id: str
    seed: int
    level: int | None
    """The system's difficulty, in a suite that has levels."""
    scoring_version: int
    error: str | None
    """How the player's endpoint failed, if it did."""
    successes: dict[str, bool]
    """What a summary gives rates of. The first is its headline."""
    measures: dict[str, float | None]
    """What a summary gives means of."""
    facts: Mapping[str, Any]
    """The record's "bench" entry, and the `notes` of its turns."""
    cut_off: int
    """The number of replies that ran into their token budget."""
    unreadable: int
    """The number of other replies that could not be scored."""

    @classmethod
    def of(cls, record: Record) -> "Outcome":
        """Raises `InputError` if the record is damaged, or is not from a benchmark."""
        episode = EpisodeRecord.read(record)
        bench = record.get("bench")
        if not (isinstance(bench, dict) and "model" in bench and "seconds" in bench):
            raise InputError("This record was not written by `physix bench`.")
        turns = episode.turns
        return cls(
            model=bench["model"],
            system_id=episode.system_id,
            seed=episode.seed or 0,
            level=bench.get("level"),
            scoring_version=episode.scoring_version,
            error=episode.error,
            successes=_successes(episode, bench),
            measures=_measures(episode, bench["seconds"]),
            facts=bench | {"notes": {turn.note for turn in turns if turn.note}},
            cut_off=sum(turn.cut_off for turn in turns),
            unreadable=sum(bool(turn.error) and not turn.cut_off for turn in turns),
        )

    @property
    def label(self) -> str | None:
        """The verdict, or None where the endpoint failed."""
        return next((label for label in LABELS if self.successes[label]), None)

    @property
    def failed_with_lost_replies(self) -> bool:
        """Whether the law was not recovered, and half the replies were cut off or unreadable."""
        n_lost = self.cut_off + self.unreadable
        n_replies = self.measures["turns"] or 1
        return 2 * n_lost >= n_replies and not self.successes[RECOVERED]

    def row(self) -> dict[str, Any]:
        """This episode's line of results.csv, by column."""
        return {
            "model": self.model,
            "system_id": self.system_id,
            "seed": self.seed,
            "level": self.level,
            "verdict": self.label,
            "failed": int(bool(self.error)),
            **{name: int(success) for name, success in self.successes.items()},
            **self.measures,
            **{name: self.facts.get(name) for name in PROVENANCE},
            "scoring_version": self.scoring_version,
        }


def _successes(episode: EpisodeRecord, bench: Mapping[str, Any]) -> dict[str, bool]:
    """The headline comes first. An episode whose endpoint failed earns no verdict."""
    earned = episode.verdict.label if episode.verdict and not episode.error else None
    verdicts = {label: label == earned for label in LABELS}
    converged = {"converged": episode.status == "converged"}
    if episode.ruleset.chooses_experiments:
        # Such a player can converge by running no hard experiment, so the verdict is the headline.
        return verdicts | converged

    successes = converged | verdicts
    for test in _ODEBENCH_TESTS:
        if test in bench:
            successes[f"odebench_{test}"] = bench[test] and not episode.error
    return successes


def _measures(episode: EpisodeRecord, seconds: float) -> dict[str, float | None]:
    tokens = [turn.tokens for turn in episode.turns if turn.tokens is not None]
    measures: dict[str, float | None] = {
        "match": episode.best_match,
        "turns": len(episode.turns),
        "seconds": seconds,
        "tokens": sum(tokens) if tokens else None,
    }
    # Verdicts of scoring version 1 have a label, but no graded scores.
    if episode.scoring_version > 1:
        for name in GRADED:
            measures[name] = getattr(episode.verdict, name, None)
    if episode.ruleset.chooses_experiments:
        measures["experiments"] = sum(bool(turn.experiment) for turn in episode.turns)
    return measures
