"""How the loops are compiled and cached."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# numba notices a change only in a function's own file, and not in those of the functions it calls.
_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_FINGERPRINT = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))


def jit(function: Callable[..., Any], **extra: bool) -> Callable[..., Any]:
    """Compile on first use, with IEEE arithmetic (1/0 is inf) and without the GIL."""
    function.__qualname__ += f"_{_FINGERPRINT:08x}"
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    options |= extra
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return numba.njit(**options)(function)


def inner(function: Callable[..., Any]) -> Callable[..., Any]:
    """`jit` for the innermost loops, which may not allocate.

    Counting references to their arrays would take five times as long as the arithmetic.
    """
    return jit(function, _nrt=False, forceinline=True)
