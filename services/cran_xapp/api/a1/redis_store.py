"""The policy store in Redis or Valkey: one hash."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from cran_xapp.api.a1.store import REVISION, TIMEOUT_S, StoreDownError
from cran_xapp.errors import InputError

KEY = "cran-xapp:a1"


class RedisStore:
    def __init__(self, url: str) -> None:
        try:
            # redis-py would take any other path for database 0, and so mix two deployments' policies.
            if not url.startswith("unix:") and not re.fullmatch(r"/?[0-9]*/?", urlsplit(url).path):
                raise ValueError
            self._redis: Any = redis.Redis.from_url(
                re.sub("^valkey", "redis", url),
                socket_timeout=TIMEOUT_S,
                socket_connect_timeout=TIMEOUT_S,
                retry=Retry(NoBackoff(), 0),
            )
            self._redis.connection_pool.make_connection()  # tries the URL's options, with no traffic
        except (ValueError, TypeError, redis.RedisError):
            # The cause may quote the password.
            raise InputError(
                "--store should be a file, or a URL such as redis://:PASSWORD@HOST:6379/0 (also rediss://, "
                "valkey:// and valkeys://), which ends in a database's number and has the password "
                "percent-encoded"
            ) from None
        where = self._redis.connection_pool.connection_kwargs
        self.name = where.get("path") or f"{where.get('host', 'localhost')}:{where.get('port', 6379)}"

    def revision(self) -> str | None:
        with self._reaching():
            return _revision(self._redis)

    def read(self) -> dict[str, str]:
        with self._reaching():
            stored = self._redis.hgetall(KEY)
            return {key.decode(): value.decode(errors="replace") for key, value in stored.items()}

    def write(self, revision: str | None, changes: Mapping[str, str | None]) -> bool:
        with self._reaching(), self._redis.pipeline() as pipe:
            try:
                pipe.watch(KEY)
                if _revision(pipe) != revision:
                    return False
                pipe.multi()
                pipe.hset(KEY, mapping={key: value for key, value in changes.items() if value is not None})
                if removed := [key for key, value in changes.items() if value is None]:
                    pipe.hdel(KEY, *removed)
                pipe.execute()
            except redis.WatchError as error:
                # redis-py reports a timeout or a lost connection so too, and then the write may have landed.
                if isinstance(error.__context__, redis.ConnectionError | redis.TimeoutError):
                    raise error.__context__ from None
                return False
        return True

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, OSError, UnicodeError) as error:
            raise StoreDownError(f"cannot use the policy store {self.name}: {_cause(error)}") from None


def _revision(client: Any) -> str | None:
    revision: bytes | None = client.hget(KEY, REVISION)
    return revision.decode() if revision else None


def _cause(error: Exception) -> str:
    """The error's text without the command that it may quote, which can hold a policy or the password."""
    cause = str(error).rpartition("caused error: ")[2].partition(", with args")[0].rstrip(".")
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        cause += "; name the issuer's certificate in the URL, as in rediss://HOST/0?ssl_ca_certs=FILE"
    return cause
