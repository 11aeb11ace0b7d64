"""The endpoints for gradio_client. They return plain JSON and draw nothing."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager
from typing import Any, cast

import gradio as gr
from gradio.blocks import BlocksConfig
from gradio.context import get_blocks_context
from gradio.utils import get_function_description, get_function_params

from physix import runs
from physix.episode import DEFAULT_NOISE, DEFAULT_TURNS, Episode
from physix.errors import InputError
from physix.players import DEFAULT_TEMPERATURE, SEARCH, make_player
from physix.problems import DEFAULT_SYSTEM, systems
from physix.ui.site import Site

Json = dict[str, Any]


def add_api(site: Site) -> None:
    api = _Endpoints(site)
    for endpoint in (api.systems, api.run, api.compare, api.score):
        expose(endpoint)


def expose(endpoint: Callable[..., Any], at_once: int | None = None) -> None:
    """Put `endpoint` on the API page, under its own name and with its docstring's `Args`."""
    dependency = gr.api(endpoint, api_name=endpoint.__name__, concurrency_limit=at_once)
    listener: Any = cast(BlocksConfig, get_blocks_context()).fns[dependency["id"]]
    # Gradio would call the arguments "1st" and "2nd", and give a stream no type.
    described = get_function_description(endpoint)[1]
    for argument, (name, *_) in zip(listener.inputs, get_function_params(endpoint), strict=True):
        argument.label = described.get(name, name).removesuffix(".")
    [result] = listener.outputs
    result.label = "result"
    if inspect.isasyncgenfunction(endpoint):
        result.api_info().update(type="object", additionalProperties={})


@contextmanager
def admitted(site: Site) -> Iterator[None]:
    """Holds a place, and lets the caller see an `InputError`, whose text Gradio would hide."""
    try:
        with site.slot():
            yield
    except InputError as error:
        raise gr.Error(str(error), print_exception=False) from None


async def _pose(*settings: Any, **options: Any) -> Episode:
    return await asyncio.to_thread(Episode, *settings, **options)


class _Endpoints:
    """Gradio's API page shows these signatures and docstrings."""

    def __init__(self, site: Site) -> None:
        self._site = site

    async def systems(self) -> list[Json]:
        """The built-in systems, each with its system_id, variables and hint."""
        return [system.to_dict() for system in systems().values()]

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
    ) -> AsyncIterator[Json]:
        """Play one episode, and stream its record once a turn. Cancel the job to stop it.

        Args:
            system_id: One of those that /systems lists.
            model: physix-3b, qwen-3b, qwen-7b, search, or any org/name id on the router.
            seed: Fixes the constants, the start and the noise. Random if None.
            max_turns: The turn budget, from 1 to 32.
            temperature: From 0 to 2.
            rules: classic (constants count as proposed) or discovery (the verifier fits them).
            hf_token: A token with the Inference Providers permission. Sent to the router only.
            noise: As a share of each curve's spread, from 0 to 0.2.
            blind: Hide the hint and the variables' names.
            show_fitted: Add to each classic turn what its form scores with fitted constants.
        """
        with admitted(self._site):
            options = {"noise": noise, "blind": blind, "show_fitted": show_fitted}
            episode = await _pose(system_id, seed, max_turns, rules, **options)
            run = await self._start(episode, model, temperature, hf_token, request)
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
    ) -> AsyncIterator[Json]:
        """Play two models on one problem at once, with the arguments of /run. After each turn of
        either, streams the seed, the records a and b, the winner and the reason.

        Args:
            model_a: The first player, named as for /run.
            model_b: The second player.
        """
        with admitted(self._site):
            options = {"noise": noise, "blind": blind, "show_fitted": show_fitted}
            episode = await _pose(system_id, seed, max_turns, rules, **options)
            a = await self._start(episode, model_a, temperature, hf_token, request)
            twin = await _pose(system_id, episode.seed, max_turns, rules, **options)
            b = await self._start(twin, model_b, temperature, hf_token, request)
            async with aclosing(runs.compare(a, b)) as standings:
                async for standing in standings:
                    yield standing

    async def score(
        self,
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
            rules: classic (constants count as proposed) or discovery (the verifier fits them).
            noise: As a share of each curve's spread, from 0 to 0.2.
            blind: Hide the variables' names, which are then u1, u2 and so on.
        """

        def first_turn() -> Json:
            episode = Episode(system_id, seed, rules=rules, noise=noise, blind=blind)
            return episode.step(reply).to_dict()

        with admitted(self._site):
            return await asyncio.to_thread(first_turn)

    async def _start(
        self, episode: Episode, model: str, temperature: float, token: str, request: gr.Request
    ) -> runs.Run:
        player = await asyncio.to_thread(
            make_player,
            model,
            token=token,
            temperature=temperature,
            use_saved_token=self._site.access_of(request).use_saved_token,
        )
        return runs.Run(episode, player)
