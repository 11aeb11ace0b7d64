"""`physix discover`, which finds the law behind laboratory files, and `physix laws`.

Most flags of `discover` are not written here. They are generated from `OPTIONS` in
`lab/discover_options.py`, which the page and the library share.
"""

from __future__ import annotations

import asyncio
import inspect
import sys
from collections.abc import Iterable
from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from physix.cli import options as shared
from physix.cli.output import print_json, say
from physix.cli.progress import progress_line
from physix.episode.turn import Turn
from physix.errors import InputError
from physix.lab.discover_options import OPTIONS, Options, with_flags
from physix.lab.option_kinds import Option
from physix.players.cards import SEARCH
from physix.search.named import catalogue

if TYPE_CHECKING:
    from physix.lab.finding import Finding
    from physix.lab.report.text import Line

# For each kind of option, its Python type and its placeholder in --help.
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
_LIST_FLAGS = [option.flag for option in OPTIONS.values() if option.kind in ("columns", "names")]
# Asking the file system about a longer name would raise an error.
_MAX_FILE_NAME = 255


class ColumnsInARow(TyperCommand):
    """Reads `--columns a b` as `--columns a --columns b`, which is all that click knows."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        expanded: list[str] = []
        for arg in args:
            follows_list_item = len(expanded) > 1 and expanded[-2] in _LIST_FLAGS
            if follows_list_item and not _is_flag_or_file(arg):
                list_flag = expanded[-2]
                expanded.append(list_flag)
            expanded.append(arg)
        return super().parse_args(ctx, expanded)


def _is_flag_or_file(arg: str) -> bool:
    return arg.startswith("-") or Path(arg[:_MAX_FILE_NAME]).is_file()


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
    _check_flags(given, base_url, no_inputs)
    # An empty tuple means that there are no inputs, and None that they are to be guessed.
    if no_inputs:
        given["inputs"] = ()
    elif not given["inputs"]:
        given["inputs"] = None
    if plot or export:
        from physix.plots.report import check_outputs, save

        check_outputs(files, plot, export)
    try:
        finding = _find_and_print(files, Options(**given), base_url, as_json)
    except InputError as error:
        raise InputError(with_flags(error)) from None
    if plot or export:
        save(finding, plot, export)


def _check_flags(given: dict[str, Any], base_url: str | None, no_inputs: bool) -> None:
    equation = given["equation"]
    has_model = given["model"] != SEARCH
    if equation is not None:
        if has_model or base_url:
            raise InputError("Give your own form (--equation) or a model (--model), not both.")
        if not equation.strip():
            raise InputError("The equation is empty. Write one like x'' = -k*x.")
    if base_url and not has_model:
        raise InputError(shared.BASE_URL_NEEDS_MODEL)
    if given["inputs"] and no_inputs:
        raise InputError("Give --inputs or --no-inputs, not both.")


def _as_parameter(option: Option) -> inspect.Parameter:
    """The keyword parameter from which Typer makes the option's flag."""
    value_type, placeholder = _KINDS[option.kind]
    if value_type is not bool:
        value_type = value_type | None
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
        annotation=Annotated[value_type, flag],
    )


def _declare_options(verb: Any) -> None:
    """Put `OPTIONS` in place of `**given` in the verb's signature, from which Typer reads flags."""
    written = inspect.signature(verb, eval_str=True).parameters.values()
    parameters = [parameter for parameter in written if parameter.name != "given"]
    parameters += [_as_parameter(option) for option in OPTIONS.values()]
    verb.__signature__ = inspect.Signature(parameters)
    verb.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}


_declare_options(discover)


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


def _find_and_print(
    files: list[Path], options: Options, base_url: str | None, as_json: bool
) -> Finding:
    # Loaded here, so that the other verbs start without the file readers.
    from physix.lab.measuring.reading import measure, open_files
    from physix.lab.pipeline import Progress, find_law
    from physix.lab.report.text import finding_lines, measurement_lines

    token = shared.api_key_for(base_url)
    player = options.player(base_url=base_url, token=token, use_saved_token=True)
    contents = [_content_and_name(file) for file in files]
    measurements = measure(open_files(contents, options), options)
    if not as_json:
        _print_lines(measurement_lines(measurements))

    def print_turn(turn: Turn) -> None:
        # The progress line is taken down meanwhile, or it would be drawn over the turn.
        status_line.stop()
        _print_turn(turn)
        status_line.start()

    progress = Progress() if as_json else Progress(print_turn)
    with progress_line(lambda: progress.activity) as status_line:
        finding = asyncio.run(find_law(measurements, options, player, progress))
    if as_json:
        print_json(finding.to_dict(with_flags))
    else:
        _print_lines(finding_lines(finding, already_printed=measurements.notes))
    return finding


def _content_and_name(file: Path) -> tuple[bytes, str]:
    from physix.tables.document import read_bytes
    from physix.tables.limits import MAX_BYTES

    if str(file) == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1), "The input"
    return read_bytes(file), file.name


def _print_turn(turn: Turn) -> None:
    if turn.turn == 1:
        say()
    law = turn.law.equation.shown() if turn.law else turn.mismatch_summary
    say(f"Turn {turn.turn}  R² {turn.reward.match:.4f}  {law}")


def _print_lines(lines: Iterable[Line]) -> None:
    for line in lines:
        say(line.text, bold=line.is_heading, colour="yellow" if line.is_warning else None)
