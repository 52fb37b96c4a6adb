"""Talks to an xApp over HTTP."""

from pathlib import Path
from typing import Any, NamedTuple

import httpx
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from cran_xapp.control.messages import DecideReply
from cran_xapp.errors import CranError, InputError
from cran_xapp.field.peer import Credentials, Peer, RefusedError, UnavailableError, http_url

_TRY_AGAIN = (408, 429)
_REPLY = TypeAdapter(DecideReply)


class OptionNames(NamedTuple):
    """How the command in use takes an xApp's address and its token."""

    url: str = "--url"
    token: str = "--token or CRAN_SIM_TOKEN"


def checked_url(url: str, option: str = "--url") -> httpx.URL:
    """An xApp's base address."""
    if "?" in url:  # not echoed: it may hold a secret
        raise InputError("leave out the query; --help has the option for a token", option)
    parsed = http_url(url, option)
    return parsed.copy_with(path=parsed.path.rstrip("/").removesuffix("/decide"), fragment=None)


def auth_headers(token: str | None) -> dict[str, str]:
    token = (token or "").strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError("holds a line break or a character outside ASCII; copy it again", "--token")
    return {"authorization": f"Bearer {token}"} if token else {}


class XappClient(Peer):
    def __init__(
        self,
        url: str,
        token: str | None = None,
        ca_file: Path | None = None,
        timeout_s: float = 5.0,
        transport: httpx.BaseTransport | None = None,
        options: OptionNames = OptionNames(),  # noqa: B008
    ) -> None:
        credentials = Credentials(token.strip) if token and auth_headers(token) else None
        super().__init__(checked_url(url, options.url), credentials, ca_file, timeout_s, transport)
        self._options = options

    def decide(self, request: dict[str, Any]) -> DecideReply:
        try:
            return _REPLY.validate_json(self._content("POST", "/decide", to_json(request)))
        except ValidationError:
            raise UnavailableError(f"{self.url} sent a reply that is not a decision") from None

    def get(self, path: str, **query: str) -> Any:
        """A route's JSON."""
        try:
            return from_json(self._content("GET", path, query=query))
        except ValueError:
            raise RefusedError(
                f"{self.url} does not answer as cran-xapp does; check {self._options.url}"
            ) from None

    def _content(
        self, method: str, path: str, body: bytes | None = None, query: dict[str, str] | None = None
    ) -> bytes:
        answer = self.call(
            method, self.url.rstrip("/") + path, body, query, {"content-type": "application/json"}
        )
        if not answer.is_success:
            raise self._refusal(answer.status, answer.content)
        return answer.content

    def _refusal(self, status: int, content: bytes) -> CranError:
        if status == 401:
            fault = "refused the token" if self._credentials else "needs a token"
            return RefusedError(f"{self.url} {fault}; give the xApp's own with {self._options.token}")
        try:
            detail = self.harmless(from_json(content)["detail"])
        except (ValueError, LookupError, TypeError):
            detail = f"check that {self._options.url} names a cran-xapp" if status < 500 else "no cause given"
        kind = UnavailableError if status >= 500 or status in _TRY_AGAIN else RefusedError
        return kind(f"{self.url} answered {status}: {detail}")
