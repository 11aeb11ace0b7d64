"""`physix.find_law`: what the command `physix discover` does, for a script or a notebook.

A DataFrame is written out as CSV and read like any file, so both get the same guesses and notes.
"""

import asyncio
import os
from collections.abc import Coroutine, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from physix.errors import InputError
from physix.lab import pipeline
from physix.lab.discover_options import OPTIONS, Options, with_flags
from physix.lab.finding import Finding
from physix.lab.measuring.reading import measure, open_files
from physix.lab.report.text import finding_lines
from physix.plots.report import check_outputs, report_body, save
from physix.selection.discovery import Discovery
from physix.tables.document import read_bytes

if TYPE_CHECKING:
    import pandas as pd

    Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A finding that prints as the command's report, and shows as HTML in a notebook."""

    finding: Finding
    files: Sequence[Path] = ()
    """The files that were read, which no export may replace."""

    @property
    def law(self) -> Discovery:
        return self.finding.discovery

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `physix discover --json`."""
        return self.finding.to_dict(with_flags)

    def export(self, folder: str | os.PathLike[str]) -> None:
        """Writes the report, tables, figure, LaTeX, script and record into the folder."""
        check_outputs(self.files, None, Path(folder))
        save(self.finding, None, Path(folder))

    def __repr__(self) -> str:
        return "\n".join(line.text for line in finding_lines(self.finding)).strip()

    def _repr_html_(self) -> str:
        return report_body(self.finding)


def find_law(
    source: "Source | Sequence[Source]",
    *,
    plot: str | os.PathLike[str] | None = None,
    export: str | os.PathLike[str] | None = None,
    base_url: str | None = None,
    **options: Any,
) -> Result:
    """The law behind a file or a DataFrame, or your own `equation` fitted to it.

    A list of them are runs of one system. The options are those of `physix discover`, with `_` for
    `-`, and `start` and `end` for the window. Raises `InputError` if they do not suit the data.
    """
    _check_option_names(options)
    asked = Options(**options)
    sources = list(source) if isinstance(source, list | tuple) else [source]
    files = [Path(each) for each in sources if isinstance(each, str | os.PathLike)]
    plot_path = Path(plot) if plot else None
    export_folder = Path(export) if export else None
    check_outputs(files, plot_path, export_folder)

    contents = [_content_and_name(each, number) for number, each in enumerate(sources, 1)]
    measurements = measure(open_files(contents, asked), asked)
    token = os.environ.get("PHYSIX_API_KEY") if base_url else None
    player = asked.player(base_url=base_url, token=token, use_saved_token=True)
    finding = _run_in_thread(pipeline.find_law(measurements, asked, player))
    save(finding, plot_path, export_folder)
    return Result(finding, files)


def _check_option_names(names: Iterable[str]) -> None:
    """A wrong name is compared with the command's flags, so that `unit` suggests `units`."""
    name_by_flag = {
        option.flag.removeprefix("--").replace("-", "_"): option.name for option in OPTIONS.values()
    }
    for name in names:
        if name not in OPTIONS:
            close = get_close_matches(name, name_by_flag, n=1)
            advice = f" Did you mean '{name_by_flag[close[0]]}'?" if close else ""
            raise InputError(f"find_law has no option '{name}'.{advice}")


def _content_and_name(source: Any, number: int) -> tuple[bytes, str]:
    """`number` is the source's place in the list, from 1."""
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return read_bytes(path), path.name
    # By its method, since pandas need not be installed.
    if not hasattr(source, "to_csv"):
        raise InputError(f"Give a path or a DataFrame, not {type(source).__name__}.")
    name = "The DataFrame" if number == 1 else f"DataFrame {number}"
    return _as_csv(source).encode(), name


def _as_csv(frame: "pd.DataFrame") -> str:
    """The index becomes a column if it has a name, or holds durations, dates or floats."""
    index = frame.index
    holds_durations = index.dtype.kind == "m"
    holds_floats_or_dates = index.dtype.kind in ("f", "M")
    if holds_durations:
        frame = frame.set_axis(index.total_seconds()).rename_axis(f"{index.name or 'time'} (s)")
    elif holds_floats_or_dates and not index.name:
        frame = frame.rename_axis("time")
    return str(frame.to_csv(index=any(frame.index.names)))


def _run_in_thread(work: Coroutine[Any, Any, Finding]) -> Finding:
    """Waits for `work`, and cancels it on an interrupt.

    `asyncio.run` would fail in a notebook, whose own event loop is already running in this thread.
    """
    with closing(asyncio.new_event_loop()) as loop, ThreadPoolExecutor(1) as thread:
        task = loop.create_task(work)
        try:
            return thread.submit(loop.run_until_complete, task).result()
        finally:
            loop.call_soon_threadsafe(task.cancel)
