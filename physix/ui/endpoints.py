"""What every endpoint needs: an entry on the API page, a place to run, and a caller who waits."""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import gradio as gr
from gradio.blocks import BlocksConfig
from gradio.components.api_component import Api
from gradio.context import LocalContext, get_blocks_context
from gradio.utils import get_function_description, get_function_params

from physix.errors import InputError
from physix.ui.site import Site

Json = dict[str, Any]

_LOOK_EVERY_S = 0.25


def expose(endpoint: Callable[..., Any], at_once: int | None = None) -> None:
    """Put `endpoint` on the API page, under its own name and with its docstring's `Args`."""
    dependency = gr.api(endpoint, api_name=endpoint.__name__, concurrency_limit=at_once)
    listener: Any = cast(BlocksConfig, get_blocks_context()).fns[dependency["id"]]
    # Gradio would call the arguments "1st" and "2nd", and give a stream no type.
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


@contextmanager
def admitted(site: Site) -> Iterator[None]:
    """Holds a place, and cancels the task if its caller goes away.

    The caller sees an `InputError`, whose text Gradio would hide.
    """
    watcher = asyncio.create_task(_cancel_once_abandoned(asyncio.current_task()))
    try:
        with site.slot():
            yield
    except InputError as error:
        raise gr.Error(str(error), print_exception=False) from None
    finally:
        watcher.cancel()


async def _cancel_once_abandoned(task: asyncio.Task[Any] | None) -> None:
    """Gradio marks a job whose caller has gone, but acts on that only at the job's next result."""
    page, event_id = LocalContext.blocks.get(None), LocalContext.event_id.get(None)
    if task and page and (event := page._queue.event_ids_to_events.get(event_id or "")):
        while event.alive:
            await asyncio.sleep(_LOOK_EVERY_S)
        task.cancel()
