import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from a1_policies import ALL, ENERGY, QUIET, TYPES, keep
from cran_xapp.api.a1 import ledger
from cran_xapp.api.a1.ledger import Ledger
from cran_xapp.api.a1.sqlite_store import SqliteStore
from cran_xapp.api.a1.store import UnusableStoreError
from cran_xapp.api.problems import RefusalError


@pytest.fixture
def store(tmp_path):
    return SqliteStore(tmp_path / "policies.sqlite")


def stored(store):
    fresh = Ledger(store)
    fresh.sync()
    return {key: record.text for key, record in fresh.records.items() if record.text}


def test_writers_lose_nothing_to_each_other(store):
    def write(name):
        own = Ledger(store)
        return [own.change(key, "{}") for key in ("shared", *(f"{name}{at}" for at in range(10)))]

    with ThreadPoolExecutor() as pool:
        existed = list(pool.map(write, "abc"))
    assert len(stored(store)) == 31
    assert sorted(each[0] for each in existed) == [False, True, True]


def test_an_old_snapshot_neither_loses_nor_revives_a_policy(store, tmp_path):
    behind, ahead = Ledger(store), Ledger(store)
    behind.change("deleted", "1")
    behind.change("updated", "1")
    shutil.copy(store.path, tmp_path / "snapshot")
    for key, text in {"deleted": "", "updated": "2", "added": "2"}.items():
        ahead.change(key, text)
    shutil.copy(tmp_path / "snapshot", store.path)
    behind.change("later", "3")
    ahead.sync()
    behind.sync()
    assert stored(store) == {"updated": "2", "added": "2", "later": "3"}


def test_deletions_are_forgotten_without_reviving_anything(store, monkeypatch):
    monkeypatch.setattr(ledger, "KEPT_DELETIONS", 2)
    cut_off, busy = Ledger(store), Ledger(store)
    cut_off.change("0", "{}")
    for key in "01234":
        busy.change(key, "{}")
        busy.change(key, "")
    cut_off.sync()
    assert (stored(store), set(cut_off.records)) == ({}, {"3", "4"})


def test_a_full_store_takes_only_updates(store, monkeypatch):
    monkeypatch.setattr(ledger, "MAX_POLICIES", 1)
    own = Ledger(store)
    own.change("a", "1")
    with pytest.raises(RefusalError) as refusal:
        own.change("b", "1")
    assert refusal.value.status == 507
    assert own.change("a", "2")


def test_a_newer_format_is_left_alone(store):
    store.write(None, {"format": "2", "revision": "r"})
    with pytest.raises(UnusableStoreError, match="upgrade cran-xapp"):
        Ledger(store).change("a", "1")
    assert store.read() == {"format": "2", "revision": "r"}


def test_without_its_file_the_service_decides_but_takes_no_writes(start_xapp, tmp_path):
    xapp = start_xapp("--store", tmp_path / "data/policies.sqlite")
    xapp.client.put(f"{ENERGY}/all", json=keep(ALL))
    (tmp_path / "data").rename(tmp_path / "away")
    assert xapp.client.delete(f"{ENERGY}/all").status_code == 503
    assert (xapp.decide()["config"]["asleep"], xapp.metric("cran_xapp_store_up")) == ([], 0)
    (tmp_path / "away").rename(tmp_path / "data")
    assert xapp.client.delete(f"{ENERGY}/all").status_code == 204


def test_a_commit_is_synced_with_its_folder(store):
    with store._connect() as db:
        assert db.execute("PRAGMA synchronous").fetchone() == (3,)  # EXTRA


def test_an_unreadable_policy_keeps_every_cell_awake_until_it_is_mended(store, start_xapp):
    policy, kind = json.dumps(keep([1])), ENERGY.split("/")[-2]
    for key in (f"{kind}/changed", f"{kind}/binary", "Unknown_1.0.0/newer"):
        Ledger(store).change(key, policy)
    with closing(sqlite3.connect(store.path)) as db, db:
        for name, byte in {"changed": b"X", "binary": b"\xff"}.items():
            damage = "UPDATE records SET value = replace(value, 'FORBID', CAST(? AS TEXT)) WHERE key = ?"
            db.execute(damage, [b"FORB%bD" % byte, f"{kind}/{name}"])
    xapp = start_xapp("--store", store.path)
    logged = [(each["level"], each["policy_id"]) for each in xapp.events("a1_unreadable")]
    assert logged == [("error", "binary"), ("error", "changed"), ("error", "newer")]
    assert xapp.client.get(f"{ENERGY}/changed/status").json()["enforceReason"] == "OTHER_REASON"
    mends = [("PUT", f"{ENERGY}/changed"), ("DELETE", f"{ENERGY}/binary")]
    for left, mend in zip(
        (3, 2, 1), [*mends, ("DELETE", f"{TYPES}/Unknown_1.0.0/policies/newer")], strict=True
    ):
        assert xapp.metric("cran_xapp_a1_unreadable_policies") == left
        assert xapp.decide(**QUIET)["config"]["asleep"] == []
        assert xapp.client.request(*mend, content=policy).is_success
    assert xapp.decide(**QUIET)["config"]["asleep"]
    assert xapp.metric("cran_xapp_a1_unreadable_policies") == 0
