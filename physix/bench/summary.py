"""Rates and means for each player, with 95% confidence intervals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri, stdtrit

from physix.episode import LABELS, Record

_UPPER_TAIL = 0.975


@dataclass(frozen=True)
class Outcome:
    """The little that a summary needs of a record."""

    model: str
    error: str | None
    successes: dict[str, bool]
    measures: dict[str, float | None]

    @classmethod
    def of(cls, record: Record) -> "Outcome":
        bench, turns = record["bench"], record["turns"]
        label = record["verdict"] and record["verdict"]["label"]
        tokens = [turn["tokens"] for turn in turns if turn["tokens"] is not None]
        successes = {
            "converged": record["status"] == "converged",
            **{name: label == name for name in LABELS},
            **{
                f"odebench_{key}": bench[key]
                for key in ("reconstructs", "predicts")
                if key in bench
            },
        }
        measures = {
            "match": max((turn["reward"]["match"] for turn in turns), default=0.0),
            "turns": len(turns),
            "seconds": bench["seconds"],
            "tokens": sum(tokens) if tokens else None,
        }
        return cls(bench["model"], record["error"], successes, measures)


def summarise(outcomes: Sequence[Outcome], models: Iterable[str]) -> list[dict[str, Any]]:
    """A row for each model. An episode that its endpoint failed is no answer, right or wrong."""
    return [_row(m, [o for o in outcomes if o.model == m]) for m in dict.fromkeys(models)]


def _row(model: str, outcomes: list[Outcome]) -> dict[str, Any]:
    scored = [outcome for outcome in outcomes if not outcome.error]
    errors = [outcome.error for outcome in outcomes if outcome.error]
    return {
        "model": model,
        "episodes": len(scored),
        "endpoint_failures": len(errors),
        "last_failure": errors[-1] if errors else None,
        "rates": {key: rate([o.successes[key] for o in scored]) for key in outcomes[0].successes},
        "means": {
            key: mean([o.measures[key] for o in scored], key) for key in outcomes[0].measures
        },
    }


def rate(successes: Sequence[bool]) -> dict[str, float] | None:
    """With Wilson's interval, which stays honest at 0 and at 100%."""
    if not (n := len(successes)):
        return None
    share, z = sum(successes) / n, float(ndtri(_UPPER_TAIL))
    centre = (share + z**2 / (2 * n)) / (1 + z**2 / n)
    half = z / (1 + z**2 / n) * (share * (1 - share) / n + z**2 / (4 * n**2)) ** 0.5
    low, high = min(share, max(0.0, centre - half)), max(share, min(1.0, centre + half))
    return {"count": sum(successes), "value": share, "low": low, "high": high}


def mean(values: Sequence[float | None], measure: str) -> dict[str, float | None] | None:
    """With Student's interval, which one value alone does not have."""
    known = np.array([value for value in values if value is not None])
    if len(known) < 2:
        return {"value": float(known[0]), "low": None, "high": None} if len(known) else None
    centre = float(known.mean())
    half = float(stdtrit(len(known) - 1, _UPPER_TAIL) * known.std(ddof=1) / np.sqrt(len(known)))
    ceiling = 1.0 if measure == "match" else np.inf
    return {"value": centre, "low": max(0.0, centre - half), "high": min(ceiling, centre + half)}
