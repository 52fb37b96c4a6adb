import os

import jsonschema
import pytest
from platformdirs import user_cache_dir

from a1_policies import ALL, ENERGY, PLMN, QUIET, SLA, TYPES, cells, keep, reasons, save, sla
from cran_xapp.api.a1.status import find_obstacle
from cran_xapp.control.catalog import Catalog
from cran_xapp.control.intent import SleepGate
from cran_xapp.oran.a1_effects import Atlas, merge
from cran_xapp.oran.a1_types import EnergySaving
from cran_xapp.ran.site_file import make_site, reference_site

ENFORCED = {"enforceStatus": "ENFORCED"}
SCOPE = {"cellId": cells([0])[0]}
HALF = {"esPercentage": 50}


@pytest.fixture(scope="module")
def own_xapp(start_module_xapp):
    return start_module_xapp()


@pytest.fixture
def a1(own_xapp):
    yield own_xapp
    for policies in (ENERGY, SLA):
        for policy_id in own_xapp.client.get(policies).json():
            own_xapp.client.delete(f"{policies}/{policy_id}")


def put(xapp, path, policy):
    """Returns the policy's status."""
    reply = xapp.client.put(path, json=policy)
    assert reply.is_success, reply.text
    return xapp.client.get(f"{path}/status").json()


def asleep(xapp, **fields):
    return {int(ru[3:]) for ru in xapp.decide(**QUIET | fields)["config"]["asleep"]}


def saving(xapp, **fields):
    baseline, decided = (xapp.decide(**fields | more)["predicted"] for more in ({"policy": "baseline"}, {}))
    return 1 - decided["power_w"] / baseline["power_w"]


def test_the_life_of_a_policy(a1):
    client, path = a1.client, f"{ENERGY}/night%20shift"
    assert client.get(TYPES).json() == ["ORAN_EnergySaving_3.0.0", "CRAN_SlaTarget_1.0.0"]
    created = client.put(path, json=keep([1]), params={"notificationDestination": f"{a1.url}/never"})
    assert (created.status_code, created.headers["location"], created.json()) == (201, path, keep([1]))
    updated = client.put(path, json=keep([2]))
    assert (updated.status_code, updated.json(), client.get(path).json()) == (200, keep([2]), keep([2]))
    assert (client.get(ENERGY).json(), client.get(SLA).json()) == (["night shift"], [])
    assert client.get(f"{path}/status").json() == ENFORCED
    assert client.delete(path).status_code == 204
    gone = [client.get(path), client.get(f"{path}/status"), client.delete(path), client.get(f"{TYPES}/x")]
    gone += [client.get(f"{TYPES}/x/policies"), client.put(f"{TYPES}/x/policies/y", json={})]
    assert [reply.json()["status"] for reply in gone] == [404] * 6


@pytest.mark.parametrize(
    ("policies", "policy", "valid"),
    [
        (ENERGY, keep([1], "AVOID", dlPrbUsage=0, ulPrbUsage=100.0) | save(100), True),
        (ENERGY, {"scope": {"taIList": [{"plmnId": PLMN, "tac": "00a1b2"}]}, "esObjectives": HALF}, True),
        (ENERGY, {"scope": {"cellId": {"plmnId": PLMN, "cId": {"ecI": 1}}}, "esObjectives": HALF}, True),
        (ENERGY, {"scope": SCOPE}, False),
        (ENERGY, {"scope": SCOPE | {"cellIdList": cells([1])}, "esObjectives": HALF}, False),
        (ENERGY, {"scope": SCOPE, "esObjectives": HALF | {"targetPeeEnergy": 1}}, False),
        (ENERGY, {"scope": SCOPE, "esObjectives": HALF, "esResources": None}, False),
        (ENERGY, {"scope": SCOPE, "esResources": [{"dlPrbUsage": 5}]}, False),
        (ENERGY, {"scope": SCOPE, "esResources": [{"coverageCells": cells([1])}]}, False),
        (ENERGY, keep([1], coveragePreference="AVOID"), False),
        (ENERGY, keep([1], "SHALL"), False),
        (ENERGY, keep([2**36 - 1]), False),
        (ENERGY, keep([1], extra=1), False),
        *[(ENERGY, save(percent), False) for percent in (101, -1, 0.5, "20", True)],
        (ENERGY, save(20, scope=[]), False),
        (SLA, sla(p95LatencyMs=30, servedFraction=1) | {"weights": {"energy": 1}}, True),
        (SLA, sla(), False),
        (SLA, sla(servedFraction=99), False),
    ],
)
def test_the_service_and_its_published_schema_agree(a1, policies, policy, valid):
    schemas = a1.client.get(policies.removesuffix("/policies")).json()
    jsonschema.Draft7Validator.check_schema(schemas["policySchema"])
    assert jsonschema.Draft7Validator(schemas["policySchema"]).is_valid(policy) == valid
    assert a1.client.put(f"{policies}/p", json=policy).status_code == (201 if valid else 400)
    if valid:
        jsonschema.validate(a1.client.get(f"{policies}/p/status").json(), schemas["statusSchema"])


@pytest.mark.parametrize("preference", ["FORBID", "AVOID"])
def test_protected_cells_stay_awake_under_every_policy(a1, preference):
    names = [each["name"] for each in a1.client.get("/policies").json()["policies"]]
    free = {name: asleep(a1, policy=name) for name in names if name != "baseline"}
    assert free["pchac"]
    assert free["threshold"]
    for name, sleepers in free.items():
        assert put(a1, f"{ENERGY}/hospital", keep(sleepers or [0], preference)) == ENFORCED
        assert not asleep(a1, policy=name) & sleepers
        assert "hospital" in reasons(a1.decide(**QUIET, policy=name))["a1_policy"]
    a1.client.delete(f"{ENERGY}/hospital")
    assert asleep(a1) == free["pchac"]


def test_the_stricter_load_limit_holds(a1):
    put(a1, f"{ENERGY}/a", keep([0], dlPrbUsage=3))
    assert asleep(a1)
    put(a1, f"{ENERGY}/b", keep([0], dlPrbUsage=2, scope=range(5)))
    assert min(asleep(a1)) >= 5


def test_an_uplink_limit_holds_where_the_uplink_is_measured(a1):
    assert put(a1, f"{ENERGY}/uplink", keep([0], ulPrbUsage=1)) == ENFORCED
    assert asleep(a1)
    assert not asleep(a1, ul_load=[0.02] * 10)
    assert min(asleep(a1, ul_load=[0.02] * 5 + [None] * 5)) >= 5


def test_each_lifted_forbid_is_logged_and_counted(a1):
    logged, counted = len(a1.events("a1_forbid_removed")), a1.metric("cran_xapp_a1_forbids_removed_total")
    for policy in (keep([7], "AVOID"), keep([1]), keep([1, 4, 5]), keep([4, 5])):
        put(a1, f"{ENERGY}/concert", policy)
    a1.client.delete(f"{ENERGY}/concert")
    lifted = [each["message"].partition(": ")[2] for each in a1.events("a1_forbid_removed")[logged:]]
    assert lifted == ["reference/ru-1", "reference/ru-4, reference/ru-5"]
    assert a1.metric("cran_xapp_a1_forbids_removed_total") == counted + 2


def test_targets_for_parts_of_a_site_touch_only_their_cells(a1):
    put(a1, f"{ENERGY}/avoid", keep(ALL, "AVOID"))
    free = a1.decide(**QUIET)["config"]
    # One of two cells asleep draws 490 W in place of 1,010 W, which with the other's load saves a quarter.
    assert put(a1, f"{ENERGY}/north", save(20, scope=[1, 5])) == ENFORCED
    assert put(a1, f"{ENERGY}/south", save(20, scope=[4, 7])) == ENFORCED
    reply, sleepers = a1.decide(**QUIET), asleep(a1)
    assert (bool(sleepers & {1, 5}), bool(sleepers & {4, 7}), sleepers - {1, 5, 4, 7}) == (True, True, set())
    assert reply["config"] | {"asleep": []} == free
    assert "energy_target_missed" not in reasons(reply)
    put(a1, f"{ENERGY}/forbid", keep([4, 7]))
    assert "of south cannot" in reasons(a1.decide(**QUIET))["energy_target_missed"]
    assert a1.client.get(f"{ENERGY}/south/status").json()["enforceStatus"] == "NOT_ENFORCED"
    assert a1.client.get(f"{ENERGY}/north/status").json() == ENFORCED


def test_a_target_overrides_avoid_but_not_forbid(a1):
    put(a1, f"{ENERGY}/avoid", keep(ALL, "AVOID"))
    assert saving(a1, **QUIET) < 0.15
    assert put(a1, f"{ENERGY}/target", save(15)) == put(a1, f"{ENERGY}/mild", save(1)) == ENFORCED
    assert saving(a1, **QUIET) >= 0.15
    assert 0 not in asleep(a1)
    put(a1, f"{ENERGY}/forbid", keep(ALL))
    assert not asleep(a1)
    assert "target" in reasons(a1.decide(**QUIET))["energy_target_missed"]
    assert a1.client.get(f"{ENERGY}/target/status").json()["enforceStatus"] == "NOT_ENFORCED"


def test_the_stricter_sla_holds(a1):
    free = a1.decide()["predicted"]["p95_latency_ms"]
    assert put(a1, f"{SLA}/a", sla(p95LatencyMs=0.97 * free)) == ENFORCED
    assert put(a1, f"{SLA}/b", sla(p95LatencyMs=90)) == ENFORCED
    assert a1.decide()["predicted"]["p95_latency_ms"] <= 0.97 * free
    assert reasons(a1.decide())["a1_policy"] == "A1 policies in force: a, b."


def test_the_first_weights_hold(a1):
    wanted = a1.decide(weights={"latency": 1})["config"]
    assert wanted != a1.decide()["config"]
    assert put(a1, f"{SLA}/a", {"scope": {"cellIdList": cells(ALL)}, "weights": {"latency": 2}}) == ENFORCED
    second = put(a1, f"{SLA}/b", {"scope": {"site": "reference"}, "weights": {"energy": 1}})
    assert (second["enforceReason"], a1.decide()["config"]) == ("OTHER_REASON", wanted)


@pytest.mark.parametrize(
    ("policies", "policy", "reason", "detail"),
    [
        (ENERGY, keep([77], scope=[77]), "SCOPE", "no site file has"),
        (ENERGY, keep([1, 77]), "SCOPE", "no site file has"),
        (SLA, {"scope": SCOPE, "weights": {"energy": 1}}, "SCOPE", "whole sites"),
        (ENERGY, save(60, scope=[1, 2]), "STATEMENT", "% at most"),
        (ENERGY, save(90), "STATEMENT", "% at most"),
        (ENERGY, {"scope": SCOPE, "esObjectives": {"targetPeeEnergy": 20}}, "STATEMENT", "no period"),
        (SLA, sla("mars", p95LatencyMs=30), "SCOPE", "no site file has"),
        (SLA, sla(p95LatencyMs=0.1), "STATEMENT", "little traffic"),
    ],
)
def test_what_cannot_be_enforced_says_so(a1, policies, policy, reason, detail):
    status = put(a1, f"{policies}/p", policy)
    assert status == {"enforceStatus": "NOT_ENFORCED", "enforceReason": f"{reason}_NOT_APPLICABLE"}
    assert detail in a1.client.get(f"{policies}/p/status").headers["enforce-detail"]


def test_a_policy_survives_a_kill_and_is_not_enforced_without_the_guard(start_xapp, tmp_path):
    default_store = {"CRAN_XAPP_STORE": "", "XDG_DATA_HOME": str(tmp_path), "HOME": str(tmp_path)}
    default_store["NUMBA_CACHE_DIR"] = os.environ.get("NUMBA_CACHE_DIR") or user_cache_dir("cran-xapp")
    first = start_xapp(env=default_store)
    assert first.client.put(f"{ENERGY}/all", json=keep(ALL)).status_code == 201
    first.kill()
    assert len(list(tmp_path.rglob("cran-xapp/policies.sqlite"))) == 1
    second = start_xapp(env=default_store | {"CRAN_XAPP_NO_GUARD": "true"})
    assert second.client.get(f"{ENERGY}/all").json() == keep(ALL)
    assert second.client.get(f"{ENERGY}/all/status").json()["enforceReason"] == "OTHER_REASON"
    assert asleep(second)


@pytest.mark.parametrize("hours", ["01:00-02:00", "13:00-14:00"])
def test_a_targets_reach_is_tried_within_the_sleep_hours(hours):
    site = make_site({"name": "s", "extends": "reference", "sleep_hours": hours, "time_zone": "Asia/Tokyo"})
    effect = Atlas([site]).effect(EnergySaving.model_validate(save(20)))
    assert find_obstacle(effect, Catalog([site]), {"s": merge(site, [("p", effect.demands["s"])])}) is None


def test_a_policy_and_its_id_have_limits(a1):
    assert a1.client.put(f"{ENERGY}/big", json=keep(range(6000))).status_code == 413
    assert a1.client.put(f"{ENERGY}/{'x' * 257}", json=keep([1])).status_code == 400
    assert a1.client.put(f"{ENERGY}/a%0Ab", json=keep([1])).status_code == 400


def test_a_tracking_area_finds_its_cells():
    rus = [{"id": f"r{at}", "x_m": at, "y_m": 0, "nci": at + 1, "tac": f"00A{at % 2}"} for at in range(4)]
    site = make_site({"name": "s", "extends": "reference", "rus": rus})
    policy = keep([0], ulPrbUsage=7) | {"scope": {"taIList": [{"plmnId": PLMN, "tac": "0000a1"}]}}
    effect = Atlas([site]).effect(EnergySaving.model_validate(policy))
    assert effect.obstacle is None
    assert set(effect.demands["s"].gates) == {SleepGate(1, None, 0.07), SleepGate(3, None, 0.07)}


def test_avoided_cells_keep_their_order_and_yield_to_forbid():
    atlas, policies = Atlas([reference_site()]), [keep([7, 3, 5], "AVOID"), keep([9, 7], "AVOID"), keep([3])]
    demands = [("p", atlas.effect(EnergySaving.model_validate(p)).demands["reference"]) for p in policies]
    intent = merge(reference_site(), demands)
    assert (intent.prefer_awake, intent.keep_awake) == ((7, 9, 5), {3})
