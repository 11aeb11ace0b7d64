"""The controls that pose an episode, and the links that carry them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import gradio as gr

from physix.episode import DEFAULT_TURNS, MAX_TURNS, RULES, Episode
from physix.errors import InputError
from physix.players import DEFAULT_TEMPERATURE, MAX_TEMPERATURE
from physix.problems import DEFAULT_NOISE, DEFAULT_SYSTEM, MAX_NOISE, MAX_SEED, get_system, systems
from physix.ui import views
from physix.ui.picker import Values
from physix.ui.site import listen

MAX_NOISE_PERCENT = round(100 * MAX_NOISE)


class Settings:
    """A tab places these with the `render_` methods."""

    def __init__(self) -> None:
        choices = [(system.title, system_id) for system_id, system in systems().items()]
        self.system = gr.Dropdown(
            choices, value=DEFAULT_SYSTEM, label="System", scale=5, min_width=220, render=False
        )
        self.rules = gr.Dropdown(
            [(rules.capitalize(), rules) for rules in RULES],
            value=RULES[0],
            label="Rules",
            filterable=False,
            scale=3,
            min_width=120,
            render=False,
        )
        self.seed = gr.Textbox(
            label="Seed", placeholder="random", max_lines=1, scale=2, min_width=90, render=False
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
            info="Hide the hint and the variables' names, so that no law can be recalled.",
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
        }
        self.inputs = [*self.linked.values(), self.budget]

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
        return temperature

    def render_difficulty(self) -> None:
        with gr.Accordion("Noise and blind play", open=False, elem_classes="px-fold"):
            self.noise.render()
            self.blind.render()

    def episode(self, values: Values) -> Episode:
        return Episode(
            values[self.system],
            _seed(values[self.seed]),
            values[self.budget],
            values[self.rules],
            noise=_fraction(values[self.noise]),
            blind=bool(values[self.blind]),
        )


def follow_links(page: gr.Blocks, tabs: Sequence[Settings], notice: gr.HTML) -> None:
    """On opening `?system=...&seed=...&rules=...`, set every tab to that problem."""

    async def follow(request: gr.Request) -> dict[Any, Any]:
        try:
            link = read_link(dict(request.query_params))
        except InputError as error:
            return {notice: views.error_row(f"This link was not followed. {error}")}
        return {notice: ""} | {tab.linked[key]: link[key] for tab in tabs for key in link}

    controls = [control for tab in tabs for control in tab.linked.values()]
    listen([page.load], follow, None, [notice, *controls])


def read_link(query: Mapping[str, str]) -> dict[str, Any]:
    """The values that a link gives to the controls. The inverse of `views.problem_link`."""
    link: dict[str, Any] = {key: query[key] for key in ("system", "rules", "seed") if key in query}
    get_system(link.get("system", DEFAULT_SYSTEM))
    _seed(link.get("seed"))
    if link.get("rules", RULES[0]) not in RULES:
        raise InputError(f"The rules must be {' or '.join(RULES)}.")
    if "noise" in query:
        if not re.fullmatch(r"0(\.\d+)?", query["noise"]) or float(query["noise"]) > MAX_NOISE:
            raise InputError(f"The noise must be a number from 0 to {MAX_NOISE}.")
        link["noise"] = round(100 * float(query["noise"]), 10)
    if "blind" in query:
        link["blind"] = query["blind"].lower() in ("1", "true")
    return link


def twin_of(episode: Episode) -> Episode:
    """A fresh episode on the same problem, for another player."""
    return Episode.on(episode.problem, episode.max_turns, episode.rules)


def _seed(text: str | None) -> int | None:
    text = (text or "").strip()
    if text and not (re.fullmatch(r"[0-9]{1,30}", text) and int(text) <= MAX_SEED):
        raise InputError(f"The seed must be a whole number from 0 to {MAX_SEED}, or blank for any.")
    return int(text) if text else None


def _fraction(percent: object) -> float:
    if not isinstance(percent, int | float):
        raise InputError(f"Give the noise as a percentage from 0 to {MAX_NOISE_PERCENT}.")
    return round(percent / 100, 12)
