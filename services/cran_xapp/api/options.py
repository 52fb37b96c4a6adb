"""How one service is set up."""

from dataclasses import dataclass, field
from pathlib import Path

from cran_xapp.ran.site import Site


@dataclass(frozen=True, kw_only=True)
class Options:
    sites: list[Site]
    host: str = "127.0.0.1"
    port: int = 8080
    models_dir: Path | None = None
    workers: int = 1
    guard: bool = True
    token: str | None = field(default=None, repr=False)
    allow_anonymous: bool = False
    allowed_hosts: tuple[str, ...] = ()
    tls_cert: Path | None = None
    tls_key: Path | None = None
    store: str | None = field(default=None, repr=False)  # a URL may hold a password
    read_timeout_s: float = 10
    keep_alive_s: float = 120
    shutdown_timeout_s: float = 20
    log_level: str = "info"
    access_log: bool = False
    # Found at start-up.
    loopback: bool = True
    workers_dir: Path | None = None  # what several workers share: metrics, and who is warm
