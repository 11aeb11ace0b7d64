"""A model's endpoint with its token, and checks on the URLs, tokens and names that users type."""

import os
import re
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from physix.errors import InputError

DEFAULT_ROUTER_URL = "https://router.huggingface.co/v1"
TOKEN_PAGE = "https://huggingface.co/settings/tokens"
MAX_TOKEN_LENGTH = 4096
MAX_MODEL_LENGTH = 200

# Shorter tokens are placeholders such as "x". Redacting one would damage equations.
_MIN_SECRET_LENGTH = 6
# "[!-~]" is any printable ASCII character but the space.
_URL_CHARACTERS = re.compile(r"[!-~]{1,2000}")
_TOKEN_CHARACTERS = re.compile(r"[!-~]*")
# The tokens of Hugging Face begin with "hf_", and those of OpenAI and others with "sk-".
_LOOKS_LIKE_TOKEN = re.compile(r"hf_\w{20,}|sk-[\w-]{20,}")

Place = Literal["router", "server", "own"]
"""The Hugging Face router, the server at `PHYSIX_INFER_URL`, or a URL that the user gave."""

_PLACE_NAMES = {
    "router": "the Hugging Face router",
    "server": "the model server",
    "own": "your endpoint",
}


@dataclass(frozen=True)
class Endpoint:
    place: Place
    base_url: str
    token: str = field(default="", repr=False)

    @property
    def name(self) -> str:
        """For messages, which reach records and so hold no URL."""
        return _PLACE_NAMES[self.place]

    def redact(self, text: str) -> str:
        """`text` without the token, which a server may echo back."""
        if len(self.token) < _MIN_SECRET_LENGTH:
            return text
        text = text.replace(self.token, "[token]")
        # A reply that is still being written may end in the middle of the token.
        start = text.rfind(self.token[:_MIN_SECRET_LENGTH], -len(self.token))
        if start >= 0 and self.token.startswith(text[start:]):
            return text[:start]
        return text


def router_url() -> str:
    url = os.environ.get("PHYSIX_ROUTER_URL", "").strip() or DEFAULT_ROUTER_URL
    return clean_url(url, "PHYSIX_ROUTER_URL")


def model_server() -> Endpoint | None:
    """The server at `PHYSIX_INFER_URL`, if one is set."""
    url = os.environ.get("PHYSIX_INFER_URL", "").strip()
    if not url:
        return None
    token = clean_token(os.environ.get("PHYSIX_INFER_TOKEN"))
    return Endpoint("server", clean_url(url, "PHYSIX_INFER_URL"), token)


def saved_token() -> str:
    """The token that huggingface_hub already has, from `HF_TOKEN` or `hf auth login`."""
    from huggingface_hub import get_token

    return get_token() or ""


def clean_url(url: str, what: str = "The base URL") -> str:
    """A base URL as the SDK wants it. A bare host gets the usual `/v1`."""
    # No message repeats the URL: people paste tokens into the wrong box.
    example = "as in http://localhost:11434/v1"
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or not _URL_CHARACTERS.fullmatch(url.strip()):
        raise InputError(f"{what} must be an http:// or https:// address, {example}.")
    if parts.username or parts.password or parts.query or parts.fragment:
        raise InputError(f"{what} must be a plain address, {example}. Give any key as the token.")
    if parts.path.strip("/"):
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
    else:
        path = "/v1"
    return f"{parts.scheme}://{parts.netloc}{path}"


def clean_token(token: str | None) -> str:
    """Checked before use, because HTTP libraries quote a malformed header in their errors."""
    token = str(token or "").strip()
    if len(token) > MAX_TOKEN_LENGTH or not _TOKEN_CHARACTERS.fullmatch(token):
        raise InputError("The token holds spaces or characters that no token has. Copy it again.")
    return token


def clean_model(model: str) -> str:
    model = str(model or "").strip()
    if _LOOKS_LIKE_TOKEN.fullmatch(model):
        raise InputError("That looks like a token, where the model's name should be.")
    if not model or len(model) > MAX_MODEL_LENGTH or not model.isprintable():
        raise InputError(f"Name a model, in one line of at most {MAX_MODEL_LENGTH} characters.")
    return model
