"""The one loop that every front end drives, for one player or for two on one problem."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from physix.episode.audit import Audit, audit_record, load_json
from physix.episode.audit_fields import as_json
from physix.episode.episode import Episode
from physix.episode.record import EpisodeRecord, Record
from physix.episode.turn import Turn
from physix.errors import PlayerError
from physix.players.player import Player, share_seed
from physix.verifier.rules import percent
from physix.verifier.verdict import LABELS, WORTH
from physix.wording import counted


class Run:
    """Pausing is not calling `advance`. Numerical work happens in threads, never on the loop."""

    def __init__(self, episode: Episode, player: Player) -> None:
        self.episode = episode
        self.player = player
        self.error: str | None = None
        self._paused = False
        self._failure: str | None = None
        """The latest, until a reply has come since."""
        self._record = episode.record
        share_seed(player, episode.seed)

    @property
    def over(self) -> bool:
        return self._record.verdict is not None

    @property
    def status(self) -> str:
        if self.over:
            return self._record.status
        return "error" if self.error else "paused" if self._paused else "running"

    async def advance(self) -> Turn | None:
        """Play one turn. None if the run is over, or the player failed: then `error` says how.

        A failure costs no turn, and the next call tries again. Cancelling drops the request.
        """
        if self.episode.done:
            await self._refresh()
            return None
        self.error, self._paused = None, False
        started = time.perf_counter()
        try:
            reply = await self.player.propose(self.episode.observation)
        except PlayerError as error:
            self.error = self._failure = str(error)
            return None
        except asyncio.CancelledError:
            self._failure = getattr(self.player, "failure", None) or self._failure
            raise
        self._failure = None
        if reply is None or self.episode.done:
            await self.end()
            return None
        turn = await asyncio.to_thread(
            self.episode.step,
            reply.text,
            latency_s=round(time.perf_counter() - started, 3),
            tokens=reply.tokens,
            fault=reply.fault,
            reasoning=reply.reasoning,
            usage=reply.usage,
            cut_off=reply.cut_off,
            player=self.player.name,
            note=reply.note,
        )
        await self._refresh()
        return turn

    def hand_over(self, player: Player) -> None:
        """Let `player` take the turns that are left. The caller closes the one that it replaces."""
        self.player = player
        share_seed(player, self.episode.seed)

    def pause(self) -> None:
        self._paused = True

    async def end(self) -> None:
        """Stop for good, and reach a verdict on the turns so far. A failure stays on record."""
        self.error = self._failure
        self.episode.end()
        await self._refresh()
        await self.player.close()

    async def play(self) -> AsyncGenerator[Record, None]:
        """The record after each turn, until the run is over or its player fails."""
        try:
            while not self.over:
                await self.advance()
                yield self.to_dict()
                if self.error:
                    return
        finally:
            await self.player.close()

    async def finish(self) -> Record:
        """Play to the end, for callers that want only the last record."""
        async for _ in self.play():
            pass
        return self.to_dict()

    @property
    def record(self) -> EpisodeRecord:
        """Its `player` names all who have played a turn, or else the one who is about to."""
        firsts = (next(turns) for _, turns in groupby(self._record.turns, lambda t: t.player))
        players = ", then ".join(
            f"{t.player} from turn {t.turn}" if t.turn > 1 else t.player for t in firsts if t.player
        )
        state = {"player": players or self.player.name, "status": self.status, "error": self.error}
        return self._record.model_copy(update=state)

    def to_dict(self) -> Record:
        return self.record.to_dict()

    async def _refresh(self) -> None:
        if not self.over:
            self._record = await asyncio.to_thread(lambda: self.episode.record)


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
    if silent := " and ".join(side.upper() for side, record in sides.items() if not record.turns):
        return Decision(None, "No winner", f"{silent} ended before a first reply.")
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
        f"The {key} is recorded as {as_json(stored.get(key))}, "
        f"but comes out as {as_json(both[key])}."
        for key in ("seed", "winner")
        # Scoring version 1 named a winner over a side that had not replied.
        if stored.get(key) != both[key] and ((a.turns and b.turns) or a.scoring_version > 1)
    ]
    if (a.episode_id, a.max_turns) != (b.episode_id, b.max_turns):
        found.append("The two sides did not play the same problem.")
    notes = [side + line for side, audit in audits.items() for line in audit.notes]
    unchecked = {"reason", *(field for audit in audits.values() for field in audit.unchecked)}
    return Audit(both, found, notes, sorted(unchecked)), dict(zip(audits, (a, b), strict=True))
