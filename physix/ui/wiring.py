"""Gradio's listeners and HTML component, with the settings that the whole page uses."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import gradio as gr

# The options of a listener that is off the API page and outside the queue, and shows no spinner.
QUIET: dict[str, Any] = {
    "api_visibility": "private",
    "queue": False,
    "concurrency_limit": None,
    "show_progress": "hidden",
}

Values = Mapping[Any, Any]
"""The value of each of a listener's inputs, and under `gr.OAuthToken` that of a sign-in."""


class Script(NamedTuple):
    """A JavaScript function from the values of `inputs` to updates for `outputs`."""

    js: str
    inputs: Any = None
    outputs: Any = None

    def run_on(self, triggers: Sequence[Any]) -> Any:
        return in_browser(triggers, self.js, self.inputs, self.outputs)


def listen(
    triggers: Sequence[Any], fn: Any, inputs: Any = None, outputs: Any = None, **options: Any
) -> Any:
    """Add a listener, which is `QUIET` unless `options` say otherwise."""
    return gr.on(triggers, fn, inputs, outputs, **(QUIET | options))


def in_browser(triggers: Sequence[Any], js: str, inputs: Any = None, outputs: Any = None) -> Any:
    """Add a listener that never reaches the server."""
    return listen(triggers, None, inputs, outputs, js=js, trigger_mode="multiple")


def html(value: str = "", *, js: str = "", **options: Any) -> gr.HTML:
    """A component for markup from `physix.ui.views`. `js` runs once, when it is mounted.

    What a visitor has unfolded in it stays unfolded when it is updated.
    """
    classes = ["px-html", *options.pop("elem_classes", [])]
    script = f"physix.keepState(element, watch); {js}"
    return gr.HTML(
        value, js_on_load=script, apply_default_css=False, elem_classes=classes, **options
    )


def storage_name(control: Any) -> str:
    """The name under which the browser's session storage keeps the value of `control`."""
    return f"{control._id} {control.label}"
