"""One worker's copy of the stored policies, kept in step with the store.

Every record has a stamp, and a deleted policy leaves one too. So when a store comes back empty or from an old
snapshot, as Redis does without its append-only file, each worker can put back just what is missing.
"""

import logging
import time
import uuid
from collections.abc import Mapping
from typing import NamedTuple

from cran_xapp.api.a1.store import FORMAT, FORMAT_VERSION, REVISION, Store, StoreDownError, UnusableStoreError
from cran_xapp.api.logs import log
from cran_xapp.api.problems import RefusalError
from cran_xapp.errors import quoted

MAX_POLICIES = 1000
MAX_TOTAL_BYTES = 16 << 20
KEPT_DELETIONS = 1000
ATTEMPTS = 100


class StoredPolicy(NamedTuple):
    stamp: int  # higher than any before it
    text: str  # the policy's JSON; empty once deleted


class Ledger:
    """For one thread at a time."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._revision: str | None = None
        self.records: dict[str, StoredPolicy] = {}  # replaced, never changed in place

    def sync(self) -> None:
        for _ in range(ATTEMPTS):
            if self._store.revision() == self._revision:
                return
            revision, stored = self._read()
            deletions = _deletions(stored)
            # What is older than every deletion that the store recalls may have been deleted before them.
            floor = stored[deletions[0]].stamp if len(deletions) >= KEPT_DELETIONS else 0
            lost = {
                key: record
                for key, record in self.records.items()
                if record.stamp > (stored[key].stamp if key in stored else floor)
            }
            if not lost:
                self._revision, self.records = revision, stored
                return
            if self._commit(revision, stored, lost):
                log("store_restored", "Put back what the store had lost", logging.WARNING, records=len(lost))
                return
        raise self._contended()

    def change(self, key: str, text: str) -> bool:
        """Stores a policy, or with no text deletes it. Returns whether it was there before."""
        for _ in range(ATTEMPTS):
            self.sync()
            existed = key in self.records and bool(self.records[key].text)
            if text:
                self._check_room(key, text)
            elif not existed:
                return False
            stamp = max([time.time_ns(), *(record.stamp + 1 for record in self.records.values())])
            if self._commit(self._revision, self.records, {key: StoredPolicy(stamp, text)}):
                return existed
        raise self._contended()

    def _check_room(self, key: str, text: str) -> None:
        sizes = [len(record.text) for other, record in self.records.items() if record.text and other != key]
        if len(sizes) >= MAX_POLICIES or sum(sizes) + len(text) > MAX_TOTAL_BYTES:
            limits = f"{MAX_POLICIES:,} policies or {MAX_TOTAL_BYTES:,} bytes"
            raise RefusalError(507, f"the store is at its limit of {limits}; delete a policy first")

    def _commit(
        self, revision: str | None, stored: Mapping[str, StoredPolicy], new: dict[str, StoredPolicy]
    ) -> bool:
        records, new_revision = {**stored, **new}, uuid.uuid4().hex
        changes: dict[str, str | None] = {key: f"{each.stamp} {each.text}" for key, each in new.items()}
        for key in _deletions(records)[:-KEPT_DELETIONS]:
            changes[key] = None
            del records[key]
        if not self._store.write(revision, changes | {FORMAT: str(FORMAT_VERSION), REVISION: new_revision}):
            return False
        self._revision, self.records = new_revision, records
        return True

    def _read(self) -> tuple[str | None, dict[str, StoredPolicy]]:
        stored, where = self._store.read(), f"the policy store {self._store.name}"
        revision, version = stored.pop(REVISION, None), stored.pop(FORMAT, str(FORMAT_VERSION))
        if version != str(FORMAT_VERSION):
            raise UnusableStoreError(
                f"{where} has format {quoted(version)}, and this release reads {FORMAT_VERSION}; "
                "upgrade cran-xapp, or name another --store"
            )
        records = {}
        for key, value in stored.items():
            stamp, space, text = value.partition(" ")
            if not (stamp.isdecimal() and space):
                raise UnusableStoreError(f"{where} has a damaged record {quoted(key)}; remove it")
            records[key] = StoredPolicy(int(stamp), text)
        return revision, records

    def _contended(self) -> StoreDownError:
        return StoreDownError(f"the policy store {self._store.name} is busy with other writes")


def _deletions(records: Mapping[str, StoredPolicy]) -> list[str]:
    """Their keys, oldest first."""
    return sorted((key for key, record in records.items() if not record.text), key=records.__getitem__)
