"""Two players on one problem, and who won."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from physix.episode import LABELS, Record, percent
from physix.runs.run import Run

# The page shows R² to a tenth of a percent, and a smaller lead is noise.
_LEAD = 0.001


async def compare(a: Run, b: Run) -> AsyncGenerator[dict[str, Any], None]:
    """Play both at once, giving the `standing` after each turn of either."""
    updates: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()

    async def play(run: Run) -> None:
        try:
            async with aclosing(run.play()) as records:
                async for _ in records:
                    updates.put_nowait(standing(a.to_dict(), b.to_dict()))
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


def standing(a: Record, b: Record) -> dict[str, Any]:
    """`winner` is "a", "b" or "tie" once both have a verdict, and None until then."""
    winner, reason = _decide(a, b)
    return {"seed": a["seed"], "a": a, "b": b, "winner": winner, "reason": reason}


def _decide(a: Record, b: Record) -> tuple[str | None, str]:
    sides = {"a": a, "b": b}
    if failed := [side.upper() for side, record in sides.items() if record["status"] == "error"]:
        return (
            None,
            f"No winner: the endpoint of {' and '.join(failed)} failed, which is no answer.",
        )
    if not (a["verdict"] and b["verdict"]):
        return None, "No winner until both have finished."
    winner, loser = sorted(sides, key=lambda side: _rank(sides[side]))
    first, second = sides[winner], sides[loser]
    label, other = (record["verdict"]["label"].replace("_", " ") for record in (first, second))
    if label != other:
        reason = f"its verdict is {label}, against {other}"
    elif _rank(first)[1] != _rank(second)[1]:
        turns = f"turn {len(second['turns'])}" if second["status"] == "converged" else "never"
        reason = (
            f"both are {label}, but it converged on turn {len(first['turns'])}, against {turns}"
        )
    elif _best_match(first) - _best_match(second) >= _LEAD:
        matches = f"{percent(_best_match(first))}, against {percent(_best_match(second))}"
        reason = f"both are {label}, but its best match is {matches}"
    else:
        return "tie", f"A tie: both are {label}, and neither converged sooner or matched better."
    return winner, f"{winner.upper()} ({first['player']}) wins: {reason}."


def _rank(record: Record) -> tuple[int, float, float]:
    """Lower is better: the verdict, then the turns to converge, then the match."""
    turns = len(record["turns"]) if record["status"] == "converged" else float("inf")
    return LABELS.index(record["verdict"]["label"]), turns, -_best_match(record)


def _best_match(record: Record) -> float:
    return max((turn["reward"]["match"] for turn in record["turns"]), default=0.0)
