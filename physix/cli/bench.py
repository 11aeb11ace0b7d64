"""`physix bench`."""

import asyncio
import hashlib
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text
from typer import Option

from physix.bench.folder import DEFAULT_ROOT, Results
from physix.bench.plan import (
    DEFAULT_CONCURRENCY,
    Job,
    Plan,
    is_file_suite,
    play_jobs,
    read_seeds,
    usual_play,
)
from physix.bench.summary import Outcome, Summary, figures, summary_of, warnings
from physix.cli import options
from physix.cli.output import print_json, say, warn
from physix.episode.episode import DEFAULT_TURNS
from physix.episode.record import Record
from physix.players.cards import SEARCH
from physix.players.factory import BUILT_IN_PLAYERS
from physix.players.player import Player
from physix.players.request import DEFAULT_TEMPERATURE
from physix.problems.catalogue import BUILT_IN, TRAINING_SEEDS, own_systems
from physix.problems.problem import DEFAULT_NOISE


def bench(
    model: Annotated[
        list[str] | None,
        Option(
            help=f"Repeat for several. {options.MODEL_HELP} "
            f"These need no model: {', '.join(BUILT_IN_PLAYERS)}.",
            show_default=SEARCH,
        ),
    ] = None,
    suite: Annotated[
        str | None,
        Option(
            help="builtin, physix-1, generated, system ids joined by commas, or an ODEBench file.",
            show_default="builtin, or those of --systems",
        ),
    ] = None,
    seeds: Annotated[
        str | None,
        Option(
            help="How many (20), a range (100-119) or a list (3,5,8).",
            show_default="3; physix-1: 1",
        ),
    ] = None,
    noise: options.Noise = DEFAULT_NOISE,
    out: Annotated[
        Path | None,
        Option(help="The folder for results. Give it again to resume.", show_default="under out/"),
    ] = None,
    rules: Annotated[
        str | None,
        Option(
            help="classic, discovery or experiment.",
            show_default="classic; physix-1 and generated: experiment; ODEBench: discovery",
        ),
    ] = None,
    blind: options.Blind = False,
    base_url: options.BaseUrl = None,
    max_turns: options.MaxTurns = DEFAULT_TURNS,
    temperature: options.Temperature = DEFAULT_TEMPERATURE,
    concurrency: Annotated[
        int, Option(min=1, max=256, help="Requests to models at once.")
    ] = DEFAULT_CONCURRENCY,
    as_json: options.Json = False,
    max_tokens: options.MaxTokens = None,
    reasoning_effort: options.ReasoningEffort = None,
    systems: options.SystemsFile = None,
) -> None:
    """Measure players over many systems and seeds."""
    suite = suite or (",".join(own_systems()) if systems else BUILT_IN)
    usual_rules, usual_seeds = usual_play(suite)
    sampling = (temperature, max_tokens or None, reasoning_effort or None)
    plan = Plan(suite, rules or usual_rules, noise, blind, max_turns, *sampling)
    models, seed_list = model or [SEARCH], read_seeds(usual_seeds if seeds is None else seeds)

    def player_for(name: str) -> Player:
        return options.player_for(name, base_url, *sampling)

    for name in model or [""]:
        player_for(name)  # A misspelt model should fail now, not an hour in.
    if max(seed_list) in TRAINING_SEEDS and not is_file_suite(suite):
        warn(
            f"Seeds from {TRAINING_SEEDS.start:,} up are those of `physix train`, so a trained "
            "model may have seen these problems. Use lower ones for a fair test."
        )
    jobs = plan.jobs(models, seed_list)
    results = Results(out or _default_folder(plan), plan)

    outcomes: dict[int, Outcome] = {}
    for job in jobs:
        if record := results.load(job):
            outcomes[id(job)] = Outcome.of(record)
    pending = [job for job in jobs if id(job) not in outcomes]
    say(f"{len(pending)} episodes to play, {len(outcomes)} already in {results.folder}", err=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True)) as progress:
        bar = progress.add_task("Episodes", total=len(jobs), completed=len(outcomes))

        def finished(job: Job, record: Record) -> None:
            results.save(job, record)
            outcomes[id(job)] = Outcome.of(record)
            progress.advance(bar)

        asyncio.run(play_jobs(pending, player_for, finished, concurrency))

    in_order = [outcomes[id(job)] for job in jobs]
    _report(results, summary_of(results.settings, in_order, models), as_json)


def _default_folder(plan: Plan) -> Path:
    """One for each choice of settings, so that the same command resumes itself."""
    return DEFAULT_ROOT / f"bench-{hashlib.sha256(repr(plan.settings()).encode()).hexdigest()[:8]}"


def _report(results: Results, summary: Summary, as_json: bool) -> None:
    from physix.plots.figures import bench_figure, save_figure

    results.write("summary.json", summary)
    save_figure(bench_figure(summary), results.folder / "summary.png")
    if as_json:
        print_json(summary)
    else:
        Console().print(_table(summary))
        say(f"Records, summary.json and summary.png are in {results.folder}")
    for warning in warnings(summary):
        warn(warning)


def _table(summary: Summary) -> Table:
    """A column for each player, since a terminal has more lines than width."""
    table = Table("", caption="95% confidence intervals in brackets", box=None)
    for player in summary["players"]:
        table.add_column(Text(player["model"]))
    for name, cells in figures(summary).items():
        table.add_row(name, *(" ".join(filter(None, cell)) for cell in cells))
    return table
