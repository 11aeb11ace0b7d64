"""Bytes to text, whatever system saved them."""

import codecs
import re

from charset_normalizer import from_bytes

from physix.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Western text has its few accents and signs one at a time. Other scripts come in whole words.
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}")
_OTHER_ENCODINGS = ["cp1251", "cp1253", "cp932", "gb18030", "cp949", "big5"]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_HEAD = 8192


def decode(data: bytes) -> tuple[str, tuple[str, ...]]:
    """The text, and a note if its encoding had to be guessed."""
    encoding, certain = _encoding(data)
    text = data.decode(encoding, errors="replace")
    # Loggers pad with NULs after a power cut, and DOS programs end with Ctrl-Z.
    head = text[:_HEAD].strip("\0")
    if len(_CONTROL.findall(head)) > 0.05 * len(head):
        raise InputError(
            "The file is not text or a workbook. Export it from its program as CSV, text or xlsx."
        )
    text = _COLOUR_CODE.sub("", text).replace("\0", "").replace("\x1a", "").replace("\ufeff", "")
    note = f"The file is not UTF-8 and was read as {encoding}, which affects only its labels."
    return text, () if certain else (note,)


def _encoding(data: bytes) -> tuple[str, bool]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding, True
    head = data[:_HEAD]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if abs(even - odd) > len(head) / 4:
        return "utf-16-le" if odd > even else "utf-16-be", True
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return _legacy_encoding(head), False
    return "utf-8", True


def _legacy_encoding(head: bytes) -> str:
    words = b"\n".join(line for line in head.splitlines() if not line.isascii())
    if _OTHER_SCRIPT.search(words):
        best = from_bytes(words, cp_isolation=_OTHER_ENCODINGS).best()
        if best is not None:
            return best.encoding
    return "cp1252"
