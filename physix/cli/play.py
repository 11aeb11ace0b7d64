"""The verbs for single episodes: `systems`, `run`, `compare` and `replay`."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

import typer

from physix import problems, runs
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
from physix.cli.systems_file import SystemsFile
from physix.cli.waiting import watched
from physix.episode import DEFAULT_TURNS, UNCHECKED, Episode, Record
from physix.players import DEFAULT_TEMPERATURE, SEARCH
from physix.problems import DEFAULT_NOISE, DEFAULT_SYSTEM
from physix.runs import Run
from physix.runs.auditing import audit_file
from physix.verifier import CLASSIC


def systems(as_json: options.Json = False, systems: SystemsFile = None) -> None:
    """List the built-in systems."""
    catalogue = problems.systems().values()
    if as_json:
        print_json([system.to_dict() for system in catalogue])
        return
    for system in catalogue:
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
    systems: SystemsFile = None,
) -> None:
    """Play one episode. Exits with 1 if the model's endpoint fails."""
    game = Episode(system, seed, max_turns, rules, noise=noise, blind=blind)
    played = Run(
        game, options.player_for(model, base_url, temperature, max_tokens, reasoning_effort)
    )
    record = asyncio.run(played.finish() if as_json else _narrate(played))
    if as_json:
        print_json(record)
    if plot:
        from physix.plots import save_record_plot

        save_record_plot(record, plot)
    raise typer.Exit(bool(record["error"]))


async def _narrate(played: Run) -> Record:
    """Play to the end, printing each turn as it comes."""
    print_heading(played.record)
    shown = 0
    async for _ in watched(played.play(), {"": played.player}):
        for turn in played.record.turns[shown:]:
            print_turn(turn, played.player.name)
            shown += 1
    print_ending(played.record)
    return played.to_dict()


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
    systems: SystemsFile = None,
) -> None:
    """Set two players on the same problem. Exits with 1 if an endpoint fails."""
    seed = problems.random_seed() if seed is None else seed
    a, b = (
        Run(
            Episode(system, seed, max_turns, rules, noise=noise, blind=blind),
            options.player_for(model, base_url, temperature, max_tokens, reasoning_effort),
        )
        for model in (model_a, model_b)
    )
    both = asyncio.run(_contest(a, b, quiet=as_json))
    if as_json:
        print_json(both)
    if plot:
        from physix.plots import save_comparison_plot

        save_comparison_plot(both, plot)
    raise typer.Exit(bool(a.error or b.error))


async def _contest(a: Run, b: Run, *, quiet: bool) -> dict[str, Any]:
    if quiet:
        return [both async for both in runs.compare(a, b)][-1]
    print_heading(a.record)
    sides, shown = {"A: ": a, "B: ": b}, {a: 0, b: 0}
    async for _ in watched(runs.compare(a, b), {"A: ": a.player, "B: ": b.player}):
        for side, played in sides.items():
            for turn in played.record.turns[shown[played] :]:
                print_turn(turn, side + played.player.name)
                shown[played] += 1
    for side, played in sides.items():
        print_ending(played.record, side)
    both = runs.standing(a.record, b.record)
    say(f"\n{both['reason']}", bold=True)
    return both


def replay(
    file: Annotated[Path, typer.Argument(help="A record, as `--json` or the page saved it.")],
    as_json: options.Json = False,
    systems: SystemsFile = None,
) -> None:
    """Score a record again. Exits with 1 if its scores do not follow from its data."""
    audit, records = audit_file(file)
    if as_json:
        print_json(audit.record)
    else:
        print_heading(next(iter(records.values())))
        for side, record in records.items():
            for turn in record.turns:
                print_turn(turn, side + (record.player or "player"))
            print_ending(record, side)
            print_finding(record)
    limits = [*audit.notes, UNCHECKED, f"In all, not checked: {', '.join(audit.unchecked)}."]
    say("\n".join(["", *limits]), err=as_json)
    if audit.discrepancies:
        warn(
            "\n  ".join(
                [f"The scores in {file} do not follow from its data:", *audit.discrepancies]
            )
        )
        raise typer.Exit(1)
    say(f"\nEvery score in {file} follows from its data.", colour="green", err=as_json)
