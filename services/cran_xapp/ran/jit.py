"""How this project compiles with numba."""

import logging
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import codegen, compiler, event, types
from numba.experimental import structref
from numba.extending import register_jitable

from cran_xapp.ran.kernel_cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise. NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
_INTERNAL = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


class _FirstCompile(event.Listener):  # type: ignore[misc]
    """Tells someone at a terminal why a first command is slow."""

    def __init__(self) -> None:
        self._told = False

    def on_start(self, happened: Any) -> None:
        own = str(happened.data["dispatcher"].py_func.__module__).startswith("cran_xapp.")
        if own and not self._told and sys.stderr.isatty():
            self._told = True
            logging.getLogger("cran_xapp").warning("Compiling the network model, once: up to a minute.")

    def on_end(self, happened: Any) -> None:
        pass


event.register("numba:compile", _FirstCompile())


class _SealedLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Machine code that calls only its own copies of other compiled functions.

    Each caller gets a copy, optimised anew, whose sums may be in another order. Left alone, all calls go to
    the copy that the process loaded first, so a result's last bits would depend on what the cache held.
    """

    def _finalize_final_module(self) -> None:
        for function in self.get_defined_functions():
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._finalize_final_module()


class _SealingCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _SealedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


def entry(function: Function) -> Function:
    """Compiles a function that Python calls, and caches it on disk."""
    compiled = numba.njit(pipeline_class=_SealingCompiler, no_cfunc_wrapper=True, **_OPTIONS)(function)
    compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def allocating(function: Function) -> Function:
    """Compiles a function that makes arrays. Only compiled code may call it."""
    return cast(Function, numba.njit(**_INTERNAL, **_OPTIONS)(function))


def inner(function: Function) -> Function:
    """Compiles a function that makes no arrays, so counts no references. Only compiled code may call it."""
    return cast(Function, numba.njit(_nrt=False, **_INTERNAL, **_OPTIONS)(function))


def shared(function: Function) -> Function:
    """Leaves a function plain Python, and lets compiled code call it too."""
    return cast(Function, register_jitable(_nrt=False, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """Pastes a function into its compiled callers.

    numba optimises all that a function calls again for each caller, so thin layers over the kernel would
    each add seconds to the first start.
    """
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


@structref.register
class _BoxType(types.StructRef):  # type: ignore[misc, name-defined]
    pass


class Box(structref.StructRefProxy):  # type: ignore[misc]
    """Compiled code makes one as `Box(content)`. Python passes it on unopened, which saves converting each
    array in it for every call."""

    content: Any


structref.define_proxy(Box, _BoxType, ["content"])
