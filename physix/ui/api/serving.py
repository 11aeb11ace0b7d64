"""What every endpoint needs: an entry on the API page, and admission under the server's limits."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import gradio as gr

from physix.errors import InputError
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
async def admitted(site: Site, request: gr.Request, uses_cpu: bool = True) -> AsyncIterator[None]:
    """Hold a slot within the caller's quota, and cancel the task if the caller goes away.

    An `InputError` becomes a `gr.Error`, since Gradio would hide its text from the caller.
    """
    watcher = asyncio.create_task(cancel_once_abandoned(asyncio.current_task()))
    try:
        async with site.quotas.admit(caller_of(request), uses_cpu):
            with site.slot():
                yield
    except InputError as error:
        raise gr.Error(sentence(error), print_exception=False) from None
    finally:
        watcher.cancel()
