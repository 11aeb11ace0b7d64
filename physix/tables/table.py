"""Sheets to tables of named columns, with a note of everything that was left out."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from physix.errors import InputError
from physix.tables import cells, headers, stamps
from physix.tables.cells import COMMA, POINT, Parsed
from physix.tables.layout import Block, Grid, Heading, find_blocks, settings_beside
from physix.tables.limits import MAX_TABLES, MIN_ROWS
from physix.tables.settings import Settings, read_settings
from physix.tables.sheet import Sheet, sample_of
from physix.tables.units import is_unit, tidy_unit
from physix.wording import Remark, counted, on_lines, quoted

PREVIEW_ROWS = 6
_LONGEST_HEADER = 200
_SETTINGS_ROWS = 100
_MOST_ROWS_ON_ITS_SIDE = 20


@dataclass(frozen=True, eq=False)
class Column:
    position: int
    """Counted from 1, as the user would."""
    header: str
    """As written in the file. Empty if there is none."""
    label: str
    unit: str
    cells: Parsed
    above: str = ""
    """The cell over its header."""
    levels: tuple[np.ndarray, np.ndarray] | None = None
    """For a column of text: its distinct words, and which of them each row holds."""
    has_twin: bool = False
    """Whether another column has the same header."""

    @property
    def values(self) -> np.ndarray:
        return self.cells.values

    @property
    def name(self) -> str:
        return self.header or f"column {self.position}"

    @property
    def caption(self) -> str:
        """For an axis or a legend: `Position (m)`."""
        is_plain = self.unit.lower() in ("", self.label.lower())
        return self.label if is_plain else f"{self.label} ({self.unit})"

    @cached_property
    def is_time_by_name(self) -> bool:
        by_unit = self.header.lower() in ("", "x", "source") and self.unit in ("s", "ms", "µs")
        return by_unit or headers.names_time(self.header, self.unit)

    def __str__(self) -> str:
        if self.header and self.has_twin:
            return f"{quoted(self.header)} in column {self.position}"
        return quoted(self.header) if self.header else self.name


@dataclass(frozen=True, eq=False)
class Table:
    sheet: str
    columns: tuple[Column, ...]
    lines: np.ndarray
    """Each row's line in the file."""
    preview: tuple[tuple[str, ...], ...]
    """The first rows as written, a cell for each of `columns`."""
    settings: Settings
    notes: tuple[Remark, ...]
    file: str = ""
    """Its file's name, in a document of several files."""

    def skipped(self, rows: np.ndarray, why: str, what: str = "row") -> Remark:
        """The note for rows that are left out."""
        lines = on_lines(self.lines[rows].tolist())
        return Remark(f"Skipped {counted(len(rows), what)} {why} ({lines})")


def read_tables(sheet: Sheet, decimal: str | None, dates: str | None) -> list[Table]:
    if not sheet.columns or not len(sheet.lines):
        return []
    sheet = _with_clocks_dated(_upright(sheet))
    parsed = _parse(sheet, decimal, dates)
    value = np.column_stack([np.isfinite(column.values) for column in parsed])
    text = np.column_stack([column.text for column in parsed])
    beside = settings_beside(Grid(sheet, value, text))
    value[:, :beside] = text[:, :beside] = False
    grid = Grid(sheet, value, text)
    blocks = find_blocks(grid)
    if len(blocks) > MAX_TABLES:
        raise InputError(f"The file has {len(blocks):,} tables, and the limit is {MAX_TABLES:,}.")
    notes = sheet.notes + _skipped(grid, blocks)
    if beside:
        notes += (Remark("Skipped the instrument's settings in the columns left of the data"),)
    return [_table(grid, parsed, block, beside, notes) for block in blocks]


def _share(column: Sequence[str], test: Callable[[str], object]) -> float:
    sample = sample_of(column)
    return sum(bool(test(cell)) for cell in sample) / max(len(sample), 1)


def _upright(sheet: Sheet) -> Sheet:
    """A table copied from a book often has a row, not a column, for each quantity."""
    if not len(sheet.lines) <= _MOST_ROWS_ON_ITS_SIDE or len(sheet.columns) <= MIN_ROWS:
        return sheet
    rows = [sheet.row(index) for index in range(len(sheet.lines))]
    rows = [row for row in rows if sum(map(cells.is_value, row[1:])) >= MIN_ROWS]
    if (
        len(rows) < 2
        or any(cells.is_value(row[0]) for row in rows)
        or not headers.names_time(rows[0][0])
    ):
        return sheet
    note = "The table lies on its side, so its rows were read as columns, and its columns as lines"
    lines = np.arange(1, len(sheet.columns) + 1)
    return replace(sheet, columns=rows, lines=lines, notes=(*sheet.notes, Remark(note)))


def _with_clocks_dated(sheet: Sheet) -> Sheet:
    """A column of dates next to one of clock times is one stamp, which both then hold."""
    columns = list(sheet.columns)
    for index in range(len(columns) - 1):
        dates, clocks = columns[index : index + 2]
        if (
            _share(dates, lambda cell: ":" not in cell and stamps.is_stamp(cell)) > 0.5
            and _share(clocks, lambda cell: ":" in cell[:4] and stamps.is_stamp(cell)) > 0.5
        ):
            both = [
                f"{a} {b}" if stamps.is_stamp(b) else "" for a, b in zip(dates, clocks, strict=True)
            ]
            columns[index] = [stamp or cell for stamp, cell in zip(both, dates, strict=True)]
            columns[index + 1] = [stamp or cell for stamp, cell in zip(both, clocks, strict=True)]
    return replace(sheet, columns=columns)


def _parse(sheet: Sheet, decimal: str | None, dates: str | None) -> list[Parsed]:
    samples = [sample_of(column) for column in sheet.columns]
    marks = [cells.decimal_mark(sample) for sample in samples]
    usual = max((POINT, COMMA), key=marks.count) if any(marks) else None
    parsed = []
    for column, sample, own in zip(sheet.columns, samples, marks, strict=True):
        if _share(sample, stamps.is_stamp) > _share(sample, cells.quantity):
            parsed.append(_stamps(column, dates))
        elif sheet.typed or decimal or own:
            parsed.append(
                cells.parse_numbers(column, POINT if sheet.typed else decimal or own or POINT)
            )
        else:
            parsed.append(_undecided(column, cells.two_way_cell(sample), usual))
    return parsed


def _stamps(column: Sequence[str], order: str | None) -> Parsed:
    read = stamps.parse_stamps(column, order)
    text = np.isnan(read.values)
    text[text] = [not cells.is_missing(column[row]) for row in np.flatnonzero(text).tolist()]
    return Parsed(read.values, text, read.unit, read.notes, read.doubt, stamps=True)


def _undecided(column: Sequence[str], example: str | None, usual: str | None) -> Parsed:
    """A column that does not show its decimal mark follows the rest of the file."""
    parsed = cells.parse_numbers(column, usual or POINT)
    if example is None or (usual or POINT) in example:
        return parsed
    if usual:
        note = f"has numbers such as {example}, read as thousands to agree with the other columns"
        return replace(parsed, notes=(Remark(note, "--decimal"),))
    doubt = Remark(
        f"has numbers such as {example}, whose comma may mark decimals or thousands. "
        "Say whether the decimal mark is the comma or the point",
        "--decimal",
    )
    return replace(parsed, doubt=doubt)


def _skipped(grid: Grid, blocks: Sequence[Block]) -> tuple[Remark, ...]:
    if not blocks:
        return ()
    unused = (grid.value | grid.text).any(axis=1)
    for block in blocks:
        heading = block.heading
        unused[block.rows] = False
        unused[[row for row in (heading.names, heading.units) if row is not None]] = False
        if heading.above is not None and any(map(headers.run_tag, grid.sheet.row(heading.above))):
            unused[heading.above] = False
    rows, start = np.flatnonzero(unused), blocks[0].rows[0]
    parts = {"above the table": rows[rows < start], "with no row of data": rows[rows > start]}
    return tuple(
        Remark(
            f"Skipped {counted(len(part), 'line')} {where} "
            f"({on_lines(grid.sheet.lines[part].tolist())}): "
            f"{quoted(' '.join(grid.sheet.row(part[0])))}{' and so on' if len(part) > 1 else ''}"
        )
        for where, part in parts.items()
        if len(part)
    )


def _table(
    grid: Grid, parsed: Sequence[Parsed], block: Block, beside: int, notes: tuple[Remark, ...]
) -> Table:
    sheet, rows = grid.sheet, block.rows
    above = range(max(rows[0] - _SETTINGS_ROWS, 0), rows[0])
    aside = [sheet.row(row)[:beside] for row in rows[:_SETTINGS_ROWS]] if beside else []
    settings = read_settings([sheet.row(row) for row in above] + aside)
    used = np.flatnonzero((grid.value[rows] | grid.text[rows]).any(axis=0)).tolist()
    names = _headers(sheet, block.heading, used)
    columns = [_column(sheet, index, parsed[index], rows, *names[index]) for index in used]
    if block.heading.names is None:
        columns = _named_by_neighbours(columns)
    uses = Counter(column.header for column in columns)
    columns = [
        replace(_with_stated_unit(c, settings), has_twin=uses[c.header] > 1) for c in columns
    ]
    preview = tuple(tuple(sheet.row(row)[index] for index in used) for row in rows[:PREVIEW_ROWS])
    return Table(sheet.name, tuple(columns), sheet.lines[rows], preview, settings, notes)


def _headers(sheet: Sheet, heading: Heading, used: list[int]) -> list[tuple[str, str, str]]:
    """Each column's header, the unit under it and the cell over it."""
    blank = [""] * len(sheet.columns)
    names, units, above = (
        blank if row is None else sheet.row(row)
        for row in (heading.names, heading.units, heading.above)
    )
    given = [name for name in names if name]
    if len(given) == len(used) and not all(names[index] for index in used):
        # Typed with extra tabs to line up.
        placed = dict(zip(used, given, strict=True))
        names = [placed.get(index, "") for index in range(len(names))]
    elif sheet.typed:
        names = [name.removesuffix(".0") for name in names]
    return list(zip(names, units, above, strict=True))


def _column(
    sheet: Sheet, index: int, parsed: Parsed, rows: np.ndarray, header: str, unit: str, above: str
) -> Column:
    header = header.strip('"')[:_LONGEST_HEADER]
    label, own_unit = headers.label_and_unit(header)
    parsed = replace(parsed, values=parsed.values[rows], text=parsed.text[rows])
    levels = None
    if parsed.text.sum() > np.isfinite(parsed.values).sum():
        levels = _levels([sheet.columns[index][row] for row in rows])
    unit = parsed.unit if parsed.stamps else own_unit or tidy_unit(unit) or tidy_unit(parsed.unit)
    return Column(index + 1, header, label or f"column {index + 1}", unit, parsed, above, levels)


def _levels(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """`Left` and `left.` are one label, shown as it was first spelled."""
    keys = {word: headers.folded(word).strip(".") for word in dict.fromkeys(words)}
    spelled = {key: word.strip()[:40] for word, key in reversed(keys.items())}
    codes = {key: code for code, key in enumerate(spelled)}
    return np.array([*spelled.values()]), np.array([codes[keys[word]] for word in words])


def _named_by_neighbours(columns: list[Column]) -> list[Column]:
    """In `x 1.5 cm`, printed on every line, the words are the name and unit of the number."""
    words = {c.position: str(c.levels[0][0]) for c in columns if c.levels and len(c.levels[0]) == 1}
    named = []
    for column in columns:
        before, after = words.get(column.position - 1, ""), words.get(column.position + 1, "")
        if column.levels is None and before and not is_unit(before):
            column = replace(column, header=before, label=before.rstrip(":="))
        if column.levels is None and is_unit(after):
            column = replace(column, unit=tidy_unit(after))
        named.append(column)
    return named


def _with_stated_unit(column: Column, settings: Settings) -> Column:
    """An oscilloscope gives its units in the settings. What steps evenly is no channel."""
    if column.unit or column.levels is not None or len(column.values) < 2:
        return column
    steps = np.diff(column.values[:20])
    if settings.interval and np.allclose(steps, settings.interval, rtol=0.05, atol=0):
        return replace(column, unit="s")
    even = np.allclose(steps, steps[0], rtol=0.05, atol=0) and steps[0] > 0
    return column if even or column.is_time_by_name else replace(column, unit=settings.unit)
