"""Ends a run in good order on Ctrl-C, SIGTERM or SIGHUP."""

import queue
import signal
from contextlib import suppress


class Stop:
    """A signal only leaves a mark, so that no clean-up is ever cut short."""

    def __init__(self) -> None:
        self.signal: int | None = None
        self._alarm: queue.SimpleQueue[None] = queue.SimpleQueue()  # the one queue that a handler may use
        signal.signal(signal.SIGINT, self._mark)
        signal.signal(signal.SIGTERM, self._mark)
        hangup = getattr(signal, "SIGHUP", None)
        if hangup and signal.getsignal(hangup) != signal.SIG_IGN:  # as under nohup
            signal.signal(hangup, self._mark)

    def _mark(self, number: int, _: object) -> None:
        self.signal = number
        self._alarm.put(None)

    @property
    def exit_status(self) -> int:
        """As a shell reports a process that a signal ended."""
        return 128 + self.signal if self.signal else 0

    def wait(self, seconds: float) -> bool:
        """Sleeps, but not past a signal. True once one has come."""
        if self.signal is None and seconds > 0:
            with suppress(queue.Empty):
                self._alarm.get(timeout=seconds)
        return self.signal is not None
