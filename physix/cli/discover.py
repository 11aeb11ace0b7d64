"""The `discover` verb: from a laboratory file to a law."""

from __future__ import annotations

import asyncio
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand

from physix.cli import options
from physix.cli.output import print_json, say
from physix.episode import DEFAULT_TURNS, Turn
from physix.errors import InputError
from physix.files import write_whole
from physix.players import DEFAULT_TEMPERATURE, SEARCH

if TYPE_CHECKING:
    from physix.lab import Finding
    from physix.lab.measuring import Measurements


class ColumnsInARow(TyperCommand):
    """Reads `--columns a b` as `--columns a --columns b`, which is all that click knows."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spread: list[str] = []
        for arg in args:
            follows_a_column = len(spread) > 1 and spread[-2] == "--columns"
            if follows_a_column and not arg.startswith("-") and not Path(arg[:255]).is_file():
                spread.append("--columns")
            spread.append(arg)
        return super().parse_args(ctx, spread)


def _file_option(name: str, help: str, metavar: str) -> Any:
    return Option(name, help=help, metavar=metavar, rich_help_panel="Reading the file")


def discover(
    file: Annotated[Path, typer.Argument(help="CSV, text, a log, xlsx, xls or zip; - for a pipe.")],
    time: Annotated[
        str | None, _file_option("--time", "A header, or a position from 1.", "COL")
    ] = None,
    columns: Annotated[
        list[str] | None, _file_option("--columns", "The measured columns.", "COL...")
    ] = None,
    run: Annotated[int | None, _file_option("--run", "Which run, counted from 1.", "N")] = None,
    start: Annotated[float | None, _file_option("--from", "Start of the window.", "T")] = None,
    end: Annotated[float | None, _file_option("--to", "End of the window.", "T")] = None,
    whole: Annotated[bool, _file_option("--whole", "Use no suggested window.", "")] = False,
    keep_glitches: Annotated[
        bool, _file_option("--keep-glitches", "Use stray readings too.", "")
    ] = False,
    sheet: Annotated[str | None, _file_option("--sheet", "A workbook's sheet.", "NAME")] = None,
    interval: Annotated[
        float | None, _file_option("--interval", "Time between rows, if none is given.", "T")
    ] = None,
    decimal: Annotated[
        str | None, _file_option("--decimal", "The decimal mark.", "point|comma")
    ] = None,
    dates: Annotated[str | None, _file_option("--dates", "Day or month first.", "dmy|mdy")] = None,
    equation: Annotated[str | None, Option(help="Your own form. Its constants are fitted.")] = None,
    check_run: Annotated[
        int | None, Option(help="Forecast this run, not the last stretch.")
    ] = None,
    model: Annotated[
        str, Option(help=f"{options.MODEL_HELP} A model is sent a sample of the data.")
    ] = SEARCH,
    base_url: options.BaseUrl = None,
    max_turns: options.MaxTurns = DEFAULT_TURNS,
    temperature: options.Temperature = DEFAULT_TEMPERATURE,
    plot: options.Plot = None,
    export: Annotated[
        Path | None, Option(help="A folder for LaTeX, a script, the figure, CSV and the record.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Find the equation behind a measured file. What you leave out is guessed, with a note."""
    # Loaded here, so that the other verbs start without the file readers.
    from physix.lab import Inquiry
    from physix.lab.measuring import Selection, measure
    from physix.tables import MAX_BYTES, Format, open_bytes, open_file

    if equation is not None and (model != SEARCH or base_url):
        raise InputError("Give your own form (--equation) or a model (--model), not both.")
    if base_url and model == SEARCH:
        raise InputError("--base-url needs --model: the name of a model on that server.")
    selection = Selection(
        time,
        tuple(columns or ()),
        run,
        sheet,
        interval,
        start,
        end,
        whole,
        check_run,
        keep_glitches,
    )
    if str(file) == "-":
        document = open_bytes(
            sys.stdin.buffer.read(MAX_BYTES + 1), "The input", Format(decimal, dates)
        )
    else:
        document = open_file(file, Format(decimal, dates))
    measurements = measure(document, selection)
    if not as_json:
        _print_measurements(measurements)
    if equation is None:
        inquiry = Inquiry(measurements, options.player_for(model, base_url, temperature), max_turns)
    else:
        inquiry = Inquiry.of_form(measurements, equation)
    finding = asyncio.run(inquiry.conclude() if as_json else inquiry.conclude(_print_turn))
    if as_json:
        print_json(finding.to_dict())
    else:
        _print_finding(finding)
    if plot or export:
        _save(finding, plot, export)


def _print_measurements(measurements: Measurements) -> None:
    window, time = measurements.window, measurements.series.time
    say(f"{measurements.name}: {measurements.rows:,} rows", bold=True)
    say(f"  t = {time.caption}, from {window.start:.10g} to {window.end:.10g}")
    for symbol, column in measurements.columns.items():
        say(f"  {symbol} = {column.caption}")
    for note in measurements.notes:
        say(f"  Note: {note}")
    say()


def _print_turn(turn: Turn) -> None:
    say(f"Turn {turn.turn}  R² {turn.reward.match:.4f}  {turn.equation or turn.mismatch_summary}")


def _print_finding(finding: Finding) -> None:
    law, verdict = finding.law, finding.verdict
    say(f"\nLaw: {law.equation.text()}", bold=True)
    for name, value in law.params.items():
        say(
            f"  {name} = {value:.6g}" + (f" ± {law.errors[name]:.2g}" if name in law.errors else "")
        )
    state = ", ".join(f"{name} = {value:.6g}" for name, value in law.initial.items())
    say(f"  from {state} at t = {finding.measurements.window.start:.10g}")
    say(f"  R² {law.match:.5f} over {len(finding.measurements.trajectory.t):,} points")
    for remark in finding.remarks:
        say(f"  Note: {remark}")
    if finding.rivals:
        say("\nRivals", bold=True)
    for rival in finding.rivals:
        say(f"  R² {rival.law.match:.5f}  {rival.law.equation.text()}{'  (ties)' * rival.tied}")
    score = f" (held-out R² {verdict.held_out_match:.4f})" if verdict.held_out else ""
    say(f"\nForecast: {verdict.label}{score}", bold=True)
    say(f"  {verdict.meaning}")
    if finding.conclusion != verdict.meaning:
        say(finding.conclusion, colour="yellow", bold=True)


def _save(finding: Finding, plot: Path | None, folder: Path | None) -> None:
    from physix.plots import save_figure
    from physix.plots.measured import export_files, finding_figure

    if plot:
        save_figure(finding_figure(finding), plot)
    if folder:
        for name, content in export_files(finding).items():
            write_whole(folder / name, content)
