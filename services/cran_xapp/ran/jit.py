"""How this project compiles with numba, and where the machine code is cached."""

import hashlib
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import event, types
from numba.experimental import structref
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorise. NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
# Compiled code takes constants or record types from these, though they compile nothing themselves.
_COMPILED_IN = ("ran/model.py", "ran/links.py", "twin/points.py")
_INTERNAL = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def _cache_dir() -> Path:
    """numba misses an edit to a callee in another file, so the folder is named after all compiled source."""
    package = Path(__file__).parents[1]
    digest = hashlib.sha256(b"".join((package / name).read_bytes() for name in _COMPILED_IN))
    for path in sorted(package.rglob("*.py")):
        if b"cran_xapp.ran.jit import" in (source := path.read_bytes()):
            digest.update(source)
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("cran-xapp")
    return Path(root) / f"kernel-{digest.hexdigest()[:16]}"


_CACHE_DIR = _cache_dir()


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


def entry(function: Function) -> Function:
    """Compiles a function that Python calls, and caches it on disk."""
    others, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE_DIR)
    try:
        return cast(Function, numba.njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function))
    except RuntimeError:  # nowhere to write: compile at every start
        return cast(Function, numba.njit(**_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = others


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
