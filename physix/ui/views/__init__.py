"""Records and findings as HTML: the macros of ../templates, which escape all that is text."""

import base64
import html
import re
import uuid
from functools import lru_cache
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import jinja2
from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

from physix.bench.floor import floor_note
from physix.bench.summary import comparisons, figures, lead, ranked, shares, warnings
from physix.episode.audit import UNCHECKED
from physix.episode.record import EpisodeRecord, TurnRecord, dump_record, file_name
from physix.equations.equation import shown_name, to_latex
from physix.equations.printing import symbol
from physix.equations.reader import read_equation
from physix.equations.tokens import looks_like_symbol
from physix.errors import InputError
from physix.lab.options import FIT, FORMAT, OPTIONS
from physix.lab.report.exports import EXPORTS
from physix.lab.report.quantities import units_in
from physix.players.comparison import decide
from physix.players.factory import description_of
from physix.plots import figures as charts
from physix.plots import measured
from physix.plots.chart import chart_svg
from physix.ui.views.scene import comparison_scene, scene
from physix.ui.views.status import RunView
from physix.verifier.rules import CONVERGED, percent
from physix.wording import Note, chance, counted, listed

_MATH_TAGS = {
    "mfrac", "mi", "mn", "mo", "mover", "mrow", "mspace", "msqrt", "msub", "msubsup", "msup",
}  # fmt: skip
_MATH_ATTRIBUTES = {"accent", "form", "mathvariant", "stretchy", "width"}


@lru_cache(maxsize=1024)
def mathml(latex: str) -> Markup:
    """One `<math>` for each term, since browsers break no line inside one."""
    terms: list[list[Element]] = [[]]
    for node in convert_to_element(latex)[0]:
        if _text_of(node) in ("+", "−"):
            leading = not terms[-1] or _text_of(terms[-1][-1]) == "="
            node.set("form", "prefix" if leading else "infix")
            terms += [] if leading else [[]]
        terms[-1].append(node)
    written = ("".join(map(_write, term)) for term in terms)
    return Markup("".join(f'<math displaystyle="true">{term}</math>' for term in written))


def _text_of(node: Element) -> str:
    return html.unescape(node.text or "")


def _write(node: Element) -> str:
    """Layout alone: a loaded record can hold any LaTeX, links and styles included."""
    tag = node.tag if node.tag in _MATH_TAGS else "mrow"
    attributes = node.attrib | ({"accent": "true"} if tag == "mover" else {})
    kept = "".join(f' {k}="{escape(v)}"' for k, v in attributes.items() if k in _MATH_ATTRIBUTES)
    return f"<{tag}{kept}>{escape(_text_of(node))}{''.join(map(_write, node))}</{tag}>"


SEED_MEANING = "It picks the constants and the noise. The same seed gives the same problem."

_TEMPLATES = Path(__file__).parent.parent / "templates"
_VERDICT_TONES = {
    "recovered": "good", "right_form": "info", "predicts": "info", "fits_only": "warn",
    "missed": "bad",
}  # fmt: skip
_STANDING_TONES = {
    "does not fit": "bad",
    "weakly checked": "info",
    "roughly checked": "info",
    "forecast holds": "good",
}


def concerns(said: Note | InputError, group: str) -> list[str]:
    """The labels of the options in that group which bear on it."""
    return [f"“{OPTIONS[name].label}”" for name in said.options if OPTIONS[name].group == group]


def for_page(said: Note | InputError) -> str:
    """With the controls that would help, where those are folded away."""
    folded = {group: concerns(said, group) for group in (FORMAT, FIT)}
    places = [f"{listed(labels)}, under “{group}”" for group, labels in folded.items() if labels]
    text = said.text if isinstance(said, Note) else str(said).removesuffix(".")
    return f"{text} ({'; '.join(places)})." if places else f"{text}."


def number(value: float, digits: int = 4) -> str:
    return f"{value:.{digits}g}".replace("-", "−")


def latex_with_values(record: EpisodeRecord, turn: TurnRecord) -> list[str]:
    scored = read_equation(turn.equation, record.problem.variables, turn.params)
    return to_latex(scored, turn.params, digits=3)


def _base64(content: str | bytes) -> str:
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()


def _source(name: str) -> str:
    """Without its line breaks, which would show as spaces between inline elements."""
    return re.sub(r"\n\s*", "", (_TEMPLATES / name).read_text("utf-8"))


_environment = jinja2.Environment(loader=jinja2.FunctionLoader(_source), autoescape=True)
_helpers: list[Any] = [
    charts.comparison_charts, charts.fit_charts, charts.held_out_charts, charts.match_chart,
    charts.record_charts, measured.forecast_charts, measured.input_charts, measured.law_charts,
    measured.recording_charts, measured.residual_charts, RunView, chart_svg, comparison_scene,
    comparisons, counted, decide, dump_record, figures, file_name, for_page, latex_with_values,
    mathml, number, percent, scene, shares, shown_name, symbol, to_latex, units_in, warnings, zip,
    looks_like_symbol, chance, description_of, lead, floor_note, ranked,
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
