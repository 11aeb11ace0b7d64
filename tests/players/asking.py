"""Putting one small problem to a player."""

import asyncio

import numpy as np

from physix import PlayerError
from physix.episode.turn import Observation
from physix.numerics.trajectory import Trajectory

LAW = "dx/dt = -x"
T = np.linspace(0, 3, 40)
OBSERVATION = Observation(
    "Something cools.", ("x",), (Trajectory(T, {"x": np.exp(-T)}, {"x": 1.0}),), "classic", 8
)


def ask(player, times=1, observation=OBSERVATION):
    """What each of `times` proposals gave or raised."""

    async def play():
        results = []
        for _ in range(times):
            try:
                results.append(await player.propose(observation))
            except PlayerError as error:
                results.append(error)
        await player.close()
        return results

    return asyncio.run(play())
