"""The options that `cran-xapp run` and `cran-xapp wake` share."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cran_xapp.cli.options import option, seconds_check, show_notes
from cran_xapp.errors import InputError

if TYPE_CHECKING:
    import httpx

    from cran_xapp.field.peer import Credentials, Peer


def seconds(flag: str, meaning: str, least: float = 0) -> Any:
    return option(flag, meaning, metavar="SECONDS", callback=seconds_check(flag, least))


def secret_file(peer: str, whose: str) -> Any:
    meaning = (
        f"{whose} bearer token, or with --{peer}-user its password. Or set CRAN_XAPP_{peer.upper()}_SECRET."
    )
    return option(f"--{peer}-secret-file", meaning, metavar="FILE")


SiteOption = Annotated[
    Path | None, option("--site", "The site file, or town. Without it, the reference site.", metavar="FILE")
]
StateOption = Annotated[
    Path | None,
    option(
        "--state",
        "The folder of the site's journal, lock and record. Without it, one in the user's data folder.",
        metavar="DIR",
    ),
]
O1Option = Annotated[
    str | None, option("--o1", "The URL of a cell's object, with {id}, {dn}, {nci} or {eci}.", metavar="URL")
]
StyleOption = Annotated[
    Literal["ces", "ces-camel", "lock"],
    option("--o1-style", "ces sets energySavingControl, and lock sets administrativeState."),
]
O1UserOption = Annotated[str | None, option("--o1-user", "For basic authentication.", metavar="NAME")]
O1SecretOption = Annotated[Path | None, secret_file("o1", "The O1 server's")]
CaOption = Annotated[
    Path | None, option("--ca-file", "Trust only the authorities in this PEM file.", metavar="FILE")
]
TimeoutOption = Annotated[float, seconds("--timeout-s", "For each reply over HTTP.", 0.001)]
SettleOption = Annotated[float, seconds("--settle-s", "The longest that O1 may take to carry out an order.")]


class _SecretFile:
    """Read at each call, so that a token may be renewed while cells sleep."""

    def __init__(self, path: Path, is_token: bool, flag: str) -> None:
        self._path, self._is_token, self._flag = path, is_token, flag
        self._secret = self._read()

    def __call__(self) -> str:
        with suppress(InputError):  # it is being replaced
            self._secret = self._read()
        return self._secret

    def _read(self) -> str:
        try:
            return _checked(self._path.read_text("utf-8-sig", errors="replace"), self._is_token, self._flag)
        except OSError as error:
            raise InputError(f"cannot read the file: {error.strerror}", self._flag) from None


def _checked(secret: str, is_token: bool, source: str) -> str:
    secret = secret.strip() if is_token else secret.rstrip("\r\n")
    if not secret or not secret.isprintable() or (is_token and (" " in secret or not secret.isascii())):
        raise InputError(f"should hold {'one word of ASCII' if is_token else 'one line'}", source)
    return secret


def credentials(peer: str, user: str | None, path: Path | None) -> Credentials | None:
    """No option takes the secret itself, as other users can see a command line."""
    from cran_xapp.field.peer import Credentials

    flag, variable = f"--{peer}-secret-file", f"CRAN_XAPP_{peer.upper()}_SECRET"
    if user is not None and (":" in user or not user.isprintable()):
        raise InputError(f"give only the name, and the password by {flag}", f"--{peer}-user")
    if path:
        return Credentials(_SecretFile(path, user is None, flag), user)
    if os.environ.get(variable):
        secret = _checked(os.environ[variable], user is None, variable)
        return Credentials(lambda: secret, user)
    if user is not None:
        raise InputError(f"needs a password; add {flag}, or set {variable}", f"--{peer}-user")
    return None


def connect(url: httpx.URL, secret: Credentials | None, ca_file: Path | None, timeout_s: float) -> Peer:
    from cran_xapp.field.peer import Peer, is_loopback, origin

    if secret and url.scheme == "http" and not is_loopback(url.host):
        show_notes([f"the secret travels to {origin(url)} unencrypted; use https if the server has it"])
    return Peer(url, secret, ca_file, timeout_s)
