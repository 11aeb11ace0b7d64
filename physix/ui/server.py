"""Serving the page, in its theme."""

import asyncio
import gc
import os
import threading
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path

import gradio as gr
from gradio.themes import LocalFont

from physix import extras
from physix.errors import InputError
from physix.players.in_process.numpy_backend import load_downloaded_models
from physix.players.remote.client import preload
from physix.players.remote.endpoint import Access
from physix.search import warm_up
from physix.tables.sheet import MAX_BYTES
from physix.ui.gradio_patches import (
    delete_abandoned_uploads,
    keep_arguments_out_of_errors,
    let_arguments_default,
    offer_only,
    separate_uploads,
    skip_call_statistics,
    skip_deep_link_copies,
)
from physix.ui.page import build_page, view_route
from physix.ui.site import Site

# Fonts that Gradio ships, so that the page makes no outside request.
THEME = gr.themes.Base(
    primary_hue="indigo",
    neutral_hue="slate",
    radius_size="md",
    font=[LocalFont("IBM Plex Sans", weights=(400, 700)), "system-ui", "sans-serif"],
    font_mono=[LocalFont("IBM Plex Mono", weights=(400,)), "ui-monospace", "monospace"],
).set(
    body_background_fill="*neutral_50",
    body_background_fill_dark="*neutral_950",
    body_text_color_subdued="*neutral_500",
    body_text_color_subdued_dark="*neutral_400",
    block_background_fill="transparent",
    block_background_fill_dark="transparent",
    block_border_width="0px",
    block_border_width_dark="0px",
    block_padding="0px",
    block_title_text_color="*neutral_600",
    block_title_text_color_dark="*neutral_300",
    block_title_text_size="13px",
    block_title_text_weight="600",
    border_color_primary_dark="*neutral_800",
    input_background_fill="white",
    input_background_fill_dark="*neutral_900",
    input_border_color="*neutral_300",
    input_border_color_dark="*neutral_700",
    input_border_color_focus="*primary_500",
    input_border_color_focus_dark="*primary_400",
    input_border_width="1px",
    input_border_width_dark="1px",
    input_radius="8px",
    button_border_width="1px",
    button_border_width_dark="1px",
    button_large_radius="8px",
    button_large_padding="8px 16px",
    button_large_text_size="15px",
    button_medium_text_size="14px",
    button_primary_background_fill="*primary_600",
    button_primary_background_fill_hover="*primary_700",
    button_primary_background_fill_hover_dark="*primary_500",
    button_secondary_background_fill="white",
    button_secondary_background_fill_hover="*neutral_100",
    button_secondary_background_fill_dark="*neutral_800",
    button_secondary_border_color="*neutral_300",
    button_secondary_border_color_dark="*neutral_700",
    button_cancel_text_color="#b91c1c",
    button_cancel_text_color_dark="#fca5a5",
    checkbox_border_width="1px",
    checkbox_border_width_dark="1px",
)


STATIC = Path(__file__).parent / "static"
# Beyond the places for runs, so that a visitor past those is told at once and never queued.
SPARE_SLOTS = 40
# Each call is admitted or refused at once, so the queue holds only a burst.
MAX_QUEUED = 5_000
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
            max_threads=slots,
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
    # The other endpoints answer with whole records, which are too long for an assistant to read.
    offer_only(page, ("/systems", "/start", "/step", "/data"))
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
        await asyncio.to_thread(delete_abandoned_uploads)


def _warm_up() -> None:
    """What the first run would otherwise wait for."""
    load_downloaded_models()
    warm_up()
    preload()
    warm_up(second_search=True)
