"""Records, printed for people. Text from models and files is never read as markup or escapes."""

import re
import time
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any, TypeVar

import typer
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from physix.episode.record import (
    EpisodeRecord,
    FoundLawRecord,
    TruthRecord,
    TurnRecord,
    dump_record,
)
from physix.players.player import Player, writing_of
from physix.verifier.rules import CONVERGED, percent

Step = TypeVar("Step")

_NOTICEABLE_S = 1.0
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    return _CONTROL.sub("", text)


def say(
    text: str = "", *, colour: str | None = None, bold: bool = False, err: bool = False
) -> None:
    typer.secho(printable(text), fg=colour, bold=bold, err=err)


def warn(text: str) -> None:
    say(text, colour="red", err=True)


def print_json(content: Any) -> None:
    typer.echo(dump_record(content))


def print_heading(record: EpisodeRecord) -> None:
    seed = "" if record.seed is None else f", seed {record.seed}"
    say(f"{record.system_id}{seed}, {record.rules} rules", bold=True)
    say(record.problem.hint)
    if allowed := record.problem.allowed:
        ranges = ", ".join(f"{x} from {low:g} to {high:g}" for x, (low, high) in allowed.items())
        say(f"Experiments may start with {ranges}.")


def print_turn(turn: TurnRecord, player: str) -> None:
    match, fitted = turn.reward.match, turn.fitted
    scores = f"R² {percent(match)}  reward {turn.reward.total:.2f}{'  final' if turn.final else ''}"
    colour = "green" if match >= CONVERGED else None
    say(f"\nTurn {turn.turn}  {player}  {scores}", colour=colour, bold=True)
    absent = "No readable equation." if turn.error else "No law yet."
    say(f"  {_law(turn) if turn.equation else absent}")
    if turn.note:
        say(f"  {turn.note}", colour="yellow")
    if turn.rationale:
        say(f"  Player:   {' '.join(turn.rationale.split())}")
    if turn.experiment:
        say(f"  Measures: from {_values(turn.experiment)}")
    say(f"  Verifier: {turn.mismatch_summary}")
    if usage := turn.usage:
        say(f"  Tokens:   {', '.join(f'{count:,} {kind}' for kind, count in usage.items())}")
    if turn.cut_off:
        say("  The reply ran into its budget, which --max-tokens raises.", colour="yellow")
    if fitted and fitted.match > match + 0.01:
        say(f"  With fitted constants this form would score {percent(fitted.match)}.")


def print_ending(record: EpisodeRecord, side: str = "") -> None:
    say()
    if record.error:
        warn(f"{side}Error: {record.error}")
    status = record.status.replace("_", " ").capitalize()
    say(f"{side}{status} after {len(record.turns)} of {record.max_turns} turns.", bold=True)
    if verdict := record.verdict:
        say(f"Verdict: {verdict.label} (held-out R² {percent(verdict.held_out_match)})", bold=True)
        say(f"  {verdict.meaning}")
    if record.truth:
        say(f"  True law: {_law(record.truth)}")


def print_finding(record: EpisodeRecord) -> None:
    if record.discovery:
        law = record.discovery.law
        say(f"Found on all of the data, R² {percent(law.match)}:", bold=True)
        say(f"  {_law(law)}")


def _law(law: TurnRecord | TruthRecord | FoundLawRecord) -> str:
    return f"{law.equation}   with {_values(law.params)}" if law.params else law.equation


def _values(values: dict[str, float]) -> str:
    return ", ".join(f"{name} = {value:.4g}" for name, value in values.items())


async def with_activity(
    steps: AsyncIterator[Step], players: Mapping[str, Player]
) -> AsyncIterator[Step]:
    """Yield `steps`. Between them a terminal shows what each player, by its prefix, is doing."""

    def lines(width: int) -> Group:
        return Group(*(_activity_line(side, player, width) for side, player in players.items()))

    while True:
        with _passing(lines):
            step = await anext(steps, None)
        if step is None:
            return
        yield step


def progress_line(activity: Callable[[], str]) -> Live:
    """While it is open, a terminal shows `activity` and the time taken, once that is noticeable."""
    started = time.monotonic()

    def line(_: int) -> Text:
        seconds = time.monotonic() - started
        text = f"{activity()} ({seconds:.0f} s)" if seconds >= _NOTICEABLE_S else ""
        return Text(printable(text), style="dim", no_wrap=True, overflow="ellipsis")

    return _passing(line)


def _passing(draw: Callable[[int], RenderableType]) -> Live:
    """Text on stderr that is redrawn for the terminal's width, and leaves no trace."""
    console = Console(stderr=True)
    return Live(
        console=console,
        get_renderable=lambda: draw(console.width),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )


def _activity_line(side: str, player: Player, width: int) -> Text:
    line = side + player.activity
    if player.activity and (writing := writing_of(player)):
        latest = " ".join((writing.text or writing.reasoning)[-2 * width :].split())
        line += f": {latest[-max(width - len(line) - 2, 1) :]}"
    return Text(printable(line), style="dim", no_wrap=True, overflow="ellipsis")
