"""The `discover` verb: from laboratory files to a law."""

from __future__ import annotations

import asyncio
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand

from physix.cli import options
from physix.cli.findings import print_finding, print_measurements, print_turn
from physix.cli.output import print_json
from physix.episode import DEFAULT_TURNS
from physix.errors import InputError
from physix.files import write_whole
from physix.players.cards import SEARCH
from physix.players.sampling import DEFAULT_TEMPERATURE

if TYPE_CHECKING:
    from physix.lab import Finding
    from physix.tables import Document, Format


_LISTS = ("--columns", "--inputs", "--uncertainties", "--hold", "--per-run")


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


def _reading(name: str, help: str, metavar: str = "") -> Any:
    return Option(name, help=help, metavar=metavar, rich_help_panel="Reading the file")


def _knowing(name: str, help: str, metavar: str = "") -> Any:
    return Option(name, help=help, metavar=metavar, rich_help_panel="What you know")


Text = str | None
Texts = list[str] | None


def discover(
    files: Annotated[
        list[Path],
        typer.Argument(
            help="Tables or logs, as saved; - for a pipe. Several are runs of one system.",
            metavar="FILE...",
        ),
    ],
    time: Annotated[Text, _reading("--time", "A header, or a position from 1.", "COL")] = None,
    columns: Annotated[Texts, _reading("--columns", "The measured columns.", "COL...")] = None,
    inputs: Annotated[Texts, _reading("--inputs", "Columns that drive it.", "COL...")] = None,
    no_inputs: Annotated[bool, _reading("--no-inputs", "Guess no input.")] = False,
    uncertainties: Annotated[
        Texts, _reading("--uncertainties", "One for each measured column.", "COL...")
    ] = None,
    run: Annotated[Text, _reading("--run", "The runs to fit: 2, or 1,3, or all.", "RUNS")] = None,
    check_run: Annotated[
        int | None, _reading("--check-run", "Forecast this run, and do not fit it.", "N")
    ] = None,
    start: Annotated[float | None, _reading("--from", "Start of the window.", "T")] = None,
    end: Annotated[float | None, _reading("--to", "End of the window.", "T")] = None,
    whole: Annotated[bool, _reading("--whole", "Use no suggested window.")] = False,
    keep_glitches: Annotated[bool, _reading("--keep-glitches", "Use stray readings too.")] = False,
    sheet: Annotated[Text, _reading("--sheet", "A workbook's sheet.", "NAME")] = None,
    interval: Annotated[
        float | None, _reading("--interval", "Time between rows, if none is given.", "T")
    ] = None,
    decimal: Annotated[Text, _reading("--decimal", "The decimal mark.", "point|comma")] = None,
    dates: Annotated[Text, _reading("--dates", "Day or month first.", "dmy|mdy")] = None,
    encoding: Annotated[Text, _reading("--encoding", "Such as cp1251.", "NAME")] = None,
    equation: Annotated[
        Text, _knowing("--equation", "Your own form. Its constants are fitted.", "TEXT")
    ] = None,
    hold: Annotated[Texts, _knowing("--hold", "Keep their stated values.", "NAME...")] = None,
    bounds: Annotated[Texts, _knowing("--bounds", "Limits on a constant.", "k=0:5")] = None,
    initial: Annotated[Texts, _knowing("--initial", "A start that is known.", "I=1")] = None,
    per_run: Annotated[
        Texts, _knowing("--per-run", "Constants that differ between runs, or all.", "NAME...")
    ] = None,
    as_written: Annotated[bool, _knowing("--as-written", "Add no offset to your form.")] = False,
    known: Annotated[Text, _knowing("--known", "Terms that the search must keep.", "TEXT")] = None,
    derive: Annotated[
        Texts, Option(help="A quantity to work out from the constants.", metavar="'tau = 1/k'")
    ] = None,
    model: Annotated[
        str, Option(help=f"{options.MODEL_HELP} A model's forms join the search's.")
    ] = SEARCH,
    base_url: options.BaseUrl = None,
    max_turns: options.MaxTurns = DEFAULT_TURNS,
    temperature: options.Temperature = DEFAULT_TEMPERATURE,
    max_tokens: options.MaxTokens = None,
    reasoning_effort: options.ReasoningEffort = None,
    plot: options.Plot = None,
    export: Annotated[
        Path | None, Option(help="A folder for the report, tables, LaTeX, a script and the record.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Find the equation behind measured files. What you leave out is guessed, with a note."""
    # Loaded here, so that the other verbs start without the file readers.
    from physix.lab import Inquiry, Question
    from physix.lab.measuring import Selection, measure
    from physix.tables import Format

    if equation is not None and (model != SEARCH or base_url):
        raise InputError("Give your own form (--equation) or a model (--model), not both.")
    if equation is not None and not equation.strip():
        raise InputError("The equation is empty. Write one like x'' = -k*x.")
    if base_url and model == SEARCH:
        raise InputError("--base-url needs --model: the name of a model on that server.")
    if inputs and no_inputs:
        raise InputError("Give --inputs or --no-inputs, not both.")
    question = Question.typed(equation, hold, bounds, initial, per_run, known, derive, as_written)
    selection = Selection(
        time, tuple(columns or ()), run, sheet, interval, start, end, whole, check_run,
        keep_glitches, tuple(inputs) if inputs else () if no_inputs else None,
        tuple(uncertainties or ()),
    )  # fmt: skip
    player = options.player_for(model, base_url, temperature, max_tokens, reasoning_effort)
    measurements = measure(_document(files, Format(decimal, dates, encoding)), selection)
    inquiry = Inquiry(measurements, player, max_turns, question)
    if as_json:
        finding = asyncio.run(inquiry.conclude())
        print_json(finding.to_dict())
    else:
        print_measurements(posed := inquiry.measurements)
        finding = asyncio.run(
            inquiry.conclude() if model == SEARCH else inquiry.conclude(print_turn)
        )
        print_finding(finding, said=posed.notes)
    if plot or export:
        _save(finding, plot, export)


def _document(files: list[Path], format: Format) -> Document:
    from physix.tables import MAX_BYTES, joined, open_bytes, open_file

    return joined(
        [
            open_bytes(sys.stdin.buffer.read(MAX_BYTES + 1), "The input", format)
            if str(file) == "-"
            else open_file(file, format)
            for file in files
        ]
    )


def _save(finding: Finding, plot: Path | None, folder: Path | None) -> None:
    from physix.plots import save_figure
    from physix.plots.measured import export_files, finding_figure

    if plot:
        save_figure(finding_figure(finding), plot)
    if folder:
        for name, content in export_files(finding).items():
            write_whole(folder / name, content)
