"""What is shown before Run: a preview of the problem, and a warning if a model is not up to it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import gradio as gr

from physix.episode.episode import Episode
from physix.errors import InputError
from physix.players.cards import Card, cards
from physix.players.in_process.cpu_model import is_downloaded
from physix.players.in_process.training_limits import outside_training
from physix.problems.problem import DEFAULT_NOISE
from physix.ui import views
from physix.ui.controls.picker import Picker
from physix.ui.controls.settings import Settings
from physix.ui.site import Site
from physix.ui.wiring import Values, html

# The seed of the preview while the seed's box is blank.
_EXAMPLE_SEED = 0


def training_warning(site: Site, pickers: Sequence[Picker], settings: Settings | None) -> gr.HTML:
    """Add a warning for each picked model that was not trained for the settings.

    `settings` is None where the data is a visitor's own.
    """
    warning = html()
    radios = [picker.cards for picker in pickers]

    def warn(values: Values) -> str:
        system_id = None
        noise = DEFAULT_NOISE
        if settings:
            system_id = values[settings.system]
            noise_percent = values[settings.noise]
            if isinstance(noise_percent, int | float):
                noise = noise_percent / 100
        picked = [_card(values[radio]) for radio in radios]
        texts = [outside_training(card, system_id, noise) for card in picked if card]
        return "".join(views.notice(text, "warn") for text in dict.fromkeys(texts) if text)

    controls = [settings.system, settings.noise] if settings else []
    site.derive(warning, warn, [*radios, *controls])
    return warning


def preview(site: Site, picker: Picker, settings: Settings) -> gr.HTML:
    """One sentence on what Run will do, over the problem's curve and scene."""
    # The page loads before the simulator has compiled, so at first there is no curve.
    default = _card(picker.cards.value)
    shown = html(_introduction(default) + views.placeholder("Drawing the problem…", busy=True))

    def draw(values: Values) -> str:
        introduction = _introduction(_card(values[picker.cards]))
        try:
            chosen = settings.read(values)
            return introduction + _problem(
                chosen.system_id, chosen.seed, chosen.rules, chosen.noise, chosen.blind
            )
        except InputError as error:
            return introduction + views.placeholder(str(error))

    site.derive(shown, draw, [picker.cards, *settings.inputs])
    return shown


def _card(card_id: Any) -> Card | None:
    return cards().get(card_id or "")


def _introduction(card: Card | None) -> str:
    if not card:
        return views.introduction("Your model", download=None)
    needs_download = card.cpu_model and not is_downloaded(card.cpu_model)
    return views.introduction(card.label, download=card if needs_download else None)


@lru_cache(maxsize=64)
def _problem(system_id: str, seed: int | None, rules: str, noise: float, blind: bool) -> str:
    shown_seed = _EXAMPLE_SEED if seed is None else seed
    episode = Episode(system_id, shown_seed, rules=rules, noise=noise, blind=blind)
    return views.problem_preview(episode.record, is_example=seed is None)
