"""What the app's visitors may use: the owner's saved token, and base URLs of their choice."""

import ipaddress
import os
from dataclasses import dataclass

from physix.errors import InputError


@dataclass(frozen=True)
class Access:
    private: bool
    """Only the owner can reach the app."""

    @classmethod
    def of_launch(cls, host: str, share: bool = False) -> "Access":
        """For an app that listens on `host`. `share` is whether it has a public Gradio link."""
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
