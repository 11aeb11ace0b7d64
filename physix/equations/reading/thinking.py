"""A model's thinking, told from its answer by the tags around it."""

import re

_TAGS = "think|thinking|thought|reasoning"
# gpt-oss thinks in a channel, whose marks a server may pass on whole or less their brackets.
_START = rf"(?:<(?:{_TAGS})>|\[THINK\]|<\|channel\|>analysis<\|message\|>)"
_END = (
    rf"(?:</(?:{_TAGS})>|\[/THINK\]|assistantfinal"
    r"|(?:<\|end\|><\|start\|>assistant)?<\|channel\|>final<\|message\|>)"
)
_THOUGHT = re.compile(rf"{_START}(.*?)(?:{_END}|\Z)", re.IGNORECASE | re.DOTALL)
_FIRST_TAG = re.compile(rf"{_START}|({_END})", re.IGNORECASE)


def split_thinking(text: str) -> tuple[str, str]:
    """The thinking that a server has left inline, and the rest."""
    first = _FIRST_TAG.search(text)
    if not first:
        return "", text
    # Some chat templates write the opening tag themselves, so the reply has only the closing one.
    parts = _THOUGHT.split(f"<think>{text}" if first[1] else text)
    return "\n\n".join(parts[1::2]).strip(), "".join(parts[::2]).strip()
