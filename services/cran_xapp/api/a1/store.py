"""Where policies are kept: records of text by key, changed by compare-and-set on one revision."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Protocol

import platformdirs

from cran_xapp.errors import CranError, InputError

FORMAT_VERSION = 1
TIMEOUT_S = 1.0
# Two keys beside the policies' own. The revision is a new random text after every write.
FORMAT, REVISION = "format", "revision"
_APPLICATION_ID = int.from_bytes(b"cran")


class StoreDownError(CranError):
    """The store does not answer now."""


class UnusableStoreError(StoreDownError):
    """The store holds something that this release must not touch."""


class Store(Protocol):
    name: str  # safe to log

    def revision(self) -> str | None: ...

    def read(self) -> dict[str, str]: ...

    def write(self, revision: str | None, changes: Mapping[str, str | None]) -> bool:
        """Makes all the changes, of which None removes a key, unless the revision is no longer this."""


def open_store(location: str | None) -> Store:
    if location and "://" in location:
        from cran_xapp.api.a1.redis_store import RedisStore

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


class SqliteStore:
    """SQLite's default journal syncs each commit to disk before it returns."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)

    def revision(self) -> str | None:
        with self._connect() as db:
            return _revision(db)

    def read(self) -> dict[str, str]:
        with self._connect() as db:
            return dict(db.execute("SELECT key, value FROM records"))

    def write(self, revision: str | None, changes: Mapping[str, str | None]) -> bool:
        with self._connect() as db:
            db.execute("BEGIN IMMEDIATE")
            if _revision(db) != revision:
                return False
            db.executemany("REPLACE INTO records VALUES (?, ?)", changes.items())
            db.execute("DELETE FROM records WHERE value IS NULL")
            db.execute("COMMIT")
            return True

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        # A connection for each use, so that no write goes to a file that has since been removed.
        try:
            with closing(sqlite3.connect(self.path, timeout=TIMEOUT_S, isolation_level=None)) as db:
                if _pragma(db, "application_id") != _APPLICATION_ID:
                    self._create(db)
                yield db
        except sqlite3.OperationalError as error:
            raise StoreDownError(f"cannot use the policy store {self.name}: {error}") from None
        except sqlite3.DatabaseError as error:
            raise UnusableStoreError(f"cannot use the policy store {self.name}: {error}") from None

    def _create(self, db: sqlite3.Connection) -> None:
        db.execute("BEGIN IMMEDIATE")
        if _pragma(db, "schema_version") == 0:
            db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            db.execute("CREATE TABLE records (key TEXT PRIMARY KEY, value TEXT)")
        elif _pragma(db, "application_id") != _APPLICATION_ID:
            raise sqlite3.DatabaseError("it is another program's database")
        db.execute("COMMIT")


def _pragma(db: sqlite3.Connection, name: str) -> int:
    return int(db.execute(f"PRAGMA {name}").fetchone()[0])


def _revision(db: sqlite3.Connection) -> str | None:
    row = db.execute("SELECT value FROM records WHERE key = ?", [REVISION]).fetchone()
    return str(row[0]) if row else None
