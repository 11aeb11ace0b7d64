"""Status lines that a terminal shows on stderr while work goes on, and that vanish afterwards."""

import time
from collections.abc import AsyncIterator, Callable, Mapping
from typing import TypeVar

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from physix.cli.output import printable
from physix.players.player import Player, writing_of

Step = TypeVar("Step")

# Work that ends sooner than this shows no progress line.
_DELAY_S = 1.0


async def with_activity(
    steps: AsyncIterator[Step], players: Mapping[str, Player]
) -> AsyncIterator[Step]:
    """Yield `steps`, and show what each player is doing while the next step is awaited.

    The keys of `players` are the prefixes of their lines, such as "A: ".
    """

    def draw(width: int) -> Group:
        lines = [_activity_line(prefix, player, width) for prefix, player in players.items()]
        return Group(*lines)

    while True:
        with _transient_display(draw):
            step = await anext(steps, None)
        if step is None:
            return
        yield step


def progress_line(activity: Callable[[], str]) -> Live:
    """A context manager that shows `activity()` and the time taken, after a short delay."""
    started = time.monotonic()

    def draw(_width: int) -> Text:
        seconds = time.monotonic() - started
        if seconds < _DELAY_S:
            return _dim_line("")
        return _dim_line(f"{activity()} ({seconds:.0f} s)")

    return _transient_display(draw)


def _transient_display(draw: Callable[[int], RenderableType]) -> Live:
    """Shows what `draw` gives for the terminal's width, and refreshes it until it is closed."""
    console = Console(stderr=True)
    return Live(
        console=console,
        get_renderable=lambda: draw(console.width),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )


def _activity_line(prefix: str, player: Player, width: int) -> Text:
    """The player's activity, and as much of the end of its unfinished reply as fits."""
    line = prefix + player.activity
    writing = writing_of(player) if player.activity else None
    if writing:
        so_far = writing.text or writing.reasoning
        tail = " ".join(so_far[-2 * width :].split())
        room = max(width - len(line) - len(": "), 1)
        line += f": {tail[-room:]}"
    return _dim_line(line)


def _dim_line(text: str) -> Text:
    return Text(printable(text), style="dim", no_wrap=True, overflow="ellipsis")
