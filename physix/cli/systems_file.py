"""`--systems FILE`, for any verb that poses a problem."""

import os
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from physix.problems.catalogue import OWN_SYSTEMS, own_systems


def _use(context: Context, path: Path | None) -> Path | None:
    """Adds the file's systems to the catalogue, until the verb ends."""
    if path:
        earlier = os.environ.get(OWN_SYSTEMS, "")
        context.find_root().call_on_close(lambda: os.environ.update({OWN_SYSTEMS: earlier}))
        os.environ[OWN_SYSTEMS] = str(path.absolute())
        own_systems()
    return path


SystemsFile = Annotated[
    Path | None,
    Option("--systems", callback=_use, help="Your own systems, written like presets/systems.toml."),
]
