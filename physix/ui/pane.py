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

    def __init__(self, picker: Picker, side: str = "") -> None:
        self.picker, self.side = picker, side
        self.pause, self.resume, self.step, self.end = (
            gr.Button(label, variant=variant, visible=False, render=False, min_width=72)
            for label, variant in _BUTTONS
        )
        self.status = html(views.status_strip(RunView(), side), render=False)
        self.error, self.live, self.transcript = (html(render=False) for _ in range(3))

    def render_buttons(self) -> None:
        for button in (self.pause, self.resume, self.step, self.end):
            button.render()

    def offered(self, view: RunView) -> dict[gr.Button, bool]:
        running = view.phase == "running"
        waiting = view.phase in ("paused", "error") and view.record is not None
        return {
            self.pause: running and not view.pausing,
            self.resume: waiting,
            self.step: waiting or view.stepping,
            self.end: running or waiting,
        }


def back_button(label: str) -> gr.Button:
    return gr.Button(label, visible=False, size="sm", elem_classes="px-back")
