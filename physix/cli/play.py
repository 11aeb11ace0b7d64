"""The verbs for watching episodes: `app`, `systems`, `run`, `compare` and `replay`."""

import asyncio
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from physix.bench.folder import RESULTS
from physix.cli import options
from physix.cli.output import (
    print_ending,
    print_finding,
    print_heading,
    print_json,
    print_turn,
    say,
    warn,
)
from physix.cli.progress import with_activity
from physix.episode.audit import UNCHECKED
from physix.episode.episode import DEFAULT_TURNS, Episode
from physix.episode.record import EpisodeRecord, Record
from physix.players.cards import SEARCH
from physix.players.comparison import compare as play_both
from physix.players.comparison import standing
from physix.players.file_audit import audit_file
from physix.players.request import DEFAULT_TEMPERATURE
from physix.players.run import Run
from physix.problems import catalogue
from physix.problems.catalogue import DEFAULT_SYSTEM
from physix.problems.problem import DEFAULT_NOISE
from physix.verifier.rules import CLASSIC


def app(
    host: Annotated[
        str | None, typer.Option(help="The address to bind.", show_default="loopback")
    ] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, show_default="7860")] = None,
    results: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="Bench folders, to show to every visitor."),
    ] = None,
    systems: options.SystemsFile = None,
) -> None:
    """Serve the page."""
    if results:
        os.environ[RESULTS] = str(results)
    # Gradio takes seconds to import, and no other verb needs it.
    from physix.ui import launch

    launch(host, port)


def systems(as_json: options.Json = False, systems: options.SystemsFile = None) -> None:
    """List the built-in systems."""
    listed = catalogue.systems().values()
    if as_json:
        print_json([system.to_dict() for system in listed])
        return
    for system in listed:
        say(f"{system.system_id} ({', '.join(system.variables)})", bold=True)
        say(f"  {system.hint}")


def run(
    system: options.System = DEFAULT_SYSTEM,
    seed: options.Seed = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    max_turns: options.MaxTurns = DEFAULT_TURNS,
    temperature: options.Temperature = DEFAULT_TEMPERATURE,
    rules: options.Rules = CLASSIC,
    noise: options.Noise = DEFAULT_NOISE,
    blind: options.Blind = False,
    plot: options.Plot = None,
    as_json: options.Json = False,
    max_tokens: options.MaxTokens = None,
    reasoning_effort: options.ReasoningEffort = None,
    systems: options.SystemsFile = None,
) -> None:
    """Play one episode. Exits with 1 if the model's endpoint fails."""
    episode = Episode(system, seed, max_turns, rules, noise=noise, blind=blind)
    player = options.player_for(model, base_url, temperature, max_tokens, reasoning_effort)
    played = Run(episode, player)
    record = asyncio.run(played.finish() if as_json else _narrate(played))
    if as_json:
        print_json(record)
    if plot:
        from physix.plots.figures import record_figure, save_figure

        save_figure(record_figure(played.record), plot)
    raise typer.Exit(1 if record["error"] else 0)


async def _narrate(played: Run) -> Record:
    """Play to the end, printing each turn as it comes."""
    print_heading(played.record)
    n_printed = 0
    async for _ in with_activity(played.play(), {"": played.player}):
        n_printed = _print_new_turns(played, n_printed)
    print_ending(played.record)
    return played.to_dict()


def _print_new_turns(played: Run, n_printed: int, side: str = "") -> int:
    """Print the turns after the first `n_printed`, and return how many are printed by now."""
    turns = played.record.turns
    for turn in turns[n_printed:]:
        print_turn(turn, side + played.player.name)
    return len(turns)


def compare(
    model_a: options.Model = None,
    model_b: Annotated[str, typer.Option(help=options.MODEL_HELP)] = SEARCH,
    system: options.System = DEFAULT_SYSTEM,
    seed: options.Seed = None,
    base_url: options.BaseUrl = None,
    max_turns: options.MaxTurns = DEFAULT_TURNS,
    temperature: options.Temperature = DEFAULT_TEMPERATURE,
    rules: options.Rules = CLASSIC,
    noise: options.Noise = DEFAULT_NOISE,
    blind: options.Blind = False,
    plot: options.Plot = None,
    as_json: options.Json = False,
    max_tokens: options.MaxTokens = None,
    reasoning_effort: options.ReasoningEffort = None,
    systems: options.SystemsFile = None,
) -> None:
    """Set two players on the same problem. Exits with 1 if an endpoint fails."""
    if seed is None:
        seed = catalogue.random_seed()

    def run_of(model: str | None) -> Run:
        episode = Episode(system, seed, max_turns, rules, noise=noise, blind=blind)
        player = options.player_for(model, base_url, temperature, max_tokens, reasoning_effort)
        return Run(episode, player)

    a = run_of(model_a)
    b = run_of(model_b)
    if as_json:
        print_json(asyncio.run(_finish_both(a, b)))
    else:
        asyncio.run(_narrate_both(a, b))
    if plot:
        from physix.plots.figures import comparison_figure, save_figure

        save_figure(comparison_figure(a.record, b.record), plot)
    raise typer.Exit(1 if a.error or b.error else 0)


async def _finish_both(a: Run, b: Run) -> dict[str, Any]:
    """Play both to the end, and return the final standing."""
    standings = [update async for update in play_both(a, b)]
    return standings[-1]


async def _narrate_both(a: Run, b: Run) -> None:
    """Play both to the end, printing each turn as it comes, and then who won."""
    print_heading(a.record)
    runs = {"A: ": a, "B: ": b}
    players = {side: played.player for side, played in runs.items()}
    n_printed = dict.fromkeys(runs, 0)
    async for _ in with_activity(play_both(a, b), players):
        for side, played in runs.items():
            n_printed[side] = _print_new_turns(played, n_printed[side], side)
    for side, played in runs.items():
        print_ending(played.record, side)
    reason = standing(a.record, b.record)["reason"]
    say(f"\n{reason}", bold=True)


def replay(
    file: Annotated[Path, typer.Argument(help="A record, as `--json` or the page saved it.")],
    as_json: options.Json = False,
    systems: options.SystemsFile = None,
) -> None:
    """Score a record again. Exits with 1 if its scores do not follow from its data."""
    audit, records = audit_file(file)
    if as_json:
        print_json(audit.record)
    else:
        _print_records(records)
    limits = [*audit.notes, UNCHECKED, f"In all, not checked: {', '.join(audit.unchecked)}."]
    say("\n" + "\n".join(limits), err=as_json)
    if audit.discrepancies:
        heading = f"The scores in {file} do not follow from its data:"
        warn("\n  ".join([heading, *audit.discrepancies]))
        raise typer.Exit(1)
    say(f"\nEvery score in {file} follows from its data.", colour="green", err=as_json)


def _print_records(records: dict[str, EpisodeRecord]) -> None:
    """One record, or both of a comparison, each by its side's prefix."""
    first = next(iter(records.values()))
    print_heading(first)
    for side, record in records.items():
        for turn in record.turns:
            player = turn.player or record.player or "player"
            print_turn(turn, side + player)
        print_ending(record, side)
        print_finding(record)
