"""Files with one JSON object a line."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any


def append_line(path: Path, fields: Mapping[str, object], durable: bool = False) -> None:
    """Opens the file each time, so that it may be rotated. A `durable` line outlasts a power cut."""
    with path.open("a+b") as file:
        if end := file.tell():
            file.seek(end - 1)
        # A crash or a full disk may have cut the last line short.
        start = "" if file.read(1) in (b"", b"\n") else "\n"
        file.write(f"{start}{json.dumps(fields)}\n".encode())
        if durable:
            file.flush()
            os.fsync(file.fileno())
    if durable and not end:
        sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    """Makes a new or renamed file outlast a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def read_lines(path: Path) -> Iterator[Any]:
    """None stands for a line that is damaged."""
    with path.open("rb") as file:
        for line in filter(bytes.strip, file):
            try:
                yield json.loads(line)
            except (ValueError, RecursionError):
                yield None
