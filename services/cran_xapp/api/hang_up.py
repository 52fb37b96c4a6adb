"""Dropping the work of a caller who has gone."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

import anyio
from starlette.requests import Request

HUNG_UP = 499  # nginx's status for it. It is counted, and never sent.


class HungUpError(Exception):
    pass


@contextmanager
def until_hang_up(request: Request) -> Iterator[None]:
    """Cancels what is awaited within once the connection is lost. It discards any body that is left."""
    scope = anyio.CancelScope()

    async def watch() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        scope.cancel()

    watching = asyncio.create_task(watch())
    try:
        with scope:
            yield
    finally:
        watching.cancel()
    if scope.cancelled_caught:
        raise HungUpError
