"""Telemetry that has misled other xApps."""

import re

import pytest

from cran_xapp.control.messages import DecideRequest, parse
from cran_xapp.errors import InputError
from deciding import BUSY, QUIET, at, codes, decide

TWO_ASLEEP = {"split": "7.2", "asleep": ["ru-1", "ru-5"]}


def with_loads(telemetry, **loads):
    changed = [loads.get(f"ru{ru}", load) for ru, load in enumerate(telemetry["ru_load"])]
    return telemetry | {"ru_load": changed}


@pytest.mark.parametrize("policy", ["pchac", "threshold"])
@pytest.mark.parametrize(
    "telemetry",
    [
        {"ru_load": [0] * 10, "connected": 200},
        {"ru_load": [0] * 10, "connected": [20, 0, 20, 20, 20, 0, 20, 20, 20, 20]},
        {"ru_load": [None] * 10, "connected": 200},
        with_loads(BUSY, ru1=0, ru5=0) | {"connected": 0},
        {"ru_load": [0.7, 0, 0.7, 0.7, 0.7, 0, 0.7, 0.7, 0.7, 0.7], "connected": 1},
        {"ru_load": [0] * 10, "connected": 0, "fh_load": [0.6] * 10},
        {"ru_load": [0] * 10, "connected": [0] * 10, "dl_mbps": [20, 0, 20] + [0] * 7},
        {"ru_load": [0] * 10, "connected": 0, "ul_load": [0.3, 0, 0.3] + [0] * 7},
        with_loads(BUSY, ru1=0, ru5=0) | {"dl_mbps": [0] * 10},
    ],
)
def test_implausible_counters_wake_every_ru(telemetry, policy):
    reply = decide(telemetry, current=TWO_ASLEEP, policy=policy)
    assert (reply["config"]["asleep"], reply["wake"]) == ([], ["ru-1", "ru-5"])
    assert (reply["policy"], reply["predicted"], codes(reply)) == ("guard", None, ["implausible_telemetry"])


@pytest.mark.parametrize("idle_links", [{}, {"fh_load": [0.17] * 10, "current": {"split": "7.2"}}])
def test_an_empty_network_is_plausible(idle_links):
    reply = decide({"ru_load": [0] * 10, "connected": 0} | idle_links)
    assert reply["policy"] == "pchac"
    assert 0 < len(reply["config"]["asleep"]) < 9


@pytest.mark.parametrize(("age_s", "stale"), [(30, False), (31, True), (-31, True)])
def test_telemetry_over_three_epochs_from_now_wakes_every_ru(age_s, stale):
    reply = decide(with_loads(QUIET, ru1=0, ru5=0), current=TWO_ASLEEP, measured_at=at(-age_s))
    assert ("stale_telemetry" in codes(reply), reply["config"]["asleep"] == []) == (stale, stale)


@pytest.mark.parametrize(("epoch_s", "valid_s"), [(60, 180), (900, 1800), (3600, 4500)])
def test_long_epochs_are_valid_for_one_epoch_and_15_minutes(epoch_s, valid_s):
    fresh, stale = (
        decide(QUIET, epoch_s=epoch_s, measured_at=at(-age_s)) for age_s in (valid_s, valid_s + 1)
    )
    assert (fresh["valid_for_s"], fresh["policy"], stale["policy"]) == (valid_s, "pchac", "guard")


@pytest.mark.parametrize(
    "proof", [{"dl_mbps": {"ru-1": 30}}, {"fh_load": {"ru-1": 0.2}}, {"ul_load": {"ru-1": 0.4}}]
)
def test_a_load_of_0_beside_other_traffic_is_no_measurement(proof):
    reply = decide(with_loads(QUIET, ru1=0) | proof, current={})
    assert ("not_measured" in codes(reply), "ru-1" in reply["sleep"]) == (True, False)


def test_a_replayed_feed_wakes_every_ru_and_a_fresh_one_recovers():
    first = decide(QUIET, measured_at=at(0))
    replayed = decide(QUIET, now=at(10), measured_at=at(-10), state=first["state"])
    assert ("stale_telemetry" in codes(replayed), replayed["config"]["asleep"]) == (True, [])
    assert replayed["wake"] == first["config"]["asleep"]
    assert decide(QUIET, now=at(90), measured_at=at(90), state=replayed["state"])["sleep"]


def test_a_sleeping_ru_that_reports_load_counts_as_awake():
    reply = decide(with_loads(BUSY, ru1=0, ru5=0.45), current=TWO_ASLEEP)
    assert reply["reasons"][0]["code"] == "sleep_ignored"
    assert reply["reasons"][0]["message"].endswith(": ru-5.")
    assert "ru-5" not in reply["wake"]


@pytest.mark.parametrize("policy", ["pchac", "threshold"])
def test_a_loaded_neighbour_wakes_an_ru_that_has_only_just_slept(policy):
    night = decide(QUIET)
    asleep = night["config"]["asleep"]
    rush = {"ru_load": [0 if f"ru-{ru}" in asleep else 0.9 for ru in range(10)], "connected": 240}
    assert decide(rush, now=at(1), current=night["config"], state=night["state"], policy=policy)["wake"]


@pytest.mark.parametrize("policy", ["pchac", "threshold"])
@pytest.mark.parametrize("fault", [{"ru1": None}, {"ru1": 0, "users": True}])
def test_an_unmeasured_ru_is_not_put_to_sleep(policy, fault):
    telemetry = with_loads(QUIET, **fault)
    if "users" in fault:
        telemetry["connected"] = [3, 9, 4, 4, 3, 3, 3, 3, 3, 3]
    reply = decide(telemetry, current={}, policy=policy)
    assert "not_measured" in codes(reply)
    assert "ru-1" not in reply["config"]["asleep"]


def test_unmeasured_rus_are_not_counted_on_as_cover():
    reply = decide({"ru_load": {"ru-2": 0.01}, "connected": 10}, current={})
    assert reply["config"]["asleep"] == []


def test_without_current_a_silent_ru_may_be_asleep():
    reply = decide({"ru_load": [0.8, 0, 0.8, 0, 0, 0, 0.8, 0, 0, 0], "connected": 200})
    assert codes(reply)[:2] == ["baseline_assumed", "possibly_asleep"]
    silent = {f"ru-{ru}" for ru in (1, 3, 4, 5, 7, 8, 9)}
    assert set(reply["wake"]) == silent - set(reply["config"]["asleep"]) != set()


@pytest.mark.parametrize("state", ["not a state", "W10=", "é"])
def test_an_unreadable_state_is_dropped_with_a_reason(state):
    reply = decide(BUSY, state=state)
    assert "state_dropped" in codes(reply)
    assert reply["config"] == decide(BUSY)["config"]


@pytest.mark.parametrize(
    ("load", "message"),
    [
        ("21", "ru_load[0]: 21 is above 1; give a fraction from 0 to 1 (divide a percentage by 100)"),
        ("-0.1", "ru_load[0]: should be greater than or equal to 0"),
        ("NaN", "ru_load[0]: not a finite number"),
        ("1e999", "ru_load[0]: not a finite number"),
        ("true", "ru_load[0]: should be a valid number"),
    ],
)
def test_a_bad_load_is_refused_by_name(load, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse(DecideRequest, f'{{"ru_load": [{load}], "connected": 1}}'.encode())
