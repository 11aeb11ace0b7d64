"""The /run, /compare and /score endpoints, which answer in JSON. `add_api` adds the agents' too."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

import gradio as gr

from physix.episode.episode import DEFAULT_TURNS, Episode
from physix.players.cards import SEARCH, cards
from physix.players.comparison import compare
from physix.players.factory import BUILT_IN_PLAYERS, make_player
from physix.players.request import DEFAULT_TEMPERATURE
from physix.players.run import Run
from physix.problems.catalogue import DEFAULT_SYSTEM
from physix.problems.problem import DEFAULT_NOISE
from physix.ui.api.agents import AgentEndpoints
from physix.ui.api.serving import Json, admitted, expose
from physix.ui.site import Site


def add_api(site: Site) -> None:
    api = _Endpoints(site)
    agents = AgentEndpoints(site)
    for endpoint in (
        agents.systems,
        api.run,
        api.compare,
        api.score,
        agents.start,
        agents.step,
        agents.data,
    ):
        expose(endpoint)


async def _pose(*settings: Any, **options: Any) -> Episode:
    return await asyncio.to_thread(Episode, *settings, **options)


def _uses_cpu(model: object) -> bool:
    """Whether the model plays in this process, and not on a server."""
    name = str(model).strip()
    card = cards().get(name)
    return name in BUILT_IN_PLAYERS or bool(card and card.place in ("cpu", "local"))


class _Endpoints:
    """Gradio's API page shows these signatures and docstrings."""

    def __init__(self, site: Site) -> None:
        self._site = site

    async def run(
        self,
        request: gr.Request,
        system_id: str = DEFAULT_SYSTEM,
        model: str = SEARCH,
        seed: int | None = None,
        max_turns: int = DEFAULT_TURNS,
        temperature: float = DEFAULT_TEMPERATURE,
        rules: str = "classic",
        hf_token: str = "",
        noise: float = DEFAULT_NOISE,
        blind: bool = False,
        show_fitted: bool = False,
        max_tokens: int | None = None,
        reasoning_effort: str | None = None,
    ) -> AsyncIterator[Json]:
        """Play one episode, and stream its record once a turn. Cancel the job to stop it.

        Args:
            system_id: One of those that /systems lists.
            model: A card such as qwen-7b or search, a baseline, or an org/name id on the router.
            seed: Fixes the constants, the start and the noise. Random if None.
            max_turns: The turn budget, from 1 to 32.
            temperature: From 0 to 2.
            rules: classic, discovery (constants are fitted) or experiment (you choose starts too).
            hf_token: A token with the Inference Providers permission. Sent to the router only.
            noise: As a share of each curve's spread, from 0 to 0.2.
            blind: Hide the hint and the variables' names.
            show_fitted: Add to each classic turn what its form scores with fitted constants.
            max_tokens: The budget of a reply, thinking included. The model's own if None.
            reasoning_effort: How long a reasoning model thinks, such as low, medium or high.
        """
        async with admitted(self._site, request, _uses_cpu(model)):
            options = {"noise": noise, "blind": blind, "show_fitted": show_fitted}
            episode = await _pose(system_id, seed, max_turns, rules, **options)
            run = await self._new_run(
                request,
                episode,
                model,
                token=hf_token,
                temperature=temperature,
                max_tokens=max_tokens,
                reasoning_effort=reasoning_effort,
            )
            async with aclosing(run.play()) as records:
                async for record in records:
                    yield record

    async def compare(
        self,
        request: gr.Request,
        system_id: str = DEFAULT_SYSTEM,
        model_a: str = SEARCH,
        model_b: str = SEARCH,
        seed: int | None = None,
        max_turns: int = DEFAULT_TURNS,
        temperature: float = DEFAULT_TEMPERATURE,
        rules: str = "classic",
        hf_token: str = "",
        noise: float = DEFAULT_NOISE,
        blind: bool = False,
        show_fitted: bool = False,
        max_tokens: int | None = None,
        reasoning_effort: str | None = None,
    ) -> AsyncIterator[Json]:
        """Play two models on one problem at once, with the arguments of /run. After each turn of
        either, streams the seed, the records a and b, the winner and the reason.

        Args:
            model_a: The first player, named as for /run.
            model_b: The second player.
        """
        async with admitted(self._site, request, _uses_cpu(model_a) or _uses_cpu(model_b)):
            options = {"noise": noise, "blind": blind, "show_fitted": show_fitted}
            player_options = {
                "token": hf_token,
                "temperature": temperature,
                "max_tokens": max_tokens,
                "reasoning_effort": reasoning_effort,
            }
            episode_a = await _pose(system_id, seed, max_turns, rules, **options)
            run_a = await self._new_run(request, episode_a, model_a, **player_options)
            episode_b = await _pose(system_id, episode_a.seed, max_turns, rules, **options)
            run_b = await self._new_run(request, episode_b, model_b, **player_options)
            async with aclosing(compare(run_a, run_b)) as standings:
                async for standing in standings:
                    yield standing

    async def score(
        self,
        request: gr.Request,
        system_id: str = DEFAULT_SYSTEM,
        seed: int = 0,
        reply: str = "",
        rules: str = "classic",
        noise: float = DEFAULT_NOISE,
        blind: bool = False,
    ) -> Json:
        """Score one reply as the first turn of an episode, and return that turn.

        Args:
            system_id: One of those that /systems lists.
            seed: Fixes the constants, the start and the noise.
            reply: A model's whole reply, or a bare equation such as d2x/dt2 = -4*x.
            rules: classic, discovery (constants are fitted) or experiment (you choose starts too).
            noise: As a share of each curve's spread, from 0 to 0.2.
            blind: Hide the variables' names, which are then u1, u2 and so on.
        """

        def first_turn() -> Json:
            episode = Episode(system_id, seed, rules=rules, noise=noise, blind=blind)
            return episode.step(reply).to_dict()

        async with admitted(self._site, request):
            return await asyncio.to_thread(first_turn)

    async def _new_run(
        self, request: gr.Request, episode: Episode, model: str, **player_options: Any
    ) -> Run:
        use_saved_token = self._site.access_of(request).use_saved_token
        player = await asyncio.to_thread(
            make_player, model, use_saved_token=use_saved_token, **player_options
        )
        return Run(episode, player)
