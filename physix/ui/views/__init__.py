"""Records as HTML. Pure functions, which escape all that a model or a visitor wrote."""

from physix.ui.views.markup import (
    Tone,
    constants,
    download_button,
    equation,
    error_row,
    escape,
    fold,
    mathml,
    notice,
    number,
    panel,
    placeholder,
)
from physix.ui.views.results import charts_panel, comparison_panels, observed_panel, verdict_panel
from physix.ui.views.status import Phase, RunView, problem_link, status_strip
from physix.ui.views.transcript import transcript

__all__ = [
    "Phase",
    "RunView",
    "Tone",
    "charts_panel",
    "comparison_panels",
    "constants",
    "download_button",
    "equation",
    "error_row",
    "escape",
    "fold",
    "mathml",
    "notice",
    "number",
    "observed_panel",
    "panel",
    "placeholder",
    "problem_link",
    "status_strip",
    "transcript",
    "verdict_panel",
]
