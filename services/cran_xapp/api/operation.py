"""A POST route that takes one JSON message and computes a reply.

To add one, make an `Operation` and list it in `app.OPERATIONS`. It then has the service's access control,
limits, strict parsing, errors, request metrics, `Server-Timing`, threads and OpenAPI entry.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Generic

from fastapi import FastAPI, Request, Response
from pydantic_core import to_json

from cran_xapp.api.hang_up import until_hang_up
from cran_xapp.api.service import Service
from cran_xapp.control.messages import MAX_REQUEST_BYTES, Context, Shape, parse

# Past this, a decision takes milliseconds, so it leaves the event loop.
INLINE_RUS = 24


@dataclass(frozen=True, kw_only=True)
class Operation(Generic[Shape]):
    path: str
    summary: str
    description: str
    request: type[Shape]
    reply: Any  # the type of what `run` returns, for the OpenAPI file
    run: Callable[[Service, Shape], object]  # may raise `InputError`; must be safe in any thread
    examples: Mapping[str, object]  # request bodies that work on the reference site
    # Whether a message is quick enough for the event loop. Without it, every call is bulk work.
    is_small: Callable[[Service, Shape], bool] | None = None
    read: Callable[[type[Shape], bytes], Shape] = parse  # off the event loop
    max_body_bytes: int = MAX_REQUEST_BYTES
    inline_body_bytes: int = 16_384  # a longer body is parsed off the event loop

    def answer_if_small(self, service: Service, body: bytes) -> bytes | None:
        if self.is_small is None or len(body) > self.inline_body_bytes:
            return None
        message = parse(self.request, body)
        return to_json(self.run(service, message)) if self.is_small(service, message) else None

    async def answer(self, service: Service, request: Request, body: bytes) -> bytes:
        await service.until_warm()
        if reply := self.answer_if_small(service, body):
            return reply
        lane = service.single_lane if self.is_small else service.bulk_lane
        with until_hang_up(request):
            return await lane.run(lambda: to_json(self.run(service, self.read(self.request, body))))

    def add_to(self, app: FastAPI, service: Service) -> None:
        async def endpoint(request: Request) -> Response:
            body, started_s = await request.body(), perf_counter()
            reply = await self.answer(service, request, body)
            timing = f"decide;dur={1000 * (perf_counter() - started_s):.3f}"
            return Response(reply, headers={"Server-Timing": timing}, media_type="application/json")

        app.post(
            self.path,
            summary=self.summary,
            description=self.description,
            operation_id=self.path.strip("/").replace("/", "_"),
            tags=["Decisions"],
            response_model=self.reply,
        )(endpoint)


def is_small_decision(service: Service, request: Context) -> bool:
    return not request.explain and len(service.catalog.controller(request.site).site.rus) <= INLINE_RUS
