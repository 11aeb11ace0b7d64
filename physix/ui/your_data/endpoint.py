"""The /discover endpoint for gradio_client."""

import asyncio
import base64
from typing import Any

import gradio as gr
from gradio.data_classes import FileData

from physix.errors import InputError, PlayerError
from physix.lab import Finding, Inquiry, Question
from physix.lab.measuring import Selection, measure
from physix.players import make_player
from physix.players.cards import SEARCH
from physix.plots.measured import export_files
from physix.tables import Format, joined, open_bytes
from physix.ui.endpoints import admitted, expose
from physix.ui.site import Site
from physix.ui.your_data.uploads import take_uploads

_AT_ONCE = 4

_Columns = list[str | int] | str | int | None
_Entries = list[str] | dict[str, Any] | str | None


def add_discover(site: Site) -> None:
    async def discover(
        request: gr.Request,
        file: FileData | list[FileData],
        time: str | int | None = None,
        columns: _Columns = None,
        run: int | str | list[int] | None = None,
        start: float | None = None,
        end: float | None = None,
        equation: str = "",
        model: str = SEARCH,
        hf_token: str = "",
        whole: bool = False,
        check_run: int | None = None,
        sheet: str | None = None,
        interval: float | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        keep_glitches: bool = False,
        inputs: _Columns = None,
        uncertainties: _Columns = None,
        hold: _Entries = None,
        bounds: _Entries = None,
        initial: _Entries = None,
        per_run: _Entries = None,
        known: str = "",
        derive: _Entries = None,
        as_written: bool = False,
        encoding: str | None = None,
        max_tokens: int | None = None,
        reasoning_effort: str | None = None,
        export: bool = False,
    ) -> dict[str, Any]:
        """Find the law behind measured files, which are deleted once read.

        Args:
            file: A table or log, as handle_file(path). A list of them are runs of one system.
            time: A header, or a position from 1. Guessed if None.
            columns: A list of headers or positions. Guessed if None.
            run: The runs to fit, from 1: a number, a list of them, or all.
            start: Of the window, in the file's own time.
            end: Of the window.
            equation: Your own form, whose constants are fitted, in place of the search.
            model: As for /run. Its forms join the search's, and it is sent a sample of the data.
            hf_token: As for /run.
            whole: Use the whole run even where a window would be suggested.
            check_run: Forecast this run, and do not fit it.
            sheet: The name of a workbook's sheet.
            interval: The time between rows, for a file that holds none.
            decimal: point or comma, where the file leaves it open.
            dates: dmy or mdy, likewise.
            keep_glitches: Use even the rows where a value jumps far from its neighbours.
            inputs: The columns that drive the system. An empty list for none.
            uncertainties: A column of them for each measured column.
            hold: Constants that keep the values stated beside the equation.
            bounds: Limits on constants, such as k=0:5.
            initial: Starts that are known, such as I=1.
            per_run: Constants that differ between runs, or all.
            known: Terms that the search's law must hold.
            derive: Quantities to work out from the constants, such as tau = 1/k.
            as_written: Never add an offset to the equation.
            encoding: Of the text, where the guess is wrong.
            max_tokens: As for /run.
            reasoning_effort: As for /run.
            export: Add files, with the report, the tables and the other exports in base64.
        """

        def inquire(uploads: list[tuple[bytes, str]]) -> Inquiry:
            question = Question.typed(
                equation, hold, bounds, initial, per_run, known, derive, as_written
            )
            selection = Selection(
                None if time in (None, "") else str(time), _named(columns), run, sheet, interval,
                start, end, whole, check_run, keep_glitches,
                None if inputs in (None, "") else _named(inputs), _named(uncertainties),
            )  # fmt: skip
            format = Format(decimal, dates, encoding or None)
            measurements = measure(joined([open_bytes(*u, format) for u in uploads]), selection)
            if question.equation:
                return Inquiry(measurements, question=question)
            player = make_player(
                model,
                token=hf_token,
                use_saved_token=site.access_of(request).use_saved_token,
                max_tokens=max_tokens,
                reasoning_effort=reasoning_effort,
            )
            return Inquiry(measurements, player, question=question)

        try:
            # Before a place is asked for, so that a refusal too leaves nothing behind.
            uploads = await asyncio.to_thread(take_uploads, file)
            with admitted(site):
                finding = await (await asyncio.to_thread(inquire, uploads)).conclude()
                return await asyncio.to_thread(_result, finding, export)
        except (InputError, PlayerError) as error:
            raise gr.Error(str(error), print_exception=False) from None

    expose(discover, at_once=_AT_ONCE)


def _named(columns: _Columns) -> tuple[str, ...]:
    listed = columns if isinstance(columns, list) else [columns]
    return tuple(str(column) for column in listed if column not in (None, ""))


def _result(finding: Finding, export: bool) -> dict[str, Any]:
    if not export:
        return finding.to_dict()
    files = {name: base64.b64encode(data).decode() for name, data in export_files(finding).items()}
    return finding.to_dict() | {"files": files}
