"""`physix app`."""

from typing import Annotated

from typer import Option


def app(
    host: Annotated[
        str | None, Option(help="The address to bind.", show_default="loopback")
    ] = None,
    port: Annotated[int | None, Option(min=1, max=65535, show_default="7860")] = None,
) -> None:
    """Serve the page."""
    # Gradio takes seconds to import, and no other verb needs it.
    from physix.ui import launch

    launch(host, port)
