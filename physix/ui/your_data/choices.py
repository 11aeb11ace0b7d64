"""The controls that show the guess and let the visitor change it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gradio as gr

from physix.lab.measuring import Measurements, Selection
from physix.tables import Column, Format
from physix.ui.picker import Values
from physix.ui.your_data.desk import Desk
from physix.ui.your_data.views import FOLDED
from physix.wording import Remark

Change = Callable[[Desk, Values], Selection]

_AUTOMATIC = ""
_LAST_STRETCH = 0
_MOST_RUNS_LISTED = 500
_ENCODINGS = {
    "UTF-8": "utf-8", "UTF-16": "utf-16", "Western": "cp1252", "Western, Mac": "mac_roman",
    "Western, DOS": "cp850", "Central European": "cp1250", "Cyrillic": "cp1251", "Greek": "cp1253",
    "Turkish": "cp1254", "Japanese": "cp932", "Chinese, simplified": "gb18030",
    "Chinese, traditional": "big5", "Korean": "cp949",
}  # fmt: skip


class Choices:
    """Builds its components in place. They stay hidden until there is a file."""

    def __init__(self) -> None:
        with gr.Column(visible=False, min_width=0, elem_classes="px-choices") as self._area:
            self.sheet = _dropdown("Sheet")
            self.run = _dropdown("Run")
            self.time = _dropdown("Time")
            self.columns = _dropdown("Measured", multiselect=True)
            with gr.Row(elem_classes="px-window"):
                self.start = gr.Number(label="From", value=None, min_width=0, interactive=True)
                self.end = gr.Number(label="To", value=None, min_width=0, interactive=True)
            with gr.Row(elem_classes="px-window"):
                self.suggested = gr.Button("Use the suggested window", size="md", visible=False)
                self.whole = gr.Button("Use the whole run", size="md", visible=False)
            self.glitches = gr.Checkbox(label="Keep glitches", visible=False, interactive=True)
            self.check = _dropdown("Check the law on")
            with gr.Accordion("File format", open=False, elem_classes="px-fold") as self._format:
                self.decimal = _option(
                    "Decimal mark", {"Point: 1.5": "point", "Comma: 1,5": "comma"}
                )
                self.dates = _option("Dates", {"Day first": "dmy", "Month first": "mdy"})
                self.encoding = _option("Encoding", _ENCODINGS)
                self.interval = gr.Number(
                    label="Time between rows",
                    info="For a file with no time column.",
                    value=None,
                    interactive=True,
                )
        self.inputs = [
            self.sheet, self.run, self.time, self.columns, self.start, self.end, self.check,
            self.glitches, self.decimal, self.dates, self.encoding, self.interval,
        ]  # fmt: skip
        self.ends = [self.start, self.end]
        self.outputs = [*self.inputs, self.suggested, self.whole, self._area, self._format]

    def changes(self) -> list[tuple[list[Any], Change]]:
        """What each control does to the selection. A choice clears those that depended on it."""

        def afresh(desk: Desk, **chosen: Any) -> Selection:
            old = desk.selection
            return replace(Selection(old.time, sheet=old.sheet, interval=old.interval), **chosen)

        def columns(desk: Desk, values: Values) -> Selection:
            run = desk.measurements.run if desk.measurements else desk.selection.run
            chosen = tuple(map(str, values[self.columns] or ()))
            return replace(desk.selection, columns=chosen, run=run)

        def interval(desk: Desk, values: Values) -> Selection:
            step = values[self.interval] or None
            same = step == desk.selection.interval
            return desk.selection if same else afresh(desk, time=None, interval=step)

        def suggested(desk: Desk, _: Values) -> Selection:
            window = desk.measurements and desk.measurements.suggested
            ends = (window.start, window.end) if window else (None, None)
            return replace(desk.selection, start=ends[0], end=ends[1], whole=False)

        return [
            ([self.sheet.input], lambda _, v: Selection(sheet=v[self.sheet])),
            ([self.run.input], lambda desk, v: afresh(desk, run=v[self.run])),
            (
                [self.time.input],
                lambda desk, v: afresh(desk, time=v[self.time] or None, interval=None),
            ),
            ([self.columns.input], columns),
            ([self.start.blur, self.start.submit, self.end.blur, self.end.submit], self.window),
            ([self.suggested.click], suggested),
            (
                [self.whole.click],
                lambda desk, _: replace(desk.selection, start=None, end=None, whole=True),
            ),
            (
                [self.check.input],
                lambda desk, v: replace(desk.selection, check_run=v[self.check] or None),
            ),
            (
                [self.glitches.input],
                lambda desk, v: replace(desk.selection, keep_glitches=v[self.glitches]),
            ),
            (
                [self.decimal.input, self.dates.input, self.encoding.input],
                lambda desk, _: desk.selection,
            ),
            ([self.interval.blur, self.interval.submit], interval),
        ]

    def window(self, desk: Desk, values: Values) -> Selection:
        start, end = values[self.start], values[self.end]
        if (start, end) == _shown_window(desk):
            return desk.selection
        return replace(desk.selection, start=start, end=end, whole=start is None and end is None)

    def format(self, values: Values) -> Format:
        return Format(*(values[box] or None for box in (self.decimal, self.dates, self.encoding)))

    def show(self, desk: Desk) -> dict[Any, Any]:
        if not (desk.document and desk.table):
            return {self._area: gr.update(visible=False)}
        sheets, (start, end) = desk.document.sheets, _shown_window(desk)
        shown = {
            self._area: gr.update(visible=True),
            self.sheet: gr.update(
                choices=sheets, value=desk.table.sheet or None, visible=len(sheets) > 1
            ),
            self.start: start,
            self.end: end,
            self.decimal: desk.format.decimal or _AUTOMATIC,
            self.dates: desk.format.dates or _AUTOMATIC,
            self.encoding: desk.format.encoding or _AUTOMATIC,
            self.interval: desk.selection.interval,
        }
        if isinstance(desk.error, Remark) and FOLDED.keys() & desk.error.flags:
            shown[self._format] = gr.update(open=True)
        return shown | self._show_columns(desk) | self._show_runs(desk) | self._show_offers(desk)

    def _show_columns(self, desk: Desk) -> dict[Any, Any]:
        found, selection = desk.measurements, desk.selection
        columns = [c for c in (desk.table.columns if desk.table else ()) if c.levels is None]
        times = [_entry(column) for column in columns]
        time, chosen = selection.time, list(selection.columns)
        if found:
            time = str(found.series.time.position or "")
            chosen = [str(column.position) for column in found.columns.values()]
            columns = [column for column in columns if column in found.series.columns]
            times += [] if time else [("Worked out, as the note says", "")]
        return {
            self.time: gr.update(choices=times, value=time),
            self.columns: gr.update(choices=[_entry(column) for column in columns], value=chosen),
        }

    def _show_runs(self, desk: Desk) -> dict[Any, Any]:
        found = desk.measurements
        if not found:
            # A run or a check that was chosen may be the cause, and must stay within reach.
            chosen = {self.run: desk.selection.run, self.check: desk.selection.check_run}
            return {box: gr.update(visible=False) for box, value in chosen.items() if not value}
        listed = enumerate(found.runs[:_MOST_RUNS_LISTED], 1)
        runs = [(f"{number}: {series.label}", number) for number, series in listed]
        others = [(f"Run {label}", number) for label, number in runs if number != found.run]
        return {
            self.run: gr.update(choices=runs, value=found.run, visible=len(runs) > 1),
            self.check: gr.update(
                choices=[("The last fifth of this run", _LAST_STRETCH), *others],
                value=desk.selection.check_run or _LAST_STRETCH,
                visible=bool(others),
            ),
        }

    def _show_offers(self, desk: Desk) -> dict[Any, Any]:
        found, keep = desk.measurements, desk.selection.keep_glitches
        cut = not found or _is_cut(found)
        return {
            self.glitches: gr.update(
                value=keep, visible=keep or bool(found and len(found.glitches))
            ),
            self.suggested: gr.update(
                visible=bool(found and found.suggested not in (None, found.window))
            ),
            self.whole: gr.update(
                visible=cut and (bool(found) or not desk.selection.leaves_window_open)
            ),
        }


def _is_cut(found: Measurements) -> bool:
    """Whether the window leaves out an end of the run. A glitch skipped there does not count."""
    reached = (found.window.start, found.window.end, *found.glitches)
    return any(end not in reached for end in found.recording.t[[0, -1]])


def _shown_window(desk: Desk) -> tuple[float | None, float | None]:
    if not desk.measurements:
        return desk.selection.start, desk.selection.end
    window = desk.measurements.window
    # Enough digits for Unix time in milliseconds, and too few for 0.30000000000000004.
    return float(f"{window.start:.14g}"), float(f"{window.end:.14g}")


def _entry(column: Column) -> tuple[str, str]:
    return f"{column.position}: {column.name[:60]}", str(column.position)


def _dropdown(label: str, **options: Any) -> gr.Dropdown:
    return gr.Dropdown([], label=label, interactive=True, min_width=0, **options)


def _option(label: str, choices: dict[str, str]) -> gr.Dropdown:
    listed = [("As the file shows", _AUTOMATIC), *choices.items()]
    return gr.Dropdown(listed, value=_AUTOMATIC, label=label, interactive=True, filterable=False)
