"""What stands in front of every route: access control, the limit on bodies, and request metrics."""

import logging
from collections.abc import Sequence
from time import perf_counter
from typing import Any

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cran_xapp.api.access import Access, is_open
from cran_xapp.api.logs import log
from cran_xapp.api.operation import Operation
from cran_xapp.api.problems import RefusalError, problem_response
from cran_xapp.api.service import Service
from cran_xapp.control.messages import MAX_REQUEST_BYTES, request_limit_bytes
from cran_xapp.errors import CranError, quoted


class Gateway:
    """Plain ASGI, as Starlette's `BaseHTTPMiddleware` would cost more than a decision."""

    def __init__(self, app: ASGIApp, service: Service, operations: Sequence[Operation[Any]]) -> None:
        self.app, self.service = app, service
        self._access = Access(service.options)
        self._request_bytes = request_limit_bytes(service.options.sites)
        self._operations = {operation.path: operation for operation in operations}
        self.quick_paths = {each.path.encode(): each for each in operations if each.is_small}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started_s, headers = perf_counter(), dict(scope["headers"])
        operation = self._operations.get(scope["path"])
        limit_bytes = max(operation.max_body_bytes, self._request_bytes) if operation else MAX_REQUEST_BYTES

        async def send_counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = operation.path if operation else getattr(scope.get("route"), "path", "other")
                self._count(scope["method"], route, message["status"], started_s)
            await send(message)

        try:
            if not is_open(scope["path"]):
                self._access.check(headers)
            _check_coding(headers)
            _check_size(int(headers.get(b"content-length", 0)), limit_bytes)
            await self.app(scope, _limited(receive, limit_bytes), send_counted)
        except RefusalError as error:
            await problem_response(error)(scope, receive, send_counted)

    def answer_now(
        self, operation: Operation[Any], headers: dict[bytes, bytes], body: bytes, started_s: float
    ) -> bytes | Response | None:
        """The JSON of a small decision, or an error. None leaves a request that is not small to the app."""
        service = self.service
        if not service.warm.is_set():
            return None
        try:
            self._access.check(headers)
            _check_coding(headers)
            reply = operation.answer_if_small(service, body)
        except Exception as error:
            if not isinstance(error, CranError):
                logging.getLogger("cran_xapp").exception("Could not answer POST %s", operation.path)
            response = problem_response(error)
            self._count("POST", operation.path, response.status_code, started_s)
            return response
        if reply is not None:
            self._count("POST", operation.path, 200, started_s)
        return reply

    def _count(self, method: str, route: str, status: int, started_s: float) -> None:
        self.service.metrics.requests(route, status).inc()
        if self.service.options.access_log:
            # The route's pattern, not the URL, in which a caller might have put a secret.
            took_ms = round(1000 * (perf_counter() - started_s), 3)
            log("request", f"{method} {route}", method=method, route=route, status=status, took_ms=took_ms)


def _check_coding(headers: dict[bytes, bytes]) -> None:
    if (coding := headers.get(b"content-encoding")) and coding.lower() != b"identity":
        detail = f"Content-Encoding: {quoted(coding.decode('latin-1'))} is not supported; send plain JSON"
        raise RefusalError(415, detail, {"Accept-Encoding": "identity"})


def _check_size(size_bytes: int, limit_bytes: int) -> None:
    if size_bytes > limit_bytes:
        raise RefusalError(413, f"the body is over this route's limit of {limit_bytes:,} bytes; send less")


def _limited(receive: Receive, limit_bytes: int) -> Receive:
    """A chunked body does not announce its size, so it is counted as it comes."""
    size_bytes = 0

    async def receive_limited() -> Message:
        nonlocal size_bytes
        message = await receive()
        size_bytes += len(message.get("body", b""))
        _check_size(size_bytes, limit_bytes)
        return message

    return receive_limited
