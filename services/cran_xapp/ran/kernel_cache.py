"""Compiled functions on disk. A file that is damaged or cannot be written costs only a compilation.

numba's own cache misses an edit to a callee or constant in another file, and stops at a damaged file.
"""

import hashlib
import logging
import os
import pickle
import re
import tempfile
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

# The linter allows only absolute imports.
_IMPORT = re.compile(r"^ *(?:from ([\w.]+) )?import (\([^)]*\)|.*)", re.MULTILINE)
_logger = logging.getLogger("cran_xapp")


class KernelCache(NullCache):  # type: ignore[misc]
    """One file for each signature of a function, named after all that its machine code depends on."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        # Read now, while the files are still those that were imported.
        self._sources = _sources(function.__module__, Path(function.__code__.co_filename))

    def load_overload(self, signature: object, context: Any) -> Any:
        context.refresh()
        path = self._path(signature, context.codegen())
        try:
            content = zlib.decompress(path.read_bytes())  # which checks its length and its checksum
        except OSError:
            return None
        except zlib.error:
            _logger.warning("The cached kernel %s is damaged; compiling it again.", path)
            return None
        return CompileResult._rebuild(context, *pickle.loads(content))

    def save_overload(self, signature: object, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # addresses, which hold only in this process
            return
        path = self._path(signature, compiled.codegen)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
                (draft := Path(scratch, path.name)).write_bytes(zlib.compress(dumps(compiled._reduce())))
                draft.replace(path)
        except OSError as error:
            _logger.warning(
                "Cannot cache the kernel in %s (%s), so each start compiles it; "
                "free some space, or name another folder in NUMBA_CACHE_DIR.",
                path.parent,
                error.strerror,
            )

    def _path(self, signature: object, codegen: Any) -> Path:
        machine = codegen.magic_tuple(), numba.__version__, numba.config.PYVERSION
        digest = hashlib.sha256(repr((signature, machine, self._sources)).encode()).hexdigest()
        folder = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("cran-xapp")
        return Path(folder, f"{self._name}-{digest[:24]}.kernel")


def _sources(module: str, path: Path) -> list[str]:
    """The digests of a module and of all in its package that it imports, however indirectly.

    Compiled code can take a function, a constant or a record type from no other place.
    """
    root, package = path.parents[module.count(".")], module.partition(".")[0]
    digests, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in digests and name.partition(".")[0] == package:
            digests[name], imported = _read(root, name)
            waiting += imported
    return sorted(filter(None, digests.values()))


@cache
def _read(root: Path, module: str) -> tuple[str | None, list[str]]:
    """A module's digest and the dotted names that it imports. A name that is no module has neither."""
    stem = root.joinpath(*module.split("."))
    for path in (stem.with_suffix(".py"), stem / "__init__.py"):
        if path.is_file():
            source, imported = path.read_text("utf-8"), []
            for origin, names in _IMPORT.findall(source):
                imported += [
                    origin,
                    *(f"{origin}.{name}".strip(".") for name in re.findall(r"[\w.]+", names)),
                ]
            return f"{module} {hashlib.sha256(source.encode()).hexdigest()}", imported
    return None, []
