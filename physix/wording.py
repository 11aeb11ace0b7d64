"""Phrases that notes and errors share."""

from collections.abc import Sequence

_SHOWN = 4


def quoted(text: str, width: int = 40) -> str:
    """A piece of the file, cut short and safe to print on one line."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text[: 4 * width]).split())
    return f"'{text if len(text) <= width else text[: width - 1] + '…'}'"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
