"""`physix.find_law`: what `physix discover` does, for a script or a notebook."""

import asyncio
import os
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from physix.errors import InputError
from physix.lab import pipeline
from physix.lab.finding import Finding
from physix.lab.measuring.reading import measure, open_files
from physix.lab.options import OPTIONS, Options, with_flags
from physix.lab.report.text import finding_lines
from physix.plots.report import check_outputs, report_body, save
from physix.selection.discovery import Discovery
from physix.tables.document import read_bytes

if TYPE_CHECKING:
    import pandas as pd

    Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    finding: Finding
    files: Sequence[Path] = ()
    """Those that were read, which no export may replace."""

    @property
    def law(self) -> Discovery:
        return self.finding.discovery

    def to_dict(self) -> dict[str, Any]:
        """The JSON of `physix discover --json`."""
        return self.finding.to_dict(with_flags)

    def export(self, folder: str | os.PathLike[str]) -> None:
        """The report, tables, figure, LaTeX, script and record."""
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
    for name in options.keys() - OPTIONS.keys():
        by_flag = {option.flag[2:].replace("-", "_"): key for key, option in OPTIONS.items()}
        close = get_close_matches(name, by_flag, n=1)
        advice = f" Did you mean '{by_flag[close[0]]}'?" if close else ""
        raise InputError(f"find_law has no option '{name}'.{advice}")
    asked = Options(**options)
    sources = list(source) if isinstance(source, list | tuple) else [source]
    files = [Path(each) for each in sources if isinstance(each, str | os.PathLike)]
    outputs = Path(plot) if plot else None, Path(export) if export else None
    check_outputs(files, *outputs)

    contents = [_content(each, number) for number, each in enumerate(sources, 1)]
    read = measure(open_files(contents, asked), asked)
    token = os.environ.get("PHYSIX_API_KEY") if base_url else None
    player = asked.player(base_url=base_url, token=token, use_saved_token=True)
    finding = _finished(pipeline.find_law(read, asked, player))
    save(finding, *outputs)
    return Result(finding, files)


def _content(source: Any, number: int) -> tuple[bytes, str]:
    if isinstance(source, str | os.PathLike):
        return read_bytes(Path(source)), Path(source).name
    if not hasattr(source, "to_csv"):
        raise InputError(f"Give a path or a DataFrame, not {type(source).__name__}.")
    return _as_csv(source).encode(), "The DataFrame" if number == 1 else f"DataFrame {number}"


def _as_csv(frame: "pd.DataFrame") -> str:
    """An index is a column if it has a name, or holds more than the numbers of the rows."""
    index = frame.index
    if index.dtype.kind == "m":
        frame = frame.set_axis(index.total_seconds()).rename_axis(f"{index.name or 'time'} (s)")
    elif index.dtype.kind in "fM" and not index.name:
        frame = frame.rename_axis("time")
    return str(frame.to_csv(index=any(frame.index.names)))


def _finished(work: Coroutine[Any, Any, Finding]) -> Finding:
    """In a thread, since a notebook's own event loop is running. An interrupt stops the work."""
    with closing(asyncio.new_event_loop()) as loop, ThreadPoolExecutor(1) as thread:
        task = loop.create_task(work)
        try:
            return thread.submit(loop.run_until_complete, task).result()
        finally:
            loop.call_soon_threadsafe(task.cancel)
