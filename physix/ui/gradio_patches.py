"""Every change to how Gradio behaves. Each has a test that fails once it is no longer needed."""

import asyncio
import inspect
import os
import shutil
import time
from collections import deque
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, cast

import gradio as gr
from gradio import route_utils
from gradio.blocks import BlocksConfig
from gradio.components.api_component import Api
from gradio.context import LocalContext, get_blocks_context
from gradio.route_utils import GradioUploadFile
from gradio.utils import get_function_description, get_function_params, get_upload_folder

UNFIT_ARGUMENTS = (
    "A setting is missing or out of range. Check them, or reload the page if it is an old one."
)
UPLOAD_KEPT_S = 600
_POLL_S = 0.25


def describe_arguments(dependency: Any, endpoint: Callable[..., Any]) -> None:
    """Label an endpoint's arguments from its docstring, and give a streamed result a type.

    On its API page Gradio would call them "1st" and "2nd".
    """
    listener: Any = cast(BlocksConfig, get_blocks_context()).fns[dependency["id"]]
    described = get_function_description(endpoint)[1]
    for argument, (name, *_) in zip(listener.inputs, get_function_params(endpoint), strict=True):
        argument.label = described.get(name, name).removesuffix(".")
    [result] = listener.outputs
    result.label = "result"
    if inspect.isasyncgenfunction(endpoint):
        result.api_info().update(type="object", additionalProperties={})


def let_arguments_default(page: gr.Blocks) -> None:
    """Over plain HTTP Gradio wants every argument, so each new one would break earlier callers."""
    preprocess = page.preprocess_data

    async def with_defaults(listener: Any, values: list[Any], *rest: Any, **options: Any) -> Any:
        left_out = [box.value for box in listener.inputs[len(values) :] if isinstance(box, Api)]
        return await preprocess(listener, [*values, *left_out], *rest, **options)

    page.preprocess_data = with_defaults  # type: ignore[assignment]


def keep_arguments_out_of_errors(page: gr.Blocks) -> None:
    """Gradio quotes a value that it refuses, in its answer and its log. That may be a token."""
    preprocess = page.preprocess_data

    async def discreetly(*arguments: Any, **options: Any) -> Any:
        try:
            return await preprocess(*arguments, **options)
        except Exception:
            raise gr.Error(UNFIT_ARGUMENTS, print_exception=False) from None

    page.preprocess_data = discreetly  # type: ignore[method-assign]


class _UploadStart(NamedTuple):
    at: float
    sha: Any
    """The hash whose digest names the upload's folder."""


class SeparateUpload(GradioUploadFile):
    """Salts an upload's hash, so that each upload has a folder of its own.

    Gradio names the folder by the content alone, so one reader would delete another's copy.
    """

    begun: ClassVar[deque[_UploadStart]] = deque()
    """Oldest first."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.sha.update(os.urandom(16))
        self.begun.append(_UploadStart(time.monotonic(), self.sha))


def separate_uploads() -> None:
    route_utils.GradioUploadFile = SeparateUpload  # type: ignore[misc]


def delete_abandoned_uploads() -> None:
    """Gradio's own sweep knows only the files that reached a component."""
    begun = SeparateUpload.begun
    while begun and time.monotonic() - begun[0].at > UPLOAD_KEPT_S:
        folder = Path(get_upload_folder(), begun.popleft().sha.hexdigest())
        shutil.rmtree(folder, ignore_errors=True)


async def cancel_once_abandoned(task: asyncio.Task[Any] | None) -> None:
    """Gradio marks a job whose caller has gone, but acts on that only at the job's next result."""
    page = LocalContext.blocks.get(None)
    if not (task and page):
        return
    event_id = LocalContext.event_id.get(None) or ""
    event = page._queue.event_ids_to_events.get(event_id)
    if not event:
        return
    while event.alive:
        await asyncio.sleep(_POLL_S)
    task.cancel()


def offer_only(page: gr.Blocks, endpoints: Collection[str]) -> None:
    """Gradio makes an MCP tool of every endpoint. Call after the page is launched."""
    server = page.mcp_server_obj
    if server:
        server.tool_to_endpoint = {
            tool: name for tool, name in server.tool_to_endpoint.items() if name in endpoints
        }


def skip_call_statistics() -> None:
    """Gradio keeps its last 10,000 calls, and tabulates them all after each new one.

    Call before the page is built.
    """
    os.environ.setdefault("GRADIO_ANALYTICS_MAX_EVENTS", "1")
    os.environ.setdefault("GRADIO_ANALYTICS_CACHE_FREQUENCY", str(10**12))


def skip_deep_link_copies(page: gr.Blocks) -> None:
    """For its deep links, Gradio describes every component anew for each session.

    That takes about 50 ms of the event loop. Call after the page is launched.
    """
    page.state_holder.blocks = _WithoutComponents(page)  # type: ignore[assignment]


class _WithoutComponents:
    """A stand-in for the page that lists no components."""

    def __init__(self, page: gr.Blocks) -> None:
        self._page = page
        self.blocks: dict[int, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._page, name)
