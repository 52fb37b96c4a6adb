"""From `--store` to a store."""

from contextlib import suppress
from pathlib import Path

import platformdirs

from cran_xapp.api.a1.sqlite_store import SqliteStore
from cran_xapp.api.a1.store import Store, StoreDownError
from cran_xapp.errors import InputError


def open_store(location: str | None) -> Store:
    if location and "://" in location:
        from cran_xapp.api.a1.redis_store import RedisStore  # slow to import

        return RedisStore(location)
    path = Path(location).expanduser() if location else default_path()
    with suppress(OSError):  # the first use of the store reports it
        path.parent.mkdir(parents=True, exist_ok=True)
    store = SqliteStore(path.absolute())
    if location:
        try:
            store.revision()
        except StoreDownError as error:
            raise InputError(f"{error}; give --store a file that can be written") from None
    return store


def default_path() -> Path:
    return platformdirs.user_data_path("cran-xapp") / "policies.sqlite"
