"""Playing two runs on one problem at once, and reporting how they stand."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from physix.episode.record import EpisodeRecord
from physix.players.comparison_winner import decide
from physix.players.run import Run


async def compare(a: Run, b: Run) -> AsyncGenerator[dict[str, Any], None]:
    """Play both at once, giving the `standing` after each turn of either."""
    # A None in the queue means that one run has stopped.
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
        still_playing = len(tasks)
        while still_playing:
            update = await updates.get()
            if update is None:
                still_playing -= 1
            else:
                yield update
        # This raises any exception that stopped a run.
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


def standing(a: EpisodeRecord, b: EpisodeRecord) -> dict[str, Any]:
    """The comparison as JSON: both records, with the `winner` so far and the `reason`."""
    decision = decide(a, b)
    return {
        "seed": a.seed,
        "a": a.to_dict(),
        "b": b.to_dict(),
        "winner": decision.winner,
        "reason": f"{decision.headline}: {decision.detail}",
    }
