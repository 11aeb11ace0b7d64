"""The verbs for single episodes: `systems`, `run`, `compare` and `replay`."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

import typer

from physix import episode, problems, runs
from physix.cli import options
from physix.cli.output import print_ending, print_heading, print_json, print_turn, say, warn
from physix.cli.systems_file import SystemsFile
from physix.episode import DEFAULT_TURNS, Episode, EpisodeRecord, Record
from physix.episode.audit import load_json
from physix.players import DEFAULT_TEMPERATURE, SEARCH
from physix.problems import DEFAULT_NOISE, DEFAULT_SYSTEM
from physix.runs import Run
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
    record = asyncio.run(played.finish() if as_json else narrate(played))
    if as_json:
        print_json(record)
    if plot:
        from physix.plots import save_record_plot

        save_record_plot(record, plot)
    raise typer.Exit(bool(record["error"]))


async def narrate(played: Run) -> Record:
    """Play to the end, printing each turn as it comes."""
    print_heading(played.record)
    shown = 0
    async for _ in played.play():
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
    async for _ in runs.compare(a, b):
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
    stored = load_json(file)
    is_pair = isinstance(stored, dict) and {"a", "b"} <= stored.keys()
    sides = {"A: ": stored["a"], "B: ": stored["b"]} if is_pair else {"": stored}
    audits = {side: episode.audit_record(record) for side, record in sides.items()}
    records = [EpisodeRecord.read(audit.record) for audit in audits.values()]
    if as_json:
        print_json(runs.standing(*records) if is_pair else records[0])
    else:
        print_heading(records[0])
        for side, record in zip(sides, records, strict=True):
            for turn in record.turns:
                print_turn(turn, record.player)
            print_ending(record, side)
        say(f"\n{episode.UNCHECKED}")
    discrepancies = [side + line for side, audit in audits.items() for line in audit.discrepancies]
    if discrepancies:
        warn(
            "\n  ".join(["The scores in this record do not follow from its data:", *discrepancies])
        )
        raise typer.Exit(1)
    say("\nEvery score in this record follows from its data.", colour="green", err=as_json)
