"""Finding a JSON object in a reply, and mending it without guessing at its values.

json_repair mends the structure. Left to itself it also reads `2*3.14` as 2 and closes a string
that was cut off, so it gets placeholders in place of the values, and a cut is marked.
"""

import re
from collections.abc import Iterator
from typing import Any

import json_repair

from physix.equations.notation import is_latex_command
from physix.equations.tree import MAX_NESTING
from physix.errors import InputError

CUT = "\N{SYMBOL FOR END OF TEXT}"
"""Ends any value that the end of the reply interrupted."""

# Repair is slow on garbage, and no proposal needs more.
MAX_OBJECT_CHARS = 20_000

_OBJECT_START = re.compile(r"""\{\s*(?:(?://|#)[^\n]{0,200}\n\s*)?["'“]?[\w /'-]{1,40}["'”]?\s*:""")
# A quote closes a string only where JSON could go on, so primes and inner quotes are text.
_AFTER_STRING = r"""[ \t]*(?:[:}\]\n#]|/[/*]|\Z|"\w+"\s*:|,\s*(?:["'“}\]{#]|/[/*]|\w+\s*:|\Z))"""
_BARE_PIECE = "|".join(
    (
        r"\([^()\n]*\)",  # commas inside a call
        r"\d,(?=\d+\s*(?:[,}\n]|\Z))",  # a decimal comma, kept so that it can be refused
        r'(?!//|/\*)[^\n\r{}\[\]:,"\#]',
    )
)
_TOKEN = re.compile(
    rf"""
      (?P<comment>(?://|\#)[^\n]*|/\*.*?(?:\*/|\Z))
    | (?P<sign>[{{}}\[\]:,])
    | "(?P<double>(?:\\.|.)*?)(?:"(?={_AFTER_STRING})|(?P<open>\Z))
    | '(?P<single>(?:\\.|.)*?)(?:'(?={_AFTER_STRING})|(?P<open_single>\Z))
    | “(?P<curly>[^”]*)”
    | (?![ \t])(?P<bare>(?:{_BARE_PIECE})+)
    """,
    re.VERBOSE | re.DOTALL,
)
_KEY_END = re.compile(r"\s*:")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[A-Za-z]+|.)", re.DOTALL)
_SIMPLE_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def json_objects(text: str) -> Iterator[tuple[dict[str, Any], int, int]]:
    """Each outermost object in `text`, with its start and end. Every leaf value is a string."""
    position = 0
    while found := _OBJECT_START.search(text, position):
        skeleton, strings, position = _with_placeholders(text, found.start())
        value = _restore(json_repair.loads(skeleton), strings)
        objects = value if isinstance(value, list) else [value]
        yield from ((v, found.start(), position) for v in objects if isinstance(v, dict))


def _with_placeholders(text: str, start: int) -> tuple[str, dict[str, str], int]:
    """The object at `start` with a placeholder for each key and value; their texts; its end."""
    pieces: list[str] = []
    depth = 0
    strings: dict[str, str] = {}
    position, stop = start, min(len(text), start + MAX_OBJECT_CHARS)
    while found := _TOKEN.search(text, position, stop):
        position = found.end()
        if sign := found["sign"]:
            pieces.append(sign)
            depth += (sign in "{[") - (sign in "}]")
            if depth > MAX_NESTING:
                raise InputError(f"The JSON is nested more than {MAX_NESTING} levels deep.")
        elif not found["comment"] and not found[0].startswith("```"):
            # Two strings in a row, the second no key: one value split over lines.
            if pieces[-1][0] != '"' or _KEY_END.match(text, position):
                pieces.append(f'"s{len(strings)}"')
            placeholder = pieces[-1].strip('"')
            strings[placeholder] = f"{strings.get(placeholder, '')} {_content(found, stop)}".strip()
        if depth == 0 or found[0].startswith("```"):
            return " ".join(pieces), strings, position
    return " ".join(pieces), strings, stop


def _content(token: re.Match[str], stop: int) -> str:
    if token["bare"]:
        return token["bare"].strip() + (CUT if token.end() == stop else "")
    unclosed = token["open"] is not None or token["open_single"] is not None
    quoted = token["double"] or token["single"] or token["curly"] or ""
    return _ESCAPE.sub(_unescape, quoted) + (CUT if unclosed else "")


def _restore(value: Any, strings: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {_restore(key, strings): _restore(item, strings) for key, item in value.items()}
    if isinstance(value, list):
        return [_restore(item, strings) for item in value]
    return strings.get(value, "")


def _unescape(found: re.Match[str]) -> str:
    """Undo a JSON escape, but leave `\\theta` and `\\frac` for the LaTeX reader."""
    escaped = found[1]
    if re.fullmatch("u[0-9a-fA-F]{4}", escaped):
        code = int(escaped[1:], 16)
        return "" if 0xD800 <= code <= 0xDFFF else chr(code)
    if escaped in ('"', "'", "\\", "/"):
        return escaped
    # `\nu1' = ...` is a new line that begins with the variable u1.
    new_line = escaped == "nu" and re.match(r"[\d']", found.string[found.end() : found.end() + 1])
    if escaped[0] in _SIMPLE_ESCAPES and (new_line or not is_latex_command(escaped)):
        return _SIMPLE_ESCAPES[escaped[0]] + escaped[1:]
    return found[0]
