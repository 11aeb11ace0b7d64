"""Serving the page."""

import asyncio
import gc
import importlib
import os
import threading
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path

import gradio as gr

from physix.errors import InputError
from physix.players.access import Access
from physix.search import warm_up
from physix.tables import MAX_BYTES
from physix.ui.agents import offer_tools
from physix.ui.endpoints import let_arguments_default
from physix.ui.mirror import view_route
from physix.ui.page import build_page
from physix.ui.site import Site
from physix.ui.theme import THEME
from physix.ui.tuning import skip_call_statistics, skip_deep_link_copies

STATIC = Path(__file__).parent / "static"
# Beyond the places for runs, so that a visitor past those is told at once and never queued.
SPARE_SLOTS = 40
# Gradio keeps a copy of the page's settings for each session. Nothing of a run is among them.
KEPT_SESSIONS = 50
SWEEP_S = 5.0


def launch(host: str | None = None, port: int | None = None) -> None:
    """Serve the page until interrupted."""
    page, _ = serve(host, port)
    # What is loaded by now lives for good, and each full collection would walk all of it.
    gc.freeze()
    page.block_thread()


def serve(host: str | None = None, port: int | None = None) -> tuple[gr.Blocks, Site]:
    """Serve the page from a background thread, until `.close()` is called on it."""
    host = host or os.environ.get("GRADIO_SERVER_NAME") or "127.0.0.1"
    share = os.environ.get("GRADIO_SHARE", "").lower() == "true"
    site = Site(Access.of_launch(host, share))
    slots = site.max_runs + SPARE_SLOTS

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        # asyncio's own pool has a few threads only, which as many long fits would fill.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2 * slots))
        sweeping = asyncio.create_task(_sweep(site))
        yield
        sweeping.cancel()

    skip_call_statistics()
    page = build_page(site).queue(max_size=slots)
    let_arguments_default(page)
    try:
        page.launch(
            server_name=host,
            server_port=port,
            share=share,
            prevent_thread_lock=True,
            theme=THEME,
            css_paths=sorted(STATIC.glob("*.css")),
            head=_head(),
            favicon_path=STATIC / "icon.svg",
            footer_links=["api", "settings"],
            max_threads=slots,
            max_file_size=MAX_BYTES,
            state_session_capacity=KEPT_SESSIONS,
            # Run history would write inputs, tokens among them, to the browser's storage.
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
            mcp_server=True,
            app_kwargs={"lifespan": lifespan, "routes": [view_route(site, page)]},
        )
    except OSError as error:
        raise InputError(f"Cannot serve on {host}. Try another port or host. ({error})") from None
    offer_tools(page)
    skip_deep_link_copies(page)
    threading.Thread(target=_warm_up, daemon=True).start()
    return page, site


def _head() -> str:
    tags = dict.fromkeys(sorted(STATIC.glob("*.js")), "script") | {
        STATIC / "containers.css": "style"
    }
    return "".join(f"<{tag}>{path.read_text('utf-8')}</{tag}>" for path, tag in tags.items())


async def _sweep(site: Site) -> None:
    while True:
        await asyncio.sleep(SWEEP_S)
        for store in site.stores:
            store.sweep()


def _warm_up() -> None:
    """What the first run would otherwise wait for."""
    warm_up()
    importlib.import_module("physix.players.llm")
    warm_up(second_search=True)
