"""Small pieces of HTML. Every argument that is text is escaped here."""

import base64
import html
import uuid
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Literal
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

from physix.equations.latex import symbol

Tone = Literal["good", "info", "warn", "bad"]

_MATH_TAGS = {
    "mfrac", "mi", "mn", "mo", "mover", "mrow", "mspace", "msqrt", "msub", "msubsup", "msup",
}  # fmt: skip
_MATH_ATTRIBUTES = {"accent", "form", "mathvariant", "stretchy", "width"}

_SWING = "M4 8c16 0 14 64 30 64s14-54 30-54 14 39 30 39 14-28 30-28 14 18 30 18 14-11 42-7"
_SKETCH = (
    f'<svg viewBox="0 0 200 80" aria-hidden="true"><path d="{_SWING}" stroke="var(--plot-data)" '
    'stroke-width="4" stroke-dasharray="0 9"/></svg>'
)


def escape(text: object) -> str:
    return html.escape(str(text))


def number(value: float | None, digits: int = 4) -> str:
    return "?" if value is None else f"{value:.{digits}g}".replace("-", "−")


def placeholder(text: str, busy: bool = False, terms: Mapping[str, str] | None = None) -> str:
    entries = "".join(f"<dt>{escape(k)}</dt><dd>{escape(v)}</dd>" for k, v in (terms or {}).items())
    return (
        f'<div class="px-placeholder{" px-busy" * busy}">{_SKETCH}<p>{escape(text)}</p>'
        f"{entries and f'<dl>{entries}</dl>'}</div>"
    )


def notice(text: str, tone: Tone = "info", title: str = "") -> str:
    heading = f"<strong>{escape(title)}</strong> " if title else ""
    return f'<p class="px-notice px-{tone}" role="status">{heading}{escape(text)}</p>'


def error_row(message: str) -> str:
    """Dismissible. Each call gives a new row, which shows even if its like was dismissed."""
    return (
        f'<div class="px-error" role="alert" data-key="{uuid.uuid4().hex}">'
        f"<p>{escape(message)}</p>"
        '<button type="button" class="px-dismiss" aria-label="Dismiss">×</button></div>'
    )


def panel(title: str, body: str, aside: str = "") -> str:
    """`body` and `aside` are markup."""
    return (
        f'<section class="px-panel"><header><h2>{escape(title)}</h2>{aside}</header>'
        f"{body}</section>"
    )


def fold(title: str, body: str, key: object) -> str:
    """`body` is markup. Stays open across updates that keep its `key`."""
    return f'<details data-key="{escape(key)}"><summary>{escape(title)}</summary>{body}</details>'


def download_button(label: str, file_name: str, content: str | bytes) -> str:
    """The file travels inside the page, so the server keeps nothing to clean up or to leak."""
    data = base64.b64encode(content.encode() if isinstance(content, str) else content).decode()
    return (
        f'<button type="button" class="px-action" data-download="{escape(file_name)}" '
        f'data-content="{data}">{escape(label)}</button>'
    )


def equation(latex: Iterable[str], spoken: str = "") -> str:
    """Lines of LaTeX from `to_latex`, typeset. `spoken` is the same in plain text."""
    lines = "".join(f'<div class="px-law">{mathml(line)}</div>' for line in latex)
    return f'<div class="px-equation" title="{escape(spoken)}">{lines}</div>'


def constants(params: Mapping[str, float], errors: Mapping[str, float | None] | None = None) -> str:
    def entry(name: str, value: float) -> str:
        error = (errors or {}).get(name)
        spread = f" <small>± {number(error, 2)}</small>" if error else ""
        return f"<li>{mathml(symbol(name))} = {number(value)}{spread}</li>"

    entries = "".join(entry(name, value) for name, value in params.items())
    return entries and f'<ul class="px-constants">{entries}</ul>'


@lru_cache(maxsize=1024)
def mathml(latex: str) -> str:
    """One `<math>` for each term, since browsers break no line inside one."""
    terms: list[list[Element]] = [[]]
    for node in convert_to_element(latex)[0]:
        if _text_of(node) in ("+", "−"):
            leading = not terms[-1] or _text_of(terms[-1][-1]) == "="
            node.set("form", "prefix" if leading else "infix")
            terms += [] if leading else [[]]
        terms[-1].append(node)
    return "".join(
        f'<math displaystyle="true">{"".join(map(_write, term))}</math>' for term in terms
    )


def _text_of(node: Element) -> str:
    return html.unescape(node.text or "")


def _write(node: Element) -> str:
    """Layout alone: a loaded record can hold any LaTeX, links and styles included."""
    tag = node.tag if node.tag in _MATH_TAGS else "mrow"
    attributes = node.attrib | ({"accent": "true"} if tag == "mover" else {})
    kept = "".join(f' {k}="{escape(v)}"' for k, v in attributes.items() if k in _MATH_ATTRIBUTES)
    return f"<{tag}{kept}>{escape(_text_of(node))}{''.join(map(_write, node))}</{tag}>"
