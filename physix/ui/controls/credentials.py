"""What all pickers share: tokens, signing in, and the state of the model server."""

import asyncio
import json
import os
import time
from typing import Any

import gradio as gr
from gradio.utils import get_space

from physix import extras
from physix.players.cards import Card, cards
from physix.players.remote.client import ServerStatus, server_status
from physix.players.remote.endpoint import router_url
from physix.ui import views
from physix.ui.site import Site, html, in_browser, listen

SIGN_IN = "Sign in with Hugging Face"


def secret_box(label: str, placeholder: str) -> gr.Textbox:
    with gr.Row(elem_classes="px-secret"):
        box = gr.Textbox(label=label, type="password", placeholder=placeholder, min_width=0)
        box.elem_id = f"secret-{box._id}"
        # Shown by picker.js. Gradio would treat a box that Python switched to text as no secret.
        html('<button type="button" class="px-reveal">Show</button>', scale=0, min_width=0)
    return box


def sign_in_button() -> gr.LoginButton | None:
    """Only on a Space that asks for it. Anywhere else Gradio would fake the sign-in."""
    if not (get_space() and os.environ.get("OAUTH_CLIENT_ID")):
        return None
    extras.require("oauth", "Signing in")
    button = gr.LoginButton(SIGN_IN, size="md")
    # Its own listener for the label would be an endpoint of the API, once for each button.
    button.load_event_to_attach = None
    return button


def connect_credentials(site: Site, page: gr.Blocks) -> None:
    """A secret typed in one box is remembered, and replaces the old one in every other."""
    router = json.dumps(router_url())
    tokens, keys = [p.token for p in site.pickers], [p.key for p in site.pickers]
    urls = [picker.base_url for picker in site.pickers]
    # `.change`, because `.input` misses a paste into a password box.
    for index, (token, key) in enumerate(zip(tokens, keys, strict=True)):
        everywhere = f"Array({len(tokens)}).fill({router})"
        share = f"(secret, ...urls) => physix.share('{{}}', {index}, secret, {{}})"
        in_browser([token.change], share.format(token.elem_id, everywhere), token, tokens)
        in_browser([key.change], share.format(key.elem_id, "urls"), [key, *urls], keys)
    recall = f"(...tokens) => tokens.map((token) => token || physix.recall({router}))"
    site.on_load.insert(0, (recall, tokens, tokens))

    site.signed_in.render()
    if buttons := [picker.sign_in for picker in site.pickers if picker.sign_in]:

        async def greet(profile: gr.OAuthProfile | None) -> list[Any]:
            label = f"Sign out ({profile.username})" if profile else SIGN_IN
            return [profile is not None, *[label] * len(buttons)]

        listen([page.load], greet, None, [site.signed_in, *buttons])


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
        tone = "bad" if status.state == "unreachable" else "info"
        return views.notice(f"{status.detail} You can still press Run.", tone, title)
    if card.model.lower().removesuffix(":latest") in listed:
        return views.notice("No token is needed.", "good", title)
    others = ", ".join(status.models[:5]) or "nothing"
    return views.notice(f"It lists {others}, but not {card.model}.", "warn", title)
