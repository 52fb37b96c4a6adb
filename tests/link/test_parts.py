import gzip
import json
import threading
from types import SimpleNamespace

import httpx
import pytest

import sectored
from cran_xapp.errors import CranError, InputError
from cran_xapp.field.link import journal as journal_module
from cran_xapp.field.link.clock import Clock
from cran_xapp.field.link.errand import Errand
from cran_xapp.field.link.feed import NotYetError, Period
from cran_xapp.field.link.folder_feed import FolderFeed
from cran_xapp.field.link.journal import Journal
from cran_xapp.field.link.naps import Nap, Naps
from cran_xapp.field.link.provisioning import Provisioning, State, Target, targets
from cran_xapp.field.link.rollback import hold_s
from cran_xapp.field.peer import Credentials, LateError, Peer
from cran_xapp.files.carriers import Stated
from cran_xapp.files.inventory import read_inventory

SITE = sectored.site(rus=sectored.cells()[:3])
NINE_S = 1_773_478_800  # 14 March 2026, 09:00 UTC
LOADS = "time,cell,RRU.PrbTotDl\n" + "".join(f"{{0}},1a-{each},{{1}}\n" for each in sectored.CARRIERS)


def loads(start, percent):
    return LOADS.format(f"2026-03-14T{start}:00Z", percent)


@pytest.fixture
def read(tmp_path):
    feed = FolderFeed(tmp_path, {}, SITE, 900, 200, [], lambda notes: None)
    return lambda minutes, after_minutes=0: feed.read(NINE_S + 60 * minutes, NINE_S + 60 * after_minutes, ())


def test_files_out_of_order_twice_and_from_the_future(tmp_path, read):
    for name, start, percent in (
        ("b", "09:15", 20),
        ("a", "09:00", 10),
        ("c", "09:15", 20),
        ("d", "11:00", 9),
    ):
        (tmp_path / f"{name}.csv").write_text(loads(start, percent))
    assert read(31)[:2] == (NINE_S + 1800, {"ru_load": [0.2] * 3})
    with pytest.raises(NotYetError, match=r"d\.csv has a period that lies in the future"):
        read(46, 37)


def test_a_half_written_file_is_not_believed(tmp_path, read):
    text, packed = loads("09:00", 45), gzip.compress(loads("09:15", 7).encode())
    for part in (text[: text.rindex("2026")], text[:-2]):
        (tmp_path / "a.csv").write_text(part)
        with pytest.raises(NotYetError):
            read(16)
    (tmp_path / "a.csv").write_text(text)
    assert read(17).counters["ru_load"] == [0.45] * 3
    (tmp_path / "b.csv.gz").write_bytes(packed[:-9])
    with pytest.raises(NotYetError, match="cut short"):
        read(31, 22)
    (tmp_path / "b.csv.gz").write_bytes(packed)
    assert read(32, 22).counters["ru_load"] == [0.07] * 3


def test_a_late_file_is_waited_for_but_not_for_ever(tmp_path, read):
    def drop(start, kind):
        text = loads(start, 3)
        (tmp_path / f"{start[3:]}{kind}.csv").write_text(text.replace("RRU.PrbTotDl", kind))

    drop("09:00", "RRC.ConnMean")
    drop("09:00", "RRU.PrbTotDl")
    assert read(16).counters == {"ru_load": [0.03] * 3, "connected": [3] * 3}
    drop("09:15", "RRU.PrbTotDl")
    with pytest.raises(NotYetError, match="only a part"):
        read(31, 22)
    assert read(35, 22).counters == {"ru_load": [0.03] * 3}


def test_what_was_in_force_during_a_period():
    naps = Naps(SITE, 900)
    naps.going_on = {"1a-mid": Nap("1a-mid", [], 180), "1a-top": Nap("1a-top", [], -900)}
    naps.keep_only(["1a-mid"], 1000)
    assert naps.during(Period(900, {"ru_load": [0.2, 0.01, 0]}, {})) == ["1a-top"]
    assert naps.ignored(Period(900, {"ru_load": [0.2, 0.01, 0]}, {}), 10) == []
    assert naps.during(Period(1800, {"ru_load": [0.2, None, 0]}, {})) == ["1a-mid"]
    assert naps.ignored(Period(1800, {"ru_load": [0.2, 0.01, 0]}, {}), 10) == ["1a-mid"]


def test_a_hold_doubles_up_to_a_day():
    assert [hold_s(3600, strikes) / 3600 for strikes in (1, 2, 5, 6, 5000)] == [1, 2, 16, 24, 24]


def test_a_journal_that_is_shortened_or_deleted_keeps_its_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(journal_module, "MAX_JOURNAL_BYTES", 1000)
    path, target = tmp_path / "journal.jsonl", Target("http://127.0.0.1/a", "lock", "a")
    journal = Journal(path, Clock())
    journal.write("sleep", "a", target=target)
    for strikes in range(30):
        journal.write("hold", "b", strikes=strikes)
    assert path.stat().st_size < 1300
    path.unlink()
    journal.write("sleep", "c", target=target)
    again = Journal(path, Clock())
    assert (again.ours(), again["b"].strikes, again.damaged_lines) == ({"a": target, "c": target}, 29, 0)


def test_a_journal_of_format_1_opens_and_a_later_one_is_refused(tmp_path):
    line = {"version": 1, "cell": "a", "target": ["http://127.0.0.1/a", "ces", "1"], "unanswered_since_s": 5}
    (path := tmp_path / "journal.jsonl").write_text(json.dumps(line))
    assert Journal(path, Clock()).ours() == {"a": Target("http://127.0.0.1/a", "ces", "1")}
    path.write_text(json.dumps(line | {"version": 2}))
    with pytest.raises(InputError, match="later release"):
        Journal(path, Clock())


def test_work_that_hangs_does_not_hold_up_the_run():
    errand, released = Errand("the feed", SimpleNamespace(signal=None), 0), threading.Event()
    for cause in ("took over", "still hangs"):
        with pytest.raises(LateError, match=cause):
            errand(released.wait)
    released.set()


def test_addresses():
    changes = {
        "1a-mid": {"id": "a/b?c#", "dn": "ME=x y,NRCellCU=2"},
        "1a-top": {"dn": "ME=1, CESManagementFunction=9"},
    }
    site = sectored.site(rus=sectored.cells(changes)[:3])
    assert targets("127.0.0.1/v1/{dn}", "ces", site) == {
        "a/b?c#": ("http://127.0.0.1/v1/ME=x%20y/NRCellCU=2/CESManagementFunction=1", "ces", "1"),
        "1a-top": ("http://127.0.0.1/v1/ME=1/CESManagementFunction=9", "ces", "9"),
    }
    assert targets("127.0.0.1/{id}", "lock", site)["a/b?c#"] == (
        "http://127.0.0.1/a%2Fb%3Fc%23",
        "lock",
        "a/b?c#",
    )
    for template, cause in (("{nci}", "needs a nci"), ("cells", "should name the cell"), ("{id}?a", "query")):
        with pytest.raises(InputError, match=cause):
            targets("127.0.0.1/" + template, "ces", site)


def test_an_inventory_gives_distinguished_names(tmp_path):
    (path := tmp_path / "cells.csv").write_text(
        'id,x_m,y_m,DN\na,0,0,"ME=1,NRCellDU=2"\nb,900,0,MRBTS-1/LNCEL-2\nc,0,900,\n'
    )
    inventory = read_inventory(path, {}, Stated(frequency_mhz=3500, bandwidth_mhz=100, duplex="tdd"))
    assert [ru.dn for ru in inventory.rus] == ["ME=1,NRCellDU=2", None, None]
    assert any("'MRBTS-1/LNCEL-2' in line 3" in note for note in inventory.notes)


def o1_that_answers(response):
    secret, transport = Credentials(lambda: "sesame"), httpx.MockTransport(lambda request: response)
    return Provisioning(Peer(httpx.URL("http://127.0.0.1"), secret, transport=transport))


@pytest.mark.parametrize(
    ("style", "attributes", "state"),
    [
        (
            "ces",
            {"energySavingControl": "TO_BE_NOT_ENERGY_SAVING", "energySavingState": "IS_ENERGY_SAVING"},
            "asleep",
        ),
        (
            "ces",
            {"energySavingControl": "toBeEnergySaving", "energySavingState": "isNotEnergySaving"},
            "asleep",
        ),
        ("ces", {"energySavingState": "isNotEnergySaving"}, "awake"),
        ("ces", {}, "untold"),
        ("lock", {"administrativeState": "SHUTTING_DOWN"}, "asleep"),
        ("lock", {"administrativeState": "UNLOCKED", "operationalState": "DISABLED"}, "down"),
    ],
)
def test_readings(style, attributes, state):
    o1 = o1_that_answers(httpx.Response(200, json={"Class": [{"id": "1", "attributes": attributes}]}))
    assert o1.read(Target("http://127.0.0.1/a", style, "1")).state is State(state)


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (httpx.Response(200, text="<html>"), "no administrativeState"),
        (httpx.Response(405), "405"),
        (
            httpx.Response(403, json={"error": {"errorInfo": "Bearer sesame\nis old"}}),
            r"Bearer \[secret\]is old",
        ),
    ],
)
def test_a_lock_that_cannot_be_read_is_an_error(response, cause):
    with pytest.raises(CranError, match=cause):
        o1_that_answers(response).read(Target("http://127.0.0.1/a", "lock", "1"))
