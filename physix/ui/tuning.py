"""Turns off bookkeeping of Gradio's that this page has no use for, and that a crowd pays for."""

import os
from typing import Any

import gradio as gr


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
    def __init__(self, page: gr.Blocks) -> None:
        self._page = page
        self.blocks: dict[int, Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._page, name)
