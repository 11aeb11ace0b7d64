"""The real app, served from a thread of the test process, with scripted servers behind it."""

import socket
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import gradio as gr
import pytest

from physix.episode.episode import Episode
from physix.files import PRESETS
from physix.ui import serve
from physix.ui.site import Site
from tests.support.endpoint import ScriptedEndpoint, eventually
from tests.support.laws import reply, true_reply

TOKEN = "hf_visitorsOWNtoken0123456789"
WRONG = reply("d2x/dt2 = -k*x", {"k": 1.0}, "It swings.")


def right(**factors):
    """The true law of the default system at seed 1."""
    return true_reply(Episode(seed=1), **factors)


@dataclass
class App:
    url: str
    page: gr.Blocks
    site: Site
    server: ScriptedEndpoint
    """At PHYSIX_INFER_URL, unless the app was started without one."""
    router: ScriptedEndpoint

    def reset(self):
        self.server.reset()
        self.router.reset()

    def forget_visitors(self):
        """A run outlasts its page, and its requests would be taken for those of the next test."""
        kept = self.site.sessions.kept
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(kept, "max_items", 0)
            self.page.server.servers[0].get_loop().call_soon_threadsafe(kept.sweep)
            eventually(lambda: len(kept) == self.site.runs == 0)


@contextmanager
def running_app(model_server=True, small_models=False, **variables):
    """The cards that need a download are left out, unless `small_models` asks for them."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with (
        ScriptedEndpoint() as server,
        ScriptedEndpoint() as router,
        pytest.MonkeyPatch.context() as patch,
        tempfile.TemporaryDirectory() as folder,
    ):
        if not small_models:
            tables = (PRESETS / "models.toml").read_text("utf-8").split("\n\n")
            kept = "\n\n".join(table for table in tables if "cpu_model" not in table)
            (path := Path(folder, "models.toml")).write_text(kept, "utf-8")
            variables.setdefault("PHYSIX_MODELS", str(path))
        variables["PHYSIX_ROUTER_URL"] = router.url
        variables["PHYSIX_INFER_URL"] = server.url if model_server else ""
        for name, value in variables.items():
            patch.setenv(name, value)
        page, site = serve("127.0.0.1", port)
        try:
            yield App(f"http://127.0.0.1:{port}", page, site, server, router)
        finally:
            page.close(verbose=False)
