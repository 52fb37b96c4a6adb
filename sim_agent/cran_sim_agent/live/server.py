"""Serves the live page and `/metrics`, from a thread."""

import errno
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import prometheus_client as prom
import uvicorn
from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from cran_sim_agent.live.exporter import Exporter
from cran_sim_agent.live.page import page_state
from cran_sim_agent.live.record import Record
from cran_xapp.errors import InputError, quoted
from cran_xapp.field.peer import is_loopback
from cran_xapp.sim.world import World

USUAL_PORT = 8090
# An open page asks twice a second. It is given this long to learn that the run is over.
FAREWELL_S = 1.2
STATIC = Path(__file__).with_name("static")
HEADERS = [
    # Plotly sets styles inline.
    ("content-security-policy", "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-cache"),
]


def listen(host: str, port: int | None) -> socket.socket:
    """With no `port`, the usual one or else any that is free."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server(
            (host or "127.0.0.1", USUAL_PORT if port is None else port), family=family
        )
    except (OSError, TypeError) as error:  # the second is for a name that IDNA cannot encode
        if getattr(error, "errno", None) not in (errno.EADDRINUSE, errno.EACCES):
            raise InputError(
                f"{quoted(host)} is not an address of this machine; try 127.0.0.1", "--host"
            ) from None
        if port is None:
            return listen(host, 0)
        raise InputError(f"{port} is taken or reserved; choose another, or 0 for any", "--port") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class PageServer:
    def __init__(self, listener: socket.socket, world: World, record: Record, exporter: Exporter) -> None:
        self._listener, self._world, self._record, self._exporter = listener, world, record, exporter
        self._local_only = is_loopback(listener.getsockname()[0])
        self._watched_at = -FAREWELL_S

    @contextmanager
    def running(self) -> Iterator[None]:
        config = uvicorn.Config(
            self._app(),
            log_config=None,
            log_level="error",
            lifespan="off",
            headers=HEADERS,
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([self._listener],), daemon=True)
        thread.start()
        try:
            yield
        finally:
            time.sleep(max(self._watched_at + FAREWELL_S - time.monotonic(), 0))
            server.should_exit = server.force_exit = True
            thread.join(2)

    def _app(self) -> Starlette:
        plotly = find_spec("plotly")  # found, not imported: only its script is needed
        assert plotly is not None
        script = Path(str(plotly.origin)).with_name("package_data") / "plotly.min.js"
        return Starlette(
            routes=[
                Route("/state", self._send_state),
                Route("/metrics", self._send_metrics),
                Route("/health", self._send_health),
                Route("/plotly.min.js", lambda _: FileResponse(script)),
                Mount("/", StaticFiles(directory=STATIC, html=True)),
            ]
        )

    def _send_state(self, request: Request) -> Response:
        # Another site's page can reach loopback under a name of its own, and would read the RU positions.
        if self._local_only and not is_loopback(request.url.hostname or ""):
            return PlainTextResponse("Open this page at localhost, or run the agent with --host.", 421)
        self._watched_at = time.monotonic()
        state = page_state(self._world, self._record.view(), request.query_params.get("policy"))
        return Response(to_json(state, inf_nan_mode="null"), media_type="application/json")

    def _send_metrics(self, _: Request) -> Response:
        return Response(prom.generate_latest(self._exporter.registry), media_type="text/plain; version=0.0.4")

    def _send_health(self, _: Request) -> Response:
        """Says nothing of the xApp: a restart of the agent would not mend that."""
        epochs = self._record.view().epochs
        return JSONResponse({"epochs": epochs}, 200 if epochs else 503)
