"""An upload is read once, into memory, and deleted."""

from contextlib import suppress
from pathlib import Path

from gradio.utils import get_upload_folder

from physix.errors import InputError
from physix.tables.files import read_bytes


def take_upload(file: object) -> tuple[bytes, str]:
    """The content and name of what Gradio stored. Never touches a file outside its folder."""
    stored = file.get("path") if isinstance(file, dict) else file
    folder = Path(get_upload_folder()).resolve()
    path = Path(stored).resolve() if isinstance(stored, str) else folder
    if folder not in path.parents or not path.is_file():
        raise InputError("No file arrived. Upload one, with gradio_client as handle_file(path).")
    try:
        return read_bytes(path), path.name
    finally:
        path.unlink(missing_ok=True)
        with suppress(OSError):
            path.parent.rmdir()
