"""Choosing a player: the cards, the token that one needs, and an endpoint of one's own."""

import json
from collections.abc import Sequence
from typing import Any

import gradio as gr

from physix.errors import InputError, PlayerError
from physix.players import make_player
from physix.players.cards import Card, cards
from physix.players.factory import endpoint_at, ready_models
from physix.players.player import Player
from physix.players.remote.client import list_models
from physix.players.remote.endpoint import TOKEN_PAGE, saved_token
from physix.players.request import MAX_REPLY_BUDGET, REASONING_EFFORTS
from physix.ui import views
from physix.ui.controls.credentials import secret_box, sign_in_button
from physix.ui.site import Site, Values, html, in_browser, kept_name, listen

KEY_WITHHELD = "Your key was typed for another address, so it is not sent to this one."


class Picker:
    """Builds its components in place.

    The router's token and the key of a visitor's own server have a box each, so that neither
    can be sent to the other. With no `default`, it opens on the first card that is ready.
    """

    def __init__(self, site: Site, label: str = "Player", default: str | None = None) -> None:
        self._site = site
        self._default = default or ready_models(site.access.use_saved_token)[0]
        self._has_saved_token = site.access.use_saved_token and bool(saved_token())
        in_order = sorted(cards().values(), key=lambda card: bool(_lacks(card)))
        with gr.Column(elem_classes="px-picker", min_width=0):
            self.cards = gr.Radio(
                [(_card_text(card), card.card_id) for card in in_order],
                value=self._default,
                label=label,
                interactive=True,
                elem_classes="px-cards",
            )
            self.banner = html(js=f"physix.setUpCards(element, {_badges(label)})")
            self.sign_in = sign_in_button()
            self._add_token_box()
            with gr.Accordion(
                "Your own endpoint", open=False, elem_classes="px-fold px-own"
            ) as own:
                self._add_own_endpoint()
            with gr.Accordion("Reply length and reasoning", open=False, elem_classes="px-fold"):
                self._add_limits()
        plain = [self.cards, self.model, self.base_url, self.max_tokens, self.effort]
        self.inputs = [*plain, self.token, self.key]
        site.keep(*plain)
        site.pickers.append(self)
        self._connect(own)

    def player(self, values: Values, temperature: float, request: gr.Request) -> Player:
        access = self._site.access_of(request)
        own_model = _text(values[self.model])
        card = "" if own_model else values[self.cards] or ""
        base_url = "" if card else _text(values[self.base_url])
        access.check_base_url(base_url)
        if not (own_model or card):
            raise InputError(
                "Give the model's name under “Your own endpoint”, or pick a card. "
                "“List its models” asks the server which it has."
            )
        sign_in = values.get(gr.OAuthToken)
        router_token = _text(values[self.token]) or (sign_in.token if sign_in else "")
        return make_player(
            own_model or card,
            base_url=base_url,
            token=_text(values[self.key]) if base_url else router_token,
            temperature=temperature,
            use_saved_token=access.use_saved_token,
            max_tokens=_whole(values[self.max_tokens]),
            reasoning_effort=values[self.effort],
        )

    def script(self, function: str, **more: object) -> str:
        """One of the functions of picker.js, told what each card needs."""
        config = {
            "needs": {c.card_id: c.place if c.set_up else "setup" for c in cards().values()},
            "savedToken": self._has_saved_token,
            "fallback": self._default,
            "name": kept_name(self.cards),
            **more,
        }
        return f"(...values) => physix.{function}({json.dumps(config)}, ...values)"

    def _add_token_box(self) -> None:
        with gr.Column(visible="hidden", min_width=0, elem_classes="px-token") as self._token_area:
            self.token = secret_box("Hugging Face token", "hf_…")
            note = (
                "Leave it blank to use the token that this app already has."
                if self._has_saved_token
                else f'<a href="{TOKEN_PAGE}" target="_blank" rel="noopener">Make one</a> with '
                f"the Inference Providers permission{', or sign in' if self.sign_in else ''}."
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
            self.key = secret_box("API key", "If that server asks for one")
            with gr.Column(visible=False, min_width=0, elem_classes="px-token") as self._withheld:
                html(views.notice(KEY_WITHHELD, "warn"))
                self._use_key = gr.Button("Use the key here", size="md")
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

    def _add_limits(self) -> None:
        self.max_tokens = gr.Textbox(
            label="Max tokens",
            info=f"For each reply, thinking included. Up to {MAX_REPLY_BUDGET:,}.",
            placeholder="What suits the card",
            max_lines=1,
        )
        self.effort = gr.Dropdown(
            [("Its usual", ""), *((level.capitalize(), level) for level in REASONING_EFFORTS)],
            value="",
            label="Reasoning effort",
            filterable=False,
        )

    def _connect(self, own: gr.Accordion) -> None:
        site = self._site
        choice: list[Any] = [self.cards, self.model, self.base_url]
        area = self.script("tokenArea"), choice, self._token_area
        in_browser([box.change for box in choice], *area)
        in_browser([self.cards.input], "() => ''", None, self.model)
        typed = [self.model.change, self.base_url.change]
        in_browser(typed, self.script("cardFor"), choice, self.cards)
        in_browser([self._listed.input], "(name) => name", self._listed, self.model)

        key = [self.base_url, self.key], [self.key, self._withheld]
        in_browser([self.base_url.change], self.script("keyFor"), *key)
        in_browser([self._use_key.click], self.script("useWithheldKey"), *key)
        answered = "(key) => physix.update(key ? {visible: false} : {})"
        in_browser([self.key.change], answered, self.key, self._withheld)
        site.on_load += [
            (self.script("keyFor"), *key),
            ("(card) => physix.update({open: !card})", self.cards, own),
        ]
        site.on_load.append(area)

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
    site: Site,
    buttons: Sequence[gr.Button],
    reason: gr.HTML,
    pickers: Sequence[Picker],
    unless: gr.Textbox | None = None,
) -> None:
    """Disable `buttons` while a picker lacks its token or its card is not set up, and say so.

    With text in `unless`, no player is needed.
    """
    # Nor can they be pressed before a link's settings are in place.
    for button in buttons:
        button.interactive = False
    choices = [box for p in pickers for box in (p.cards, p.model, p.base_url, p.token)]
    boxes = [site.signed_in, *choices, *filter(None, [unless])]
    ready = pickers[0].script("ready", buttons=len(buttons)), boxes, [reason, *buttons]
    in_browser([box.change for box in boxes], *ready)
    site.on_load.append(ready)


def _card_text(card: Card) -> str:
    return f"{card.label}\n{card.description}"


def _lacks(card: Card) -> str:
    """Empty for a card that any visitor can play at once."""
    if not card.set_up:
        return "Needs a model server of your own." if card.server_model else "Needs PyTorch."
    return "Needs a Hugging Face token." if card.place == "router" else ""


def _badges(label: str) -> str:
    """What picker.js adds to the plain radio buttons."""
    details = {
        card.card_id: {
            "badge": card.badge,
            "needs": _lacks(card),
            "model": "" if card.model == card.card_id else card.model,
            "licence": card.licence,
        }
        for card in cards().values()
    }
    return f"{json.dumps(label)}, {json.dumps(details)}"


def _text(value: object) -> str:
    return str(value or "").strip()


def _whole(value: object) -> int | None:
    digits = _text(value).replace(",", "").replace(" ", "")
    if digits and not (digits.isdecimal() and len(digits) < 10):
        raise InputError("Give Max tokens as a whole number, or leave it blank.")
    return int(digits) if digits else None
