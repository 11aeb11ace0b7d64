"""The back end for any chat model: transformers, on this machine's GPU or CPU, or on ZeroGPU."""

import asyncio
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import replace
from functools import cache

from physix.episode.turn import Observation
from physix.errors import PlayerError
from physix.players.cards import Card, cards, on_zero_gpu
from physix.players.in_process.backend import Pieces, Report
from physix.players.prompts.chat import Messages, build_messages
from physix.players.request import SMALL, Sampling, TokenBudget

Generate = Callable[[str, Messages, int, Sampling], Pieces]
"""The signature of `transformers_model.generate`."""

# These size the GPU time that a reply asks for. A visitor's quota must cover all of that time,
# however little of it is used.
_GPU_SETUP_S = 5
_GPU_TOKENS_A_SECOND = 25
_GPU_LONGEST_S = 120
# An answer in JSON takes about 100 tokens, and only a model that thinks needs more.
_GPU_REPLY_TOKENS = 200
# ZeroGPU's errors: "You have exceeded your GPU quota", and "Expired ZeroGPU proxy token".
_QUOTA = re.compile(r"quota|runs? limit|limit of runs", re.IGNORECASE)
_EXPIRED = re.compile(r"expired|proxy token", re.IGNORECASE)


class TransformersBackend:
    # One reply keeps all of this machine busy, but ZeroGPU lends each a GPU of its own.
    executor: Executor = ThreadPoolExecutor(
        16 if on_zero_gpu() else 1, thread_name_prefix="physix-model"
    )
    # transformers cannot pause a reply.
    pieces_in_a_slice: int | None = None

    def __init__(self, card: Card) -> None:
        self._name = card.model
        self._source = str(card.local_model)
        self._context_tokens: int | None = None
        self.waits_for = "a GPU" if on_zero_gpu() else card.model
        self.takes_effort = True

    async def load(self, report: Report) -> None:
        report(f"Loading {self._name}. The first time, that can take minutes")
        await asyncio.wrap_future(self.executor.submit(self._load))

    def _load(self) -> None:
        from physix.players.in_process.transformers_model import load

        weights = load(self._source)
        self._context_tokens = weights.context_tokens
        self.takes_effort = weights.takes_effort

    def limited(self, budget: TokenBudget, observation: Observation) -> TokenBudget:
        return budget.within(self._context_tokens or budget.context_tokens)

    def write(self, observation: Observation, budget: TokenBudget, sampling: Sampling) -> Pieces:
        messages = build_messages(observation, budget.prompt_tokens)
        yield from _generator()(self._source, messages, budget.reply_tokens, sampling)

    def explained(self, error: Exception) -> PlayerError:
        # Gradio's errors keep their text in `message`.
        cause = " ".join(str(getattr(error, "message", error)).split())
        # The source may be a path on the owner's disk, which visitors are not shown.
        cause = cause.replace(self._source, self._name)[:300].rstrip(".")
        remedy = "Resume to try again, or pick another model."
        if on_zero_gpu() and _QUOTA.search(cause):
            remedy = "PhysiX-135M and the built-in search need no GPU. Pick one, and resume."
        elif on_zero_gpu() and _EXPIRED.search(cause):
            remedy = "A click lends the GPU for a short time only. Press Resume to go on."
        return PlayerError(f"{self._name} could not run here: {cause}. {remedy}")

    def notes(self, observation: Observation) -> Iterator[str]:
        return iter(())


def usual_budget(card: Card) -> TokenBudget:
    """The card's budget, but with short replies on ZeroGPU."""
    budget = card.budget
    if on_zero_gpu() and budget.reply_tokens <= SMALL.reply_tokens:
        return replace(budget, reply_tokens=min(budget.reply_tokens, _GPU_REPLY_TOKENS))
    return budget


def prepare_zero_gpu() -> None:
    """What a ZeroGPU Space must do before its page is launched. Elsewhere it does nothing."""
    if not on_zero_gpu():
        return
    import spaces

    local = [card for card in cards().values() if card.place == "local" and card.set_up]
    if not local:
        # Such a Space does not start unless some function asks for the GPU.
        spaces.GPU(lambda: None)
        return
    from physix.players.in_process.transformers_model import load

    for card in local:
        load(str(card.local_model))
    # This registers the function that will ask for the GPU.
    _generator()


@cache
def _generator() -> Generate:
    """The function that writes a reply. On ZeroGPU it is wrapped to borrow a GPU for each call."""
    from physix.players.in_process.transformers_model import generate

    if not on_zero_gpu():
        return generate
    import spaces

    def seconds(source: str, messages: Messages, max_tokens: int, sampling: Sampling) -> int:
        return min(_GPU_SETUP_S + max_tokens // _GPU_TOKENS_A_SECOND, _GPU_LONGEST_S)

    return spaces.GPU(duration=seconds)(generate)
