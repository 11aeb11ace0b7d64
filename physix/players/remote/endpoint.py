"""Where a model lives, the token that belongs there, and who may use either."""

import ipaddress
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
        # Shorter ones are placeholders such as "x", and would eat into equations.
        if len(self.token) < 6:
            return text
        text = text.replace(self.token, "[token]")
        # A reply that is still being written may end in the middle of it.
        start = text.rfind(self.token[:6], -len(self.token))
        return text[:start] if start >= 0 and self.token.startswith(text[start:]) else text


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
    if not usable or not re.fullmatch(r"[!-~]{1,2000}", url.strip()):
        raise InputError(f"{what} must be an http:// or https:// address, {example}.")
    if parts.username or parts.password or parts.query or parts.fragment:
        raise InputError(f"{what} must be a plain address, {example}. Give any key as the token.")
    path = (
        parts.path.rstrip("/").removesuffix("/chat/completions") if parts.path.strip("/") else "/v1"
    )
    return f"{parts.scheme}://{parts.netloc}{path}"


def clean_token(token: str | None) -> str:
    """Checked before use, because HTTP libraries quote a malformed header in their errors."""
    token = str(token or "").strip()
    if len(token) > MAX_TOKEN_LENGTH or not re.fullmatch(r"[!-~]*", token):
        raise InputError("The token holds spaces or characters that no token has. Copy it again.")
    return token


def clean_model(model: str) -> str:
    model = str(model or "").strip()
    if re.fullmatch(r"hf_\w{20,}|sk-[\w-]{20,}", model):
        raise InputError("That looks like a token, where the model's name should be.")
    if not model or len(model) > MAX_MODEL_LENGTH or not model.isprintable():
        raise InputError(f"Name a model, in one line of at most {MAX_MODEL_LENGTH} characters.")
    return model


@dataclass(frozen=True)
class Access:
    private: bool
    """Only the owner can reach the app."""

    @classmethod
    def of_launch(cls, host: str, share: bool = False) -> "Access":
        declared_public = bool(os.environ.get("SPACE_ID")) or _is_on("PHYSIX_PUBLIC")
        return cls(private=is_loopback(host) and not share and not declared_public)

    @property
    def use_saved_token(self) -> bool:
        return self.private or _is_on("PHYSIX_SHARE_TOKEN")

    def check_base_url(self, base_url: str | None) -> None:
        if base_url and not self.private:
            raise InputError(
                "Other people can reach this app, so it calls no address that a visitor gives. "
                "Run PhysiX on your own machine to use your own server."
            )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").strip().lower() in ("1", "true", "yes")
