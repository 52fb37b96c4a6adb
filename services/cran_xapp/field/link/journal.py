"""The journal: which cells may be asleep by our order. It is on disk before an order leaves."""

import os
import threading
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict, ValidationError

from cran_xapp.errors import InputError
from cran_xapp.field.link.clock import Clock, stamp
from cran_xapp.field.link.lines import append_line, read_lines, sync_folder
from cran_xapp.field.link.provisioning import Target

MAX_JOURNAL_BYTES = 16_000_000

Step = Literal["sleep", "asleep", "wake", "release", "hold", "forgive", "readdress"]


class Entry(BaseModel):
    """All that is known of one cell. Each line has the whole of it, so a cell's last line is enough."""

    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    cell: str
    target: Target | None = None  # there while the cell may be asleep by our order
    unanswered_since_s: float | None = None  # by the machine's clock: a sleep order that may still land
    etag: str | None = None  # of the object, as our order left it
    strikes: int = 0
    held_until_s: float = 0


def sole_control(path: Path) -> AbstractContextManager[object]:
    """A context. The system frees the lock when its process ends, in whatever way."""
    try:
        return FileLock(path).acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"another cran-xapp run or wake controls this site, and holds {path}; "
            "stop that one, which wakes its cells"
        ) from None
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


class Journal:
    """Threads may share it, each writing of its own cell."""

    def __init__(self, path: Path, clock: Clock) -> None:
        self.path, self._clock, self._lock = path, clock, threading.Lock()
        self._entries: dict[str, Entry] = {}
        self.damaged_lines = 0
        try:
            for line in read_lines(path) if path.exists() else ():
                self._take(line)
        except OSError as error:
            raise InputError(f"cannot read the journal {path}: {error.strerror}") from None

    def __getitem__(self, cell: str) -> Entry:
        return self._entries.get(cell) or Entry(cell=cell)

    def ours(self) -> dict[str, Target]:
        return {cell: entry.target for cell, entry in self._entries.copy().items() if entry.target}

    def held(self, now_s: float) -> set[str]:
        return {cell for cell, entry in self._entries.copy().items() if entry.held_until_s > now_s}

    def write(self, step: Step, cell: str, **changes: object) -> None:
        """Only a sleep fails with the disk, and then changes nothing. Nothing may stand in a wake's way."""
        entry = self[cell].model_copy(update=changes)
        line = {"time": stamp(self._clock.now_s()), "step": step, **entry.model_dump()}
        with self._lock:
            try:
                self._shorten()
                append_line(self.path, line, durable=True)
            except OSError as error:
                if step == "sleep":
                    raise InputError(f"cannot write the journal {self.path}: {error.strerror}") from None
            self._entries[cell] = entry

    def _take(self, line: object) -> None:
        try:
            entry = Entry.model_validate(line)
        except ValidationError:
            if isinstance(line, dict) and line.get("version", 1) != 1:
                raise InputError(
                    f"{self.path} is from a later release; run that one's cran-xapp wake"
                ) from None
            self.damaged_lines += 1
        else:
            self._entries[entry.cell] = entry

    def _shorten(self) -> None:
        """To one line for each cell, which also brings back a journal that was deleted."""
        if self._entries and not (self.path.exists() and self.path.stat().st_size < MAX_JOURNAL_BYTES):
            draft = self.path.with_suffix(".part")
            with draft.open("w", encoding="utf-8") as file:
                file.writelines(entry.model_dump_json() + "\n" for entry in self._entries.values())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self.path)
            sync_folder(self.path.parent)
