"""Phrases that notes and errors share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

_SHOWN = 4


@dataclass(frozen=True)
class Note:
    """Something that was done with the user's data, or a doubt about it."""

    text: str
    """A sentence, with no full stop."""
    options: tuple[str, ...] = ()
    """The options that bear on it, by their Python names. Each front end words its own remedy."""

    def about(self, subject: object) -> Note:
        return Note(f"{subject} {self.text}", self.options)


class Remark(str):
    """A sentence that ends with the options which bear on it: `Passed over 'y' (--columns).`

    It keeps the two apart, so that the page can name its own controls instead.
    """

    text: str
    flags: tuple[str, ...]

    def __new__(cls, text: str, *flags: str) -> Remark:
        remark = super().__new__(cls, f"{text} ({', '.join(flags)})." if flags else f"{text}.")
        remark.text, remark.flags = text, flags
        return remark

    def __getnewargs__(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.text, *self.flags

    @staticmethod
    def of(error: Exception) -> Remark:
        message = error.args[0]
        return message if isinstance(message, Remark) else Remark(str(error).removesuffix("."))

    def about(self, subject: object) -> Remark:
        return Remark(f"{subject} {self.text}", *self.flags)


def quoted(text: str, width: int = 40) -> str:
    """A piece of the file, cut short and safe to print on one line."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text[: 4 * width]).split())
    return f"'{text if len(text) <= width else text[: width - 1] + '…'}'"


def counted(count: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("ty") else f"{noun}s"
    return f"{count:,} {noun if count == 1 else plural}"


def listed(items: Sequence[object], shown: int = _SHOWN) -> str:
    """`a, b and c`, or the first few and how many more."""
    words = [str(item) for item in items[:shown]]
    if len(items) > shown:
        words.append(f"{len(items) - shown:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def on_lines(lines: Sequence[int]) -> str:
    if len(lines) > 2 and lines[-1] - lines[0] == len(lines) - 1:
        return f"lines {lines[0]} to {lines[-1]}"
    return f"{'line' if len(lines) == 1 else 'lines'} {listed(lines)}"
