"""Talks to an xApp over HTTP."""

import ipaddress
import re
import ssl
import time
from pathlib import Path
from typing import Any, Self

import httpx
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from cran_xapp.control.messages import DecideReply
from cran_xapp.errors import CranError, InputError, quoted

MAX_REPLY_BYTES = 8_000_000
_TRY_AGAIN = (408, 429)
_HOST = re.compile(rb"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[\da-fA-F.]*:[\w:.%]+")
_REPLY = TypeAdapter(DecideReply)


class UnavailableError(CranError):
    """The xApp is down, starting or failing. Asking again may help."""


class LateError(UnavailableError):
    """No whole reply came in time."""


class RefusedError(CranError):
    """The xApp will not take this caller or this request. Asking again will not help."""


def checked_url(url: str) -> httpx.URL:
    """An xApp's base address. `host:port` is plain HTTP."""
    url = url.strip()
    try:
        parsed = httpx.URL(url if "://" in url else f"http://{url}")
        valid = parsed.scheme in ("http", "https") and 0 < (parsed.port or 80) < 65536
        valid = valid and _HOST.fullmatch(parsed.raw_host) is not None
    except (httpx.InvalidURL, ValueError):
        valid = False
    if "@" in url or "?" in url:  # not echoed: either may hold a secret
        raise InputError("leave out any user name, password or query; give a token with --token", "--url")
    if not valid:
        raise InputError(f"{quoted(url)} is not an address; write it as in http://127.0.0.1:8080", "--url")
    return parsed.copy_with(path=parsed.path.rstrip("/").removesuffix("/decide"), fragment=None)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def auth_headers(token: str | None) -> dict[str, str]:
    token = (token or "").strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError("holds a line break or a character outside ASCII; copy it again", "--token")
    return {"authorization": f"Bearer {token}"} if token else {}


def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    """Trusts the certificates in `ca_file`, or else the usual authorities."""
    try:
        return ssl.create_default_context(cafile=ca_file) if ca_file else httpx.create_ssl_context()
    except ssl.SSLError:
        raise InputError(f"{ca_file} holds no certificate; give a PEM file", "--ca-file") from None
    except OSError as error:
        raise InputError(f"cannot read {ca_file}: {error.strerror}", "--ca-file") from None


class XappClient:
    """Every call raises `UnavailableError` or `RefusedError`, and nothing else. Threads may share one."""

    def __init__(
        self,
        url: str,
        token: str | None = None,
        ca_file: Path | None = None,
        timeout_s: float = 5.0,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        base = checked_url(url)
        self.url, self._timeout_s, self._has_token = str(base), timeout_s, bool(token)
        try:
            self._http = httpx.Client(
                base_url=base,
                headers=auth_headers(token) | {"content-type": "application/json"},
                timeout=timeout_s,
                verify=tls_context(ca_file),
                # A proxy's loopback is not ours.
                trust_env=not is_loopback(base.host),
                transport=transport,
            )
        except (ImportError, ValueError, httpx.InvalidURL):
            raise InputError(
                "only an HTTP proxy can be used; mend or unset HTTP_PROXY, HTTPS_PROXY and ALL_PROXY"
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def decide(self, request: dict[str, Any]) -> DecideReply:
        try:
            return _REPLY.validate_json(self._call("POST", "/decide", to_json(request)))
        except ValidationError:
            raise UnavailableError(f"{self.url} sent a reply that is not a decision") from None

    def get(self, path: str, **query: str) -> Any:
        """A route's JSON."""
        try:
            return from_json(self._call("GET", path, query=query))
        except ValueError:
            raise RefusedError(f"{self.url} does not answer as cran-xapp does; check --url") from None

    def _call(
        self, method: str, path: str, body: bytes | None = None, query: dict[str, str] | None = None
    ) -> bytes:
        # httpx times each read, so a reply that trickles in needs a deadline of its own.
        deadline, content = time.monotonic() + self._timeout_s, bytearray()
        try:
            with self._http.stream(method, path, content=body, params=query) as response:
                for chunk in response.iter_bytes():
                    content += chunk
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("")
                    if len(content) > MAX_REPLY_BYTES:
                        raise UnavailableError(f"{self.url} sent over {MAX_REPLY_BYTES:,} bytes")
        except httpx.TimeoutException:
            raise LateError(f"{self.url} did not answer within {self._timeout_s:g} s") from None
        except httpx.HTTPError as error:
            raise self._failure(error) from None
        if not response.is_success:
            raise self._refusal(response.status_code, bytes(content))
        return bytes(content)

    def _failure(self, error: httpx.HTTPError) -> CranError:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return RefusedError(
                f"the certificate of {self.url} is not trusted for that name; give its CA with --ca-file"
            )
        if "WRONG_VERSION_NUMBER" in str(error) or "RECORD_LAYER_FAILURE" in str(error):
            return RefusedError(f"{self.url} does not speak TLS; use http://")
        cause = str(error).rstrip(".") or type(error).__name__
        return UnavailableError(f"cannot reach {self.url}: {cause}")

    def _refusal(self, status: int, content: bytes) -> CranError:
        if status == 401:
            fault = "refused the token" if self._has_token else "needs a token"
            return RefusedError(f"{self.url} {fault}; give the xApp's own with --token or CRAN_SIM_TOKEN")
        try:
            detail = "".join(filter(str.isprintable, str(from_json(content)["detail"])[:500]))
        except (ValueError, LookupError, TypeError):
            detail = "check that --url names a cran-xapp" if status < 500 else "no cause given"
        kind = UnavailableError if status >= 500 or status in _TRY_AGAIN else RefusedError
        return kind(f"{self.url} answered {status}: {detail}")
