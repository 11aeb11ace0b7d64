"""How the loops are compiled and cached.

Every first run waits for the compiler, so the loops are written to compile quickly. None of them
allocates: callers pass in the arrays to work in, and numba need not count references to them.
"""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba

from physix.numerics.kernel.compiler import ForLinking

# numba notices a change only in a function's own file, and not in those of the functions it calls.
_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_FINGERPRINT = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))
# Its stubs lack the options used here.
_njit: Callable[..., Any] = numba.njit
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}


def jit(function: Callable[..., Any], allocates: bool = True) -> Callable[..., Any]:
    """Compile on first use, with IEEE arithmetic (1/0 is inf) and without the GIL."""
    function.__qualname__ += f"_{_FINGERPRINT:08x}"
    try:
        return _njit(cache=True, nogil=True, _nrt=allocates, **_OPTIONS)(function)
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return _njit(nogil=True, _nrt=allocates, **_OPTIONS)(function)


entry = partial(jit, allocates=False)
# A function would otherwise inherit `forceinline` from its caller.
_INNER = {"pipeline_class": ForLinking, "no_cpython_wrapper": True, "forceinline": False}
inner = partial(_njit, _nrt=False, **_INNER, **_OPTIONS)
"""For a function that only other loops call."""
hot = partial(inner, forceinline=True)
"""For one that takes less time than passing its arrays would."""
