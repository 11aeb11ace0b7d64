"""`physix app`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from physix.bench.folders import RESULTS
from physix.cli.systems_file import SystemsFile


def app(
    host: Annotated[
        str | None, Option(help="The address to bind.", show_default="loopback")
    ] = None,
    port: Annotated[int | None, Option(min=1, max=65535, show_default="7860")] = None,
    results: Annotated[
        Path | None,
        Option(exists=True, file_okay=False, help="Bench folders, to show to every visitor."),
    ] = None,
    systems: SystemsFile = None,
) -> None:
    """Serve the page."""
    if results:
        os.environ[RESULTS] = str(results)
    # Gradio takes seconds to import, and no other verb needs it.
    from physix.ui import launch

    launch(host, port)
