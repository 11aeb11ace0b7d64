"""The components that belong to one run: its picker, its buttons and the places that show it."""

from typing import Any

import gradio as gr

from physix.ui.controls.picker import Picker
from physix.ui.views.status import RunView
from physix.ui.wiring import html

# The classes of a row in which each button has a fixed place, so that none moves under the pointer.
BUTTON_ROW = ["px-buttons", "px-slots"]


class RunWidgets:
    """The tab places each component with `.render()`, and a `RunPanel` adds the listeners.

    `side` is "A" or "B" where two runs are compared.
    """

    def __init__(self, picker: Picker, side: str = "") -> None:
        self.picker = picker
        self.side = side
        self.pause = _hidden_button("Pause", variant="secondary", place="px-first")
        self.resume = _hidden_button("Resume", variant="primary", place="px-first")
        self.step = _hidden_button("Step", variant="secondary", place="px-second")
        self.end = _hidden_button("End", variant="stop", place="px-last")
        self.status = html(render=False)
        self.error = html(render=False)
        self.live = html(render=False)
        """Shows the reply while it is being written."""
        self.transcript = html(render=False)

    def render_buttons(self) -> None:
        for button in (self.pause, self.resume, self.step, self.end):
            button.render()

    def button_visibility(self, view: RunView) -> dict[gr.Button, bool]:
        running = view.phase == "running"
        waiting = view.phase in ("paused", "error") and view.record is not None
        return {
            self.pause: running and not view.pausing,
            self.resume: waiting,
            self.step: waiting or view.stepping,
            self.end: running or waiting,
        }


def back_button(label: str) -> gr.Button:
    """A button that brings back what was cleared. It is hidden until there is something."""
    return gr.Button(label, visible=False, size="sm", elem_classes="px-back")


def _hidden_button(label: str, variant: Any, place: str) -> gr.Button:
    return gr.Button(label, variant=variant, visible=False, render=False, elem_classes=place)
