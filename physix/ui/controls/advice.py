"""What a visitor is told before Run: the problem as posed, and a setting that will not work."""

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
from physix.ui.site import Site, Values, html

# With the seed left blank, the problem of this one stands for all.
_EXAMPLE_SEED = 0


def training_warning(site: Site, pickers: Sequence[Picker], settings: Settings | None) -> gr.HTML:
    """Says if a picked model was not trained for the settings. With none, the data is measured."""
    warning = html()
    radios = [picker.cards for picker in pickers]

    def warn(values: Values) -> str:
        system_id, noise = None, DEFAULT_NOISE
        if settings:
            system_id = values[settings.system]
            percent = values[settings.noise]
            noise = percent / 100 if isinstance(percent, int | float) else noise
        picked = filter(None, (_card(values[radio]) for radio in radios))
        texts = dict.fromkeys(outside_training(card, system_id, noise) for card in picked)
        return "".join(views.notice(text, "warn") for text in texts if text)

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
            system_id, seed, _, rules, noise, blind = settings.read(values)
            return introduction + _problem(system_id, seed, rules, noise, blind)
        except InputError as error:
            return introduction + views.placeholder(str(error))

    site.derive(shown, draw, [picker.cards, *settings.inputs])
    return shown


def _card(card_id: Any) -> Card | None:
    return cards().get(card_id or "")


def _introduction(card: Card | None) -> str:
    needs_download = card and card.cpu_model and not is_downloaded(card.cpu_model)
    return views.introduction(card.label if card else "Your model", needs_download and card)


@lru_cache(maxsize=64)
def _problem(system_id: str, seed: int | None, rules: str, noise: float, blind: bool) -> str:
    posed = _EXAMPLE_SEED if seed is None else seed
    episode = Episode(system_id, posed, rules=rules, noise=noise, blind=blind)
    return views.problem_preview(episode.record, is_example=seed is None)
