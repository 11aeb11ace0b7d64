"""Drawing a reply's tokens from a `Llama`, by top-k sampling or, at temperature 0, greedily."""

from collections.abc import Iterator

import numpy as np
from scipy.special import softmax

from physix.players.in_process.llama import Context, Llama

_TOP_K = 20


def sample_tokens(
    network: Llama, prompt: list[int], max_tokens: int, temperature: float, rng: np.random.Generator
) -> Iterator[int]:
    """The tokens that follow `prompt`. Each is computed only when it is asked for."""
    context = Context(network.shape, len(prompt) + max_tokens)
    unread = prompt
    for _ in range(max_tokens):
        logits = network.next_logits(unread, context)
        if temperature:
            likeliest = np.argsort(logits)[-_TOP_K:]
            chances = softmax(logits[likeliest].astype(float) / temperature)
            token = int(rng.choice(likeliest, p=chances))
        else:
            token = int(logits.argmax())
        yield token
        unread = [token]
