"""Files that commands write: whole or not at all, and never over another unasked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from cran_xapp.errors import InputError


@contextmanager
def new_file(path: Path, force: bool) -> Iterator[TextIO]:
    """What is written appears at `path` only if the block ends well."""
    draft = path.parent / f".{path.name[:100]}.{os.getpid()}.part"
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a device; name a file")
        if path.exists() and not force:
            raise InputError(f"{path} exists; choose another name, or add --force to replace it")
        file = draft.open("w", encoding="utf-8", newline="")
        try:
            with file:
                yield file
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def inert(field: object) -> object:
    """A CSV field that no spreadsheet runs as a formula."""
    return (
        f"'{field}" if isinstance(field, str) and field.lstrip().startswith(("=", "+", "-", "@")) else field
    )


def csv_field(value: object) -> object:
    """Short, and safe in a spreadsheet."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{round(value, 9):.6g}"
    return inert(value)
