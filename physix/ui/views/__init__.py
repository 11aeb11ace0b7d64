"""Records and findings as HTML. Each Jinja macro in ../templates is a function of this module.

For example, `views.notice("Saved.")` calls the macro `notice` in basics.html. The macros escape
all that is text. They can use the helpers and constants that are registered below.
"""

import base64
import re
import uuid
from pathlib import Path
from typing import Any

import jinja2

from physix.bench.floor import floor_note
from physix.bench.report import comparisons, figures, lead, ranked, shares, warnings
from physix.episode.audit import UNCHECKED
from physix.episode.record import EpisodeRecord, TurnRecord
from physix.episode.record_file import dump_record, file_name
from physix.equations.equation import shown_name, to_latex
from physix.equations.printing import symbol
from physix.equations.reader import read_equation
from physix.equations.tokens import looks_like_symbol
from physix.lab.report.exports import EXPORTS
from physix.lab.report.rows import units_in
from physix.players.comparison_winner import decide
from physix.players.factory import description_of
from physix.plots import measured, records
from physix.plots.svg import chart_svg
from physix.ui.views.notes import for_page
from physix.ui.views.scene import comparison_scene, scene
from physix.ui.views.status import RunView
from physix.ui.views.typesetting import mathml
from physix.verifier.rules import CONVERGED, match_percent
from physix.wording import chance, counted

SEED_MEANING = "It picks the constants and the noise. The same seed gives the same problem."

_TEMPLATES = Path(__file__).parent.parent / "templates"
# A tone is the colour of a label: the CSS class px-good, px-info, px-warn or px-bad.
_VERDICT_TONES = {
    "recovered": "good",
    "right_form": "info",
    "predicts": "info",
    "fits_only": "warn",
    "missed": "bad",
}
_STANDING_TONES = {
    "does not fit": "bad",
    "weakly checked": "info",
    "roughly checked": "info",
    "forecast holds": "good",
}


def number(value: float, digits: int = 4) -> str:
    return f"{value:.{digits}g}".replace("-", "−")


def latex_with_values(record: EpisodeRecord, turn: TurnRecord) -> list[str]:
    scored = read_equation(turn.equation, record.problem.variables, turn.params)
    return to_latex(scored, turn.params, digits=3)


def _base64(content: str | bytes) -> str:
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()


def _source(name: str) -> str:
    """A template without its line breaks, which would show as spaces between inline elements."""
    return re.sub(r"\n\s*", "", (_TEMPLATES / name).read_text("utf-8"))


_environment = jinja2.Environment(loader=jinja2.FunctionLoader(_source), autoescape=True)
_helpers: list[Any] = [
    # Charts and scenes.
    records.comparison_charts, records.fit_charts, records.held_out_charts, records.match_chart,
    records.record_charts, measured.forecast_charts, measured.input_charts, measured.law_charts,
    measured.recording_charts, measured.residual_charts, chart_svg, comparison_scene, scene,
    # Equations.
    latex_with_values, looks_like_symbol, mathml, shown_name, symbol, to_latex,
    # Episodes.
    RunView, decide, dump_record, file_name,
    # Benchmarks.
    comparisons, description_of, figures, floor_note, lead, ranked, shares, warnings,
    # Numbers and text.
    chance, counted, for_page, number, match_percent, units_in, zip,
]  # fmt: skip
_environment.globals.update(
    {helper.__name__: helper for helper in _helpers},
    base64=_base64,
    new_key=lambda: uuid.uuid4().hex,
    CONVERGED=CONVERGED,
    EXPORTS=EXPORTS,
    SEED_MEANING=SEED_MEANING,
    STANDING_TONES=_STANDING_TONES,
    UNCHECKED=UNCHECKED,
    VERDICT_TONES=_VERDICT_TONES,
)
_MACROS = {
    name: macro
    for path in _TEMPLATES.glob("*.html")
    for name, macro in vars(_environment.get_template(path.name).module).items()
    if isinstance(macro, jinja2.runtime.Macro)
}


def __getattr__(name: str) -> Any:
    """Each macro is a function of this module."""
    if name not in _MACROS:
        raise AttributeError(name)
    return _MACROS[name]
