"""Tells a client that has only finished sending from one that has gone.

Both send the same end of stream. But one that has gone answers data with a reset, which fails the next
write. Every reply starts with the same bytes, so those can be sent ahead, one at a time.
"""

import asyncio

from uvicorn.protocols.http.httptools_impl import RequestResponseCycle

_REPLY_START = b"HTTP/1.1 "
FIRST_PAUSE_S = 0.001  # each is three times the last, so the bytes last ten seconds


class Prober:
    """Stands in for the transport of a request whose client has ended its stream."""

    def __init__(self, cycle: RequestResponseCycle) -> None:
        self._cycle, self._transport, self._sent_ahead = cycle, cycle.transport, 0
        self.close, self.is_closing = self._transport.close, self._transport.is_closing
        cycle.transport = self  # type: ignore[assignment]
        self._schedule()

    def write(self, data: bytes) -> None:
        self._transport.write(data[self._sent_ahead :])
        self._sent_ahead = 0

    def _schedule(self) -> None:
        if self._sent_ahead < len(_REPLY_START):
            asyncio.get_running_loop().call_later(FIRST_PAUSE_S * 3**self._sent_ahead, self._probe)

    def _probe(self) -> None:
        if not (self._cycle.response_started or self.is_closing()):
            self._transport.write(_REPLY_START[self._sent_ahead : self._sent_ahead + 1])
            self._sent_ahead += 1
            self._schedule()
