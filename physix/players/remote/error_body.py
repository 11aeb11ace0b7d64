"""Finding the message in an error's body, in any of the shapes of JSON that servers send."""

import json
from typing import Any

_MESSAGE_KEYS = ("error", "message", "detail", "msg")
_MAX_DEPTH = 6
_MAX_LISTED_ERRORS = 5


def json_or_text(text: str) -> object:
    """`text` parsed as JSON, or unchanged if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def message_in(body: object, depth: int = _MAX_DEPTH) -> str:
    """The message, followed by any code and parameter in brackets. It is empty for a web page.

    `{"error": {"message": "Bad key", "code": 400}}` gives "Bad key [400]".
    """
    if isinstance(body, str):
        is_html = body.lstrip().startswith("<")
        return "" if is_html else body
    if depth == 0:
        return ""
    if isinstance(body, list):
        return " ".join(message_in(entry, depth - 1) for entry in body[:_MAX_LISTED_ERRORS])
    if not isinstance(body, dict):
        return ""

    inner = next((body[key] for key in _MESSAGE_KEYS if body.get(key)), "")
    parts = [message_in(inner, depth - 1), message_in(_provider_error(body), depth - 1)]
    message = ": ".join(part for part in parts if part)
    tags = _tags(body)
    return f"{message} [{tags}]" if tags else message


def _provider_error(body: dict[str, Any]) -> object:
    """The error of the provider behind OpenRouter, which passes it on in its metadata."""
    metadata = body.get("metadata")
    if not isinstance(metadata, dict):
        return None
    raw = metadata.get("raw")
    return json_or_text(raw) if isinstance(raw, str) else raw


def _tags(body: dict[str, Any]) -> str:
    """The error's code, the parameter that it is about, and the size of the server's context."""
    tags = [body.get("code") or body.get("type"), body.get("param")]
    if isinstance(body.get("loc"), list):
        # Validation errors name the parameter at the end of `loc`.
        tags += body["loc"][-1:]
    if "n_ctx" in body:
        tags.append(f"n_ctx {body['n_ctx']}")
    return ", ".join(str(tag) for tag in tags if isinstance(tag, str | int))
