"""Safe writing of files, and the path of the presets.

A file is written under a temporary name and then renamed, so it is never left half written. Each
output also leaves a receipt, named by its hash, in the user's state folder. An existing file is
replaced only if it has a receipt, which means that PhysiX wrote it and nobody has changed it.
"""

import hashlib
import os
import secrets
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from physix.errors import InputError

_PACKAGE = Path(__file__).parent

# Beside the package in a checkout or a Space, inside it in a wheel.
PRESETS = _PACKAGE / "presets" if (_PACKAGE / "presets").is_dir() else _PACKAGE.parent / "presets"


def write_output(path: Path | str, content: bytes) -> None:
    """Write to a place that the user named. Raises `InputError` if a file of theirs is there."""
    check_replaceable([Path(path)])
    write_whole(path, content)
    # A failure here is harmless: it only keeps a later run from replacing the file.
    with suppress(InputError):
        write_whole(_receipt_path(content), b"")


def check_replaceable(outputs: Iterable[Path], inputs: Collection[Path] = ()) -> None:
    """Raises `InputError` if an output would replace an input, or a file that is not PhysiX's."""
    for path in outputs:
        if not path.is_file():
            continue
        if any(each.exists() and path.samefile(each) for each in inputs):
            raise InputError(f"{path} is an input, and would be overwritten. Choose another place.")
        if not _has_receipt(path):
            raise InputError(
                f"{path} would be overwritten, and it is not a file as PhysiX wrote it. "
                "Move it, or choose another place."
            )


def _has_receipt(path: Path) -> bool:
    try:
        return _receipt_path(path.read_bytes()).exists()
    except OSError:
        return False


def _receipt_path(content: bytes) -> Path:
    """A receipt is a separate, empty file, since a format such as CSV has no room for a marker."""
    return user_state_path("physix") / "written" / hashlib.sha256(content).hexdigest()


def write_whole(path: Path | str, content: str | bytes) -> None:
    """Write atomically, and make the folder if need be. Raises `InputError` if that fails.

    A full disk or a killed process leaves what was there before.
    """
    path = Path(path)
    temporary = path.parent / f".{secrets.token_hex(8)}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        with suppress(OSError):
            temporary.unlink()
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
