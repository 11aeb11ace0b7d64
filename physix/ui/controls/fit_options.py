"""The controls for what a visitor knows of the law, and wants worked out from it."""

from collections.abc import Mapping
from typing import Any

import gradio as gr

from physix.lab.discover_options import FIT, OPTIONS
from physix.lab.option_kinds import Option
from physix.search.named.catalogue import NamedLaw, fields, laws
from physix.ui.wiring import Values, html

# The options that still apply when a named law is picked. The others belong to a typed form.
_FOR_ANY_LAW = (
    "keep_glitches",
    "between",
    "noise_model",
    "field",
    "derive",
    "per_run",
    "group",
    "plate_map",
)
HIDDEN_STATES = (
    '<p class="px-note">In your equation, name a column by its symbol or its header, and put '
    "<code>;</code> between laws. A variable with no column is a hidden state, and its start is "
    "fitted. A column may be a formula of the state, as in <code>Q = (T - Tm)/R</code>, or of "
    "another column, as in <code>v = Vmax*S/(Km + S)</code>.</p>"
)


class FitOptions:
    """Making one places the box for the equation. `add_options` places the other controls."""

    def __init__(self) -> None:
        self.equation = gr.Textbox(
            label="Your own equation, to have its constants fitted",
            placeholder=f"Optional, like {OPTIONS['equation'].example}",
            max_lines=1,
            elem_id="own-equation",
            elem_classes="px-typed",
        )
        self.boxes: dict[str, Any] = {"equation": self.equation}
        """By the names of their options."""

    def add_options(self, uncertainties: gr.Dropdown) -> None:
        by_name = sorted(laws().items(), key=lambda item: item[1].name)
        with gr.Row(elem_classes="px-naming"):
            self.field = gr.Dropdown(
                [("Not sure", ""), *((name.capitalize(), name) for name in fields())],
                value="",
                label=OPTIONS["field"].label,
                filterable=False,
                min_width=180,
                elem_id="field",
            )
            self.law = gr.Dropdown(
                [(_entry(law_id, law), law_id) for law_id, law in by_name],
                value=None,
                label="Or fit a named law: search by name or field",
                scale=2,
                min_width=260,
                elem_id="named-law",
            )
        self.boxes["field"] = self.field
        with gr.Accordion(FIT, open=False, elem_classes="px-fold px-options") as self.fold:
            html(HIDDEN_STATES)
            with gr.Row():
                uncertainties.render()
                for name, option in OPTIONS.items():
                    if option.group == FIT:
                        self.boxes[name] = _box(option)

    @property
    def texts(self) -> list[gr.Textbox]:
        return [box for box in self.boxes.values() if isinstance(box, gr.Textbox)]

    def typed(self, values: Values) -> dict[str, Any]:
        """The options by name. A named law, if one was just picked, replaces any typed form."""
        typed = {name: values[box] for name, box in self.boxes.items()}
        law = values.get(self.law)
        if not law:
            return typed
        return {name: typed[name] for name in _FOR_ANY_LAW} | {"law": law}

    def filled_with(self, typed: Mapping[str, str]) -> dict[Any, Any]:
        """The value of every control, blank where `typed` has none."""
        return {box: typed.get(name, box.value) for name, box in self.boxes.items()}


def _entry(law_id: str, law: NamedLaw) -> str:
    """The list is searched by this text, so it holds the id, and the hyphen that people type."""
    return f"{law.name.replace('–', '-')} · {law.field} · {law_id}"


def _box(option: Option) -> Any:
    shown: dict[str, Any] = {"label": option.label, "info": option.help, "min_width": 190}
    if option.kind == "switch":
        return gr.Checkbox(False, **shown)
    if option.choices:
        return gr.Dropdown([("As the data shows", ""), *option.choices], value="", **shown)
    shown |= {"placeholder": option.example, "elem_id": option.name}
    return gr.Textbox("", max_lines=1, elem_classes="px-typed", **shown)
