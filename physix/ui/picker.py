"""Choosing a player: the cards, the token that one needs, and an endpoint of one's own."""

import json
from collections.abc import Sequence
from typing import Any

import gradio as gr

from physix.errors import InputError, PlayerError
from physix.players import (
    TOKEN_PAGE,
    Card,
    Player,
    cards,
    default_model,
    endpoint_at,
    list_models,
    make_player,
    router_url,
    saved_token,
)
from physix.ui import views
from physix.ui.site import Site, Values, html, in_browser, listen


class Picker:
    """Builds its components in place.

    The router's token and the key of a visitor's own server have a box each, so that neither
    can be sent to the other.
    """

    def __init__(self, site: Site, label: str = "Player", default: str | None = None) -> None:
        self._site = site
        self._default = default or default_model(site.access.use_saved_token)
        self._has_saved_token = site.access.use_saved_token and bool(saved_token())
        with gr.Column(elem_classes="px-picker", min_width=0):
            self.cards = gr.Radio(
                [(_card_text(card), card.card_id) for card in cards().values()],
                value=self._default,
                label=label,
                interactive=True,
                elem_classes="px-cards",
            )
            site.banners[self.cards] = html(js=f"physix.setUpCards(element, {_badges(label)})")
            self._add_token_box()
            with gr.Accordion("Your own endpoint", open=False, elem_classes="px-fold"):
                self._add_own_endpoint()
        self.inputs = [self.cards, self.model, self.base_url, self.token, self.key]
        self._connect()

    def player(self, values: Values, temperature: float, request: gr.Request) -> Player:
        access = self._site.access_of(request)
        own_model = _text(values[self.model])
        base_url = _text(values[self.base_url]) if own_model else ""
        access.check_base_url(base_url)
        return make_player(
            own_model or values[self.cards] or "",
            base_url=base_url,
            token=_text(values[self.key if base_url else self.token]),
            temperature=temperature,
            use_saved_token=access.use_saved_token,
        )

    def script(self, function: str) -> str:
        """One of the picker functions of page.js, told what each card needs."""
        config = {
            "needs": {c.card_id: c.place if c.set_up else "setup" for c in cards().values()},
            "savedToken": self._has_saved_token,
            "fallback": self._default,
        }
        return f"(...values) => physix.{function}({json.dumps(config)}, ...values)"

    def _add_token_box(self) -> None:
        needed = cards()[self._default].place == "router"
        with gr.Column(visible=needed, min_width=0, elem_classes="px-token") as self._token_area:
            self.token = _secret_box("Hugging Face token", "hf_…")
            note = (
                "Leave it blank to use the token that this app already has."
                if self._has_saved_token
                else f'<a href="{TOKEN_PAGE}" target="_blank" rel="noopener">Make one</a> with '
                "the Inference Providers permission."
            )
            html(f'<p class="px-note">{note} Your browser remembers it, for the router only.</p>')

    def _add_own_endpoint(self) -> None:
        private = self._site.access.private
        with gr.Column(visible=private, min_width=0):
            self.base_url = gr.Textbox(
                label="Base URL",
                info="vLLM, llama.cpp or Ollama. Blank for the Hugging Face router.",
                placeholder="http://localhost:11434/v1",
                max_lines=1,
            )
            self.key = _secret_box("API key", "If that server asks for one")
        self.model = gr.Textbox(
            label="Model",
            info=f"Any model {'that it serves' if private else 'on the Hugging Face router'}. "
            "It plays in place of the cards.",
            placeholder="org/name",
            max_lines=1,
        )
        self._list = gr.Button("List its models", size="md")
        self._listed = gr.Dropdown(label="Listed models", visible=False, interactive=True)
        self._list_error = html()

    def _connect(self) -> None:
        choice: list[Any] = [self.cards, self.model, self.base_url]
        in_browser(
            [box.change for box in choice], self.script("tokenArea"), choice, self._token_area
        )
        in_browser([self.cards.input], "() => ''", None, self.model)
        in_browser([self.model.change], self.script("cardFor"), choice, self.cards)
        in_browser([self._listed.input], "(name) => name", self._listed, self.model)

        router = json.dumps(router_url())
        recall = f"(token) => token || physix.recall({router})"
        # `.change`, because `.input` misses a paste into a password box.
        in_browser([self.token.change], f"(token) => physix.remember({router}, token)", self.token)
        in_browser([self.cards.input, self.model.focus], recall, self.token, self.token)
        self._site.on_load.append(
            lambda page: in_browser([page.load], recall, self.token, self.token)
        )
        in_browser([self.key.change], "physix.remember", [self.base_url, self.key])
        in_browser([self.base_url.change], "physix.recall", self.base_url, self.key)

        listen(
            [self._list.click],
            self._list_models,
            [self.base_url, self.key],
            [self._listed, self._list_error],
        )

    async def _list_models(self, base_url: str, key: str, request: gr.Request) -> tuple[Any, str]:
        base_url = _text(base_url)
        try:
            self._site.access_of(request).check_base_url(base_url)
            # The router's list is public.
            models = await list_models(endpoint_at(base_url, _text(key) if base_url else None))
            if not models:
                raise PlayerError("The server lists no models.")
        except (InputError, PlayerError) as error:
            problem = views.notice(f"{error} You can still type a name and run it.", "warn")
            return gr.update(visible=False), problem
        return gr.update(choices=sorted(models), value=None, visible=True), ""


def enable_when_ready(
    site: Site, button: gr.Button, pickers: Sequence[Picker], unless: gr.Textbox | None = None
) -> None:
    """Disable `button` while a picker lacks its token or its card is not set up.

    With text in `unless`, no player is needed.
    """
    boxes = [box for p in pickers for box in (p.cards, p.model, p.base_url, p.token)]
    boxes += [unless] if unless else []
    script = pickers[0].script("ready")

    def connect(page: gr.Blocks) -> None:
        in_browser([page.load, *(box.change for box in boxes)], script, boxes, button)

    site.on_load.append(connect)


def _secret_box(label: str, placeholder: str) -> gr.Textbox:
    with gr.Row(elem_classes="px-secret"):
        box = gr.Textbox(label=label, type="password", placeholder=placeholder, min_width=0)
        # Shown by page.js. Gradio would treat a box that Python switched to text as no secret.
        html('<button type="button" class="px-reveal">Show</button>', scale=0, min_width=0)
    return box


def _card_text(card: Card) -> str:
    return f"{card.label}\n{card.description}"


def _badges(label: str) -> str:
    """What page.js adds to the plain radio buttons."""
    details = {
        card.card_id: {
            "badge": card.badge if card.set_up else f"{card.badge} · not set up",
            "model": card.model,
        }
        for card in cards().values()
    }
    return f"{json.dumps(label)}, {json.dumps(details)}"


def _text(value: object) -> str:
    return str(value or "").strip()
