"""Decoding a text file's bytes into lines: its encoding, its line ends and invisible characters."""

import re
from codecs import BOM_UTF8
from math import inf

from charset_normalizer import from_bytes

from physix.errors import InputError
from physix.tables.texts import Texts
from physix.wording import Note

NOT_READABLE = (
    "The file is not text or a workbook: export its data from its program as CSV or xlsx."
)

# Only these are tried. With other scripts among them, a lone ° or µ is taken for a foreign letter.
_UNICODE_ENCODINGS = ["utf_32", "utf_16", "utf_8"]
_WESTERN_ENCODINGS = ["cp1252", "latin_1"]

# A control character, or 4 to 15 NULs in a row, as binary numbers have. UTF-16 has fewer in a row,
# and padding has more.
_SIGN_OF_BINARY = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1e\x7f]|(?<!\0)\0{4,15}(?!\0)")
_MAX_BINARY_SHARE = 0.03
_HEAD_BYTES = 65_536

# A terminal's colour code, such as `ESC[1;32m`.
_COLOUR_CODE = re.compile(rb"\x1b\[[\d;]*m")
# The NULs that loggers pad with after a power cut, DOS's Ctrl-Z, escape, and the unit separator.
_INVISIBLE_BYTES = b"\0\x1a\x1b\x1f"


def decode_lines(data: bytes, encoding: str | None) -> tuple[Texts, tuple[Note, ...]]:
    """The lines, and a note if the encoding was a guess. Raises InputError for binary data."""
    utf8, notes = _as_utf8(data, encoding)
    if _is_binary(utf8):
        raise InputError(NOT_READABLE)
    return _lines(utf8), notes


def _as_utf8(data: bytes, encoding: str | None) -> tuple[bytes, tuple[Note, ...]]:
    """The result is bytes, since one wide character makes a string two or four times as large."""
    if encoding:
        return data.decode(encoding, errors="replace").encode(errors="replace"), ()
    # The library's statistics are for prose. These settings make it accept whatever decodes.
    guess = from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=inf,
        cp_isolation=_UNICODE_ENCODINGS + _WESTERN_ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if guess is None:
        raise InputError(NOT_READABLE)
    utf8 = data if guess.encoding == "utf_8" else guess.output()
    if guess.encoding not in _WESTERN_ENCODINGS:
        return utf8, ()
    note = f"The file is not UTF-8 and was read as {guess.encoding}, which affects only its labels"
    return utf8, (Note(note, ("encoding",)),)


def _is_binary(utf8: bytes) -> bool:
    head = utf8[:_HEAD_BYTES].decode(errors="ignore")
    if head.startswith("%PDF"):
        return True
    characters = len(head.replace("\0", ""))
    return len(_SIGN_OF_BINARY.findall(head)) > _MAX_BINARY_SHARE * characters


def _lines(utf8: bytes) -> Texts:
    # Each step first searches for a single byte, which is far faster than the replacement.
    if BOM_UTF8[:1] in utf8:
        utf8 = utf8.replace(BOM_UTF8, b"")
    if b"\x1b" in utf8:
        utf8 = _COLOUR_CODE.sub(b"", utf8)
    if any(byte in utf8 for byte in _INVISIBLE_BYTES):
        utf8 = utf8.translate(None, _INVISIBLE_BYTES)
    if b"\r" in utf8:
        utf8 = utf8.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    view = memoryview(utf8)
    if utf8.endswith(b"\n"):
        view = view[:-1]
    return Texts.from_utf8(view)
