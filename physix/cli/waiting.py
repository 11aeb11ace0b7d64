"""A passing line on the terminal that says what the players are doing."""

from collections.abc import AsyncIterator, Mapping
from typing import TypeVar

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from physix.cli.output import printable
from physix.players import Player
from physix.players.player import writing_of

Step = TypeVar("Step")


async def watched(steps: AsyncIterator[Step], players: Mapping[str, Player]) -> AsyncIterator[Step]:
    """`steps`, with a line for each player in between, after its prefix. A pipe gets none."""
    console = Console(stderr=True)

    def lines() -> Group:
        return Group(*(_doing(side, player, console.width) for side, player in players.items()))

    while True:
        with Live(
            console=console,
            get_renderable=lines,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        ):
            step = await anext(steps, None)
        if step is None:
            return
        yield step


def _doing(side: str, player: Player, width: int) -> Text:
    line = side + player.activity
    if player.activity and (writing := writing_of(player)):
        latest = " ".join((writing.text or writing.reasoning)[-2 * width :].split())
        line += f": {latest[-max(width - len(line) - 2, 1) :]}"
    return Text(printable(line), style="dim", no_wrap=True, overflow="ellipsis")
