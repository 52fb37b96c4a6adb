"""The record of a run: each event as a line of JSON, and the main ones in words on the terminal."""

import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

from cran_xapp.field.link.clock import Clock, stamp
from cran_xapp.field.link.lines import append_line

RECORD_VERSION = 1
_STDOUT = 1

Event = Literal[
    "start", "period", "decision", "order", "reply", "applied", "awake", "taken", "rollback", "fault", "stop"
]


class Record:
    """Never raises and never waits for a reader, so that neither a full disk nor a pipe holds up a wake."""

    def __init__(self, path: Path, clock: Clock) -> None:
        self.path, self._clock, self._lock = path, clock, threading.Lock()
        self.failure: str | None = None  # why the last line was lost, if it was
        self.listeners: list[Callable[[dict[str, Any]], None]] = []
        self._words: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._printer = threading.Thread(target=self._print, daemon=True)

    def __enter__(self) -> Self:
        self._printer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._words.put(None)
        self._printer.join(2)

    def write(self, event: Event, **fields: object) -> None:
        line = {"time": stamp(self._clock.now_s()), "event": event, **fields}
        with self._lock:
            try:
                append_line(self.path, line)
                self.failure = None
            except OSError as error:
                self.failure = f"cannot write the record {self.path}: {error.strerror}"
            for listener in self.listeners:
                listener(line)

    def say(self, words: str) -> None:
        self._words.put(f"{stamp(int(self._clock.now_s()))} {words}\n")

    def _print(self) -> None:
        for words in iter(self._words.get, None):
            with suppress(OSError):  # the terminal has closed
                os.write(_STDOUT, words.encode(errors="replace"))
