"""Tokens and keys, which every picker on the page shares, and signing in on a Space."""

import json
import os
from typing import Any

import gradio as gr
from gradio.utils import get_space

from physix.players.endpoint import router_url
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
