"""The /discover endpoint for gradio_client."""

import asyncio
from typing import Any

import gradio as gr
from gradio.data_classes import FileData

from physix.errors import InputError, PlayerError
from physix.lab import Inquiry
from physix.lab.measuring import Selection, measure
from physix.players import SEARCH, make_player
from physix.tables import Format, open_bytes
from physix.ui.endpoints import admitted, expose
from physix.ui.site import Site
from physix.ui.your_data.desk import READERS
from physix.ui.your_data.uploads import take_upload


def add_discover(site: Site) -> None:
    async def discover(
        request: gr.Request,
        file: FileData,
        time: str | int | None = None,
        columns: list[str | int] | str | int | None = None,
        run: int | None = None,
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
    ) -> dict[str, Any]:
        """Find the law behind a measured file, which is deleted once read.

        Args:
            file: CSV, text, a log, xlsx, xls or zip, as handle_file(path).
            time: A header, or a position from 1. Guessed if None.
            columns: A list of headers or positions. Guessed if None.
            run: Which run of the file, from 1.
            start: Of the window, in the file's own time.
            end: Of the window.
            equation: Your own form, whose constants are fitted, in place of a player.
            model: As for /run. Only a model other than search is sent a sample of the data.
            hf_token: As for /run.
            whole: Use the whole run even where a window would be suggested.
            check_run: Forecast this run in place of the last stretch.
            sheet: The name of a workbook's sheet.
            interval: The time between rows, for a file that holds none.
            decimal: point or comma, where the file leaves it open.
            dates: dmy or mdy, likewise.
            keep_glitches: Use even the rows where a value jumps far from its neighbours.
        """

        def inquire(data: bytes, name: str) -> Inquiry:
            named = columns if isinstance(columns, list) else [columns]
            names = tuple(str(column) for column in named if column not in (None, ""))
            own_time = None if time in (None, "") else str(time)
            selection = Selection(
                own_time, names, run, sheet, interval, start, end, whole, check_run, keep_glitches
            )
            measurements = measure(open_bytes(data, name, Format(decimal, dates)), selection)
            if equation:
                return Inquiry.of_form(measurements, equation)
            saved = site.access_of(request).use_saved_token
            return Inquiry(measurements, make_player(model, token=hf_token, use_saved_token=saved))

        try:
            # Before a place is asked for, so that a refusal too leaves nothing behind.
            upload = await asyncio.to_thread(take_upload, file)
            with admitted(site):
                inquiry = await asyncio.to_thread(inquire, *upload)
                return (await inquiry.conclude()).to_dict()
        except (InputError, PlayerError) as error:
            raise gr.Error(str(error), print_exception=False) from None

    expose(discover, at_once=READERS)
