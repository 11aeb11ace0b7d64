"""The `discover` verb: from laboratory files to a law, printed for people or as JSON."""

from __future__ import annotations

import asyncio
import inspect
import os
import sys
from collections.abc import Iterable
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from physix.cli import options as shared
from physix.cli.output import print_json, progress_line, say
from physix.episode.turn import Turn
from physix.errors import InputError
from physix.lab.options import OPTIONS, Option, Options, with_flags
from physix.players.cards import SEARCH
from physix.search.named import catalogue

if TYPE_CHECKING:
    from physix.lab.finding import Finding
    from physix.lab.report.text import Line

# The type and the placeholder of each kind of option.
_KINDS: dict[str, tuple[Any, str]] = {
    "text": (str, "TEXT"),
    "choice": (str, ""),
    "column": (str, "COL"),
    "columns": (list[str], "COL..."),
    "runs": (str, "RUNS"),
    "number": (str, "NUMBER"),
    "amount": (str, "NUMBER"),
    "integer": (int, "N"),
    "switch": (bool, ""),
    "names": (list[str], "NAME..."),
    "statements": (list[str], ""),
}
_LISTS = [option.flag for option in OPTIONS.values() if option.kind in ("columns", "names")]


class ColumnsInARow(TyperCommand):
    """Reads `--columns a b` as `--columns a --columns b`, which is all that click knows."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for arg in args:
            follows_an_item = len(spread) > 1 and spread[-2] in _LISTS
            if follows_an_item and not arg.startswith("-") and not Path(arg[:255]).is_file():
                spread.append(spread[-2])
            spread.append(arg)
        return super().parse_args(ctx, spread)


def discover(
    files: Annotated[
        list[Path],
        typer.Argument(
            help="Tables or logs, as saved; - for a pipe. Several are runs of one system.",
            metavar="FILE...",
        ),
    ],
    no_inputs: Annotated[bool, typer.Option("--no-inputs", help="Guess no input.")] = False,
    base_url: shared.BaseUrl = None,
    plot: shared.Plot = None,
    export: Annotated[
        Path | None,
        typer.Option(help="A folder for the report, tables, LaTeX, a script and the record."),
    ] = None,
    as_json: shared.Json = False,
    laws: shared.LawsFile = None,
    **given: Any,
) -> None:
    """Find the equation behind measured files. What you leave out is guessed, with a note."""
    if given["equation"] is not None and (given["model"] != SEARCH or base_url):
        raise InputError("Give your own form (--equation) or a model (--model), not both.")
    if given["equation"] is not None and not given["equation"].strip():
        raise InputError("The equation is empty. Write one like x'' = -k*x.")
    if base_url and given["model"] == SEARCH:
        raise InputError("--base-url needs --model: the name of a model on that server.")
    if given["inputs"] and no_inputs:
        raise InputError("Give --inputs or --no-inputs, not both.")
    given["inputs"] = () if no_inputs else given["inputs"] or None
    if plot or export:
        from physix.plots.report import check_outputs, save

        check_outputs(files, plot, export)
    try:
        finding = _find(files, Options(**given), base_url, as_json)
    except InputError as error:
        raise InputError(with_flags(error)) from None
    if plot or export:
        save(finding, plot, export)


def _parameter(option: Option) -> inspect.Parameter:
    kind, placeholder = _KINDS[option.kind]
    flag = typer.Option(
        option.flag,
        help=option.help,
        metavar=placeholder or "|".join(option.choices) or option.example.replace(" ", ""),
        rich_help_panel=option.group,
    )
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if option.default in ("", ()) else option.default,
        annotation=Annotated[kind if kind is bool else kind | None, flag],
    )


# Typer reads a verb's flags from its signature, where `OPTIONS` take the place of `**given`.
*_own, _ = inspect.signature(discover, eval_str=True).parameters.values()
_parameters = [*_own, *map(_parameter, OPTIONS.values())]
discover.__signature__ = inspect.Signature(_parameters)  # type: ignore[attr-defined]
discover.__annotations__ = {parameter.name: parameter.annotation for parameter in _parameters}


def laws(as_json: shared.Json = False, laws: shared.LawsFile = None) -> None:
    """List the named laws that `discover` tries first, under the fields that --field takes."""
    entries = catalogue.laws()
    if as_json:
        print_json({law_id: asdict(entry) for law_id, entry in entries.items()})
        return
    for field, group in groupby(entries.items(), lambda item: item[1].field):
        say(f"\n{field}", bold=True)
        for law_id, entry in group:
            say(f"  {law_id}: {entry.name}\n    {entry.equation}")


def _find(files: list[Path], options: Options, base_url: str | None, as_json: bool) -> Finding:
    # Loaded here, so that the other verbs start without the file readers.
    from physix.lab.measuring.reading import measure, open_files
    from physix.lab.pipeline import Progress, find_law
    from physix.lab.report.text import finding_lines, measurement_lines

    token = os.environ.get("PHYSIX_API_KEY") if base_url else None
    player = options.player(base_url=base_url, token=token, use_saved_token=True)
    read = measure(open_files([_content(file) for file in files], options), options)
    if not as_json:
        _print(measurement_lines(read))

    def print_turn(turn: Turn) -> None:
        line.stop()
        _print_turn(turn)
        line.start()

    progress = Progress() if as_json else Progress(print_turn)
    with progress_line(lambda: progress.activity) as line:
        finding = asyncio.run(find_law(read, options, player, progress))
    if as_json:
        print_json(finding.to_dict(with_flags))
    else:
        _print(finding_lines(finding, said=read.notes))
    return finding


def _content(file: Path) -> tuple[bytes, str]:
    from physix.tables.document import read_bytes
    from physix.tables.sheet import MAX_BYTES

    if str(file) == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1), "The input"
    return read_bytes(file), file.name


def _print_turn(turn: Turn) -> None:
    if turn.turn == 1:
        say()
    law = turn.law.equation.shown() if turn.law else turn.mismatch_summary
    say(f"Turn {turn.turn}  R² {turn.reward.match:.4f}  {law}")


def _print(lines: Iterable[Line]) -> None:
    for line in lines:
        say(line.text, bold=line.is_heading, colour="yellow" if line.is_warning else None)
