"""Measurements and findings as lines of text, for a terminal or a notebook."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from physix.lab.discover_options import with_flags
from physix.lab.finding import Finding
from physix.lab.measuring.measurements import Measurements
from physix.lab.report.plate import PlateMap
from physix.lab.report.quantities import with_unit_in_brackets
from physix.lab.report.rows import Row, units_in
from physix.wording import Note, chance, counted

# The starts of more runs than this are left to the JSON and the script.
_MAX_RUNS_WITH_STARTS = 4


@dataclass(frozen=True)
class Line:
    """The front end decides how a heading and a warning look."""

    text: str = ""
    is_heading: bool = False
    is_warning: bool = False


def measurement_lines(measurements: Measurements) -> Iterator[Line]:
    """What was read from the file: the column behind each symbol, and the notes."""
    has_several_runs = len(measurements.experiments) > 1
    yield Line(f"{measurements.name}: {measurements.extent}", is_heading=True)

    window = measurements.window
    times = "" if has_several_runs else f", from {window.start:.10g} to {window.end:.10g}"
    yield Line(f"  t = {measurements.time.caption}{times}")
    for symbol, column in measurements.columns.items():
        if column.is_run and has_several_runs:
            yield Line(f"  {symbol} = each of the like columns")
        else:
            yield Line(f"  {symbol} = {column.caption}")
    for symbol, column in measurements.inputs.items():
        yield Line(f"  {symbol} = {column.caption}, an input")
    for note in measurements.notes:
        yield _note(note)


def finding_lines(finding: Finding, already_printed: Collection[Note] = ()) -> Iterator[Line]:
    """The whole report, without the notes that are `already_printed`."""
    yield Line()
    yield from _title(finding)
    yield from _law(finding)
    yield from _starts(finding)
    yield from _quality_of_fit(finding)
    for note in (*finding.measurements.notes, *finding.notes):
        if note not in already_printed:
            yield _note(note)
    yield from _runs(finding)
    yield from _groups(finding)
    yield from _rivals(finding)
    yield Line(f"\nCheck: {finding.conclusion}", is_warning=bool(finding.check.doubt))
    for doubt in finding.other_doubts:
        yield Line(f"Doubt: {doubt}", is_warning=True)


def _note(note: Note) -> Line:
    return Line(f"  Note: {with_flags(note)}")


def _title(finding: Finding) -> Iterator[Line]:
    if finding.title or finding.likelihood:
        title = finding.title or "A law with no name"
        likelihood = f" ({finding.likelihood})" if finding.likelihood else ""
        yield Line(title + likelihood, is_heading=True)
    if finding.discovery.about:
        yield Line(f"  {finding.discovery.about}")
    if finding.other_names:
        yield Line(f"  {finding.other_names}")


def _law(finding: Finding) -> Iterator[Line]:
    """The equation, and the quantities that all the runs share."""
    yield Line(f"Law: {finding.law.equation.shown()}", is_heading=True)
    for quantity in (*finding.constants, *finding.derived):
        if not quantity.run:
            remark = f"  ({quantity.remark})" if quantity.remark else ""
            yield Line(f"  {quantity.name} = {quantity.text}{remark}")


def _starts(finding: Finding) -> Iterator[Line]:
    runs = finding.measurements.experiments
    starts_per_run = len(finding.law.initial)
    if starts_per_run == 0 or len(runs) > _MAX_RUNS_WITH_STARTS:
        return
    for index, run in enumerate(runs):
        starts = finding.starts[index * starts_per_run : (index + 1) * starts_per_run]
        state = ", ".join(f"{start.name} = {start.text}" for start in starts)
        label = f"  ({starts[0].run})" if len(finding.measurements.fitted_runs) > 1 else ""
        yield Line(f"  from {state} at t = {run.t[0]:.10g}{label}")


def _quality_of_fit(finding: Finding) -> list[Line]:
    if finding.summary:
        return [Line(f"  {sentence}") for sentence in finding.summary]
    return [Line(f"  R² {finding.law.match:.5f} over {finding.measurements.points:,} points")]


def _runs(finding: Finding) -> Iterator[Line]:
    if not finding.by_run:
        return
    yield Line("\nEach run", is_heading=True)
    yield from _aligned(_table_of_runs(finding.by_run))
    plates = finding.plate_maps
    if plates:
        yield Line(f"\nPlate map of {plates[0].caption}", is_heading=True)
        yield from _aligned(_table_of_plate(plates[0]))


def _table_of_runs(rows: Sequence[Row]) -> list[list[str]]:
    """A run that failed shows no values. The last column, which has no header, says why."""
    units = units_in(rows)
    headers = [with_unit_in_brackets(name, unit) for name, unit in units.items()]
    table = [["run", *headers, "R²", ""]]
    for row in rows:
        cells = ["" if row.fault else row.cell(name).replace(" ", "") for name in units]
        table.append([row.run, *cells, f"{row.match:.4f}", row.fault])
    return table


def _table_of_plate(plate: PlateMap) -> list[list[str]]:
    table = [["", *map(str, plate.columns)]]
    for i, letter in enumerate(plate.rows):
        cells = [plate.cell(i, j) for j in range(len(plate.columns))]
        table.append([letter, *cells])
    return table


def _groups(finding: Finding) -> Iterator[Line]:
    comparison = finding.comparison
    if comparison.groups:
        yield Line("\nGroups, with the standard error of each mean", is_heading=True)
    for group in comparison.groups:
        means = ", ".join(f"{mean.name} = {mean.text}" for mean in group.means)
        yield Line(f"  {group.name} ({counted(group.count, 'run')}): {means}")
    for difference in comparison.differences:
        yield Line(f"  {difference.text}")


def _rivals(finding: Finding) -> Iterator[Line]:
    rivals = [rival for rival in finding.rivals if rival.has_a_chance]
    if rivals:
        yield Line("\nRivals", is_heading=True)
    for rival in rivals:
        yield Line(f"  {chance(rival.probability)}  {rival.label}: {rival.law.equation.shown()}")


def _aligned(table: Sequence[Sequence[str]]) -> Iterator[Line]:
    """Pads each cell to the width of its column."""
    columns = zip(*table, strict=True)
    widths = [max(len(cell) for cell in column) for column in columns]
    for row in table:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        yield Line("  " + "  ".join(cells).rstrip())
