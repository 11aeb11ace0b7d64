"""Bytes to text, whatever system saved them."""

import io
import re
from math import inf

from charset_normalizer import from_bytes

from physix.errors import InputError
from physix.tables.texts import Texts, in_blocks
from physix.wording import Remark

# In order of preference. With other scripts among them, a lone ° or µ is taken for one of those.
_UNICODE, _WESTERN = ["utf_32", "utf_16", "utf_8"], ["cp1252", "latin_1"]
# Numbers that are stored as bytes hold a few NULs in a row. UTF-16 holds fewer, and padding more.
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19\x1c-\x1e\x7f]|(?<!\0)\0{4,15}(?!\0)")
# A terminal's colours, the NULs that loggers pad with after a power cut, and DOS's Ctrl-Z.
_UNSEEN = re.compile(r"[\0\x1a\x1b\x1f\ufeff](?:(?<=\x1b)\[[\d;]*m)?")
_HEAD = 65_536
FOREIGN = "The file is not text or a workbook: export its data from its program as CSV or xlsx."


def encoding_of(data: bytes) -> str:
    candidates = _UNICODE + _WESTERN
    # Columns of digits are no prose, so it does not count how little the text looks like it.
    found = from_bytes(data, threshold=inf, cp_isolation=candidates, preemptive_behaviour=False)
    return min((match.encoding for match in found), key=candidates.index)


def decode(data: bytes, encoding: str | None) -> tuple[Texts, tuple[Remark, ...]]:
    """The lines, and a note if their encoding had to be guessed."""
    used = encoding or encoding_of(data)
    head = data[:_HEAD].decode(used, errors="replace")
    if len(_CONTROL.findall(head)) > 0.03 * len(head.replace("\0", "")) or head.startswith("%PDF"):
        raise InputError(FOREIGN)
    file = io.TextIOWrapper(io.BytesIO(data), used, errors="replace")
    lines = Texts(_UNSEEN.sub("", "".join(block).removesuffix("\n")) for block in in_blocks(file))
    note = f"The file is not UTF-8 and was read as {used}, which affects only its labels"
    return lines, (Remark(note, "--encoding"),) * (used in _WESTERN and not encoding)
