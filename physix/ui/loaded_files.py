"""The files that a visitor has loaded on the Your data tab, how they were read, and their search.

All of it is kept in memory only.
"""

import asyncio
import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from physix.errors import InputError
from physix.lab.discover_options import Options
from physix.lab.finding import Finding
from physix.lab.measuring.measurements import Measurements
from physix.lab.measuring.reading import measure, open_files
from physix.lab.measuring.runs import find_runs
from physix.tables.document import Document
from physix.tables.runs import TableRun
from physix.tables.table import Table

# For estimating memory. Each fit keeps a few curves of the size of its residuals.
_BYTES_PER_CELL = 9
_CURVES_PER_FIT = 6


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
    """The field, such as heat, that the visitor last chose."""
    search: asyncio.Task[None] | None = None
    stop: asyncio.Event = dataclasses.field(default_factory=asyncio.Event)
    """Set to end the search with the best law so far."""
    lock: asyncio.Lock = dataclasses.field(default_factory=asyncio.Lock)
    """Held while the files are being read."""

    def read(self, options: Options) -> None:
        """A failure is kept in `error`, for the visitor to put right with another choice."""
        if options.format != self.options.format:
            self.document = None
        self.finding = None
        self.options = options
        self.runs = ()
        self.measurements = None
        self.error = None
        try:
            self.document = self.document or open_files(self.files, options)
            self.measurements = measure(self.document, options)
            self.runs = self.measurements.runs
        except InputError as error:
            self.error = error
            # The runs are still listed, since choosing another may mend the error.
            if self.document:
                with suppress(InputError):
                    self.runs = find_runs(self.document, options)

    def cancel_search(self) -> None:
        if self.search:
            self.search.cancel()
        self.search = None

    @property
    def series(self) -> TableRun | None:
        """The run on show, even after a choice that fails."""
        if self.measurements:
            return self.measurements.series
        number = self.options.run_numbers[0] if self.options.run_numbers else 1
        return self.runs[number - 1] if number <= len(self.runs) else None

    @property
    def table(self) -> Table | None:
        """The table of the run on show, or else that of the chosen sheet, or else the first."""
        if self.series:
            return self.series.table
        if not self.document:
            return None
        for table in self.document.tables:
            if table.sheet == self.options.sheet:
                return table
        return self.document.tables[0]

    @property
    def roles(self) -> dict[int, str]:
        """The symbol of each column that is used, by its position."""
        if not self.measurements:
            return {}
        roles = {column.position: name for name, column in self.measurements.all_columns.items()}
        for name, column in self.measurements.uncertainties.items():
            roles[column.position] = f"± {name}"
        return roles

    @property
    def sheet(self) -> str | None:
        """The sheet that was chosen or that holds every run. None where runs lie on several."""
        if self.options.sheet:
            return self.options.sheet
        sheets = {run.table.sheet for run in self.runs}
        if not sheets and self.table:
            sheets = {self.table.sheet}
        if len(sheets) != 1:
            return None
        return sheets.pop() or None

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        size = sum(len(content) for content, _ in self.files)
        if self.document:
            cells = sum(len(table.lines) * len(table.columns) for table in self.document.tables)
            size += _BYTES_PER_CELL * cells
        ranking = self.finding.discovery.ranking if self.finding else None
        if ranking:
            size += _CURVES_PER_FIT * ranking.evidence.residuals.nbytes
        return size
