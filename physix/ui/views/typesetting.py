"""Typesets LaTeX as MathML, keeping only the tags and attributes that do layout.

A loaded record can hold any LaTeX, links and styles included.
"""

import html
from functools import lru_cache
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from markupsafe import Markup, escape

_ALLOWED_TAGS = {
    "mfrac", "mi", "mn", "mo", "mover", "mrow", "mspace", "msqrt", "msub", "msubsup", "msup",
}  # fmt: skip
_ALLOWED_ATTRIBUTES = {"accent", "form", "mathvariant", "stretchy", "width"}


@lru_cache(maxsize=1024)
def mathml(latex: str) -> Markup:
    """One `<math>` element for each term, since browsers break no line inside one."""
    terms: list[list[Element]] = [[]]
    for node in convert_to_element(latex)[0]:
        if _text_of(node) in ("+", "−"):
            current = terms[-1]
            is_unary = not current or _text_of(current[-1]) == "="
            node.set("form", "prefix" if is_unary else "infix")
            if not is_unary:
                terms.append([])
        terms[-1].append(node)
    elements = [f'<math displaystyle="true">{_write_all(term)}</math>' for term in terms]
    return Markup("".join(elements))


def _text_of(node: Element) -> str:
    return html.unescape(node.text or "")


def _write_all(nodes: list[Element]) -> str:
    return "".join(_write(node) for node in nodes)


def _write(node: Element) -> str:
    tag = node.tag if node.tag in _ALLOWED_TAGS else "mrow"
    attributes = dict(node.attrib)
    if tag == "mover":
        attributes["accent"] = "true"
    allowed = "".join(
        f' {name}="{escape(value)}"'
        for name, value in attributes.items()
        if name in _ALLOWED_ATTRIBUTES
    )
    return f"<{tag}{allowed}>{escape(_text_of(node))}{_write_all(list(node))}</{tag}>"
