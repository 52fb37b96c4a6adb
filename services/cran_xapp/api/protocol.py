"""uvicorn's HTTP connection, with deadlines, a limit on headers and a short cut for small decisions."""

import asyncio
from time import monotonic, perf_counter
from typing import TYPE_CHECKING, Any

import httptools
from starlette.responses import Response
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from cran_xapp.api.half_close import Prober
from cran_xapp.api.problems import RefusalError, problem_response

if TYPE_CHECKING:
    from cran_xapp.api.gateway import Gateway
    from cran_xapp.api.operation import Operation

MAX_HEAD_BYTES = 64 << 10
# At a stop: how long an idle connection may still bring a request, which its client may have sent already,
# and how long a half-sent one has to finish.
LAST_CALL_S = 0.3
LAST_READ_S = 2.0
_REPLY = (
    b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n"
    b"server-timing: decide;dur=%.3f\r\n%b\r\n%b"
)
_CLOSE = b"connection: close\r\n"


class Connection(HttpToolsProtocol):
    """The short cut saves a task, a timer, FastAPI's routing and one of two writes.

    It answers only when the gateway has a reply at once. Any other request goes through the app.
    """

    app: "Gateway"

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        options = self.app.service.options
        self._read_s, self._idle_s = options.read_timeout_s, options.keep_alive_s
        self._due_s = monotonic() + self._read_s
        self._timer = self.loop.call_later(1, self._watch)
        self._receiving = False
        self._head_bytes = 0
        self._may_cut = True
        self._held: Operation[Any] | None = None  # while a request is kept from the app for the short cut
        self._held_headers: dict[bytes, bytes] = {}
        self._held_body = b""
        self._running: RequestResponseCycle | None = None  # `cycle` is the last of those pipelined
        self._half_closed = False

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        if self._running and not self._running.response_complete:
            self._running.disconnected = True
            self._running.message_event.set()
        super().connection_lost(exc)
        self._unset_keepalive_if_required()

    def eof_received(self) -> bool:  # type: ignore[override]
        """Stays open for the replies that are due. asyncio's TLS cannot."""
        self._half_closed = self.scheme == "http" and self._is_working()
        if self._half_closed and self._running:
            Prober(self._running)
        return self._half_closed

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._running = cycle
        if self._half_closed and not cycle.more_body:
            Prober(cycle)
        super()._start_asgi_task(cycle, app)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._head_bytes += len(data)
        self._may_cut = True
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError:
            self._refuse(400, "not a valid HTTP/1.1 request; check the client, and http:// against https://")
        if self._head_bytes > MAX_HEAD_BYTES:
            self._refuse(431, f"the headers are over the limit of {MAX_HEAD_BYTES:,} bytes; send fewer")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._receiving, self._due_s = True, monotonic() + self._read_s

    def on_headers_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        operation = self.app.quick_paths.get(self.url)
        if (
            operation is not None
            and self._may_cut
            and self.parser.get_method() == b"POST"
            and (self.cycle is None or self.cycle.response_complete)
            and not (self.expect_100_continue or self.flow.write_paused)
        ):
            headers = dict(self.headers)
            if 0 < int(headers.get(b"content-length", 0)) <= operation.inline_body_bytes:
                self._held, self._held_headers, self._held_body = operation, headers, b""
                return
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        if self._held is None:
            super().on_body(body)
        else:
            self._held_body += body

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        operation, self._held = self._held, None
        self._receiving, self._head_bytes, self._due_s = False, 0, monotonic() + self._idle_s
        if operation is not None:
            if self._cut_short(operation):
                return
            super().on_headers_complete()
            super().on_body(self._held_body)
        super().on_message_complete()

    def _cut_short(self, operation: "Operation[Any]") -> bool:
        started_s = perf_counter()
        reply = self.app.answer_now(operation, self._held_headers, self._held_body, started_s)
        if reply is None:
            return False
        # Pipelined requests take turns with other connections.
        self._may_cut = False
        stays = (
            self.deadline > 0 and self.parser.should_keep_alive() and self.parser.get_http_version() != "1.0"
        )
        took_ms = 1000 * (perf_counter() - started_s)
        if isinstance(reply, bytes):
            self.transport.write(_REPLY % (len(reply), took_ms, b"" if stays else _CLOSE, reply))
        else:
            self.transport.write(_encoded(reply, stays))
        if not stays:
            self.transport.close()
        return True

    def on_response_complete(self) -> None:
        if not self._receiving:
            self._due_s = monotonic() + self._idle_s
        super().on_response_complete()
        if self._half_closed and not self._is_working():
            self.transport.close()

    def _decline_upgrade(self, rest: bytes) -> None:
        """Java's client and `curl --http2` offer HTTP/2, upon which the parser would skip their body."""
        method = self.parser.get_method()
        if method == b"CONNECT":
            return self._refuse(400, "this service is no proxy")
        fields = [b"%b: %b\r\n" % field for field in self.headers if field[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        head = b"%b %b HTTP/1.1\r\n%b\r\n" % (method, self.url, b"".join(fields))
        self.data_received(head + rest)

    def shutdown(self) -> None:
        self.deadline = 0  # uvicorn's mark for a connection whose next reply is its last
        if self.cycle is not None:
            self.cycle.keep_alive = False
        self._read_s = self._idle_s = LAST_READ_S
        self._due_s = min(self._due_s, monotonic() + (LAST_READ_S if self._receiving else LAST_CALL_S))
        self._timer.cancel()
        self._watch()

    def _watch(self) -> None:
        """One timer a second is far cheaper than one for each request."""
        now_s = monotonic()
        if self._is_working() and not self.flow.write_paused:
            self._due_s = now_s + self._read_s
        if now_s < self._due_s:
            self._timer = self.loop.call_later(min(1, self._due_s - now_s + 0.01), self._watch)
            return
        if self._receiving and not (self._is_in_app() and self.cycle.response_started):
            self._refuse(408, f"the request did not arrive within {self._read_s:g} s; send it in one go")
        # Not `close`, which would wait for a client that does not read.
        self.transport.abort()

    def _is_working(self) -> bool:
        """Whether a request has arrived whole, and is not answered yet."""
        cycle = self._running
        return cycle is not None and not cycle.more_body and not cycle.response_complete

    def _is_in_app(self) -> bool:
        return self.cycle is not None and self.cycle.scope is self.scope

    def _refuse(self, status: int, detail: str) -> None:
        if not self.transport.is_closing():
            if not self._is_in_app():  # the gateway counts the others
                self.app.service.metrics.requests("other", status).inc()
            self.transport.write(_encoded(problem_response(RefusalError(status, detail)), stays=False))
            self.transport.close()


def _encoded(response: Response, stays: bool) -> bytes:
    fields = b"".join(b"%b: %b\r\n" % field for field in response.raw_headers) + (b"" if stays else _CLOSE)
    return STATUS_LINE[response.status_code] + fields + b"\r\n" + response.body
