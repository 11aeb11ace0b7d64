"""What a visitor has on the Your data tab, kept in memory only. Nothing here knows Gradio."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from physix.errors import InputError
from physix.lab.measuring import Measurements, Selection, measure
from physix.lab.measuring.runs import find_runs
from physix.tables import Document, Format, Table, joined, open_bytes
from physix.tables.series import Series
from physix.wording import Remark


@dataclass(eq=False)
class Desk:
    files: Sequence[tuple[bytes, str]] = ()
    """The content and name of each."""
    format: Format = field(default_factory=Format)
    selection: Selection = field(default_factory=Selection)
    """Only what the visitor chose. The rest is guessed again after each change."""
    document: Document | None = None
    runs: Sequence[Series] = ()
    measurements: Measurements | None = None
    error: str = ""
    search: asyncio.Task[None] | None = None
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    """Set to end the search with the best law so far."""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def read(self, format: Format, selection: Selection) -> None:
        """A failure is kept in `error`, for the visitor to put right with another choice."""
        if format != self.format:
            self.document = None
        self.format, self.selection = format, selection
        self.runs, self.measurements, self.error = (), None, ""
        try:
            self.document = self.document or joined([self._open(*file) for file in self.files])
            self.measurements = measure(self.document, selection)
            self.runs = self.measurements.runs
        except InputError as error:
            self.error = error.args[0]
            # Another run may be the way out.
            with suppress(InputError):
                self.runs = find_runs(self.document, selection) if self.document else ()

    def _open(self, data: bytes, name: str) -> Document:
        try:
            return open_bytes(data, name, self.format)
        except InputError as error:
            if len(self.files) == 1 or name in str(error):
                raise
            raise InputError(Remark.of(error).about(f"{name}:")) from None

    def abandon(self) -> None:
        """Drop the search in progress, whose answer would be for something no longer on show."""
        if self.search:
            self.search.cancel()
        self.search = None

    @property
    def series(self) -> Series | None:
        """The run on show, even after a choice that fails."""
        if self.measurements:
            return self.measurements.series
        number = next(iter(self.selection.run_numbers), 1)
        return self.runs[number - 1] if number <= len(self.runs) else None

    @property
    def table(self) -> Table | None:
        if self.series or not self.document:
            return self.series.table if self.series else None
        tables = self.document.tables
        return next((table for table in tables if table.sheet == self.selection.sheet), tables[0])

    @property
    def sheet(self) -> str | None:
        """The one that was chosen or that holds every run. None where runs lie on several."""
        sheets = {run.table.sheet for run in self.runs} or {self.table.sheet if self.table else ""}
        return self.selection.sheet or (len(sheets) == 1 and sheets.pop()) or None

    @property
    def size(self) -> int:
        tables = self.document.tables if self.document else ()
        cells = sum(len(table.lines) * len(table.columns) for table in tables)
        return sum(len(data) for data, _ in self.files) + 9 * cells
