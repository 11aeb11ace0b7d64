"""Sampling from a model's weights with transformers. Needs the `local` extra."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, TextIteratorStreamer

from physix.players.cards import on_zero_gpu
from physix.players.in_process.backend import Ending, Pieces
from physix.players.prompts.chat import Messages
from physix.players.request import Sampling


@dataclass(frozen=True)
class Weights:
    model: Any
    tokenizer: Any

    @property
    def takes_effort(self) -> bool:
        return "reasoning_effort" in str(self.tokenizer.chat_template)

    @property
    def context_tokens(self) -> int | None:
        return getattr(self.model.config.get_text_config(), "max_position_embeddings", None)


@cache
def load(source: str) -> Weights:
    """The weights at a Hub id or in a folder. They stay in memory as long as the process runs."""
    folder = Path(source).expanduser()
    # A Hub id is left as it is. On Windows, `Path` would turn its slash into a backslash.
    if folder.exists():
        source = str(folder)
    # ZeroGPU notes a move to "cuda" now, and makes it when a GPU is lent.
    device = "cuda" if on_zero_gpu() else torch.accelerator.current_accelerator(True)
    tokenizer = AutoTokenizer.from_pretrained(source)
    if not tokenizer.chat_template:
        raise ValueError("it has no chat template, so it is not a chat model")
    # Most CPUs only emulate bfloat16.
    model: Any = AutoModelForCausalLM.from_pretrained(source, dtype="auto" if device else "float32")
    return Weights(model.to(device or "cpu").eval(), tokenizer)


def generate(source: str, messages: Messages, max_tokens: int, sampling: Sampling) -> Pieces:
    """Streams a reply that a second thread samples. Closing this stops the model within a token."""
    weights = load(source)
    model = weights.model
    tokenizer = weights.tokenizer
    effort = {"reasoning_effort": sampling.reasoning_effort} if sampling.reasoning_effort else {}
    prompt = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, return_tensors="pt", return_dict=True, **effort
    ).to(model.device)
    pieces = TextIteratorStreamer(tokenizer, skip_prompt=True, skip_special_tokens=True)
    stop = threading.Event()

    def sample() -> list[int]:
        options: dict[str, Any] = {"do_sample": False}
        if sampling.temperature:
            options = {"do_sample": True, "temperature": float(sampling.temperature)}
        try:
            # transformers draws from torch's global generator, which is put back afterwards.
            with torch.random.fork_rng(enabled=sampling.seed is not None):
                if sampling.seed is not None:
                    torch.manual_seed(sampling.seed)
                tokens = model.generate(
                    **prompt,
                    **options,
                    max_new_tokens=max_tokens,
                    streamer=pieces,
                    stopping_criteria=[lambda *_, **__: stop.is_set()],
                )
            return list(tokens[0].tolist())
        finally:
            pieces.end()

    with ThreadPoolExecutor(1) as thread:
        sampled = thread.submit(sample)
        try:
            yield from pieces
        finally:
            stop.set()
    prompt_tokens = prompt["input_ids"].shape[1]
    written = sampled.result()[prompt_tokens:]
    cut_off = len(written) >= max_tokens and written[-1] != tokenizer.eos_token_id
    yield Ending(prompt_tokens, len(written), cut_off)
