"""Bench folders for tests."""

import asyncio

from physix.bench.folder import Folder
from physix.bench.plan import Plan
from physix.bench.playing import Entrant, play_job
from physix.players import make_player
from physix.players.player import Reply


class Reciter:
    """A model that always gives one reply."""

    activity = ""

    def __init__(self, name, text, **facts):
        self.name, self._reply = name, Reply(text, **facts)

    async def propose(self, _):
        return self._reply

    async def close(self):
        pass


def bench_folder(path, *players, seeds=(0,), suite="damped_spring", rules="experiment"):
    """Played in this process. Each player is a `Reciter`, or the name of a built-in one."""
    (folder := Folder(path)).claim(plan := Plan(suite, rules, max_turns=2), {})
    for player in players:
        for job in plan.jobs([getattr(player, "name", player)], seeds):
            made = make_player(player) if isinstance(player, str) else player
            folder.save(asyncio.run(play_job(job, Entrant(lambda made=made: made))))
    return path
