"""`physix bench`."""

import asyncio
import hashlib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text
from typer import Option

from physix.bench import (
    BUILT_IN,
    Job,
    Outcome,
    Plan,
    Results,
    play_jobs,
    read_seeds,
    summarise,
)
from physix.bench.plan import is_file_suite
from physix.bench.playing import DEFAULT_CONCURRENCY
from physix.cli import options
from physix.cli.output import print_json, say, warn
from physix.episode import DEFAULT_TURNS, Record
from physix.players import DEFAULT_TEMPERATURE, SEARCH
from physix.problems import DEFAULT_NOISE, TRAINING_SEEDS
from physix.verifier import CLASSIC, DISCOVERY


def bench(
    model: Annotated[
        list[str] | None,
        Option(help=f"Repeat for several. {options.MODEL_HELP}", show_default=SEARCH),
    ] = None,
    suite: Annotated[
        str, Option(help="builtin, system ids joined by commas, or an ODEBench file.")
    ] = BUILT_IN,
    seeds: Annotated[str, Option(help="How many (20), a range (100-119) or a list (3,5,8).")] = "3",
    noise: options.Noise = DEFAULT_NOISE,
    out: Annotated[
        Path | None,
        Option(help="The folder for results. Give it again to resume.", show_default="under out/"),
    ] = None,
    rules: Annotated[
        str | None,
        Option(help="classic or discovery.", show_default="classic; ODEBench: discovery"),
    ] = None,
    blind: options.Blind = False,
    base_url: options.BaseUrl = None,
    max_turns: options.MaxTurns = DEFAULT_TURNS,
    temperature: options.Temperature = DEFAULT_TEMPERATURE,
    concurrency: Annotated[
        int, Option(min=1, max=256, help="Requests to models at once.")
    ] = DEFAULT_CONCURRENCY,
    as_json: options.Json = False,
) -> None:
    """Measure players over many systems and seeds."""
    rules = rules or (DISCOVERY if is_file_suite(suite) else CLASSIC)
    plan = Plan(suite, rules, noise, blind, max_turns, temperature)
    player_for = partial(options.player_for, base_url=base_url, temperature=temperature)
    models, seed_list = model or [SEARCH], read_seeds(seeds)
    for name in model or [""]:
        player_for(name)  # A misspelt model should fail now, not an hour in.
    if max(seed_list) in TRAINING_SEEDS and not is_file_suite(suite):
        warn(
            f"Seeds from {TRAINING_SEEDS.start:,} up are those of `physix train`, so a trained "
            "model may have seen these problems. Use lower ones for a fair test."
        )
    jobs = plan.jobs(models, seed_list)
    results = Results(out or _default_folder(plan), plan)

    outcomes, pending = [], []
    for job in jobs:
        if record := results.load(job):
            outcomes.append(Outcome.of(record))
        else:
            pending.append(job)
    say(f"{len(pending)} episodes to play, {len(outcomes)} already in {results.folder}", err=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True)) as progress:
        bar = progress.add_task("Episodes", total=len(jobs), completed=len(outcomes))

        def finished(job: Job, record: Record) -> None:
            results.save(job, record)
            outcomes.append(Outcome.of(record))
            progress.advance(bar)

        asyncio.run(play_jobs(pending, player_for, finished, concurrency))

    systems = list(dict.fromkeys(job.system_id for job in jobs))
    players = summarise(outcomes, models)
    _report(
        results,
        results.settings | {"systems": systems, "seeds": seed_list, "players": players},
        as_json,
    )


def _default_folder(plan: Plan) -> Path:
    """One for each choice of settings, so that the same command resumes itself."""
    return Path("out") / f"bench-{hashlib.sha256(repr(plan.settings()).encode()).hexdigest()[:8]}"


def _report(results: Results, summary: dict[str, Any], as_json: bool) -> None:
    from physix.plots import save_figure
    from physix.plots.bench import bench_figure

    results.write("summary.json", summary)
    save_figure(bench_figure(summary), results.folder / "summary.png")
    if as_json:
        print_json(summary)
    else:
        Console().print(_table(summary))
        say(f"Records, summary.json and summary.png are in {results.folder}")
    for player in summary["players"]:
        if failures := player["endpoint_failures"]:
            warn(
                f"{player['model']}: the endpoint failed in {failures} episodes, "
                f"which the same command will play again. {player['last_failure']}"
            )


def _table(summary: Mapping[str, Any]) -> Table:
    players = summary["players"]
    table = Table("", caption="95% confidence intervals in brackets", box=None)
    for player in players:
        table.add_column(Text(player["model"]))
    for key in ("episodes", "endpoint_failures"):
        table.add_row(key.replace("_", " "), *(str(player[key]) for player in players))
    for key in players[0]["rates"]:
        cells = (_cell(player["rates"][key], ".0%") for player in players)
        table.add_row(key.replace("odebench_", "ODEBench: "), *cells)
    for key, style in {"match": ".3f", "turns": ".1f", "seconds": ".2f", "tokens": ".0f"}.items():
        table.add_row(f"mean {key}", *(_cell(player["means"][key], style) for player in players))
    return table


def _cell(figure: Mapping[str, Any] | None, style: str) -> str:
    if figure is None:
        return "-"
    count = f"{figure['count']:>4}  " if "count" in figure else ""
    interval = (
        "" if figure["low"] is None else f" ({figure['low']:{style}} to {figure['high']:{style}})"
    )
    return f"{count}{figure['value']:{style}}{interval}"
