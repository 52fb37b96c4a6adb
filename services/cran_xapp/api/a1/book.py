"""The A1 policies in force in one worker. Decisions read a snapshot, and never touch the store."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from cran_xapp.api.a1.ledger import Ledger, StoredPolicy
from cran_xapp.api.a1.store import TIMEOUT_S, Store, StoreDownError
from cran_xapp.api.logs import log
from cran_xapp.api.metrics import Metrics
from cran_xapp.control.intent import Intent
from cran_xapp.control.messages import parse
from cran_xapp.errors import InputError, listed
from cran_xapp.oran.a1_effects import UNREADABLE, Atlas, Demand, Effect, merge
from cran_xapp.oran.a1_types import POLICY_TYPES
from cran_xapp.ran.site import Site

POLL_S = 0.2


class Entry(NamedTuple):
    text: str
    effect: Effect


class Edition(NamedTuple):
    entries: dict[tuple[str, str], Entry]  # by type and id, in order
    intents: dict[str, Intent]  # by site


class Book:
    def __init__(self, store: Store, sites: Sequence[Site], metrics: Metrics) -> None:
        self.store = store
        self.snapshot = Edition({}, {})
        self.trouble: StoreDownError | None = None
        self._sites = {site.name: site for site in sites}
        self._atlas = Atlas(sites)
        self._metrics = metrics
        self._ledger = Ledger(store)
        self._lock = threading.Lock()

    def refresh(self) -> None:
        with self._using_store():
            self._ledger.sync()

    def change(self, type_id: str, policy_id: str, text: str) -> bool:
        """As `Ledger.change`. The change is stored, and in force here, when this returns."""
        with self._using_store():
            return self._ledger.change(f"{type_id}/{policy_id}", text)

    def latest(self) -> Edition:
        """With what other workers have just written, or else the last known."""
        if self.trouble is None:
            with suppress(StoreDownError):
                self.refresh()
        return self.snapshot

    def follow(self, stop: threading.Event) -> None:
        while not stop.wait(POLL_S):
            with suppress(StoreDownError):
                self.refresh()

    @contextmanager
    def _using_store(self) -> Iterator[None]:
        if not self._lock.acquire(timeout=2 * TIMEOUT_S):
            raise self.trouble or StoreDownError(f"the policy store {self.store.name} is slow to answer")
        before, trouble = self._ledger.records, None
        try:
            yield
        except StoreDownError as error:
            trouble = error
            raise
        finally:
            try:
                self._note(trouble)
                if self._ledger.records is not before:
                    self._compile(self._ledger.records)
            finally:
                self._lock.release()

    def _note(self, trouble: StoreDownError | None) -> None:
        if trouble and not self.trouble:
            log("store_down", str(trouble), logging.WARNING)
        elif self.trouble and not trouble:
            log("store_up", f"The policy store {self.store.name} answers again")
        self.trouble = trouble and StoreDownError(str(trouble))  # with no traceback to keep frames alive
        self._metrics.store_up.set(trouble is None)

    def _compile(self, records: dict[str, StoredPolicy]) -> None:
        entries: dict[tuple[str, str], Entry] = {}
        demands: defaultdict[str, list[tuple[str, Demand]]] = defaultdict(list)
        for key, (_, text) in sorted(item for item in records.items() if item[1].text):
            type_id, _, policy_id = key.partition("/")
            entry = self.snapshot.entries.get((type_id, policy_id))
            if entry is None or entry.text != text:
                entry = Entry(text, self._effect(type_id, policy_id, text))
            entries[type_id, policy_id] = entry
            for site, demand in entry.effect.demands.items():
                demands[site].append((policy_id, demand))
        for name, old in self.snapshot.entries.items():
            if (new := entries.get(name)) is not old and old.effect.obstacle is not UNREADABLE:
                self._note_release(*name, old.effect, new.effect if new else Effect())
        self.snapshot = Edition(entries, {site: merge(self._sites[site], demands[site]) for site in demands})
        self._metrics.a1_policies.set(len(entries))
        self._metrics.a1_unreadable.set(sum(each.effect.obstacle is UNREADABLE for each in entries.values()))

    def _note_release(self, type_id: str, policy_id: str, old: Effect, new: Effect) -> None:
        """A policy manager may delete a `FORBID` that it did not make, and nobody else would know."""
        if released := old.protected() - new.protected():
            cells = listed(f"{site}/{self._sites[site].ru_ids[ru]}" for site, ru in sorted(released))
            message = f"The A1 policy {policy_id} no longer keeps these cells awake: {cells}"
            log("a1_forbid_removed", message, logging.WARNING, policy_type=type_id, policy_id=policy_id)
            self._metrics.a1_forbids_removed.inc()

    def _effect(self, type_id: str, policy_id: str, text: str) -> Effect:
        try:
            if type_id not in POLICY_TYPES:
                raise InputError("its type is unknown")
            return self._atlas.effect(parse(POLICY_TYPES[type_id], text.encode()))
        except InputError as error:
            message = f"{UNREADABLE.detail} It is {type_id}/{policy_id}: {error}"
            log("a1_unreadable", message, logging.ERROR, policy_type=type_id, policy_id=policy_id)
            return self._atlas.unreadable()
