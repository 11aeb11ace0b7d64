"""Reads the files that Gradio stored for an upload, and deletes them from the disk."""

from contextlib import suppress
from pathlib import Path

from gradio.utils import get_upload_folder

from physix.errors import InputError
from physix.tables.document import read_bytes
from physix.tables.limits import MAX_BYTES, check_bytes


def take_upload(file: object) -> tuple[bytes, str]:
    """The content and name of one upload. Never touches a file outside Gradio's upload folder."""
    stored = file.get("path") if isinstance(file, dict) else file
    folder = Path(get_upload_folder()).resolve()
    path = Path(stored).resolve() if isinstance(stored, str) else None
    if path is None or folder not in path.parents or not path.is_file():
        raise InputError("No file arrived. Upload one, with gradio_client as handle_file(path).")
    try:
        return read_bytes(path), path.name
    finally:
        path.unlink(missing_ok=True)
        with suppress(OSError):
            path.parent.rmdir()


def take_uploads(files: object) -> list[tuple[bytes, str]]:
    """Take one upload or a list of them. All are deleted, even if one of them is refused."""
    # An empty list is taken as one missing file, and so is refused.
    listed = files if isinstance(files, list) and files else [files]
    uploads = []
    errors = []
    total_bytes = 0
    for file in listed:
        try:
            content, name = take_upload(file)
            total_bytes += len(content)
            check_bytes(total_bytes, MAX_BYTES, "Together, the files hold at least")
            uploads.append((content, name))
        except InputError as error:
            errors.append(error)
    if errors:
        raise errors[0]
    return uploads
