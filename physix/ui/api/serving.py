"""What every endpoint needs: an entry on the API page, a place to run, and a caller who waits."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.utils import get_upload_folder

from physix.errors import InputError
from physix.tables.document import read_bytes
from physix.tables.sheet import MAX_BYTES, check_bytes
from physix.ui.gradio_patches import cancel_once_abandoned, describe_arguments
from physix.ui.quotas import caller_of
from physix.ui.site import Site
from physix.wording import sentence

Json = dict[str, Any]


def expose(endpoint: Callable[..., Any]) -> None:
    """Put `endpoint` on the API page, under its own name and with its docstring's `Args`."""
    dependency = gr.api(endpoint, api_name=endpoint.__name__, concurrency_limit=None)
    describe_arguments(dependency, endpoint)


@asynccontextmanager
async def admitted(site: Site, request: gr.Request, computes: bool = True) -> AsyncIterator[None]:
    """Holds a place within its caller's share, and cancels the task if the caller goes away.

    The caller sees an `InputError`, whose text Gradio would hide.
    """
    watcher = asyncio.create_task(cancel_once_abandoned(asyncio.current_task()))
    try:
        async with site.quotas.turn(caller_of(request), computes):
            with site.slot():
                yield
    except InputError as error:
        raise gr.Error(sentence(error), print_exception=False) from None
    finally:
        watcher.cancel()


def take_upload(file: object) -> tuple[bytes, str]:
    """The content and name of what Gradio stored. Never touches a file outside its folder."""
    stored = file.get("path") if isinstance(file, dict) else file
    folder = Path(get_upload_folder()).resolve()
    path = Path(stored).resolve() if isinstance(stored, str) else folder
    if folder not in path.parents or not path.is_file():
        raise InputError("No file arrived. Upload one, with gradio_client as handle_file(path).")
    try:
        return read_bytes(path), path.name
    finally:
        path.unlink(missing_ok=True)
        with suppress(OSError):
            path.parent.rmdir()


def take_uploads(files: object) -> list[tuple[bytes, str]]:
    """Of one file or a list of them. One that is refused leaves none of the others behind."""
    uploads, refusals, size = [], [], 0
    for file in files if isinstance(files, list) and files else [files]:
        try:
            upload = take_upload(file)
            size += len(upload[0])
            check_bytes(size, MAX_BYTES, "Together, the files hold at least")
            uploads.append(upload)
        except InputError as error:
            refusals.append(error)
    if refusals:
        raise refusals[0]
    return uploads
