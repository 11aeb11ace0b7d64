"""Keeps the line under the cards up to date with the model server."""

import asyncio
import time

import gradio as gr

from physix.players.cards import Card, cards
from physix.players.status import ServerStatus, server_status
from physix.ui import views
from physix.ui.site import Site, listen

REFRESH_S = 5.0
# A slow server must not leave the previous card's banner standing.
PATIENCE_S = 1.0


class _Lookout:
    """One look at the server serves all visitors."""

    def __init__(self) -> None:
        self._latest: ServerStatus | None = None
        self._looking: asyncio.Task[None] | None = None
        self._looked_at = 0.0

    async def status(self) -> ServerStatus | None:
        stale = time.monotonic() - self._looked_at > REFRESH_S / 2
        if self._looking is None or (self._looking.done() and stale):
            self._looking = asyncio.create_task(self._look())
        await asyncio.wait([self._looking], timeout=PATIENCE_S)
        return self._latest

    async def _look(self) -> None:
        self._latest = await server_status()
        self._looked_at = time.monotonic()


def keep_banners_live(site: Site, page: gr.Blocks) -> None:
    lookout = _Lookout()

    async def refresh(*chosen: str | None) -> list[str]:
        picked = [cards().get(card_id or "") for card_id in chosen]
        on_server = [card if card and card.place == "server" else None for card in picked]
        status = await lookout.status() if any(on_server) else None
        return [_banner(card, status) if card else "" for card in on_server]

    radios, banners = zip(*((picker.cards, picker.banner) for picker in site.pickers), strict=True)
    triggers = [page.load, *(radio.change for radio in radios)]
    if any(card.place == "server" and card.set_up for card in cards().values()):
        triggers.append(gr.Timer(REFRESH_S).tick)
    listen(triggers, refresh, list(radios), list(banners), trigger_mode="always_last")


def _banner(card: Card, status: ServerStatus | None) -> str:
    if not card.set_up:
        return views.notice(card.how_to_serve, "warn", title="Model server: not set up")
    if status is None:
        return views.notice("", "info", title="Model server: checking")
    title = f"Model server: {status.state}"
    # Ollama lists a model with its tag, and knows it without.
    listed = {name.lower().removesuffix(":latest") for name in status.models}
    if status.state != "ready":
        tone: views.Tone = "bad" if status.state == "unreachable" else "info"
        return views.notice(f"{status.detail} You can still press Run.", tone, title)
    if card.model.lower().removesuffix(":latest") in listed:
        return views.notice("No token is needed.", "good", title)
    others = ", ".join(status.models[:5]) or "nothing"
    return views.notice(f"It lists {others}, but not {card.model}.", "warn", title)
