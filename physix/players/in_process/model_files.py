"""A model's files: from a folder, from the Hub's cache, or downloaded into it."""

import time
from pathlib import Path
from typing import Any

from huggingface_hub import (
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.errors import HfHubHTTPError
from tqdm import tqdm

from physix.errors import PlayerError
from physix.players.in_process.backend import Report

_DOWNLOADING = "Downloading the model, which happens once"
# The Hub limits anonymous requests by address, and Spaces share their addresses.
_PAUSES_S = (1, 2, 4, 8, 16, 30)
# The small files come first, and reporting their sizes would make the figure fall.
_MIN_REPORTED_BYTES = 10e6


def on_disk(model: str, name: str) -> Path | None:
    """The path of a model's file, or None if not downloaded. `model` is a folder or a Hub id."""
    if Path(model).is_dir():
        return Path(model, name)
    cached = try_to_load_from_cache(model, name)
    return Path(cached) if isinstance(cached, str) else None


def fetch(model: str, name: str, report: Report) -> Path:
    try:
        return on_disk(model, name) or _download(model, name, report)
    except Exception as error:  # The Hub's client raises those of several libraries.
        raise PlayerError(f"{model} cannot be downloaded from the Hugging Face Hub") from error


def _download(model: str, name: str, report: Report) -> Path:
    report(_DOWNLOADING)
    progress = _progress_bar(report)

    def attempt() -> Path:
        # This fails at once where the Hub cannot be reached. The download would retry for 25 s.
        get_hf_file_metadata(hf_hub_url(model, name), token=False, timeout=5)
        return Path(hf_hub_download(model, name, token=False, tqdm_class=progress))

    for pause_s in _PAUSES_S:
        try:
            return attempt()
        except HfHubHTTPError as error:
            status = error.response.status_code
            is_busy = status == 429 or status >= 500
            if not is_busy:
                raise
        report(f"The Hugging Face Hub is busy. Trying again in {pause_s} s")
        time.sleep(pause_s)
    return attempt()


def _progress_bar(report: Report) -> type[Any]:
    """A tqdm class that draws nothing, and reports the furthest that any of its bars has come.

    Xet, the Hub's storage client, opens two bars for one file, and each retry opens another.
    """
    furthest = 0.0

    class Progress(tqdm):
        def __init__(self, *_: Any, **options: Any) -> None:
            super().__init__(
                total=options.get("total"), initial=options.get("initial", 0), disable=True
            )

        def update(self, n: float | None = 1) -> None:
            nonlocal furthest
            self.n += n or 0
            furthest = max(furthest, self.n)
            total = self.total or 0
            if total >= _MIN_REPORTED_BYTES:
                report(f"{_DOWNLOADING}: {min(furthest, total) / 1e6:.0f} of {total / 1e6:.0f} MB")

    return Progress
