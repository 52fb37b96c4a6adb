"""Work that may hang, such as reading a network drive, kept off the thread that wakes cells."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from cran_xapp.field.peer import LateError
from cran_xapp.field.stop import Stop

SIGNAL_CHECK_S = 0.1

Result = TypeVar("Result")


class StoppedError(Exception):
    """A stop signal came first."""


class Errand:
    """Runs one task at a time. One that is given up on runs to its end, and bars the next until then."""

    def __init__(self, what: str, stop: Stop, limit_s: float) -> None:
        self._what, self._stop, self._limit_s = what, stop, limit_s
        self._last: Future[Any] | None = None

    def __call__(self, task: Callable[[], Result]) -> Result:
        if self._last and not self._last.done():
            raise LateError(f"{self._what} still hangs")
        future: Future[Result] = Future()
        self._last, until_s = future, time.monotonic() + self._limit_s
        # An executor's thread would hold up the exit.
        threading.Thread(target=_fulfil, args=(future, task), daemon=True).start()
        while not wait([future], SIGNAL_CHECK_S).done:
            if self._stop.signal:
                raise StoppedError
            if time.monotonic() > until_s:
                raise LateError(f"{self._what} took over {self._limit_s:g} s")
        return future.result()


def _fulfil(future: Future[Result], task: Callable[[], Result]) -> None:
    try:
        future.set_result(task())
    except BaseException as error:  # a panic in a compiled library is no Exception
        future.set_exception(error if isinstance(error, Exception) else RuntimeError(repr(error)))
