"""Who may call: the holder of the token or, with no token, anyone but a foreign web page."""

import hmac
import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit

from cran_xapp.api.options import Options
from cran_xapp.api.problems import RefusalError
from cran_xapp.errors import quoted

ALIVE_PATH = "/ric/v1/health/alive"
READY_PATH = "/ric/v1/health/ready"
DOCS_PATH = "/docs"
ASSETS_PATH = "/static-offline-docs"


def is_open(path: str) -> bool:
    """Probes send no token, nor does a browser for a page. None of these tells of a site or a policy."""
    return path in (ALIVE_PATH, READY_PATH, DOCS_PATH, "/openapi.json") or path.startswith(f"{ASSETS_PATH}/")


class Access:
    def __init__(self, options: Options) -> None:
        self._token = options.token.encode() if options.token else None
        self._loopback = options.loopback
        self._names = {"localhost", *(_host_name(host) for host in (options.host, *options.allowed_hosts))}
        self._is_trusted = lru_cache(maxsize=256)(self._trusts)

    def check(self, headers: dict[bytes, bytes]) -> None:
        if self._token is not None:
            # A browser adds no bearer token by itself, so this also shuts out other sites' pages.
            scheme, _, sent = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(sent.strip(), self._token):
                raise RefusalError(
                    401,
                    "send the service's token in the header `Authorization: Bearer TOKEN`",
                    {"WWW-Authenticate": "Bearer"},
                )
            return
        # Browsers send Origin with every write.
        host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
        if origin is not None and origin.partition(b"://")[2].lower() != host.lower():
            raise RefusalError(403, "Origin: a web page of another site may not call this service")
        if not self._is_trusted(host, origin is not None):
            raise RefusalError(
                403,
                f"Host: this service is not known as {quoted(host.decode('latin-1'))}; "
                "call it by its address, or start it with --allowed-host NAME or with a token",
            )

    def _trusts(self, host: bytes, from_page: bool) -> bool:
        """False for a name that a stranger's DNS could have pointed at this machine (DNS rebinding)."""
        name = _host_name(host.decode("latin-1"))
        if name in self._names or name.endswith(".localhost") or _is_address(name):
            return True
        # A name with no dot is a proxy's upstream or a container. A cluster has many names for one service.
        return not from_page and ("." not in name or not self._loopback)


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or host
    except ValueError:
        return host


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
