"""Runs the service under uvicorn: the socket, TLS, the workers and the way down."""

import gc
import ipaddress
import logging
import multiprocessing
import os
import shutil
import signal
import socket
import ssl
import sys
import tempfile
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn
from uvicorn.config import STARTUP_FAILURE

from cran_xapp import YOUNG_OBJECTS
from cran_xapp.api.a1.location import open_store
from cran_xapp.api.draining import DrainingServer, DrainingWorkers
from cran_xapp.api.logs import log, log_config
from cran_xapp.api.options import Options
from cran_xapp.api.protocol import Connection
from cran_xapp.errors import CranError, InputError

if TYPE_CHECKING:
    from cran_xapp.api.gateway import Gateway

BACKLOG = 2048
# How long a batch's thread may keep the interpreter from a small request. The default is 5 ms.
SWITCH_INTERVAL_S = 0.0002
# prometheus_client reads it on import, so the app is imported only after it is set.
_METRICS_DIR_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"


def serve(options: Options) -> None:
    """Returns after SIGTERM or Ctrl-C, once the requests in hand are answered."""
    _check_tls(options)
    open_store(options.store)
    options, listener = _listen(options)
    os.environ.pop(_METRICS_DIR_VARIABLE, None)
    # uvicorn raises the signal again after a clean stop.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))
    with listener:
        if options.workers == 1:
            DrainingServer(_configure(options, listener)).run([listener])
            return
        with tempfile.TemporaryDirectory(prefix="cran-xapp-") as folder:
            os.environ[_METRICS_DIR_VARIABLE] = folder
            workers = DrainingWorkers(
                _configure(replace(options, workers_dir=Path(folder)), listener), [listener]
            )
            workers.run()
        if any(process.exitcode == STARTUP_FAILURE for process in workers.processes):
            raise CranError("a worker could not start; the line above says why")


def _listen(options: Options) -> tuple[Options, socket.socket]:
    try:
        family, *_, address = socket.getaddrinfo(options.host, options.port, type=socket.SOCK_STREAM)[0]
        loopback = ipaddress.ip_address(address[0]).is_loopback
        if not (loopback or options.token or options.allow_anonymous):
            raise InputError(
                f"--host {options.host} is open to other machines; set a token in CRAN_XAPP_TOKEN "
                "or --token-file, or pass --allow-anonymous"
            )
        listener = socket.create_server(address, family=family, backlog=BACKLOG)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(
            f"cannot listen on {options.host} port {options.port}: {cause}; choose another --host or --port"
        ) from None
    return replace(options, loopback=loopback), listener


def _check_tls(options: Options) -> None:
    if options.tls_cert is None:
        if options.tls_key:
            raise InputError("--tls-key needs --tls-cert")
        return
    try:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(options.tls_cert, options.tls_key, password="")
    except OSError as error:
        raise InputError(
            f"cannot use the certificate {options.tls_cert}: {error.strerror}; give --tls-cert a PEM "
            "certificate and --tls-key its PEM key, with no passphrase"
        ) from None


def _configure(options: Options, listener: socket.socket) -> uvicorn.Config:
    config = uvicorn.Config(
        partial(_start_worker, options),
        factory=True,
        workers=options.workers,
        http=Connection,
        ws="none",
        lifespan="on",
        interface="asgi3",
        log_config=log_config(options.log_level),
        access_log=False,
        proxy_headers=False,
        server_header=False,
        date_header=False,
        backlog=BACKLOG,
        timeout_keep_alive=round(options.keep_alive_s),
        timeout_graceful_shutdown=round(options.shutdown_timeout_s),
        ssl_certfile=options.tls_cert,
        ssl_keyfile=options.tls_key,
    )
    host, port = listener.getsockname()[:2]
    url = f"{'https' if options.tls_cert else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
    log("listening", f"Listening on {url}", url=url, host=host, port=port, workers=options.workers)
    return config


def _start_worker(options: Options) -> "Gateway":
    gc.set_threshold(YOUNG_OBJECTS)
    from cran_xapp.api.app import create_gateway
    from cran_xapp.api.service import Service

    sys.setswitchinterval(SWITCH_INTERVAL_S)
    logging.captureWarnings(True)
    if options.workers_dir:
        threading.Thread(target=_follow_parent, args=[options.workers_dir], daemon=True).start()
    return create_gateway(
        Service(options, open_store(options.store)),
        partial(_give_up, STARTUP_FAILURE if options.workers_dir else 2),
    )


def _follow_parent(workers_dir: Path) -> None:
    """A worker whose supervisor was killed must not keep the port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        shutil.rmtree(workers_dir, ignore_errors=True)
        os.kill(os.getpid(), signal.SIGTERM)


def _give_up(exit_status: int, error: Exception) -> None:
    if isinstance(error, CranError):
        print(f"error: {error}", file=sys.stderr, flush=True)
    else:
        logging.getLogger("cran_xapp").error("Could not warm up", exc_info=error)
    os._exit(exit_status)
