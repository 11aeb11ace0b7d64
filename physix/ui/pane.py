"""The components that belong to one run."""

from typing import Any

import gradio as gr

from physix.ui import views
from physix.ui.picker import Picker
from physix.ui.site import html
from physix.ui.views import RunView

_BUTTONS: list[tuple[str, Any]] = [
    ("Pause", "secondary"),
    ("Resume", "primary"),
    ("Step", "secondary"),
    ("End", "stop"),
]


class Pane:
    """The tab places each part with `.render()`, and a `Stage` brings them to life."""

    def __init__(self, picker: Picker) -> None:
        self.picker = picker
        self.pause, self.resume, self.step, self.end = (
            gr.Button(label, variant=variant, visible=False, render=False, min_width=72)
            for label, variant in _BUTTONS
        )
        self.status = html(views.status_strip(RunView()), render=False)
        self.error = html(render=False)
        self.transcript = html(render=False)

    def render_buttons(self) -> None:
        for button in (self.pause, self.resume, self.step, self.end):
            button.render()

    def offered(self, view: RunView) -> dict[gr.Button, bool]:
        running, waiting = view.phase == "running", view.phase in ("paused", "error")
        live = view.record is not None
        return {
            self.pause: running and not view.pausing,
            self.resume: live and waiting,
            self.step: live and waiting,
            self.end: live and (running or waiting),
        }
