"""How numba compiles and caches the kernels.

Every first run waits for the compiler, so the kernels are written to compile quickly. None of them
allocates: callers pass in the work arrays, and numba need not count references to them. The
explicit integrator takes as long to compile as all the others, so a second process compiles those
into the cache meanwhile.
"""

import gc
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, get_type_hints

import numba
from numba.core import event

# numba notices a change only in a function's own file, and not in those of the functions it calls.
_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_FINGERPRINT = zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES))
# numba's stubs lack the options used here.
_numba: Any = numba
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_rewrites": True}
# The loops of this package are too short to gain from LLVM's higher optimisation levels.
_SHORT_LOOP_PACKAGE = "physix.numerics."
_SHORT_LOOP_OPTIMISATION = 1
_SLOWEST_TO_COMPILE = "integrate_explicit"

_ENTRIES: list[Any] = []


def cached(function: Callable[..., Any], **options: bool) -> Callable[..., Any]:
    """Compile on first use, with IEEE arithmetic (1/0 is inf) and without the GIL."""
    function.__qualname__ += f"_{_FINGERPRINT:08x}"
    try:
        return _numba.njit(cache=True, nogil=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return _numba.njit(nogil=True, **_OPTIONS, **options)(function)


def entry(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that every search calls from Python. Its arrays have the types in `arrays`."""
    kernel = cached(function)
    _ENTRIES.append(kernel)
    return kernel


# A function would otherwise inherit `forceinline` from its caller.
inner = partial(_numba.njit, no_cpython_wrapper=True, forceinline=False, **_OPTIONS)
"""For a function that only other kernels call."""
inlined = partial(inner, forceinline=True)
"""For an inner function that takes less time than passing its arrays would."""


def declared_signature(kernel: Any) -> tuple[Any, ...]:
    """The numba types of a kernel's arguments, from their annotations."""
    scalars = {float: _numba.float64, int: _numba.int64}
    hints = get_type_hints(kernel.py_func, include_extras=True)
    del hints["return"]
    return tuple(scalars.get(hint) or hint.__metadata__[0] for hint in hints.values())


def _compile_into_cache(names: Sequence[tuple[str, str]]) -> None:
    for module, name in names:
        kernel = getattr(import_module(module), name)
        kernel.compile(declared_signature(kernel))


def _compile_others_in_second_process(slowest: Any) -> None:
    import loky  # Only a first run needs it.

    others = [kernel for kernel in _ENTRIES if kernel is not slowest]
    names = [(kernel.__module__, kernel.__name__) for kernel in others if not kernel.signatures]
    if not names or loky.cpu_count() == 1:
        return
    # If no process can be started, this one compiles each kernel when it needs it.
    with suppress(OSError, RuntimeError):
        helper = loky.ProcessPoolExecutor(1)
        helper.submit(_compile_into_cache, names)
        helper.shutdown(wait=False)


class _CompileListener(event.Listener):
    """Tunes the compiler while it works on our kernels. Loading from the cache is no event."""

    kernel: object = None
    """The kernel in progress. numba compiles one at a time."""

    def on_start(self, started: event.Event) -> None:
        dispatcher = started.data["dispatcher"]
        if self.kernel is not None or not dispatcher.__module__.startswith("physix."):
            return
        self.kernel = dispatcher
        self._was_collecting = gc.isenabled()
        self._usual_optimisation = _numba.config.OPT
        self._usually_vectorises = _numba.config.LOOP_VECTORIZE
        # The compiler makes millions of objects. Collecting takes an eighth of its time.
        gc.disable()
        if dispatcher.__module__.startswith(_SHORT_LOOP_PACKAGE):
            _numba.config.OPT = min(_numba.config.OPT, _SHORT_LOOP_OPTIMISATION)
        if dispatcher.__name__ == _SLOWEST_TO_COMPILE:
            # Its loops run over a few variables, so vectorising them only takes compile time.
            _numba.config.LOOP_VECTORIZE = False
            _compile_others_in_second_process(dispatcher)

    def on_end(self, ended: event.Event) -> None:
        if ended.data["dispatcher"] is not self.kernel:
            return
        self.kernel = None
        _numba.config.OPT = self._usual_optimisation
        _numba.config.LOOP_VECTORIZE = self._usually_vectorises
        if self._was_collecting:
            gc.enable()


_LISTENER = _CompileListener()
event.register("numba:compile", _LISTENER)


def compiling() -> bool:
    """Whether a kernel is being compiled now, which any simulation may have to wait for."""
    return _LISTENER.kernel is not None
