"""The policy store in a SQLite file: one table."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from cran_xapp.api.a1.store import REVISION, TIMEOUT_S, StoreDownError, UnusableStoreError

_APPLICATION_ID = int.from_bytes(b"cran")


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self.path, self.name = path, str(path)

    def revision(self) -> str | None:
        with self._connect() as db:
            return _revision(db)

    def read(self) -> dict[str, str]:
        with self._connect() as db:
            rows = db.execute("SELECT key, CAST(value AS BLOB) FROM records")
            return {key: value.decode(errors="replace") for key, value in rows}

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
                # A commit removes the journal. The default does not sync that, so a power cut could undo it.
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute("PRAGMA fullfsync = ON")  # macOS's fsync stops at the drive's cache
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
