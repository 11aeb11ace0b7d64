"""`physix bench` and `physix rescore`: their flags, the progress bar and the printed table."""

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

from physix.bench.agent import Agent
from physix.bench.floor import floor_note
from physix.bench.folder import DEFAULT_ROOT, Folder, default_folder
from physix.bench.plan import Plan, digest, is_file_suite, read_seeds, suite_defaults
from physix.bench.playing import DEFAULT_CONCURRENCY, Entrant, run_bench
from physix.bench.report import Cell, comparisons, figures, warnings
from physix.bench.rescore import rescore_folder
from physix.bench.summary import Summary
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
    if not suite:
        suite = _default_suite(suite_seed, systems)
    defaults = suite_defaults(suite)
    seed_list = read_seeds(defaults.seeds if seeds is None else seeds)
    if base_url and not model:
        raise InputError(options.BASE_URL_NEEDS_MODEL)
    reasoning_effort = reasoning_effort or None

    models = model or []
    agents = agent or []
    if not models and not agents:
        models = [SEARCH]
    endpoint = digest(clean_url(base_url).encode()) if base_url else base_url
    entrants = {}
    for name in models:
        make = partial(
            options.player_for, name, base_url, temperature, max_tokens, reasoning_effort
        )
        make()  # A misspelt model should fail now, not an hour in.
        entrants[name] = Entrant(make, None if name in BUILT_IN_PLAYERS else endpoint)
    for name in agents:
        entrants[name] = Entrant.of(_import_agent(name), name)

    if max(seed_list) in TRAINING_SEEDS and not is_file_suite(suite):
        warn(
            f"Seeds from {TRAINING_SEEDS.start:,} up are those of `physix train`, so a trained "
            "model may have seen these problems. Use lower ones for a fair test."
        )
    if suite_seed:
        options.use_file(context, OWN_SYSTEMS, _private_suite(suite_seed, out or DEFAULT_ROOT))
        suite = ",".join(own_systems())
    plan = Plan(
        suite=suite,
        rules=rules or defaults.rules,
        noise=noise,
        blind=blind,
        max_turns=max_turns,
        temperature=temperature,
        max_tokens=max_tokens,
        reasoning_effort=reasoning_effort,
    )
    folder = Folder(out or default_folder(plan, endpoint))
    if concurrency is None:
        # A user's agent may not be safe to call from several threads.
        concurrency = 1 if agents else DEFAULT_CONCURRENCY

    summary = _run_with_progress_bar(plan, entrants, seed_list, folder, concurrency)
    _report(folder, summary, as_json)
    raise Exit(0 if summary["complete"] else 1)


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


def _default_suite(suite_seed: int | None, systems_file: Path | None) -> str:
    if suite_seed:
        return TEST_SUITE
    if systems_file:
        return ",".join(own_systems())
    return BUILT_IN


def _import_agent(name: str) -> Agent:
    """The function that `module:function` names. The module may be in the current folder."""
    sys.path.append(str(Path.cwd()))
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import the agent {name}: {error}.") from None
    if not callable(found):
        raise InputError(f"Give the agent as module:function. {name} is no function.")
    return found


def _private_suite(seed: int, folder: Path) -> Path:
    """The file of the suite that `seed` draws. It is drawn once, and kept in `folder`."""
    path = folder / f"suite-{seed}.toml"
    if not path.is_file():
        n_pieces = sum(PROBLEMS.values()) + 1  # A header, and then a piece for each system.
        pieces = track(suite_text(seed), "Drawing", total=n_pieces, console=Console(stderr=True))
        write_whole(path, "".join(pieces))
    return path


def _run_with_progress_bar(
    plan: Plan, entrants: dict[str, Entrant], seeds: list[int], folder: Folder, concurrency: int
) -> Summary:
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True)) as progress:
        bar = progress.add_task("Episodes", total=None)

        def report(done: int, total: int) -> None:
            is_first_report = progress.tasks[bar].total is None
            if is_first_report:
                say(f"{total - done} episodes to play, {done} already in {folder.path}", err=True)
            progress.update(bar, completed=done, total=total)

        return asyncio.run(
            run_bench(plan, entrants, seeds, folder, concurrency=concurrency, report=report)
        )


def _report(folder: Folder, summary: Summary, as_json: bool) -> None:
    """Print `summary`, and save a figure of the whole folder, which may hold further players."""
    from physix.plots.figures import bench_figure, figure_bytes

    write_whole(folder.path / "summary.png", figure_bytes(bench_figure(folder.summary())))
    if as_json:
        print_json(summary)
    else:
        Console().print(_table(summary))
        for sentence in comparisons(summary):
            say(sentence)
        note = floor_note(summary)
        if note:
            say(note)
        say(f"Records, results.csv, summary.json and summary.png are in {folder.path}")
    for warning in warnings(summary):
        warn(warning)


def _table(summary: Summary) -> Table:
    """A column for each player, since a terminal has more lines than width."""
    table = Table("", caption="95% confidence intervals in brackets", box=None)
    for player in summary["players"]:
        table.add_column(Text(player["model"]))
    for name, cells in figures(summary).items():
        table.add_row(name, *(_cell_text(cell) for cell in cells))
    return table


def _cell_text(cell: Cell) -> str:
    return " ".join(part for part in cell if part)
