"""The boxes for tokens and API keys, which all pickers keep in step, and Hugging Face sign-in."""

import json
import os
from typing import Any

import gradio as gr
from gradio.utils import get_space

from physix import extras
from physix.players.remote.endpoint import router_url
from physix.ui.site import Site
from physix.ui.wiring import Script, html, in_browser, listen

SIGN_IN = "Sign in with Hugging Face"


def secret_box(label: str, placeholder: str) -> gr.Textbox:
    with gr.Row(elem_classes="px-secret"):
        box = gr.Textbox(label=label, type="password", placeholder=placeholder, min_width=0)
        box.elem_id = f"secret-{box._id}"
        # picker.js handles this button. If Python changed the box's type to text, Gradio would
        # no longer treat it as a secret.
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
    _share_secrets(site)
    _connect_sign_in(site, page)


def _share_secrets(site: Site) -> None:
    """The browser remembers a typed secret, and copies it to other boxes for the same address."""
    router = json.dumps(router_url())
    tokens = [picker.token for picker in site.pickers]
    keys = [picker.key for picker in site.pickers]
    urls = [picker.base_url for picker in site.pickers]
    # JavaScript for the address that each token is for: always the router's.
    token_urls = f"Array({len(tokens)}).fill({router})"
    # `.change`, because `.input` misses a paste into a password box.
    for index, (token, key) in enumerate(zip(tokens, keys, strict=True)):
        in_browser([token.change], _share_js(token, index, token_urls), token, tokens)
        in_browser([key.change], _share_js(key, index, "urls"), [key, *urls], keys)
    recall = f"(...tokens) => tokens.map((token) => token || physix.recall({router}))"
    site.on_load.insert(0, Script(recall, tokens, tokens))


def _share_js(box: gr.Textbox, index: int, urls_js: str) -> str:
    return f"(secret, ...urls) => physix.share('{box.elem_id}', {index}, secret, {urls_js})"


def _connect_sign_in(site: Site, page: gr.Blocks) -> None:
    """On load, set `site.signed_in` and the label of each sign-in button."""
    site.signed_in.render()
    buttons = [picker.sign_in for picker in site.pickers if picker.sign_in]
    if not buttons:
        return

    async def greet(profile: gr.OAuthProfile | None) -> list[Any]:
        label = f"Sign out ({profile.username})" if profile else SIGN_IN
        return [profile is not None] + [label] * len(buttons)

    listen([page.load], greet, None, [site.signed_in, *buttons])
