"""Puts the FastAPI app together."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from cran_xapp.api import decide, info, kpm, pareto
from cran_xapp.api.a1 import routes as a1
from cran_xapp.api.a1.store import StoreDownError
from cran_xapp.api.access import ASSETS_PATH
from cran_xapp.api.gateway import Gateway
from cran_xapp.api.hang_up import HUNG_UP, HungUpError
from cran_xapp.api.openapi import describe
from cran_xapp.api.operation import Operation
from cran_xapp.api.problems import RefusalError, problem_response, unavailable
from cran_xapp.api.service import Service
from cran_xapp.errors import CranError, quoted

OPERATIONS: list[Operation[Any]] = [
    decide.DECIDE,
    decide.BATCH,
    kpm.KPM,
    pareto.PARETO,
]
ROUTERS = [
    info.router,
    a1.router,
]


def create_app(service: Service, on_failure: Callable[[Exception], None] | None = None) -> FastAPI:
    """`on_failure` hears why the service could not warm up."""

    async def warm_up() -> None:
        try:
            await service.warm_up()
        except Exception as error:
            if on_failure is None:
                raise
            on_failure(error)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        # In the background, so that the liveness probe is answered while the kernel compiles.
        warming = asyncio.create_task(warm_up())
        yield
        warming.cancel()
        service.stopping.set()

    app: FastAPI = FastAPIOffline(
        title="cran-xapp",
        summary="A near-real-time, RIC-style control service for 5G Cloud-RAN.",
        version=version("cran-xapp"),
        docs_url=None,
        redoc_url=None,
        static_url=ASSETS_PATH,
        # Relative, so that the docs page also works behind a proxy's path prefix.
        servers=[{"url": "."}],
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        lifespan=lifespan,
        exception_handlers=dict.fromkeys(
            (CranError, HTTPException, ClientDisconnect, HungUpError, 500), _explain
        ),
    )
    app.state.service = service
    for operation in OPERATIONS:
        operation.add_to(app, service)
    for router in ROUTERS:
        app.include_router(router)
    app.openapi = partial(describe, app, OPERATIONS)  # type: ignore[method-assign]
    return app


def create_gateway(service: Service, on_failure: Callable[[Exception], None] | None = None) -> Gateway:
    return Gateway(create_app(service, on_failure), service, OPERATIONS)


def _no_route(request: Request, status: int) -> RefusalError:
    if status != 405:
        return RefusalError(404, f"there is no route {quoted(request.scope['path'])}; /docs lists them")
    # Starlette would name only the first route's method, where several share a path.
    calls = request.app.openapi()["paths"].get(getattr(request.scope.get("route"), "path", None), ["get"])
    allowed = ", ".join(calls).upper()
    return RefusalError(405, f"this route takes {allowed}, not {request.method}", {"Allow": allowed})


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HungUpError):
        return Response(status_code=HUNG_UP)
    if isinstance(error, HTTPException):
        error = _no_route(request, error.status_code)
    elif isinstance(error, StoreDownError):
        error = unavailable(f"{error}; decisions go on under the last known policies, so try again later")
    elif isinstance(error, ClientDisconnect):
        error = RefusalError(408, "the request did not arrive whole")
    return problem_response(error)
