"""The policy store in Redis or Valkey: one hash."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from cran_xapp.api.a1.store import REVISION, TIMEOUT_S, StoreDownError
from cran_xapp.errors import InputError

KEY = "cran-xapp:a1"


class RedisStore:
    def __init__(self, url: str) -> None:
        try:
            self._redis: Any = redis.Redis.from_url(
                re.sub("^valkey", "redis", url),
                decode_responses=True,
                socket_timeout=TIMEOUT_S,
                socket_connect_timeout=TIMEOUT_S,
                retry=Retry(NoBackoff(), 0),
            )
            self._redis.connection_pool.make_connection()  # tries the URL's options, with no traffic
        except (ValueError, TypeError, redis.RedisError):
            # The cause may quote the password.
            raise InputError(
                "--store should be a file, or a URL such as redis://:PASSWORD@HOST:6379/0 (also rediss://, "
                "valkey:// and valkeys://), with the password percent-encoded"
            ) from None
        where = self._redis.connection_pool.connection_kwargs
        self.name = where.get("path") or f"{where.get('host', 'localhost')}:{where.get('port', 6379)}"

    def revision(self) -> str | None:
        with self._reaching():
            revision: str | None = self._redis.hget(KEY, REVISION)
        return revision

    def read(self) -> dict[str, str]:
        with self._reaching():
            return dict(self._redis.hgetall(KEY))

    def write(self, revision: str | None, changes: Mapping[str, str | None]) -> bool:
        with self._reaching(), self._redis.pipeline() as pipe:
            try:
                pipe.watch(KEY)
                if pipe.hget(KEY, REVISION) != revision:
                    return False
                pipe.multi()
                pipe.hset(KEY, mapping={key: value for key, value in changes.items() if value is not None})
                if removed := [key for key, value in changes.items() if value is None]:
                    pipe.hdel(KEY, *removed)
                pipe.execute()
            except redis.WatchError:
                return False
        return True

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (redis.RedisError, OSError, UnicodeError) as error:
            # Not the error's text, which may quote a whole command.
            raise StoreDownError(f"cannot use the policy store {self.name}: {type(error).__name__}") from None
