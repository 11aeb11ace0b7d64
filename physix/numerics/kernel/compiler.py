"""Sparing numba the work that these kernels do not need, since every first run waits for it."""

import gc
from typing import Any

import numba
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# The integrators' loops are too short to gain from LLVM's higher levels.
_LEVEL, _SHORT_LOOPS = 1, "physix.numerics."
_CONFIG: Any = numba.config


class _Unbuilt(JITCodeLibrary):
    """Code that is optimised, and turned into machine code, only within its callers."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # It keeps a copy for the callers.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


class ForLinking(Compiler):
    """For a function that only other kernels call. numba would also build it by itself."""

    def compile_extra(self, func: Any) -> Any:
        self.state.library = _Unbuilt(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


class _Compilations(event.Listener):
    """Notes the kernel in progress. They compile one at a time, and loading one is no event."""

    kernel: object = None

    def on_start(self, started: event.Event) -> None:
        dispatcher = started.data["dispatcher"]
        if self.kernel is None and dispatcher.__module__.startswith("physix."):
            self.kernel, self._before = dispatcher, (gc.isenabled(), _CONFIG.OPT)
            # The compiler makes millions of objects. Searching them takes an eighth of its time.
            gc.disable()
            if dispatcher.__module__.startswith(_SHORT_LOOPS):
                _CONFIG.OPT = min(_CONFIG.OPT, _LEVEL)

    def on_end(self, ended: event.Event) -> None:
        if ended.data["dispatcher"] is self.kernel:
            self.kernel, (collecting, _CONFIG.OPT) = None, self._before
            if collecting:
                gc.enable()


_COMPILATIONS = _Compilations()
event.register("numba:compile", _COMPILATIONS)


def compiling() -> bool:
    """Whether a kernel is being compiled now, which any simulation may have to wait for."""
    return _COMPILATIONS.kernel is not None
