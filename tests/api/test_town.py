"""A sectored site behind a real service."""

import json

import pytest

from a1_policies import ENERGY, PLMN
from cran_xapp.ran.site_file import town_site
from cran_xapp.ran.town import town_data

TOWN = town_site()
NIGHT = {"ru_load": [0.02] * len(TOWN.rus), "connected": [2] * len(TOWN.rus), "current": {}}


@pytest.fixture(scope="module")
def town(start_module_xapp):
    return start_module_xapp("--site", "town")


def test_the_service_says_which_cells_may_sleep(town):
    (site,) = town.client.get("/sites").json()["sites"]
    assert site["may_sleep"] == [ru for ru in TOWN.ru_ids if not ru.endswith("L700")]
    assert site["notes"] == ["60 of 96 cells may sleep"]


def test_an_a1_policy_protects_a_cell_by_its_lte_identity(town):
    sleeper = next(ru for ru in town.decide(**NIGHT)["sleep"] if ru.endswith("L2100"))
    cell = {"plmnId": PLMN, "cId": {"ecI": TOWN.rus[TOWN.ru_index[sleeper]].eci}}
    resource = {"operationalCells": [cell], "operationalPreference": "FORBID"}
    town.client.put(f"{ENERGY}/lte", json={"scope": {"cellId": cell}, "esResources": [resource]})
    assert town.client.get(f"{ENERGY}/lte/status").json() == {"enforceStatus": "ENFORCED"}
    assert sleeper not in town.decide(**NIGHT)["sleep"]
    town.client.delete(f"{ENERGY}/lte")


def test_a_percentage_for_one_mast_sleeps_more_there_and_nowhere_else(town):
    busy = {"ru_load": [0.25] * len(TOWN.rus), "connected": [25] * len(TOWN.rus), "current": {}}
    free = set(town.decide(**busy)["sleep"])
    mast = [ru for ru, at in zip(TOWN.rus, TOWN.layout.mast, strict=True) if at == TOWN.layout.mast[0]]
    cells = [{"plmnId": PLMN, "cId": {"ecI": ru.eci} if ru.eci else {"ncI": ru.nci}} for ru in mast]
    town.client.put(
        f"{ENERGY}/mast", json={"scope": {"cellIdList": cells}, "esObjectives": {"esPercentage": 30}}
    )
    assert town.client.get(f"{ENERGY}/mast/status").json() == {"enforceStatus": "ENFORCED"}
    more = set(town.decide(**busy)["sleep"]) - free
    town.client.delete(f"{ENERGY}/mast")
    assert set() < more <= {ru.id for ru in mast}


def test_kpm_records_name_lte_cells_and_carry_volume(town):
    measurements = {"RRU.PrbTotDl": 2, "RRC.ConnMean": 2, "dl_mbps": 1.1}
    cells = [
        ({"eci": ru.eci} if ru.eci else {"nci": ru.nci}) | {"measurements": measurements} for ru in TOWN.rus
    ]
    now = "2026-01-01T00:00:00Z"
    reply = town.client.post("/decide/kpm", json={"cells": cells, "current": {}, "now": now}).json()
    plain = town.decide(**NIGHT, dl_mbps=[1.1] * len(cells), now=now)
    assert reply["predicted"] == plain["predicted"] != town.decide(**NIGHT, now=now)["predicted"]


def test_a_city_takes_a_request_past_one_mebibyte(start_xapp, tmp_path):
    data = town_data(18, 18)
    (tmp_path / "city.json").write_text(json.dumps(data))
    city, ids = start_xapp("--site", tmp_path / "city.json"), [ru["id"] for ru in data["rus"]]
    body = json.dumps({"ru_load": dict.fromkeys(ids, 0.02), "connected": dict.fromkeys(ids, 2)})
    reply = city.client.post("/decide", content=body.ljust(512 * len(ids)), timeout=60)
    assert (512 * len(ids) > 1 << 20, len(reply.json()["sleep"]) > len(ids) / 3) == (True, True)
    assert city.client.post("/decide", content=body.ljust(512 * len(ids) + 1)).status_code == 413
