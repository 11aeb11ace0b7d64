"""The controls that show how a file was read, and let the visitor change it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import gradio as gr

from physix.errors import InputError
from physix.lab.cuts import cuts_to_try
from physix.lab.discover_options import FORMAT, OPTIONS, Options
from physix.lab.measuring.measurements import Measurements
from physix.numerics.fitting.knowledge import ALL
from physix.tables.table import Column
from physix.ui.loaded_files import LoadedFiles
from physix.ui.sessions import Updates
from physix.ui.views.notes import related_labels
from physix.ui.wiring import Values, html

# The values of the entries that leave a choice to PhysiX.
_AUTOMATIC = ""
_USUAL_CHECK = 0

_MAX_RUNS_LISTED = 500
_ENCODINGS = {
    "UTF-8": "utf-8", "UTF-16": "utf-16", "Western": "cp1252", "Western, Mac": "mac_roman",
    "Western, DOS": "cp850", "Central European": "cp1250", "Cyrillic": "cp1251",
    "Cyrillic, DOS": "cp866", "Greek": "cp1253", "Turkish": "cp1254", "Japanese": "cp932",
    "Chinese, simplified": "gb18030", "Chinese, traditional": "big5", "Korean": "cp949",
}  # fmt: skip


class FileOptions:
    """`show` turns a reading into updates for the controls, and `chosen` their values into options.

    Making one places its components, except `uncertainties`. They are hidden until there is a file.

    A control holds a guess until the visitor changes it. Its events cannot tell the two apart,
    since a dropdown reports input whenever it loses the focus. So a hidden box carries the values
    that the page was last sent. A value counts as chosen only if it differs from those, and from
    those of the latest reading, which may not have reached the page yet.
    """

    def __init__(self) -> None:
        with gr.Column(visible=False, min_width=0, elem_classes="px-choices") as self._area:
            self.sheet = _dropdown("Sheet")
            self.run = _dropdown("Run")
            self.together = _dropdown("Together with", multiselect=True)
            self.time = _dropdown("Time")
            self.columns = _dropdown("Measured", multiselect=True)
            self.input_columns = _dropdown(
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
        dropdowns: list[Any] = [self.sheet, self.run, self.time, self.check, *formats]
        multiselects = [self.together, self.columns, self.input_columns, self.uncertainties]
        texts: list[Any] = [self.start, self.end, self.interval, self.units]
        self._controls = dropdowns + multiselects + texts
        self.inputs = [*self._controls, self._as_shown]
        self.triggers = [
            *(box.input for box in dropdowns + multiselects),
            # A multiselect reports no input when it is cleared, or shortened with Backspace.
            *(box.blur for box in multiselects + texts),
            *(box.submit for box in texts),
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
        """The options with the visitor's changes. A change clears the choices that depend on it."""
        changed = self._changed(loaded, values)
        previous = loaded.options
        formats = {
            "decimal": changed.get(self.decimal, previous.decimal),
            "dates": changed.get(self.dates, previous.dates),
            "encoding": changed.get(self.encoding, previous.encoding),
        }
        if self.sheet in changed:
            return Options(sheet=changed[self.sheet], **formats)
        # The sheet is kept, since a position means a column of the sheet on show and of no other.
        kept = {"sheet": loaded.sheet, "units": changed.get(self.units, previous.units), **formats}
        if self.time in changed:
            return Options(time=changed[self.time], **kept)

        options = replace(previous, **formats)
        if self.interval in changed:
            options = Options(interval=changed[self.interval] or None, **kept)
        if self.run in changed:
            options = _with_run(options, values[self.run])
        elif self.together in changed:
            runs = [values[self.run], *values[self.together]]
            options = replace(options, run=",".join(str(run) for run in runs))
        if any(box in changed for box in self._column_boxes) and values[self.columns]:
            options = self._with_columns(options, values, changed)
            options = replace(options, sheet=loaded.sheet)
        if self.start in changed or self.end in changed:
            options = self._with_window(options, loaded, values, changed)
        if self.check in changed:
            options = replace(options, check_run=changed[self.check] or None)
        if self.units in changed:
            options = replace(options, units=changed[self.units])
        return options

    def check_complete(self, loaded: LoadedFiles, values: Values) -> None:
        """Refuse an emptied list of columns. `chosen` ignores one, as a step towards a choice."""
        changed = self._changed(loaded, values)
        if self.columns in changed and not changed[self.columns]:
            raise InputError("Choose at least one column under “Measured”.")

    @property
    def _column_boxes(self) -> list[gr.Dropdown]:
        return [self.columns, self.input_columns, self.uncertainties]

    def _changed(self, loaded: LoadedFiles, values: Values) -> Values:
        """The controls that the visitor has changed, with their values."""
        if not values[self._as_shown]:
            return {}
        as_shown = json.loads(values[self._as_shown])
        as_read = self.values_for(loaded)
        return {
            box: values[box]
            for box in self._controls
            if values[box] not in (as_shown[box.label], as_read[box])
        }

    def _with_window(
        self, options: Options, loaded: LoadedFiles, values: Values, changed: Values
    ) -> Options:
        start = values[self.start]
        end = values[self.end]
        if loaded.measurements and loaded.measurements.further_runs:
            # The boxes show the ends of the first run, which would cut a longer run short.
            start = changed.get(self.start, options.start)
            end = changed.get(self.end, options.end)
        options = replace(options, start=start, end=end, whole=False)
        return replace(options, whole=options.leaves_window_open)

    def _with_columns(self, options: Options, values: Values, changed: Values) -> Options:
        """A column that is given a new role loses the one that it had."""
        reassigned: set[str] = set()
        for box in self._column_boxes:
            reassigned.update(changed.get(box) or ())

        def positions(box: gr.Dropdown) -> tuple[str, ...]:
            listed = values[box] or ()
            if box not in changed:
                listed = [position for position in listed if position not in reassigned]
            return tuple(str(position) for position in listed)

        columns = positions(self.columns)
        inputs = positions(self.input_columns)
        uncertainties = positions(self.uncertainties)
        # Uncertainties are matched to columns by order, so they stay only while their columns do.
        has_new_columns = self.columns in changed and columns != options.columns
        if has_new_columns and self.uncertainties not in changed:
            uncertainties = ()
        # None leaves the inputs to be guessed, and an empty tuple says that there are none.
        guess_inputs = not inputs and self.input_columns not in changed and options.inputs is None
        return replace(
            options,
            columns=columns,
            inputs=None if guess_inputs else inputs,
            uncertainties=uncertainties,
        )

    def show(self, loaded: LoadedFiles, untouched: Values) -> Updates:
        """Updates that show `loaded`. `untouched` has the controls that the visitor left alone."""
        shown = self._updates(loaded)
        as_shown = json.dumps({box.label: shown[box]["value"] for box in self._controls})
        # An end that is the same as before is not sent, since the visitor may be typing in its box.
        for box in (self.start, self.end):
            if box in untouched and untouched[box] == shown[box]["value"]:
                del shown[box]["value"]
        return shown | {self._as_shown: as_shown, self._area: gr.update(visible=True)}

    def values_for(self, loaded: LoadedFiles) -> Values:
        """The value that each control has for this reading."""
        shown = self._updates(loaded)
        return {box: shown[box]["value"] for box in self._controls}

    def _updates(self, loaded: LoadedFiles) -> dict[Any, Any]:
        return {
            **self._show_format(loaded),
            **self._show_runs(loaded),
            **self._show_columns(loaded),
            **self._show_window(loaded),
        }

    def _show_format(self, loaded: LoadedFiles) -> dict[Any, Any]:
        options = loaded.options
        sheets = loaded.document.sheets if loaded.document else ()
        entries = [("All that are laid out alike", _AUTOMATIC), *((name, name) for name in sheets)]
        updates: dict[Any, Any] = {
            self.sheet: _listing(entries, loaded.sheet or _AUTOMATIC, visible=len(sheets) > 1),
            self.decimal: gr.update(value=options.decimal or _AUTOMATIC),
            self.dates: gr.update(value=options.dates or _AUTOMATIC),
            self.encoding: gr.update(value=options.encoding or _AUTOMATIC),
            self.interval: gr.update(value=_as_text(options.interval)),
            self.units: gr.update(value="; ".join(options.units)),
        }
        if loaded.error and related_labels(loaded.error, FORMAT):
            updates[self._format] = gr.update(open=True)
        return updates

    def _show_runs(self, loaded: LoadedFiles) -> dict[Any, Any]:
        options = loaded.options
        measurements = loaded.measurements
        numbered = enumerate(loaded.runs[:_MAX_RUNS_LISTED], start=1)
        runs = [(f"{number}: {run.label}", number) for number, run in numbered]
        takes_all = options.takes_all_runs or (options.run is None and len(loaded.files) > 1)
        default_run = measurements.run if measurements else 1
        first, *further = options.run_numbers or [default_run]
        other_runs = [(label, number) for label, number in runs if takes_all or number != first]

        # In a file with one run, columns like the measured one can be taken as further runs.
        like_columns = len(measurements.like_columns) if measurements and len(runs) == 1 else 0
        count = f"{like_columns + 1} like columns" if like_columns else len(loaded.runs)
        run_entries = [(f"All {count}, with one law", ALL), *runs]

        usual = "The last of these runs" if takes_all or further else "The last fifth of this run"
        check_entries = [(usual, _USUAL_CHECK)]
        check_entries += [(f"Run {label}", number) for label, number in other_runs]

        # A run or a check that was chosen may be the cause of an error, and must stay in reach.
        has_choice = len(runs) > 1 or bool(options.run or options.check_run)
        shown_run = ALL if takes_all else first
        shown_check = options.check_run or _USUAL_CHECK
        return {
            self.run: _listing(run_entries, shown_run, visible=has_choice or like_columns > 0),
            self.together: _listing(other_runs, further, visible=len(runs) > 2 and not takes_all),
            self.check: _listing(check_entries, shown_check, visible=has_choice),
        }

    def _show_columns(self, loaded: LoadedFiles) -> dict[Any, Any]:
        options = loaded.options
        series = loaded.series
        table_columns = loaded.table.columns if loaded.table else ()
        times = _entries(table_columns)
        columns = _entries(series.columns if series else table_columns)
        time = str(series.time.position or "") if series else options.time
        if time == "":  # The time is none of the file's columns.
            times.append(("Worked out, as the note says", ""))

        if loaded.measurements:
            measured = _positions(loaded.measurements.columns)
            inputs = _positions(loaded.measurements.inputs)
            uncertainties = _positions(loaded.measurements.uncertainties)
        else:
            measured = list(options.columns)
            inputs = list(options.inputs or ())
            uncertainties = list(options.uncertainties)
        return {
            self.time: _listing(times, time, visible=bool(times)),
            self.columns: _listing(columns, measured, visible=bool(columns)),
            self.input_columns: _listing(columns, inputs, visible=len(columns) > 1),
            self.uncertainties: _listing(columns, uncertainties, visible=len(columns) > 1),
        }

    def _show_window(self, loaded: LoadedFiles) -> dict[Any, Any]:
        options = loaded.options
        measurements = loaded.measurements
        start = options.start
        end = options.end
        if measurements:
            if start is None:
                start = measurements.window.start
            if end is None:
                end = measurements.window.end
            offers_suggested = measurements.suggested not in (None, measurements.window)
            offers_whole = _may_be_cut(measurements, options)
        else:
            offers_suggested = False
            offers_whole = not options.leaves_window_open and not options.whole
        return {
            self.start: gr.update(value=_as_text(start), visible=bool(loaded.table)),
            self.end: gr.update(value=_as_text(end), visible=bool(loaded.table)),
            self.refusal: "",
            self.suggested: gr.update(visible=offers_suggested),
            self.whole: gr.update(visible=offers_whole),
        }


def _with_run(options: Options, run: Any) -> Options:
    """The window is cleared, and so is a check on the run that is now fitted."""
    check_run = None if options.check_run == run else options.check_run
    return replace(options, run=run, check_run=check_run, start=None, end=None, whole=False)


def _may_be_cut(measurements: Measurements, options: Options) -> bool:
    """Whether the window leaves out part of the run, or the search may choose one that does."""
    if not options.leaves_window_open:
        window = measurements.window
        t = measurements.recording.t
        return (window.start, window.end) != (t[0], t[-1])
    if measurements.is_driven:
        return False
    return bool(cuts_to_try(measurements.only([0]), may_repeat=True))


def _positions(columns: Mapping[str, Column]) -> list[str]:
    return [str(column.position) for column in columns.values()]


def _as_text(number: float | str | None) -> str:
    if isinstance(number, str):
        return number
    # Enough digits for Unix time in milliseconds, and too few for 0.30000000000000004.
    return "" if number is None else f"{number:.14g}"


def _box(name: str, **options: Any) -> gr.Textbox:
    """A text box, even for a number: a browser's number box would read 10,5 as 105."""
    return gr.Textbox("", label=OPTIONS[name].label, max_lines=1, interactive=True, **options)


def _entries(columns: Iterable[Column]) -> list[tuple[str, str]]:
    """The label and value of a dropdown's entry for each column of numbers."""
    return [
        (f"{column.position}: {column.name[:60]}", str(column.position))
        for column in columns
        if column.levels is None
    ]


def _listing(choices: list[Any], value: object, visible: bool) -> dict[str, Any]:
    return gr.update(choices=choices, value=value, visible=visible)


def _dropdown(label: str, **options: Any) -> gr.Dropdown:
    return gr.Dropdown([], label=label, visible=False, interactive=True, min_width=150, **options)


def _option(name: str, choices: dict[str, str]) -> gr.Dropdown:
    listed = [("As the file shows", _AUTOMATIC), *choices.items()]
    return gr.Dropdown(
        listed, value=_AUTOMATIC, label=OPTIONS[name].label, interactive=True, filterable=False
    )
