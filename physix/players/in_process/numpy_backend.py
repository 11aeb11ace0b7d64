"""The back end for small models on a CPU: NumPy and numba, with the brief as the prompt."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from physix.episode.turn import Observation
from physix.errors import PlayerError
from physix.players.cards import Card, cards
from physix.players.in_process import cpu_model
from physix.players.in_process.backend import Ending, Pieces, Report
from physix.players.in_process.llama import Llama
from physix.players.in_process.sampling import sample_tokens
from physix.players.in_process.training_limits import outside_training_on
from physix.players.prompts.brief import END, build_brief
from physix.players.request import Sampling, TokenBudget

# Added to the temperature after the first turn, so that a retry does not repeat a miss.
_EXTRA_RETRY_TEMPERATURE = 0.3
_PROGRESS_INTERVAL_S = 0.2

_adapter = cache(cpu_model.read_adapter)


class NumpyBackend:
    executor: Executor = ThreadPoolExecutor(1, thread_name_prefix="physix-small-model")
    # Replies take turns, so that a long one holds nobody up.
    pieces_in_a_slice: int | None = 64
    takes_effort = False

    def __init__(self, card: Card) -> None:
        self._card = card
        self.waits_for = card.model
        # Both `limited` and `write` need each turn's prompt.
        self._prompt = lru_cache(maxsize=1)(self._encode_brief)

    async def load(self, report: Report) -> None:
        loading = cpu_model.load(str(self._card.cpu_model))
        while not loading.future.done():
            report(loading.activity)
            await asyncio.sleep(_PROGRESS_INTERVAL_S)
        base = loading.future.result()
        adapter = await asyncio.to_thread(_adapter, self._card.adapter)
        self._tokenizer = base.tokenizer
        self._network = Llama(base.shape, base.weights, adapter)

    def limited(self, budget: TokenBudget, observation: Observation) -> TokenBudget:
        room = max(self._card.budget.context_tokens - len(self._prompt(observation)), 1)
        return replace(budget, reply_tokens=min(budget.reply_tokens, room))

    def write(self, observation: Observation, budget: TokenBudget, sampling: Sampling) -> Pieces:
        """One piece for each token."""
        prompt = self._prompt(observation)
        temperature = sampling.temperature
        if observation.history and temperature:
            temperature += _EXTRA_RETRY_TEMPERATURE
        seed = None if sampling.seed is None else [sampling.seed, observation.turn]
        rng = np.random.default_rng(seed)

        end = self._tokenizer.token_to_id(END)
        written: list[int] = []
        yielded_length = 0
        for token in sample_tokens(self._network, prompt, budget.reply_tokens, temperature, rng):
            written.append(token)
            # A character may be split over two tokens.
            text = self._tokenizer.decode(written).rstrip("\N{REPLACEMENT CHARACTER}")
            yield text[yielded_length:]
            yielded_length = max(yielded_length, len(text))
            if token == end:
                break
        yield Ending(len(prompt), len(written), cut_off=written[-1] != end)

    def _encode_brief(self, observation: Observation) -> list[int]:
        return list(self._tokenizer.encode(build_brief(observation)).ids)

    def explained(self, error: Exception) -> PlayerError:
        cause = str(error) if isinstance(error, PlayerError) else type(error).__name__
        return PlayerError(
            f"{self._card.label} could not be loaded: {cause}. The built-in search needs no "
            "download. Pick it, and resume."
        )

    def notes(self, observation: Observation) -> Iterator[str]:
        note = outside_training_on(self._card, observation)
        if note:
            yield note


def load_downloaded_models() -> None:
    """Start loading the models that are on disk, so that no visitor waits for them."""
    for card in cards().values():
        if card.cpu_model and cpu_model.is_downloaded(card.cpu_model):
            cpu_model.load(card.cpu_model)
