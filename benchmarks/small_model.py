"""The small model's memory and its time for a turn, beside transformers in float32.

    python -m benchmarks.small_model

Needs the `train` extra, and Linux. Both write the same first replies, greedily, on one core.
"""

import asyncio
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from physix import Episode, systems
from physix.files import PRESETS
from physix.players import make_player
from physix.players.cards import cards
from physix.players.prompts.brief import END, build_brief


class TimedReply(NamedTuple):
    text: str
    cpu_s: float


def resident_gb() -> float:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * 4096 / 1e9


def timed_reply(model: str, system_id: str) -> TimedReply:
    player = make_player(model, temperature=0)
    observation = Episode(system_id, 0).observation
    started = time.process_time()
    reply = asyncio.run(player.propose(observation))
    assert reply
    return TimedReply(reply.text, time.process_time() - started)


def peer_replies() -> list[TimedReply]:
    import torch
    from peft import PeftModel
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_num_threads(1)
    card = cards()["physix-135m"]
    tokenizer = AutoTokenizer.from_pretrained(card.cpu_model)
    base = AutoModelForCausalLM.from_pretrained(card.cpu_model, dtype="float32")
    model = PeftModel.from_pretrained(base, PRESETS / str(card.adapter)).merge_and_unload()
    replies = []
    for system_id in systems():
        prompt = tokenizer(build_brief(Episode(system_id, 0).observation), return_tensors="pt")
        started = time.process_time()
        tokens = model.generate(**prompt, max_new_tokens=card.max_tokens, do_sample=False)
        written = tokenizer.decode(tokens[0, prompt["input_ids"].shape[1] :])
        replies.append(TimedReply(written.removesuffix(END), time.process_time() - started))
    return replies


def main() -> None:
    threadpool_limits(1)
    for model in ("physix-135m", "smollm-135m"):
        timed_reply(model, "damped_spring")
        print(f"With {model} loaded too, the process takes {resident_gb():.2f} GB")
    ours = [timed_reply("physix-135m", system_id) for system_id in systems()]
    theirs = peer_replies()
    same = sum(a.text == b.text for a, b in zip(ours, theirs, strict=True))
    seconds = median(reply.cpu_s for reply in ours)
    peer_seconds = median(reply.cpu_s for reply in theirs)
    print(f"{same} of {len(ours)} replies are the peer's")
    print(
        f"A turn takes a median of {seconds:.2f} s, {seconds / peer_seconds:.2f} times the peer's"
    )


if __name__ == "__main__":
    main()
