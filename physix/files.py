"""Where the presets are, and writing a file whole or not at all."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from physix.errors import InputError

_PACKAGE = Path(__file__).parent

# Beside the package in a checkout or a Space, inside it in a wheel.
PRESETS = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "presets"


def write_whole(path: Path | str, content: str | bytes) -> None:
    """A full disk or a killed process leaves what was there before. Makes the folder if need be."""
    path = Path(path)
    partial = path.parent / f".{secrets.token_hex(8)}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
