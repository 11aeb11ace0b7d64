"""Two players on one problem: playing, deciding who won, and auditing the result."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from pathlib import Path
from typing import Any, NamedTuple

from physix.episode import LABELS, Audit, EpisodeRecord, audit_record, percent
from physix.episode.audit.auditing import load_json
from physix.players.run import Run
from physix.verifier import WORTH
from physix.wording import counted

# The page shows R² to a tenth of a percent, and a smaller lead is noise.
_LEAD = 0.001
_SIDES = {"a": "A: ", "b": "B: "}


class Decision(NamedTuple):
    winner: str | None
    """One of "a", "b" and "tie" once both have a verdict, and None until then."""
    headline: str
    detail: str


async def compare(a: Run, b: Run) -> AsyncGenerator[dict[str, Any], None]:
    """Play both at once, giving the `standing` after each turn of either."""
    updates: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()

    async def play(run: Run) -> None:
        try:
            async with aclosing(run.play()) as records:
                async for _ in records:
                    updates.put_nowait(standing(a.record, b.record))
        finally:
            updates.put_nowait(None)

    tasks = [asyncio.create_task(play(run)) for run in (a, b)]
    try:
        for _ in tasks:
            while update := await updates.get():
                yield update
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


def standing(a: EpisodeRecord, b: EpisodeRecord) -> dict[str, Any]:
    """Both records, with the `winner` of their `Decision` and its `reason`."""
    winner, headline, detail = decide(a, b)
    both = {"seed": a.seed, "a": a.to_dict(), "b": b.to_dict()}
    return both | {"winner": winner, "reason": f"{headline}: {detail}"}


def decide(a: EpisodeRecord, b: EpisodeRecord) -> Decision:
    sides = {"a": a, "b": b}
    if failed := " and ".join(side.upper() for side, record in sides.items() if record.error):
        return Decision(None, "No winner", f"the endpoint of {failed} failed, which is no answer.")
    if not (a.verdict and b.verdict):
        return Decision(None, "No winner yet", "both must finish first.")
    ours, theirs = (verdict.label.replace("_", " ") for verdict in (a.verdict, b.verdict))
    lead = f"both are {ours}; " if ours == theirs else ""
    for (phrase, cost, shown), (_, other_cost, other) in zip(*map(_merits, (a, b)), strict=True):
        if abs(cost - other_cost) >= _LEAD:
            side, first, second = ("a", shown, other) if cost < other_cost else ("b", other, shown)
            headline = f"{side.upper()} ({sides[side].player}) wins"
            return Decision(side, headline, f"{lead}{phrase} {first}, against {second}.")
    return Decision("tie", "A tie", f"{lead}neither got there sooner or closer.")


def _merits(record: EpisodeRecord) -> Iterator[tuple[str, float, str]]:
    """What counts, weightiest first: its phrase, its value (lower is better) and that in words."""
    assert record.verdict
    label, turns = record.verdict.label, len(record.turns)
    if record.ruleset.chooses_experiments:
        # A good fit to what a player chose to see counts for nothing: it may not have looked.
        yield "its verdict is", -WORTH[label], label.replace("_", " ")
        used = len(record.problem.experiments)
        yield "it needed", used if WORTH[label] == 1 else 0, counted(used, "experiment")
        held_out = record.verdict.held_out_match
        yield "its held-out match is", -held_out, percent(held_out)
        return
    yield "its verdict is", LABELS.index(label), label.replace("_", " ")
    if record.status == "converged":
        yield "it converged on", turns, f"turn {turns}"
    else:
        yield "it converged on", float("inf"), "never"
    yield "its best match is", -record.best_match, percent(record.best_match)


def audit_file(source: Path | bytes) -> tuple[Audit, dict[str, EpisodeRecord]]:
    """Audit one record, or a comparison. Also gives each rescored record, by its side's prefix."""
    stored = load_json(source)
    if not (isinstance(stored, dict) and _SIDES.keys() <= stored.keys()):
        audit = audit_record(stored)
        return audit, {"": EpisodeRecord.read(audit.record)}
    audits = {prefix: audit_record(stored[side]) for side, prefix in _SIDES.items()}
    a, b = (EpisodeRecord.read(audit.record) for audit in audits.values())
    both = standing(a, b)
    found = [side + line for side, audit in audits.items() for line in audit.discrepancies]
    found += [
        f"The {key} is recorded as {stored.get(key)!r:.80}, but comes out as {both[key]!r}."
        for key in ("seed", "winner")
        if stored.get(key) != both[key]
    ]
    if (a.episode_id, a.max_turns) != (b.episode_id, b.max_turns):
        found.append("The two sides did not play the same problem.")
    notes = [side + line for side, audit in audits.items() for line in audit.notes]
    unchecked = {"reason", *(field for audit in audits.values() for field in audit.unchecked)}
    return Audit(both, found, notes, sorted(unchecked)), dict(zip(audits, (a, b), strict=True))
