"""A language model as a player."""

import asyncio
import math
import os
from typing import Any

from physix.episode import Observation
from physix.errors import InputError, PlayerError
from physix.players.cards import other_card
from physix.players.connection import Connection
from physix.players.endpoint import Endpoint
from physix.players.faults import FEW_RETRIES, Fault, http_fault
from physix.players.player import Reply
from physix.players.prompt import MAX_REPLY_TOKENS, build_messages
from physix.players.sampling import Sampling

# A 3B model on a laptop's CPU needs about a minute for a reply.
DEFAULT_DEADLINE_S = 120.0
FIRST_RETRY_S = 0.5


class LLMPlayer:
    def __init__(self, endpoint: Endpoint, model: str, sampling: Sampling) -> None:
        self.name = model
        self.activity = ""
        self._endpoint = endpoint
        self._sampling = sampling
        self._deadline_s = _deadline_s()
        self._connection = Connection(endpoint)

    async def propose(self, observation: Observation) -> Reply:
        messages = await asyncio.to_thread(build_messages, observation)
        try:
            # One deadline for the whole turn: the SDK's applies to each read, which a reply
            # that trickles never exceeds.
            async with asyncio.timeout(self._deadline_s) as deadline:
                return await self._ask_with_retries(messages, deadline.when() or math.inf)
        except TimeoutError:
            raise PlayerError(
                f"No complete reply came from {self._endpoint.name} within {self._deadline_s:g} s. "
                "Resume to try again, or raise PHYSIX_TIMEOUT_S if the model is just slow."
            ) from None
        finally:
            self.activity = ""

    async def close(self) -> None:
        await self._connection.close()

    async def _ask_with_retries(self, messages: list[dict[str, str]], deadline: float) -> Reply:
        self.activity = f"Waiting for {self.name}"
        tries = 0
        while True:
            try:
                return await self._ask(messages)
            except Fault as fault:
                wait_s = max(fault.wait_s or 0.0, FIRST_RETRY_S * 2**tries)
                # Giving up now tells the user the cause. Running into the deadline would not.
                if tries >= fault.retries or asyncio.get_running_loop().time() + wait_s > deadline:
                    raise
                self.activity = f"{fault.cause}. Waiting {wait_s:.3g} s to try again"
                await asyncio.sleep(wait_s)
                tries += 1
                self.activity = f"{fault.cause}. Waiting for try {tries + 1}"

    async def _ask(self, messages: list[dict[str, str]]) -> Reply:
        body = await self._connection.complete(
            self.name,
            messages=messages,
            temperature=self._sampling.temperature,
            # Not max_completion_tokens, which Ollama ignores and the router does not document.
            max_tokens=self._sampling.max_tokens or MAX_REPLY_TOKENS,
        )
        if self._endpoint.place == "server":
            self._check_who_answered(body.get("model"))
        return read_completion(self._endpoint, self.name, body)

    def _check_who_answered(self, answered: object) -> None:
        if isinstance(answered, str) and (card := other_card(self.name, answered)):
            raise Fault(
                f"the model server answered with {card.label} in place of '{self.name}'",
                "Load that model on the server, or pick the other card.",
            )


def read_completion(endpoint: Endpoint, model: str, body: dict[str, Any]) -> Reply:
    """The reply in a chat completion. Any field may be missing or of the wrong type."""
    match body:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            cut_off = choice.get("finish_reason") == "length"
        case {"error": error} if error:
            raise http_fault(endpoint, model, 200, body)
        case _:
            cause = f"{endpoint.name} answered with no completion (its choices were empty)"
            raise Fault(cause, "Resume to try again, or pick another model.", FEW_RETRIES)

    text = _text_of(message.get("content"))
    reasoning = _text_of(message.get("reasoning") or message.get("reasoning_content"))
    fault = None
    if not text.strip() and reasoning.strip():
        # In a thinking block, so that it is shown but never read as the answer.
        text = f"<think>{reasoning.replace('</think>', '')}</think>"
        fault = "The reply held only reasoning and no answer. Think less, and give the equation."
    elif cut_off:
        fault = f"The reply was cut off at its limit of {MAX_REPLY_TOKENS} tokens. Be briefer."
    elif not text.strip():
        fault = "The reply was empty. Answer with an equation."

    usage = body.get("usage")
    tokens = usage.get("total_tokens") if isinstance(usage, dict) else None
    counted = isinstance(tokens, int) and 0 <= tokens < 10**9
    return Reply(endpoint.redact(text), tokens if counted else None, fault)


def _text_of(content: object) -> str:
    if isinstance(content, list):
        return "".join(_text_of(part.get("text")) for part in content if isinstance(part, dict))
    # JSON can hold half a surrogate pair, which nothing downstream could write out again.
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""


def _deadline_s() -> float:
    try:
        seconds = float(os.environ.get("PHYSIX_TIMEOUT_S") or DEFAULT_DEADLINE_S)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise InputError("PHYSIX_TIMEOUT_S must be a positive number of seconds.")
    return seconds
