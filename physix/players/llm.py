"""A language model behind an endpoint, as a player."""

import asyncio
import logging
import math
import os
from contextlib import aclosing
from typing import Any

from physix.episode import Observation
from physix.errors import InputError
from physix.players.budget import Budget
from physix.players.cards import other_card
from physix.players.completion import Completion
from physix.players.connection import MAX_REPLY_BYTES, Connection
from physix.players.endpoint import Endpoint
from physix.players.faults import FEW_RETRIES, Fault, http_fault, silence, too_large
from physix.players.language_model import LanguageModel
from physix.players.sampling import Sampling

# A laptop's CPU can take minutes over the prompt, and some models think without sending a byte.
DEFAULT_SILENCE_S = 180.0
# A server that sends keep-alives and no words gets this many silences.
WORDLESS_SILENCES = 4
WHOLE_REPLY_S = 3600.0
# Featherless says that a cold model takes five minutes.
COLD_START_S = 360.0
FIRST_RETRY_S, LONGEST_RETRY_S = 0.5, 16.0
LONGEST_PAUSE_S = 120.0
"""A server that asks for a longer one is not waited for."""
_OLLAMA_DEFAULT_CONTEXT = 4096

log = logging.getLogger(__name__)


class LLMPlayer(LanguageModel):
    """What it learns of its server's limits holds for the rest of the run."""

    def __init__(self, endpoint: Endpoint, model: str, budget: Budget, sampling: Sampling) -> None:
        super().__init__(model, budget, sampling)
        self._endpoint = endpoint
        self._silence_s = _silence_s()
        self._connection = Connection(endpoint, self._silence_s)
        self._ollama_context = 0

    async def close(self) -> None:
        await self._connection.close()

    async def _write(self, observation: Observation) -> None:
        clock = asyncio.get_running_loop().time
        started, tries, cold_tries = clock(), 0, 0
        while True:
            try:
                messages = await self._messages(observation)
                return await self._ask(self._terms.request(self.name, messages))
            except Fault as fault:
                self._completion = Completion()
                if adapted := self._terms.after(fault.complaint):
                    self._terms = adapted
                elif fault.cold and (waited_s := clock() - started) < COLD_START_S:
                    self.activity = (
                        f"{self.name} is cold, and is being loaded. That can take five minutes. "
                        f"Waited {waited_s:.0f} s"
                    )
                    if not cold_tries:
                        log.warning("%s is cold. Waiting up to six minutes for it.", self.name)
                    await asyncio.sleep(min(_pause_s(fault, cold_tries), LONGEST_PAUSE_S))
                    cold_tries += 1
                else:
                    await self._wait_to_retry(fault, tries)
                    tries += 1

    async def _wait_to_retry(self, fault: Fault, tries: int) -> None:
        pause_s = _pause_s(fault, tries)
        if fault.cold or tries >= fault.retries or pause_s > LONGEST_PAUSE_S:
            raise fault
        self.activity = f"{fault.cause}. Waiting {pause_s:.3g} s to try again"
        await asyncio.sleep(pause_s)
        self.activity = f"{fault.cause}. Waiting for try {tries + 2}"

    async def _ask(self, request: dict[str, Any]) -> None:
        completion = self._completion = Completion(self._endpoint.redact)
        try:
            async with asyncio.timeout(max(WHOLE_REPLY_S, self._silence_s)):
                await self._listen(request, completion)
        except TimeoutError:
            cause = f"{self._endpoint.name} had not finished its reply after an hour"
            raise Fault(cause, "Lower the reply budget, or pick another model.") from None
        except Fault:
            # Only the count of tokens comes after the reason.
            if completion.finish_reason in (None, "error"):
                raise
        if completion.is_blank:
            cause = f"{self._endpoint.name} answered with no completion (its choices were empty)"
            raise Fault(cause, "Resume to try again, or pick another model.", FEW_RETRIES)

    async def _listen(self, request: dict[str, Any], completion: Completion) -> None:
        clock, patience_s = asyncio.get_running_loop().time, WORDLESS_SILENCES * self._silence_s
        try:
            async with (
                asyncio.timeout(patience_s) as wordless,
                aclosing(self._connection.complete(request)) as chunks,
            ):
                async for chunk in chunks:
                    if chunk.get("error"):
                        raise http_fault(self._endpoint, self.name, 200, chunk)
                    if not (size := completion.size):
                        self._check_who_answered(str(chunk.get("model")))
                        if chunk.get("system_fingerprint") == "fp_ollama":
                            await self._check_ollama_context()
                    completion.read(chunk)
                    if completion.size > MAX_REPLY_BYTES:
                        raise too_large(self._endpoint, MAX_REPLY_BYTES)
                    if completion.size > size:
                        self.activity = f"{self.name} is writing"
                        wordless.reschedule(clock() + patience_s)
        except TimeoutError:
            raise silence(self._endpoint, patience_s) from None

    def _check_who_answered(self, answered: str) -> None:
        if self._endpoint.place == "server" and (card := other_card(self.name, answered)):
            raise Fault(
                f"the model server answered with {card.label} in place of '{self.name}'",
                "Load that model on the server, or pick the other card.",
            )

    async def _check_ollama_context(self) -> None:
        """Ollama cuts a prompt that is too long and says nothing, so complain on its behalf."""
        if not self._ollama_context:
            stated = await self._connection.ollama_context(self.name)
            self._ollama_context = stated or _OLLAMA_DEFAULT_CONTEXT
        if self._ollama_context < self._terms.budget.context_tokens:
            complaint = f"The context length is {self._ollama_context}."
            raise http_fault(self._endpoint, self.name, 200, complaint)


def _pause_s(fault: Fault, tries: int) -> float:
    return max(fault.wait_s or 0.0, min(FIRST_RETRY_S * 2 ** min(tries, 10), LONGEST_RETRY_S))


def _silence_s() -> float:
    try:
        seconds = float(os.environ.get("PHYSIX_TIMEOUT_S") or DEFAULT_SILENCE_S)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise InputError("PHYSIX_TIMEOUT_S must be a positive number of seconds.")
    return seconds
