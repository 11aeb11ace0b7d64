"""An upload is read once, into memory, and deleted."""

from contextlib import suppress
from pathlib import Path

from gradio.utils import get_upload_folder

from physix.errors import InputError
from physix.tables.files import read_bytes
from physix.tables.limits import MAX_BYTES, check_bytes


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


def take_uploads(files: object) -> list[tuple[bytes, str]]:
    """Of one file or a list of them. One that is refused leaves none of the others behind."""
    uploads, refusals, size = [], [], 0
    for file in files if isinstance(files, list) and files else [files]:
        try:
            upload = take_upload(file)
            size += len(upload[0])
            check_bytes(size, MAX_BYTES, "Together, the files hold at least")
            uploads.append(upload)
        except InputError as error:
            refusals.append(error)
    if refusals:
        raise refusals[0]
    return uploads
