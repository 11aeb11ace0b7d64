"""The controls that show how a file was read, and let the visitor change it."""

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import gradio as gr

from physix.errors import InputError
from physix.lab.cuts import cuts_to_try
from physix.lab.measuring.measurements import Measurements
from physix.lab.options import FORMAT, OPTIONS, Options
from physix.numerics.fitting.knowledge import ALL
from physix.tables.table import Column
from physix.ui.loaded_files import LoadedFiles
from physix.ui.sessions import Updates
from physix.ui.site import Values, html
from physix.ui.views import concerns

_AUTOMATIC = ""
_USUAL_CHECK = 0
_MOST_RUNS_LISTED = 500
_ENCODINGS = {
    "UTF-8": "utf-8", "UTF-16": "utf-16", "Western": "cp1252", "Western, Mac": "mac_roman",
    "Western, DOS": "cp850", "Central European": "cp1250", "Cyrillic": "cp1251",
    "Cyrillic, DOS": "cp866", "Greek": "cp1253", "Turkish": "cp1254", "Japanese": "cp932",
    "Chinese, simplified": "gb18030", "Chinese, traditional": "big5", "Korean": "cp949",
}  # fmt: skip


class FileOptions:
    """Builds its components in place, but for `uncertainties`. They show once there is a file.

    A control holds a guess until the visitor changes it. Its events cannot tell which, since a
    dropdown reports input whenever it is left. So each request carries what the page was last
    shown, and a value counts as chosen only if it differs from that and from what is on its way.
    """

    def __init__(self) -> None:
        with gr.Column(visible=False, min_width=0, elem_classes="px-choices") as self._area:
            self.sheet = _dropdown("Sheet")
            self.run = _dropdown("Run")
            self.together = _dropdown("Together with", multiselect=True)
            self.time = _dropdown("Time")
            self.columns = _dropdown("Measured", multiselect=True)
            self.drives = _dropdown(
                "Inputs", multiselect=True, info="What drives the system, like a heater's power."
            )
            with gr.Row(elem_classes="px-window"):
                self.start = _box("start", min_width=0, elem_id="window-start")
                self.end = _box("end", min_width=0, elem_id="window-end")
            self.refusal = html()
            with gr.Row(elem_classes="px-window"):
                self.suggested = gr.Button("Use the suggested window", size="md", visible=False)
                self.whole = gr.Button("Use the whole run", size="md", visible=False)
            self.check = _dropdown("Check the law on")
            with gr.Accordion(FORMAT, open=False, elem_classes="px-fold") as self._format:
                self._add_format()
        self.uncertainties = _dropdown(
            OPTIONS["uncertainties"].label,
            info="A column for each measured one.",
            multiselect=True,
            render=False,
        )
        self._as_shown = gr.Textbox(visible="hidden")

        formats = [self.decimal, self.dates, self.encoding]
        singles: list[Any] = [self.sheet, self.run, self.time, self.check, *formats]
        lists: list[Any] = [self.together, self.columns, self.drives, self.uncertainties]
        numbers: list[Any] = [self.start, self.end, self.interval, self.units]
        self._controls = [*singles, *lists, *numbers]
        self.inputs = [*self._controls, self._as_shown]
        self.triggers = [
            *(box.input for box in (*singles, *lists)),
            # A list reports no input when it is cleared, or shortened with Backspace.
            *(box.blur for box in [*lists, *numbers]),
            *(box.submit for box in numbers),
        ]

    def _add_format(self) -> None:
        self.decimal = _option("decimal", {"Point: 1.5": "point", "Comma: 1,5": "comma"})
        self.dates = _option("dates", {"Day first": "dmy", "Month first": "mdy"})
        self.encoding = _option("encoding", _ENCODINGS)
        interval = OPTIONS["interval"]
        self.interval = _box("interval", info=interval.help, placeholder=interval.example)
        units = OPTIONS["units"]
        self.units = _box("units", info=units.help, placeholder=units.example)

    def chosen(self, loaded: LoadedFiles, values: Values) -> Options:
        """The options, with what the visitor has changed. A choice clears those that hung on it."""
        new = self._changed(loaded, values)
        boxes = {"decimal": self.decimal, "dates": self.dates, "encoding": self.encoding}
        format = {name: new.get(box, getattr(loaded.options, name)) for name, box in boxes.items()}
        if self.sheet in new:
            return Options(sheet=new[self.sheet], **format)
        # A position means a column of the sheet on show, and of no other.
        kept = {"sheet": loaded.sheet, "units": new.get(self.units, loaded.options.units), **format}
        if self.time in new:
            return Options(time=new[self.time], **kept)
        selection = replace(loaded.options, **format)
        if self.interval in new:
            selection = Options(interval=new[self.interval] or None, **kept)
        if new.keys() & {self.run, self.together}:
            selection = self._with_runs(selection, values, also=self.run not in new)
        if new.keys() & {self.columns, self.drives, self.uncertainties} and values[self.columns]:
            selection = replace(self._with_columns(selection, values, new), sheet=loaded.sheet)
        if new.keys() & {self.start, self.end}:
            selection = self._with_window(selection, loaded, values, new)
        if self.check in new:
            selection = replace(selection, check_run=new[self.check] or None)
        if self.units in new:
            selection = replace(selection, units=new[self.units])
        return selection

    def check_complete(self, loaded: LoadedFiles, values: Values) -> None:
        """An empty list is on its way to another choice, so it changes nothing until it is used."""
        if not self._changed(loaded, values).get(self.columns, True):
            raise InputError("Choose at least one column under “Measured”.")

    def _changed(self, loaded: LoadedFiles, values: Values) -> Values:
        if not values[self._as_shown]:
            return {}
        then, now = json.loads(values[self._as_shown]), self.held(loaded)
        return {
            box: values[box]
            for box in self._controls
            if values[box] not in (then[box.label], now[box])
        }

    def _with_runs(self, selection: Options, values: Values, also: bool) -> Options:
        run = values[self.run]
        if also:
            return replace(selection, run=",".join(map(str, [run, *values[self.together]])))
        check = None if selection.check_run == run else selection.check_run
        return replace(selection, run=run, check_run=check, start=None, end=None, whole=False)

    def _with_window(
        self, selection: Options, loaded: LoadedFiles, values: Values, new: Values
    ) -> Options:
        ends = {self.start: selection.start, self.end: selection.end}
        # The end that shows is that of the first run, and would cut a longer one short.
        several = loaded.measurements and loaded.measurements.further
        start, end = (
            old if several and box not in new else values[box] for box, old in ends.items()
        )
        selection = replace(selection, start=start, end=end, whole=False)
        return replace(selection, whole=selection.leaves_window_open)

    def _with_columns(self, selection: Options, values: Values, new: Values) -> Options:
        """A column that is given a part gives up the one that it had."""
        boxes = self.columns, self.drives, self.uncertainties
        taken = {position for box in boxes for position in new.get(box) or ()}
        columns, inputs, uncertainties = (
            tuple(str(at) for at in values[box] or () if box in new or at not in taken)
            for box in boxes
        )
        if self.columns in new and self.uncertainties not in new:
            # They go by order, so they stay only while their columns do.
            uncertainties = uncertainties if columns == selection.columns else ()
        unsaid = not inputs and self.drives not in new and selection.inputs is None
        return replace(
            selection,
            columns=columns,
            inputs=None if unsaid else inputs,
            uncertainties=uncertainties,
        )

    def show(self, loaded: LoadedFiles, untouched: Values) -> Updates:
        """`untouched` are the controls that still hold what the last reading put there."""
        shown = self._updates(loaded)
        as_shown = json.dumps({box.label: shown[box]["value"] for box in self._controls})
        # The visitor may have gone on from one end of the window to type in the other.
        for box in (self.start, self.end):
            if box in untouched and untouched[box] == shown[box]["value"]:
                del shown[box]["value"]
        return shown | {self._as_shown: as_shown, self._area: gr.update(visible=True)}

    def held(self, loaded: LoadedFiles) -> Values:
        """The value that each control has for this reading."""
        shown = self._updates(loaded)
        return {box: shown[box]["value"] for box in self._controls}

    def _updates(self, loaded: LoadedFiles) -> dict[Any, Any]:
        parts = self._show_format, self._show_runs, self._show_columns, self._show_window
        return {box: update for part in parts for box, update in part(loaded).items()}

    def _show_format(self, loaded: LoadedFiles) -> dict[Any, Any]:
        sheets = [(name, name) for name in (loaded.document.sheets if loaded.document else ())]
        alike = [("All that are laid out alike", _AUTOMATIC)]
        shown = {
            self.sheet: _listing(alike + sheets, loaded.sheet or _AUTOMATIC, len(sheets) > 1),
            self.decimal: gr.update(value=loaded.options.decimal or _AUTOMATIC),
            self.dates: gr.update(value=loaded.options.dates or _AUTOMATIC),
            self.encoding: gr.update(value=loaded.options.encoding or _AUTOMATIC),
            self.interval: gr.update(value=_as_text(loaded.options.interval)),
            self.units: gr.update(value="; ".join(loaded.options.units)),
        }
        opened = loaded.error and concerns(loaded.error, FORMAT)
        return shown | ({self._format: gr.update(open=True)} if opened else {})

    def _show_runs(self, loaded: LoadedFiles) -> dict[Any, Any]:
        selection, found = loaded.options, loaded.measurements
        listed = enumerate(loaded.runs[:_MOST_RUNS_LISTED], 1)
        runs = [(f"{number}: {series.label}", number) for number, series in listed]
        every = selection.takes_all_runs or (selection.run is None and len(loaded.files) > 1)
        first, *further = selection.run_numbers or [found.run if found else 1]
        others = [run for run in runs if every or run[1] != first]
        like = len(found.like_columns) if found and len(runs) == 1 else 0
        count = f"{like + 1} like columns" if like else len(loaded.runs)
        whole = [(f"All {count}, with one law", ALL)]
        usual = "The last of these runs" if every or further else "The last fifth of this run"
        checks = [(usual, _USUAL_CHECK), *((f"Run {label}", number) for label, number in others)]
        # A run or a check that was chosen may be the cause of an error, and must stay in reach.
        several = len(runs) > 1 or bool(selection.run or selection.check_run)
        return {
            self.run: _listing(whole + runs, ALL if every else first, several or bool(like)),
            self.together: _listing(others, further, len(runs) > 2 and not every),
            self.check: _listing(checks, selection.check_run or _USUAL_CHECK, several),
        }

    def _show_columns(self, loaded: LoadedFiles) -> dict[Any, Any]:
        found, selection, series = loaded.measurements, loaded.options, loaded.series
        every = loaded.table.columns if loaded.table else ()
        times, columns = _entries(every), _entries(series.columns if series else every)
        time = str(series.time.position or "") if series else selection.time
        if time == "":
            times.append(("Worked out, as the note says", ""))
        parts: list[Iterable[str]] = [
            selection.columns, selection.inputs or (), selection.uncertainties,
        ]  # fmt: skip
        if found:
            roles = found.columns, found.inputs, found.uncertainties
            parts = [[str(column.position) for column in role.values()] for role in roles]
        measured, inputs, uncertainties = map(list, parts)
        return {
            self.time: _listing(times, time, bool(times)),
            self.columns: _listing(columns, measured, bool(columns)),
            self.drives: _listing(columns, inputs, len(columns) > 1),
            self.uncertainties: _listing(columns, uncertainties, len(columns) > 1),
        }

    def _show_window(self, loaded: LoadedFiles) -> dict[Any, Any]:
        found, selection = loaded.measurements, loaded.options
        start, end = selection.start, selection.end
        if found:
            start = found.window.start if start is None else start
            end = found.window.end if end is None else end
        cut = not selection.leaves_window_open and not selection.whole
        return {
            self.start: gr.update(value=_as_text(start), visible=bool(loaded.table)),
            self.end: gr.update(value=_as_text(end), visible=bool(loaded.table)),
            self.refusal: "",
            self.suggested: gr.update(
                visible=bool(found and found.suggested not in (None, found.window))
            ),
            self.whole: gr.update(visible=_may_be_cut(found, selection) if found else cut),
        }


def _may_be_cut(found: Measurements, selection: Options) -> bool:
    if selection.leaves_window_open:
        return not found.is_driven and bool(cuts_to_try(found.only([0]), may_repeat=True))
    return (found.window.start, found.window.end) != tuple(found.recording.t[[0, -1]])


def _as_text(number: float | str | None) -> str:
    if isinstance(number, str):
        return number
    # Enough digits for Unix time in milliseconds, and too few for 0.30000000000000004.
    return "" if number is None else f"{number:.14g}"


def _box(name: str, **options: Any) -> gr.Textbox:
    """For numbers too: a browser's number box drops a decimal comma, and makes 105 of 10,5."""
    return gr.Textbox("", label=OPTIONS[name].label, max_lines=1, interactive=True, **options)


def _entries(columns: Iterable[Column]) -> list[tuple[str, str]]:
    return [(f"{c.position}: {c.name[:60]}", str(c.position)) for c in columns if c.levels is None]


def _listing(choices: list[Any], value: object, visible: bool) -> dict[str, Any]:
    return gr.update(choices=choices, value=value, visible=visible)


def _dropdown(label: str, **options: Any) -> gr.Dropdown:
    return gr.Dropdown([], label=label, visible=False, interactive=True, min_width=150, **options)


def _option(name: str, choices: dict[str, str]) -> gr.Dropdown:
    listed = [("As the file shows", _AUTOMATIC), *choices.items()]
    return gr.Dropdown(
        listed, value=_AUTOMATIC, label=OPTIONS[name].label, interactive=True, filterable=False
    )
