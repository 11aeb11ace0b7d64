"""What a visitor has on the Your data tab, kept in memory only. Nothing here knows Gradio."""

import asyncio
import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from physix.errors import InputError
from physix.lab.finding import Finding
from physix.lab.measuring.measurements import Measurements
from physix.lab.measuring.reading import measure, open_files
from physix.lab.measuring.runs import find_runs
from physix.lab.options import Options
from physix.tables.document import Document
from physix.tables.runs import TableRun
from physix.tables.table import Table


@dataclass(eq=False)
class LoadedFiles:
    files: Sequence[tuple[bytes, str]] = ()
    """The content and name of each."""
    options: Options = dataclasses.field(default_factory=Options)
    """Only what the visitor chose. The rest is guessed again after each change."""
    document: Document | None = None
    runs: Sequence[TableRun] = ()
    measurements: Measurements | None = None
    error: InputError | None = None
    finding: Finding | None = None
    """The last that a search gave, which can be ranked again or compared with another law."""
    field: str | None = None
    """What the visitor last said that they measured."""
    search: asyncio.Task[None] | None = None
    stop: asyncio.Event = dataclasses.field(default_factory=asyncio.Event)
    """Set to end the search with the best law so far."""
    lock: asyncio.Lock = dataclasses.field(default_factory=asyncio.Lock)

    def read(self, options: Options) -> None:
        """A failure is kept in `error`, for the visitor to put right with another choice."""
        if options.format != self.options.format:
            self.document = None
        self.finding = None
        self.options, self.runs, self.measurements, self.error = options, (), None, None
        try:
            self.document = self.document or open_files(self.files, options)
            self.measurements = measure(self.document, options)
            self.runs = self.measurements.runs
        except InputError as error:
            self.error = error
            # Another run may be the way out.
            with suppress(InputError):
                self.runs = find_runs(self.document, options) if self.document else ()

    def abandon(self) -> None:
        """Drop the search in progress, whose answer would be for something no longer on show."""
        if self.search:
            self.search.cancel()
        self.search = None

    @property
    def series(self) -> TableRun | None:
        """The run on show, even after a choice that fails."""
        if self.measurements:
            return self.measurements.series
        number = next(iter(self.options.run_numbers), 1)
        return self.runs[number - 1] if number <= len(self.runs) else None

    @property
    def table(self) -> Table | None:
        if self.series or not self.document:
            return self.series.table if self.series else None
        tables = self.document.tables
        return next((table for table in tables if table.sheet == self.options.sheet), tables[0])

    @property
    def roles(self) -> dict[int, str]:
        """The symbol of each column that is used, by its position."""
        if not (read := self.measurements):
            return {}
        used = read.all_columns | {f"± {x}": column for x, column in read.uncertainties.items()}
        return {column.position: name for name, column in used.items()}

    @property
    def sheet(self) -> str | None:
        """The one that was chosen or that holds every run. None where runs lie on several."""
        sheets = {run.table.sheet for run in self.runs} or {self.table.sheet if self.table else ""}
        return self.options.sheet or (len(sheets) == 1 and sheets.pop()) or None

    @property
    def size(self) -> int:
        tables = self.document.tables if self.document else ()
        cells = sum(len(table.lines) * len(table.columns) for table in tables)
        ranking = self.finding and self.finding.discovery.ranking
        # Each fit keeps a few curves of the size of its residual.
        fits = 6 * ranking.evidence.residuals.nbytes if ranking else 0
        return sum(len(data) for data, _ in self.files) + 9 * cells + fits
