import json
import re
from pathlib import Path

import pytest

import sectored
from cran_xapp.control.messages import parse
from cran_xapp.oran.kpm import KpmRequest, to_decide_request
from cran_xapp.oran.o1 import tdd_pattern, with_actuation
from cran_xapp.ran.site_file import reference_site

PERCENT = [4, 1, 6, 5, 2, 3, 2, 5, 3, 3]
NOW = "2026-03-01T03:00:00Z"


def records(percent=PERCENT):
    return [
        {"id": f"ru-{ru}", "measurements": {"RRU.PrbTotDl": value, "RRC.ConnMean": value * 0.75}}
        for ru, value in enumerate(percent)
    ]


def post(xapp, cells, status=200, **fields):
    reply = xapp.client.post("/decide/kpm", json={"cells": cells, "now": NOW, **fields})
    assert reply.status_code == status, reply.text
    return reply.json()


def test_records_become_counters():
    cells = [
        {"nci": 1, "measurements": {"RRU.PrbTotDl": [1.0], "RRU.PrbTotUl": 14, "fh_mbps": 250}},
        {"id": "ru-0", "measurements": {"RRC.ConnMean": [2, None, 3], "RRC.ConnMean.226F04": 99}},
        {"id": "ru-1", "measurements": {"RRU.PrbTotDl": [], "RRU.PrbUsedDl": 9, "RRU.PrbAvailDl": 90}},
        {"id": "ru-2", "measurements": {"RRU.PrbTotDl": 0, "RRC.ConnMean": None, "fh_mbps": 4000}},
    ]
    request = to_decide_request(parse(KpmRequest, json.dumps({"cells": cells}).encode()), reference_site())
    assert request.ru_load[:4] == [0.01, None, 0, None]
    assert request.ul_load[:2] == [0.14, None]
    assert request.connected[:3] == [2.5, None, None]
    assert request.fh_load[:3] == [0.25, None, 1]


def test_the_decision_is_that_of_decide(xapp):
    reply = post(xapp, records()[::-1])
    plain = xapp.decide(ru_load=[p / 100 for p in PERCENT], connected=[p * 0.75 for p in PERCENT], now=NOW)
    assert reply == plain | {"o1": reply["o1"], "tdd_pattern": tdd_pattern(plain["config"]["tdd_dl"])}
    assert [order["id"] for order in reply["o1"]] == plain["sleep"] != []


def test_wakes_come_before_sleeps(xapp):
    reply = post(xapp, records()[1:], policy="baseline", current={"asleep": ["ru-0"]}, unavailable=["ru-1"])
    assert reply["o1"] == [
        {
            "id": ru_id,
            "nci": nci,
            "object": "CESManagementFunction",
            "patch": {"id": ru_id, "attributes": {"energySavingControl": control}},
        }
        for ru_id, nci, control in (
            ("ru-0", 1, "TO_BE_NOT_ENERGY_SAVING"),
            ("ru-1", 2, "TO_BE_ENERGY_SAVING"),
        )
    ]


def test_a_silent_feed_wakes_every_cell(xapp):
    reply = post(xapp, [], current={"asleep": ["ru-3"]})
    assert (reply["policy"], reply["wake"], reply["config"]["asleep"]) == ("guard", ["ru-3"], [])


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"id": "ru-0", "measurements": {"RRU.PrbTotDl": 140}}, "cells[0].measurements.RRU.PrbTotDl: "),
        ({"id": "ru-0", "measurements": {"RRC.ConnMean": [-1]}}, "cells[0].measurements.RRC.ConnMean[0]: "),
        ({"id": "ru-0", "measurements": {"RRU.PrbTotDl": True}}, "cells[0].measurements.RRU.PrbTotDl: "),
        ({"id": "ru-77", "measurements": {}}, "cells[0].id: site reference has no RU 'ru-77'"),
        ({"nci": 77, "measurements": {}}, "cells[0].nci: site reference has no RU with the nci 77"),
        ({"id": "ru-0", "nci": 2, "measurements": {}}, "ru-0 has the nci 1"),
        ({"measurements": {}}, "add its id, its nci or its eci"),
        ({"id": "ru-0", "measurements": {"RRU.PrbUsedDl": 9}}, "no record has RRU.PrbTotDl"),
        (
            {"id": "ru-0", "measurements": {"RRU.PrbTotDl": 9, "RRC.ConnMean.226F04": 3}},
            "RRC.ConnMean itself",
        ),
    ],
)
def test_a_faulty_record_is_refused(xapp, record, message):
    assert message in post(xapp, [record], 422)["detail"]


def test_two_values_for_one_cell_are_refused(xapp):
    assert "ru-0 has another value" in post(xapp, records() + records([9]), 422)["detail"]


def test_equal_loads_of_several_users_are_not_taken_for_one(xapp):
    users = [{"id": "ru-0", "measurements": {"RRU.PrbTotDl": 8, "RRC.ConnMean": 5}}] * 5
    assert "add per-user values up" in post(xapp, users, 422)["detail"]


def test_it_has_the_services_access_control_and_a1_policies(start_xapp):
    xapp = start_xapp("--token", "secret")
    post(xapp, records(), 401)
    xapp.client.headers["Authorization"] = "Bearer secret"
    sleeper = post(xapp, records())["o1"][0]
    cell = {"plmnId": {"mcc": "001", "mnc": "01"}, "cId": {"ncI": sleeper["nci"]}}
    policy = {
        "scope": {"cellId": cell},
        "esResources": [{"operationalCells": [cell], "operationalPreference": "FORBID"}],
    }
    xapp.client.put("/A1-P/v2/policytypes/ORAN_EnergySaving_3.0.0/policies/p", json=policy).raise_for_status()
    assert sleeper["id"] not in post(xapp, records())["config"]["asleep"]
    assert 'decisions_total{policy="pchac",site="reference"} 2.0' in xapp.client.get("/metrics").text


@pytest.mark.parametrize(
    ("style", "attribute", "values", "object_id"),
    [
        ("ces", "energySavingControl", ["TO_BE_NOT_ENERGY_SAVING", "TO_BE_ENERGY_SAVING"], "1"),
        ("ces-camel", "energySavingControl", ["toBeNotEnergySaving", "toBeEnergySaving"], "1"),
        ("lock", "administrativeState", ["UNLOCKED", "LOCKED"], "7"),
    ],
)
def test_patches_have_the_id_and_values_that_3gpp_defines(style, attribute, values, object_id):
    site = sectored.site(rus=sectored.cells({"1a-top": {"dn": "ManagedElement=a, NRCellDU=7"}}))
    reply = {"wake": ["1a-top"], "sleep": ["1a-top"], "config": {"tdd_dl": 0.8}}
    orders = with_actuation(reply, site, style)["o1"]
    assert [each["patch"] for each in orders] == [
        {"id": object_id, "attributes": {attribute: value}} for value in values
    ]
    assert orders[0]["dn"].startswith("ManagedElement=a,NRCellDU=7")
    assert orders[0]["dn"].endswith(f"{orders[0]['object']}={object_id}")


def test_a_request_chooses_the_style_and_may_keep_a_cell_awake(xapp):
    first, *_ = post(xapp, records(), o1_style="lock")["o1"]
    assert first["patch"] == {"id": first["id"], "attributes": {"administrativeState": "LOCKED"}}
    assert first["id"] not in post(xapp, records(), keep_awake=[first["id"]])["config"]["asleep"]


def test_the_documented_request_works(xapp):
    page = (Path(__file__).parents[2] / "docs/kpm.md").read_text()
    request, documented = map(json.loads, re.findall(r"```json\n(.*?)```", page, re.DOTALL))
    assert "not_measured" in [reason["code"] for reason in post(xapp, request["cells"])["reasons"]]
    assert documented["tdd_pattern"] == tdd_pattern(0.8)


@pytest.mark.parametrize(
    ("ratio", "slots", "share"),
    [
        (0.05, "DDSUUUUUUU", 0.243),
        (0.4, "DDDDSUUUUU", 0.443),
        (0.5, "DDDDDSUUUU", 0.543),
        (0.7, "DDDDDDDSUU", 0.743),
        (0.95, "DDDDDDDDSU", 0.843),
    ],
)
def test_slot_patterns(ratio, slots, share):
    assert (tdd_pattern(ratio)["slots"], tdd_pattern(ratio)["dl_share"]) == (slots, share)
