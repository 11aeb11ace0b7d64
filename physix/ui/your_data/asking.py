"""The controls for what a visitor knows of the law, and wants worked out from it."""

from collections.abc import Mapping
from typing import Any

import gradio as gr

from physix.lab import Question
from physix.ui.site import Values, html
from physix.ui.your_data.folded import FIT_OPTIONS, label_of

HIDDEN_STATES = (
    "<h4>With your own equation</h4>"
    '<p class="px-note">Name a column by its symbol or its header, and put <code>;</code> between '
    "laws. A variable with no column is a hidden state, and its start is fitted. A measured column "
    "may be a formula of the state, as in <code>Q = (T - Tm)/R</code>.</p>"
)


class Asking:
    """Builds the box for the equation in place, and later the fold that holds the rest."""

    def __init__(self) -> None:
        self.equation = gr.Textbox(
            label="Your own equation, to have its constants fitted",
            placeholder="Optional, like x'' = -k*x - b*x'",
            max_lines=1,
            elem_id="own-equation",
            elem_classes="px-typed",
        )
        self.boxes: dict[str, Any] = {"equation": self.equation}
        """By their names in `Question.typed`."""

    def add_options(self, uncertainties: gr.Dropdown) -> None:
        with gr.Accordion(FIT_OPTIONS, open=False, elem_classes="px-fold px-options") as self.fold:
            with gr.Row():
                self._add("derive", "tau = 1/k", "Quantities to work out from the constants.")
                self._add("known", "x'' = -k*x", "Terms that the search's law must hold.")
                uncertainties.render()
            html(HIDDEN_STATES)
            with gr.Row():
                self._add("hold", "L = 0.83", "Constants that are not fitted.")
                self._add("bounds", "k = 0:5", "Limits on constants.")
                self._add("initial", "x = 1, x' = 0", "Where the window begins.")
                self._add("per_run", "k, b", "Constants that differ.")
            self.boxes["as_written"] = gr.Checkbox(label=label_of("--as-written"))

    @property
    def texts(self) -> list[gr.Textbox]:
        return [box for box in self.boxes.values() if isinstance(box, gr.Textbox)]

    def question(self, values: Values) -> Question:
        return Question.typed(**{name: values[box] for name, box in self.boxes.items()})

    def filled_with(self, typed: Mapping[str, str]) -> dict[Any, Any]:
        """The value of every control, blank where `typed` has none."""
        return {
            box: typed.get(name, "" if box in self.texts else False)
            for name, box in self.boxes.items()
        }

    def _add(self, name: str, example: str, meaning: str) -> None:
        self.boxes[name] = gr.Textbox(
            label=label_of(f"--{name.replace('_', '-')}"),
            info=meaning,
            placeholder=example,
            max_lines=1,
            min_width=150,
            elem_classes="px-typed",
        )
