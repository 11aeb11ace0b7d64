"""Separates a reasoning model's thinking from its answer, by the tags around the thinking."""

import re

_TAGS = "think|thinking|thought|reasoning"
# gpt-oss thinks in a channel, whose marks a server may pass on whole or without their brackets.
_START = rf"(?:<(?:{_TAGS})>|\[THINK\]|<\|channel\|>analysis<\|message\|>)"
_END = (
    rf"(?:</(?:{_TAGS})>|\[/THINK\]|assistantfinal"
    r"|(?:<\|end\|><\|start\|>assistant)?<\|channel\|>final<\|message\|>)"
)
# `<think>...</think>`, or `<think>...` to the end of a reply that was cut off.
_THOUGHT = re.compile(rf"{_START}(.*?)(?:{_END}|\Z)", re.IGNORECASE | re.DOTALL)
_ANY_TAG = re.compile(rf"{_START}|(?P<closing>{_END})", re.IGNORECASE)


def split_thinking(text: str) -> tuple[str, str]:
    """The thinking that a server has left inline, and the rest."""
    first_tag = _ANY_TAG.search(text)
    if not first_tag:
        return "", text
    # Some chat templates write the opening tag themselves, so the reply has only the closing one.
    if first_tag["closing"]:
        text = f"<think>{text}"
    parts = _THOUGHT.split(text)
    thoughts = parts[1::2]
    rest = parts[::2]
    return "\n\n".join(thoughts).strip(), "".join(rest).strip()
