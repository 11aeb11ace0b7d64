"""Measurements and findings as lines of text, for a terminal."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from physix.lab.finding import Finding
from physix.lab.measuring.measurements import Measurements
from physix.lab.options import with_flags
from physix.lab.report.plate import PlateMap
from physix.lab.report.quantities import units_in
from physix.wording import Note, chance, counted

# The starts of more runs than this are left to the JSON and the script.
_MOST_STARTS = 4


@dataclass(frozen=True)
class Line:
    text: str = ""
    is_heading: bool = False
    is_warning: bool = False


def measurement_lines(read: Measurements) -> Iterator[Line]:
    window = read.window
    yield Line(f"{read.name}: {read.extent}", is_heading=True)
    ends = "" if read.further else f", from {window.start:.10g} to {window.end:.10g}"
    yield Line(f"  t = {read.time.caption}{ends}")
    for symbol, column in read.columns.items():
        caption = "each of the like columns" if column.is_run and read.further else column.caption
        yield Line(f"  {symbol} = {caption}")
    for symbol, column in read.inputs.items():
        yield Line(f"  {symbol} = {column.caption}, an input")
    yield from _notes(read.notes)


def finding_lines(finding: Finding, said: Collection[Note] = ()) -> Iterator[Line]:
    """`said` are the notes on the measurements that have been shown already."""
    yield from _law(finding)
    yield from _notes([n for n in (*finding.measurements.notes, *finding.notes) if n not in said])
    yield from _runs(finding)
    yield from _groups(finding)
    if rivals := [rival for rival in finding.rivals if rival.has_a_chance]:
        yield Line("\nRivals", is_heading=True)
    for rival in rivals:
        yield Line(f"  {chance(rival.probability)}  {rival.label}: {rival.law.equation.shown()}")
    yield Line(f"\nCheck: {finding.conclusion}", is_warning=bool(finding.check.doubt))
    for doubt in finding.other_doubts:
        yield Line(f"Doubt: {doubt}", is_warning=True)


def _notes(notes: Sequence[Note]) -> Iterator[Line]:
    return (Line(f"  Note: {with_flags(note)}") for note in notes)


def _law(finding: Finding) -> Iterator[Line]:
    law, runs = finding.law, finding.measurements.experiments
    yield Line()
    if finding.title or finding.likelihood:
        title = finding.title or "A law with no name"
        likelihood = f" ({finding.likelihood})" if finding.likelihood else ""
        yield Line(title + likelihood, is_heading=True)
    yield from (
        Line(f"  {text}") for text in (finding.discovery.about, finding.other_names) if text
    )
    yield Line(f"Law: {law.equation.shown()}", is_heading=True)
    for each in (each for each in (*finding.constants, *finding.derived) if not each.run):
        yield Line(f"  {each.name} = {each.text}" + (f"  ({each.remark})" if each.remark else ""))
    count = len(law.initial)
    for index, run in enumerate(runs if count and len(runs) <= _MOST_STARTS else ()):
        start = finding.starts[index * count : (index + 1) * count]
        state = ", ".join(f"{each.name} = {each.text}" for each in start)
        label = f"  ({start[0].run})" if finding.measurements.fitted_runs[1:] else ""
        yield Line(f"  from {state} at t = {run.t[0]:.10g}{label}")
    fit = f"R² {law.match:.5f} over {finding.measurements.points:,} points"
    yield from (Line(f"  {text}") for text in finding.summary or [fit])


def _runs(finding: Finding) -> Iterator[Line]:
    if not (rows := finding.by_run):
        return
    units = units_in(rows)
    heads = ["run", *(f"{name} ({unit})" if unit else name for name, unit in units.items()), "R²"]
    table = [[*heads, ""]]
    for row in rows:
        cells = ["" if row.fault else row.cell(name).replace(" ", "") for name in units]
        table.append([row.run, *cells, f"{row.match:.4f}", row.fault])
    yield Line("\nEach run", is_heading=True)
    yield from _aligned(table)
    for plate in finding.plate_maps[:1]:
        yield Line(f"\nPlate map of {plate.caption}", is_heading=True)
        yield from _aligned(_cells_of(plate))


def _cells_of(plate: PlateMap) -> list[list[str]]:
    places = range(len(plate.columns))
    rows = [[letter, *(plate.cell(i, j) for j in places)] for i, letter in enumerate(plate.rows)]
    return [["", *map(str, plate.columns)], *rows]


def _groups(finding: Finding) -> Iterator[Line]:
    comparison = finding.comparison
    if comparison.groups:
        yield Line("\nGroups, with the standard error of each mean", is_heading=True)
    for group in comparison.groups:
        means = ", ".join(f"{mean.name} = {mean.text}" for mean in group.means)
        yield Line(f"  {group.name} ({counted(group.count, 'run')}): {means}")
    yield from (Line(f"  {difference.text}") for difference in comparison.differences)


def _aligned(table: Sequence[Sequence[str]]) -> Iterator[Line]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        yield Line("  " + "  ".join(map(str.ljust, row, widths)).rstrip())
