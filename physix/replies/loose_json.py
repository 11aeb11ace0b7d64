"""Finds the JSON objects in a reply, and repairs them without guessing at their values.

json_repair repairs the structure. Left to itself it also reads `2*3.14` as 2 and closes a string
that was cut off. So it gets placeholders in place of the values, and a cut is marked.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import json_repair

from physix.equations.latex import is_latex_command
from physix.equations.tree import MAX_NESTING
from physix.errors import InputError

CUT = "\N{SYMBOL FOR END OF TEXT}"
"""Ends any value that the end of the reply interrupted."""

# Repair is slow on garbage, and no proposal needs more.
MAX_OBJECT_CHARS = 20_000

# A brace, any comment, and a key with or without quotes: `{"equation":`.
_OBJECT_START = re.compile(r"""\{\s*(?:(?://|#)[^\n]{0,200}\n\s*)?["'“]?[\w /'-]{1,40}["'”]?\s*:""")
# A quote closes a string only where JSON could go on, so primes and inner quotes are text.
_AFTER_STRING = r"""[ \t]*(?:[:}\]\n#]|/[/*]|\Z|"\w+"\s*:|,\s*(?:["'“}\]{#]|/[/*]|\w+\s*:|\Z))"""
# One piece of a key or a value that has no quotes.
_BARE_PIECE = "|".join(
    (
        r"\([^()\n]*\)",  # commas inside a call
        r"\d,(?=\d+\s*(?:[,}\n]|\Z))",  # a decimal comma, kept so that it can be refused
        r'(?!//|/\*)[^\n\r{}\[\]:,"\#]',  # any character that has no meaning in JSON
    )
)
# A comment, a sign, a string in any of three kinds of quotes, or bare text. An `open` group
# matches where the text ends inside a string.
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
# `\u03b1`, `\"`, or a backslash with all the letters after it, as in `\theta`.
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[A-Za-z]+|.)", re.DOTALL)
_SIMPLE_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_SURROGATES = range(0xD800, 0xE000)


class FoundObject(NamedTuple):
    fields: dict[str, Any]
    """Every leaf value is a string."""
    start: int
    end: int


class _Skeleton(NamedTuple):
    json: str
    """The object with a placeholder for each key and value: `{ "s0" : "s1" }`."""
    strings: dict[str, str]
    """The text that each placeholder stands for."""
    end: int
    """Where the object ends in the reply."""


def json_objects(text: str) -> Iterator[FoundObject]:
    """Each outermost object in `text`."""
    found = _OBJECT_START.search(text)
    while found:
        skeleton = _skeleton(text, found.start())
        repaired = _restore(json_repair.loads(skeleton.json), skeleton.strings)
        # Repair may split one broken object into a list of several.
        values = repaired if isinstance(repaired, list) else [repaired]
        for value in values:
            if isinstance(value, dict):
                yield FoundObject(value, found.start(), skeleton.end)
        found = _OBJECT_START.search(text, skeleton.end)


def _skeleton(text: str, start: int) -> _Skeleton:
    """Read the object at `start`, up to its closing brace, a code fence or the limit on length."""
    pieces: list[str] = []
    strings: dict[str, str] = {}
    depth = 0
    stop = min(len(text), start + MAX_OBJECT_CHARS)
    for token in _TOKEN.finditer(text, start, stop):
        sign = token["sign"]
        is_fence = token[0].startswith("```")
        if sign:
            pieces.append(sign)
            if sign in "{[":
                depth += 1
            elif sign in "}]":
                depth -= 1
            if depth > MAX_NESTING:
                raise InputError(f"The JSON is nested more than {MAX_NESTING} levels deep.")
        elif not token["comment"] and not is_fence:
            # Two strings in a row are one value split over lines, unless the second is a key.
            follows_string = pieces[-1].startswith('"')
            if not follows_string or _KEY_END.match(text, token.end()):
                pieces.append(f'"s{len(strings)}"')
            placeholder = pieces[-1].strip('"')
            earlier_part = strings.get(placeholder, "")
            strings[placeholder] = f"{earlier_part} {_content(token, stop)}".strip()
        if depth == 0 or is_fence:
            return _Skeleton(" ".join(pieces), strings, token.end())
    return _Skeleton(" ".join(pieces), strings, stop)


def _content(token: re.Match[str], stop: int) -> str:
    """The text of a key or a value, followed by `CUT` if it was interrupted at `stop`."""
    if token["bare"]:
        content = token["bare"].strip()
        is_cut = token.end() == stop
    else:
        quoted = token["double"] or token["single"] or token["curly"] or ""
        content = _ESCAPE.sub(_unescape, quoted)
        is_cut = token["open"] is not None or token["open_single"] is not None
    return content + CUT if is_cut else content


def _restore(value: Any, strings: dict[str, str]) -> Any:
    """Put the texts back in place of their placeholders."""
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
        return "" if code in _SURROGATES else chr(code)
    if escaped in ('"', "'", "\\", "/"):
        return escaped
    # `\nu1' = ...` is a new line that begins with the variable u1.
    following = found.string[found.end() : found.end() + 1]
    is_new_line = escaped == "nu" and re.match(r"[\d']", following)
    if escaped[0] in _SIMPLE_ESCAPES and (is_new_line or not is_latex_command(escaped)):
        return _SIMPLE_ESCAPES[escaped[0]] + escaped[1:]
    return found[0]
