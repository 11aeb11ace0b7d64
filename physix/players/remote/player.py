"""A model on a server as a player: streaming its reply, and trying again after a failure."""

import asyncio
import logging
import math
import os
from contextlib import aclosing
from typing import Any

from physix.episode.turn import Observation
from physix.errors import InputError
from physix.players.cards import other_card
from physix.players.completion import Completion
from physix.players.language_model import LanguageModel
from physix.players.remote.client import MAX_REPLY_BYTES, Client
from physix.players.remote.endpoint import Endpoint
from physix.players.remote.errors import (
    FEW_RETRIES,
    EndpointError,
    http_error,
    size_error,
    timeout_error,
)
from physix.players.remote.request_settings import RequestSettings
from physix.players.request import Sampling, TokenBudget

# A laptop's CPU can take minutes over the prompt, and some models think without sending a byte.
DEFAULT_TIMEOUT_S = 180.0
# A server that sends keep-alives and no words gets this many timeouts.
KEEP_ALIVE_TIMEOUTS = 4
WHOLE_REPLY_S = 3600.0
# Featherless says that a cold model takes five minutes.
COLD_START_S = 360.0
# The pause before a retry doubles from the first to the longest.
FIRST_RETRY_S = 0.5
LONGEST_RETRY_S = 16.0
# A server that asks for a longer pause is not waited for.
LONGEST_PAUSE_S = 120.0
_OLLAMA_DEFAULT_CONTEXT = 4096

log = logging.getLogger(__name__)


class LLMPlayer(LanguageModel):
    """What it learns of its server's limits holds for the rest of the run."""

    def __init__(
        self, endpoint: Endpoint, model: str, budget: TokenBudget, sampling: Sampling
    ) -> None:
        super().__init__(model, budget, sampling)
        self._endpoint = endpoint
        self._timeout_s = _timeout_s()
        self._client = Client(endpoint, self._timeout_s)
        self._ollama_context: float = 0
        """In tokens. It is 0 until Ollama has been asked."""
        self._refused: frozenset[str] = frozenset()

    async def close(self) -> None:
        await self._client.close()

    async def _write(self, observation: Observation) -> None:
        """After a failure: adapt the request, or wait for a cold model, or else retry."""
        clock = asyncio.get_running_loop().time
        started = clock()
        tries = 0
        cold_tries = 0
        while True:
            settings = RequestSettings(self.budget, self.sampling, self._refused)
            try:
                messages = await self._messages(observation)
                return await self._ask(settings.request(self.name, messages))
            except EndpointError as error:
                self._completion = Completion()
                adapted = settings.adapted_to(error.rejection)
                waited_s = clock() - started
                if adapted:
                    self.budget = adapted.budget
                    self._refused = adapted.refused
                    self.takes_effort = "reasoning_effort" not in adapted.refused
                elif error.cold and waited_s < COLD_START_S:
                    await self._wait_for_cold_model(error, cold_tries, waited_s)
                    cold_tries += 1
                else:
                    await self._wait_to_retry(error, tries)
                    tries += 1

    async def _wait_for_cold_model(self, error: EndpointError, tries: int, waited_s: float) -> None:
        self.activity = (
            f"{self.name} is cold, and is being loaded. That can take five minutes. "
            f"Waited {waited_s:.0f} s"
        )
        if tries == 0:
            log.warning("%s is cold. Waiting up to six minutes for it.", self.name)
        await asyncio.sleep(min(_pause_s(error, tries), LONGEST_PAUSE_S))

    async def _wait_to_retry(self, error: EndpointError, tries: int) -> None:
        """Raises `error` if it is not worth another try."""
        pause_s = _pause_s(error, tries)
        if error.cold or tries >= error.retries or pause_s > LONGEST_PAUSE_S:
            raise error
        self.activity = f"{error.cause}. Waiting {pause_s:.3g} s to try again"
        self.failure = str(error)
        await asyncio.sleep(pause_s)
        self.activity = f"{error.cause}. Waiting for try {tries + 2}"

    async def _ask(self, request: dict[str, Any]) -> None:
        completion = Completion(self._endpoint.redact)
        self._completion = completion
        try:
            async with asyncio.timeout(max(WHOLE_REPLY_S, self._timeout_s)):
                await self._read_stream(request, completion)
        except TimeoutError:
            cause = f"{self._endpoint.name} had not finished its reply after an hour"
            raise EndpointError(cause, "Lower the reply budget, or pick another model.") from None
        except EndpointError:
            # Once the finish reason has come the reply is whole. Only the token counts are lost.
            if completion.finish_reason in (None, "error"):
                raise
        if completion.is_blank:
            cause = f"{self._endpoint.name} answered with no completion (its choices were empty)"
            raise EndpointError(cause, "Resume to try again, or pick another model.", FEW_RETRIES)

    async def _read_stream(self, request: dict[str, Any], completion: Completion) -> None:
        """The deadline moves on with each chunk that adds text."""
        clock = asyncio.get_running_loop().time
        limit_s = KEEP_ALIVE_TIMEOUTS * self._timeout_s
        try:
            async with (
                asyncio.timeout(limit_s) as deadline,
                aclosing(self._client.complete(request)) as chunks,
            ):
                async for chunk in chunks:
                    if chunk.get("error"):
                        raise http_error(self._endpoint, self.name, 200, chunk)
                    size_before = completion.size
                    if size_before == 0:
                        self._check_model_name(str(chunk.get("model")))
                        if chunk.get("system_fingerprint") == "fp_ollama":
                            await self._check_ollama_context()
                    completion.read(chunk)
                    if completion.size > MAX_REPLY_BYTES:
                        raise size_error(self._endpoint, MAX_REPLY_BYTES)
                    if completion.size > size_before:
                        self.activity = f"{self.name} is writing"
                        deadline.reschedule(clock() + limit_s)
        except TimeoutError:
            raise timeout_error(self._endpoint, limit_s) from None

    def _check_model_name(self, answered: str) -> None:
        if self._endpoint.place != "server":
            return
        card = other_card(self.name, answered)
        if card:
            raise EndpointError(
                f"the model server answered with {card.label} in place of '{self.name}'",
                "Load that model on the server, or pick the other card.",
            )

    async def _check_ollama_context(self) -> None:
        """Ollama cuts a prompt that is too long without an error, so one is raised here."""
        if not self._ollama_context:
            stated = await self._client.ollama_context(self.name)
            # Its cloud models are not listed, and have their whole context.
            unlisted = math.inf if self.name.endswith("cloud") else _OLLAMA_DEFAULT_CONTEXT
            self._ollama_context = stated or unlisted
        if self._ollama_context < self.budget.context_tokens:
            rejection = f"The context length is {self._ollama_context}."
            raise http_error(self._endpoint, self.name, 200, rejection)


def _pause_s(error: EndpointError, tries: int) -> float:
    """Exponential backoff, or the server's Retry-After if that is longer."""
    backoff_s = min(FIRST_RETRY_S * 2 ** min(tries, 10), LONGEST_RETRY_S)
    return max(error.wait_s or 0.0, backoff_s)


def _timeout_s() -> float:
    try:
        seconds = float(os.environ.get("PHYSIX_TIMEOUT_S") or DEFAULT_TIMEOUT_S)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise InputError("PHYSIX_TIMEOUT_S must be a positive number of seconds.")
    return seconds
