"""What a visitor has on the Your data tab, kept in memory only. Nothing here knows Gradio."""

import asyncio
from dataclasses import dataclass, field

from physix.errors import InputError
from physix.lab.measuring import Measurements, Selection, measure
from physix.tables import Document, Format, Table, open_bytes

# Reading a file at the size limit takes a few gigabytes for some seconds.
READERS = 4
# Past either, the visitor who has been idle longest has to load their file again.
_MAX_DESKS, _MAX_HELD_BYTES = 200, 500_000_000


@dataclass(eq=False)
class Desk:
    data: bytes
    name: str
    format: Format = field(default_factory=Format)
    selection: Selection = field(default_factory=Selection)
    """Only what the visitor chose. The rest is guessed again after each change."""
    document: Document | None = None
    measurements: Measurements | None = None
    table: Table | None = None
    """The one on show, which outlasts a choice that fails."""
    error: str = ""
    work: asyncio.Task | None = None
    """The search in progress."""
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def read(self, format: Format, selection: Selection) -> None:
        """A failure is kept in `error`, for the visitor to put right with another choice."""
        self.selection, self.measurements, self.error = selection, None, ""
        try:
            if self.document is None or format != self.format:
                self.format, self.document = format, None
                self.document = open_bytes(self.data, self.name, format)
            if self.table not in self.document.tables or selection.sheet:
                tables = self.document.tables
                self.table = next((t for t in tables if t.sheet == selection.sheet), tables[0])
            self.measurements = measure(self.document, selection)
            self.table = self.measurements.series.table
        except InputError as error:
            self.error = error.args[0]

    def abandon(self) -> None:
        """Drop the search in progress, whose answer would be for something no longer on show."""
        if self.work:
            self.work.cancel()
        self.work = None

    @property
    def size(self) -> int:
        tables = self.document.tables if self.document else ()
        return len(self.data) + sum(9 * len(t.lines) * len(t.columns) for t in tables)


class Desks:
    """By session."""

    def __init__(self) -> None:
        self._desks: dict[str, Desk] = {}

    def get(self, session: str) -> Desk | None:
        if session in self._desks:
            self._desks[session] = self._desks.pop(session)
        return self._desks.get(session)

    def put(self, session: str, desk: Desk) -> None:
        self.drop(session)
        while self._desks and (
            len(self._desks) >= _MAX_DESKS
            or desk.size + sum(held.size for held in self._desks.values()) > _MAX_HELD_BYTES
        ):
            self.drop(next(iter(self._desks)))
        self._desks[session] = desk

    def drop(self, session: str) -> None:
        if desk := self._desks.pop(session, None):
            desk.abandon()
