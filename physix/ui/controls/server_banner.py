"""The banner under each picker that says whether the model server is ready for the picked card."""

import asyncio
import time

import gradio as gr

from physix.players.cards import Card, cards
from physix.players.remote.status import ServerStatus, server_status
from physix.ui import views
from physix.ui.site import Site
from physix.ui.wiring import listen

REFRESH_S = 5.0
# How long a refresh waits. A slow server must not leave the previous card's banner on show.
MAX_WAIT_S = 1.0


class _StatusCache:
    """The server's latest status, so that one request to it serves all visitors."""

    def __init__(self) -> None:
        self._latest: ServerStatus | None = None
        self._fetching: asyncio.Task[None] | None = None
        self._fetched_at = 0.0

    async def status(self) -> ServerStatus | None:
        """None until the server has first answered or failed to."""
        is_stale = time.monotonic() - self._fetched_at > REFRESH_S / 2
        if self._fetching is None or (self._fetching.done() and is_stale):
            self._fetching = asyncio.create_task(self._fetch())
        await asyncio.wait([self._fetching], timeout=MAX_WAIT_S)
        return self._latest

    async def _fetch(self) -> None:
        self._latest = await server_status()
        self._fetched_at = time.monotonic()


def keep_banners_live(site: Site, page: gr.Blocks) -> None:
    """Refresh every banner on load, when a card is picked, and on a timer if there is a server."""
    cache = _StatusCache()

    async def refresh(*card_ids: str | None) -> list[str]:
        picked = [_server_card(card_id) for card_id in card_ids]
        status = await cache.status() if any(picked) else None
        return [_banner(card, status) if card else "" for card in picked]

    radios = [picker.cards for picker in site.pickers]
    banners = [picker.banner for picker in site.pickers]
    triggers = [page.load, *(radio.change for radio in radios)]
    if any(card.place == "server" and card.set_up for card in cards().values()):
        triggers.append(gr.Timer(REFRESH_S).tick)
    listen(triggers, refresh, radios, banners, trigger_mode="always_last")


def _server_card(card_id: str | None) -> Card | None:
    """The card, if it plays on the model server."""
    card = cards().get(card_id or "")
    return card if card and card.place == "server" else None


def _banner(card: Card, status: ServerStatus | None) -> str:
    if not card.set_up:
        return views.notice(card.how_to_serve, "warn", title="Model server: not set up")
    if status is None:
        return views.notice("", "info", title="Model server: checking")
    title = f"Model server: {status.state}"
    if status.state != "ready":
        tone = "bad" if status.state == "unreachable" else "info"
        return views.notice(f"{status.detail} You can still press Run.", tone, title)
    if _untagged(card.model) in {_untagged(model) for model in status.models}:
        return views.notice("No token is needed.", "good", title)
    others = ", ".join(status.models[:5]) or "nothing"
    return views.notice(f"It lists {others}, but not {card.model}.", "warn", title)


def _untagged(model: str) -> str:
    """Ollama lists a model as `name:latest`, and accepts it as `name`."""
    return model.lower().removesuffix(":latest")
