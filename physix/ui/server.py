"""Launches the Gradio server, with the page, its static files and its background tasks."""

import asyncio
import gc
import os
import threading
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path

import gradio as gr

from physix import extras
from physix.errors import InputError
from physix.players.in_process.numpy_backend import load_downloaded_models
from physix.players.remote.access import Access
from physix.players.remote.client import preload
from physix.search import warm_up
from physix.tables.limits import MAX_BYTES
from physix.ui.gradio_patches import (
    delete_abandoned_uploads,
    keep_arguments_out_of_errors,
    let_arguments_default,
    offer_only,
    separate_uploads,
    skip_call_statistics,
    skip_deep_link_copies,
)
from physix.ui.page import build_page
from physix.ui.page_sync import view_route
from physix.ui.site import Site
from physix.ui.theme import THEME

STATIC = Path(__file__).parent / "static"
# Threads beyond those for runs, so that a visitor past the limit is told at once, and not queued.
SPARE_THREADS = 40
# Each call is admitted or refused at once, so the queue holds only a burst.
MAX_QUEUED = 5_000
# Gradio keeps a copy of the page's settings for each session. Nothing of a run is among them.
KEPT_SESSIONS = 50
SWEEP_S = 5.0
# The other endpoints answer with whole records, which are too long for an assistant to read.
MCP_TOOLS = ("/systems", "/start", "/step", "/data")


def launch(host: str | None = None, port: int | None = None) -> None:
    """Serve the page until interrupted."""
    page, _ = serve(host, port)
    # What is loaded by now is never freed, so spare the garbage collector from walking it.
    gc.freeze()
    page.block_thread()


def serve(host: str | None = None, port: int | None = None) -> tuple[gr.Blocks, Site]:
    """Serve the page from a background thread, until `.close()` is called on it."""
    host = host or os.environ.get("GRADIO_SERVER_NAME") or "127.0.0.1"
    share = os.environ.get("GRADIO_SHARE", "").lower() == "true"
    site = Site(Access.of_launch(host, share))
    threads = site.max_runs + SPARE_THREADS

    @asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        # asyncio's own pool is small enough for a few long fits to fill it.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2 * threads))
        sweeping = asyncio.create_task(_sweep(site))
        yield
        sweeping.cancel()

    has_mcp = not extras.missing("mcp")
    if not has_mcp:
        print(f"The MCP server is off. {extras.how_to_install('mcp')}")
    skip_call_statistics()
    separate_uploads()
    page = build_page(site).queue(max_size=MAX_QUEUED)
    keep_arguments_out_of_errors(page)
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
            max_threads=threads,
            # Gradio words its limit in units of 2**20 bytes. Ours is checked as the file is read.
            max_file_size=MAX_BYTES // 10**6 * 2**20,
            state_session_capacity=KEPT_SESSIONS,
            # Run history would write inputs, tokens among them, to the browser's storage.
            run_history=False,
            enable_monitoring=False,
            ssr_mode=False,
            mcp_server=has_mcp,
            app_kwargs={"lifespan": lifespan, "routes": [view_route(site, page)]},
        )
    except OSError as error:
        raise InputError(f"Cannot serve on {host}. Try another port or host. ({error})") from None
    offer_only(page, MCP_TOOLS)
    skip_deep_link_copies(page)
    threading.Thread(target=_warm_up, daemon=True).start()
    return page, site


def _head() -> str:
    """The page's scripts, and the style sheet with @container rules, which Gradio would drop."""
    scripts = [path.read_text("utf-8") for path in sorted(STATIC.glob("*.js"))]
    style = (STATIC / "containers.css").read_text("utf-8")
    return "".join(f"<script>{script}</script>" for script in scripts) + f"<style>{style}</style>"


async def _sweep(site: Site) -> None:
    while True:
        await asyncio.sleep(SWEEP_S)
        for store in site.stores:
            store.sweep()
        await asyncio.to_thread(delete_abandoned_uploads)


def _warm_up() -> None:
    """Load and compile what the first run would otherwise wait for."""
    load_downloaded_models()
    warm_up()
    preload()
    warm_up(second_search=True)
