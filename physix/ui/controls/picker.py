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
from physix.ui.site import Site
from physix.ui.wiring import Script, Values, html, in_browser, listen, storage_name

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
        in_order = sorted(cards().values(), key=lambda card: bool(_requirement(card)))
        with gr.Column(elem_classes="px-picker", min_width=0):
            self.cards = gr.Radio(
                [(_card_text(card), card.card_id) for card in in_order],
                value=self._default,
                label=label,
                interactive=True,
                elem_classes="px-cards",
            )
            arguments = f"{json.dumps(label)}, {json.dumps(_card_details())}"
            self.banner = html(js=f"physix.setUpCards(element, {arguments})")
            self.sign_in = sign_in_button()
            self._add_token_box()
            self._own_endpoint = gr.Accordion(
                "Your own endpoint", open=False, elem_classes="px-fold px-own"
            )
            with self._own_endpoint:
                self._add_own_endpoint()
            with gr.Accordion("Reply length and reasoning", open=False, elem_classes="px-fold"):
                self._add_limits()
        not_secret = [self.cards, self.model, self.base_url, self.max_tokens, self.effort]
        self.inputs = [*not_secret, self.token, self.key]
        site.keep(*not_secret)
        site.pickers.append(self)
        self._connect()

    def player(self, values: Values, temperature: float, request: gr.Request) -> Player:
        """A model that is typed by name plays in place of the picked card."""
        access = self._site.access_of(request)
        typed_model = _text(values[self.model])
        uses_card = bool(values[self.cards]) and not typed_model
        base_url = "" if uses_card else _text(values[self.base_url])
        access.check_base_url(base_url)
        if not (typed_model or uses_card):
            raise InputError(
                "Give the model's name under “Your own endpoint”, or pick a card. "
                "“List its models” asks the server which it has."
            )
        return make_player(
            typed_model or values[self.cards],
            base_url=base_url,
            token=_text(values[self.key]) if base_url else self._router_token(values),
            temperature=temperature,
            use_saved_token=access.use_saved_token,
            max_tokens=_max_tokens(values[self.max_tokens]),
            reasoning_effort=values[self.effort],
        )

    def js_call(self, function: str, **extra_config: object) -> str:
        """JavaScript that calls a function of picker.js, with this picker's config first."""
        needs = {card.card_id: card.place if card.set_up else "setup" for card in cards().values()}
        config = {
            "needs": needs,
            "savedToken": self._has_saved_token,
            "fallback": self._default,
            "name": storage_name(self.cards),
            **extra_config,
        }
        return f"(...values) => physix.{function}({json.dumps(config)}, ...values)"

    def _router_token(self, values: Values) -> str:
        """The token that was typed, or else that of the visitor's sign-in."""
        typed = _text(values[self.token])
        if typed:
            return typed
        sign_in = values.get(gr.OAuthToken)
        return sign_in.token if sign_in else ""

    def _add_token_box(self) -> None:
        with gr.Column(visible="hidden", min_width=0, elem_classes="px-token") as self._token_area:
            self.token = secret_box("Hugging Face token", "hf_…")
            if self._has_saved_token:
                note = "Leave it blank to use the token that this app already has."
            else:
                link = f'<a href="{TOKEN_PAGE}" target="_blank" rel="noopener">Make one</a>'
                or_sign_in = ", or sign in" if self.sign_in else ""
                note = f"{link} with the Inference Providers permission{or_sign_in}."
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
        where = "that it serves" if private else "on the Hugging Face router"
        self.model = gr.Textbox(
            label="Model",
            info=f"Any model {where}. It plays in place of the cards.",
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

    def _connect(self) -> None:
        # Picking a card clears a typed model, and typing one unpicks the card.
        choice: list[Any] = [self.cards, self.model, self.base_url]
        show_token_box = Script(self.js_call("tokenArea"), choice, self._token_area)
        show_token_box.run_on([box.change for box in choice])
        in_browser([self.cards.input], "() => ''", outputs=self.model)
        typed = [self.model.change, self.base_url.change]
        in_browser(typed, self.js_call("cardFor"), choice, self.cards)
        in_browser([self._listed.input], "(name) => name", self._listed, self.model)

        # When the address changes, its key is withheld until the visitor asks to use it there.
        key_inputs = [self.base_url, self.key]
        key_outputs = [self.key, self._withheld]
        key_for_address = Script(self.js_call("keyFor"), key_inputs, key_outputs)
        key_for_address.run_on([self.base_url.change])
        in_browser([self._use_key.click], self.js_call("useWithheldKey"), key_inputs, key_outputs)
        hide_if_key = "(key) => physix.update(key ? {visible: false} : {})"
        in_browser([self.key.change], hide_if_key, self.key, self._withheld)

        open_if_no_card = Script(
            "(card) => physix.update({open: !card})", self.cards, self._own_endpoint
        )
        self._site.on_load += [key_for_address, open_if_no_card, show_token_box]
        listen([self._list.click], self._list_models, key_inputs, [self._listed, self._list_error])

    async def _list_models(self, base_url: str, key: str, request: gr.Request) -> tuple[Any, str]:
        base_url = _text(base_url)
        try:
            self._site.access_of(request).check_base_url(base_url)
            # With no address the router is asked, whose list needs no key.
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
    # They start disabled, so that they cannot be pressed before a link's settings are in place.
    for button in buttons:
        button.interactive = False
    # In the order that `ready` in picker.js expects.
    inputs: list[Any] = [site.signed_in]
    for picker in pickers:
        inputs += [picker.cards, picker.model, picker.base_url, picker.token]
    if unless:
        inputs.append(unless)
    ready = Script(pickers[0].js_call("ready", buttons=len(buttons)), inputs, [reason, *buttons])
    ready.run_on([box.change for box in inputs])
    site.on_load.append(ready)


def _card_text(card: Card) -> str:
    return f"{card.label}\n{card.description}"


def _requirement(card: Card) -> str:
    """What a visitor needs to play the card. Empty if anyone can play it at once."""
    if not card.set_up:
        return "Needs a model server of your own." if card.server_model else "Needs PyTorch."
    return "Needs a Hugging Face token." if card.place == "router" else ""


def _card_details() -> dict[str, dict[str, str]]:
    """The small print that picker.js adds to each plain radio button."""
    return {
        card.card_id: {
            "badge": card.badge,
            "needs": _requirement(card),
            "model": "" if card.model == card.card_id else card.model,
            "licence": card.licence,
        }
        for card in cards().values()
    }


def _text(value: object) -> str:
    return str(value or "").strip()


def _max_tokens(value: object) -> int | None:
    digits = _text(value).replace(",", "").replace(" ", "")
    if not digits:
        return None
    if not digits.isdecimal() or len(digits) >= 10:
        raise InputError("Give Max tokens as a whole number, or leave it blank.")
    return int(digits)
