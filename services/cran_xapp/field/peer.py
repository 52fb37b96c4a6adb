"""Calls to another server over HTTP: bounded in time and size, with errors that never show a secret."""

import ipaddress
import re
import ssl
import time
from base64 import b64encode
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple, Self

import httpx

from cran_xapp.errors import CranError, InputError, quoted

MAX_REPLY_BYTES = 8_000_000
_HOST = re.compile(rb"([\w-]{1,63}\.)*[\w-]{1,63}\.?|[\da-fA-F.]*:[\w:.%]+")


class UnavailableError(CranError):
    """The server is down, starting or failing. Asking again may help."""


class LateError(UnavailableError):
    """No whole reply came in time."""


class RefusedError(CranError):
    """The server will not take this caller or this request. Asking again will not help."""


class Credentials(NamedTuple):
    """The secret is a bearer token or, with a `user`, a password. It is asked for at each call."""

    secret: Callable[[], str]
    user: str | None = None

    def header(self) -> str:
        if self.user is None:
            return f"Bearer {self.secret()}"
        return f"Basic {b64encode(f'{self.user}:{self.secret()}'.encode()).decode()}"


class Answer(NamedTuple):
    status: int
    headers: httpx.Headers
    content: bytes

    @property
    def is_success(self) -> bool:
        return httpx.codes.is_success(self.status)


def http_url(url: str, option: str) -> httpx.URL:
    """`host:port` is plain HTTP."""
    url = url.strip()
    try:
        parsed = httpx.URL(url if "://" in url else f"http://{url}")
        valid = parsed.scheme in ("http", "https") and 0 < (parsed.port or 80) < 65536
        valid = valid and _HOST.fullmatch(parsed.raw_host) is not None
    except (httpx.InvalidURL, ValueError):
        valid = False
    if "@" in url:
        raise InputError("leave out any user name and password; --help says where they go", option)
    if not valid:
        shown = quoted(url.partition("?")[0])
        raise InputError(f"{shown} is not an address; write it as in http://127.0.0.1:8080", option)
    return parsed


def origin(url: httpx.URL | str) -> str:
    parsed = httpx.URL(url)
    return f"{parsed.scheme}://{parsed.netloc.decode()}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    """Trusts the certificates in `ca_file`, or else the usual authorities."""
    try:
        return ssl.create_default_context(cafile=ca_file) if ca_file else httpx.create_ssl_context()
    except ssl.SSLError:
        raise InputError(f"{ca_file} holds no certificate; give a PEM file", "--ca-file") from None
    except OSError as error:
        raise InputError(f"cannot read {ca_file}: {error.strerror}", "--ca-file") from None


class Peer:
    """One server. A call raises only `UnavailableError` or `RefusedError`. Threads may share it."""

    def __init__(
        self,
        url: httpx.URL,
        credentials: Credentials | None = None,
        ca_file: Path | None = None,
        timeout_s: float = 5.0,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        # A query may hold a secret.
        self.url, self._timeout_s = str(url).partition("?")[0], timeout_s
        self._credentials = credentials
        try:
            self._http = httpx.Client(
                timeout=timeout_s,
                verify=tls_context(ca_file),
                # A proxy's loopback is not ours.
                trust_env=not is_loopback(url.host),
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

    def call(
        self,
        method: str,
        url: httpx.URL | str,
        body: bytes | None = None,
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Answer:
        # httpx times each read, so a reply that trickles in needs a deadline of its own.
        deadline, content = time.monotonic() + self._timeout_s, bytearray()
        if self._credentials:
            headers = {**(headers or {}), "authorization": self._credentials.header()}
        try:
            with self._http.stream(
                method, url, content=body, params=query or None, headers=headers
            ) as response:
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
        return Answer(response.status_code, response.headers, bytes(content))

    def harmless(self, text: object) -> str:
        """A server's words on one short line, without our secret if it echoes that."""
        text = str(text)
        if self._credentials:
            for secret in (self._credentials.header().split()[-1], self._credentials.secret()):
                text = text.replace(secret, "[secret]")
        return "".join(filter(str.isprintable, text[:500]))

    def _failure(self, error: httpx.HTTPError) -> CranError:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return RefusedError(
                f"the certificate of {self.url} is not trusted for that name; give its CA with --ca-file"
            )
        if "WRONG_VERSION_NUMBER" in str(error) or "RECORD_LAYER_FAILURE" in str(error):
            return RefusedError(f"{self.url} does not speak TLS; use http://")
        cause = self.harmless(error).rstrip(".") or type(error).__name__
        return UnavailableError(f"cannot reach {self.url}: {cause}")
