"""The controls that choose an episode's problem and rules, and the links that fill them in."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import gradio as gr

from physix.episode.episode import DEFAULT_TURNS, Episode
from physix.episode.record import MAX_TURNS
from physix.errors import InputError
from physix.players.request import DEFAULT_TEMPERATURE, MAX_TEMPERATURE
from physix.problems.catalogue import DEFAULT_SYSTEM, MAX_NOISE, MAX_SEED, systems
from physix.problems.problem import DEFAULT_NOISE
from physix.ui import views
from physix.ui.sessions import Session
from physix.ui.site import Site
from physix.ui.wiring import Script, Values, html, storage_name
from physix.verifier.rules import RULES, rules_named

MAX_NOISE_PERCENT = round(100 * MAX_NOISE)


def invitation(text: str) -> str:
    """What an empty tab shows: `text`, and what the rules mean."""
    rules = {f"{name.capitalize()} rules": f"{rules_named(name).summary}." for name in RULES}
    return views.placeholder(text, terms=rules | {"Seed": views.SEED_MEANING})


class Chosen(NamedTuple):
    """Arguments for `Episode`."""

    system_id: str
    seed: int | None
    max_turns: int
    rules: str
    noise: float
    blind: bool


class Settings:
    """A tab places these with the `render_` methods."""

    def __init__(self, site: Site) -> None:
        self._site = site
        choices = [(system.title, system_id) for system_id, system in systems().items()]
        self.system = gr.Dropdown(
            choices, value=DEFAULT_SYSTEM, label="System", scale=5, min_width=140, render=False
        )
        self.rules = gr.Dropdown(
            [(rules.capitalize(), rules) for rules in RULES],
            value=RULES[0],
            label="Rules",
            filterable=False,
            scale=3,
            min_width=116,
            render=False,
        )
        self.seed = gr.Textbox(
            label="Seed",
            value="",
            placeholder="random",
            max_lines=1,
            scale=2,
            min_width=78,
            render=False,
        )
        self.noise = gr.Slider(
            0,
            MAX_NOISE_PERCENT,
            100 * DEFAULT_NOISE,
            step=0.5,
            label="Noise (%)",
            buttons=[],
            render=False,
        )
        self.blind = gr.Checkbox(
            label="Blind",
            info="Hide the hint and all names, so that the law must be read from the data.",
            render=False,
        )
        self.budget = gr.Slider(
            1, MAX_TURNS, DEFAULT_TURNS, step=1, label="Turn budget", buttons=[], render=False
        )
        self.linked = {
            "system": self.system,
            "rules": self.rules,
            "seed": self.seed,
            "noise": self.noise,
            "blind": self.blind,
            "turns": self.budget,
        }
        """The controls by their keys in a link's query."""
        self.inputs = list(self.linked.values())
        site.keep(*self.inputs)
        mask_system = Script(
            "(blind) => physix.update({elem_classes: blind ? ['px-masked'] : []})",
            inputs=self.blind,
            outputs=self.system,
        )
        mask_system.run_on([self.blind.change])
        site.on_load.append(mask_system)

    def render_problem(self) -> None:
        for control in (self.system, self.rules, self.seed):
            control.render()

    def render_effort(self) -> gr.Slider:
        """Gives the temperature's slider, which belongs to the player and not to the episode."""
        with gr.Accordion("Temperature and turns", open=False, elem_classes="px-fold"):
            temperature = gr.Slider(
                0, MAX_TEMPERATURE, DEFAULT_TEMPERATURE, step=0.05, label="Temperature", buttons=[]
            )
            self.budget.render()
        self._site.keep(temperature)
        return temperature

    def render_difficulty(self) -> None:
        with gr.Accordion("Noise and blind play", open=False, elem_classes="px-fold"):
            self.noise.render()
            self.blind.render()

    def read(self, values: Values) -> Chosen:
        return Chosen(
            system_id=values[self.system],
            seed=_seed(values[self.seed]),
            max_turns=values[self.budget],
            rules=values[self.rules],
            noise=_noise(values[self.noise]),
            blind=bool(values[self.blind]),
        )

    def episode(self, values: Values) -> Episode:
        return Episode(**self.read(values)._asdict())


def follow_links(site: Site, tabs: Sequence[Settings]) -> Script:
    """A script that stores the settings of a `RunView.link` as if they were typed in every tab."""

    async def on_link(visitor: Session, *_: object) -> None:
        for action in site.on_link:
            action(visitor)

    signal = html(js="physix.makeWayForLink = () => trigger('input')")
    site.on([signal.input], on_link)
    fields = {}
    for key, control in tabs[0].linked.items():
        names = [storage_name(tab.linked[key]) for tab in tabs]
        fields[key] = {**_allowed_values(control), "usual": control.value, "names": names}
    return Script(f"() => physix.followLink({json.dumps(fields)})", outputs=site.alert)


def _allowed_values(control: Any) -> dict[str, Any]:
    """What page.js checks a link's value against."""
    if isinstance(control, gr.Dropdown):
        return {"choices": [value for _, value in control.choices]}
    if isinstance(control, gr.Slider):
        return {"least": control.minimum, "most": control.maximum}
    if isinstance(control, gr.Textbox):  # The seed.
        return {"least": 0, "most": MAX_SEED}
    return {}


def _seed(text: str | None) -> int | None:
    text = (text or "").strip()
    if not text:
        return None
    if not re.fullmatch(r"[0-9]{1,30}", text) or int(text) > MAX_SEED:
        raise InputError(f"The seed must be a whole number from 0 to {MAX_SEED}, or blank for any.")
    return int(text)


def _noise(percent: object) -> float:
    if not isinstance(percent, int | float):
        raise InputError(f"Give the noise as a percentage from 0 to {MAX_NOISE_PERCENT}.")
    return round(percent / 100, 12)
