"""`physix bench` and `physix rescore`."""

import asyncio
import pkgutil
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, track
from rich.table import Table
from rich.text import Text
from typer import Argument, Context, Exit, Option

from physix.bench.floor import floor_note
from physix.bench.folder import DEFAULT_ROOT, Folder, default_folder
from physix.bench.plan import Plan, digest, is_file_suite, read_seeds, usual_play
from physix.bench.playing import DEFAULT_CONCURRENCY, Agent, Entrant, run_bench
from physix.bench.rescore import rescore_folder
from physix.bench.summary import Summary, comparisons, figures, warnings
from physix.cli import options
from physix.cli.output import print_json, say, warn
from physix.episode.episode import DEFAULT_TURNS
from physix.errors import InputError
from physix.files import write_whole
from physix.players.cards import SEARCH
from physix.players.factory import BUILT_IN_PLAYERS
from physix.players.remote.endpoint import clean_url
from physix.players.request import DEFAULT_TEMPERATURE
from physix.problems.catalogue import (
    BUILT_IN,
    MAX_SEED,
    OWN_SYSTEMS,
    SUITES,
    TEST_SUITE,
    TRAINING_SEEDS,
    own_systems,
)
from physix.problems.problem import DEFAULT_NOISE
from physix.problems.suite import PROBLEMS, suite_text


def bench(
    context: Context,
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
            help=f"{', '.join(SUITES)}, system ids joined by commas, or an ODEBench file.",
            show_default="builtin, or those of --systems",
        ),
    ] = None,
    seeds: Annotated[
        str | None,
        Option(
            help="How many (20), a range (100-119) or a list (3,5,8).",
            show_default="3; physix-1 and physix-2: 1",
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
            show_default="classic; other named suites: experiment; ODEBench: discovery",
        ),
    ] = None,
    blind: options.Blind = False,
    base_url: options.BaseUrl = None,
    max_turns: options.MaxTurns = DEFAULT_TURNS,
    temperature: options.Temperature = DEFAULT_TEMPERATURE,
    concurrency: Annotated[
        int | None,
        Option(min=1, max=256, help="Episodes of models at once.", show_default="8; an agent: 1"),
    ] = None,
    as_json: options.Json = False,
    max_tokens: options.MaxTokens = None,
    reasoning_effort: options.ReasoningEffort = None,
    systems: options.SystemsFile = None,
    agent: Annotated[
        list[str] | None,
        Option(help="Your own player, as module:function, from an observation to a reply."),
    ] = None,
    suite_seed: Annotated[
        int | None,
        Option(min=1, max=MAX_SEED, help="Draw a private suite by the rules of physix-2."),
    ] = None,
) -> None:
    """Measure players over many systems and seeds. Exits with 1 if an episode was lost."""
    if suite_seed and (systems or suite not in (None, TEST_SUITE)):
        raise InputError(f"--suite-seed draws a suite like {TEST_SUITE}, and takes no other.")
    suite = suite or (
        TEST_SUITE if suite_seed else ",".join(own_systems()) if systems else BUILT_IN
    )
    usual_rules, usual_seeds = usual_play(suite)
    sampling = (temperature, max_tokens or None, reasoning_effort or None)
    seed_list = read_seeds(usual_seeds if seeds is None else seeds)
    if base_url and not model:
        raise InputError("--base-url needs --model: the name of a model on that server.")

    entrants, endpoint = {}, base_url and digest(clean_url(base_url).encode())
    for name in model or ([] if agent else [SEARCH]):
        make = partial(options.player_for, name, base_url, *sampling)
        make()  # A misspelt model should fail now, not an hour in.
        entrants[name] = Entrant(make, None if name in BUILT_IN_PLAYERS else endpoint)
    entrants |= {name: Entrant.of(_imported(name), name) for name in agent or ()}
    if max(seed_list) in TRAINING_SEEDS and not is_file_suite(suite):
        warn(
            f"Seeds from {TRAINING_SEEDS.start:,} up are those of `physix train`, so a trained "
            "model may have seen these problems. Use lower ones for a fair test."
        )
    if suite_seed:
        options.use_file(context, OWN_SYSTEMS, _private_suite(suite_seed, out or DEFAULT_ROOT))
        suite = ",".join(own_systems())
    plan = Plan(suite, rules or usual_rules, noise, blind, max_turns, *sampling)
    folder = Folder(out or default_folder(plan, endpoint))

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True)) as progress:
        bar = progress.add_task("Episodes", total=None)

        def report(done: int, total: int) -> None:
            if progress.tasks[bar].total is None:
                say(f"{total - done} episodes to play, {done} already in {folder.path}", err=True)
            progress.update(bar, completed=done, total=total)

        at_once = concurrency or (1 if agent else DEFAULT_CONCURRENCY)
        summary = asyncio.run(run_bench(plan, entrants, seed_list, folder, None, at_once, report))
    _report(folder, summary, as_json)
    raise Exit(not summary["complete"])


def rescore(
    folder: Annotated[
        Path, Argument(help="A folder that `physix bench` wrote. It stays as it is.")
    ],
    out: Annotated[Path, Option(help="A new folder for the new scores.")],
    as_json: options.Json = False,
    systems: options.SystemsFile = None,
) -> None:
    """Judge stored episodes again, under today's scoring version."""
    copy = rescore_folder(Folder(folder), out)
    _report(copy, copy.summary(), as_json)


def _imported(name: str) -> Agent:
    sys.path.append(str(Path.cwd()))
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import the agent {name}: {error}.") from None
    if not callable(found):
        raise InputError(f"Give the agent as module:function. {name} is no function.")
    return found


def _private_suite(seed: int, folder: Path) -> Path:
    if not (path := folder / f"suite-{seed}.toml").is_file():
        count, console = sum(PROBLEMS.values()) + 1, Console(stderr=True)
        write_whole(path, "".join(track(suite_text(seed), "Drawing", count, console=console)))
    return path


def _report(folder: Folder, summary: Summary, as_json: bool) -> None:
    from physix.plots.figures import bench_figure, figure_bytes

    write_whole(folder.path / "summary.png", figure_bytes(bench_figure(folder.summary())))
    if as_json:
        print_json(summary)
    else:
        Console().print(_table(summary))
        for sentence in filter(None, [*comparisons(summary), floor_note(summary)]):
            say(sentence)
        say(f"Records, results.csv, summary.json and summary.png are in {folder.path}")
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
