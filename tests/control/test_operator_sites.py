"""Requests and sites as real networks have them, far from the reference."""

import pytest

from cran_xapp.control.controller import Controller
from cran_xapp.control.intent import EnergyTarget, Intent
from cran_xapp.errors import InputError
from cran_xapp.ran.settings import Weights
from cran_xapp.ran.site_file import make_site
from deciding import BUSY, QUIET, at, codes, decide

ALL = [f"ru-{ru}" for ru in range(10)]
THREE_SECTORS = {"ru_load": [0.1] * 3, "connected": 20}


def mast(**settings):
    stated = {"name": "mast", "epoch_s": 900, "radio": {"tx_power_dbm": 46}}
    power = {"idle_w": 300, "full_load_w": 650, "sleep_w": 90}
    rus = [{"id": name, "lat": 51.5, "lon": -0.1} for name in "abc"]
    return Controller(make_site(stated | {"power": power, "rus": rus} | settings))


@pytest.mark.parametrize("policy", ["pchac", "threshold"])
def test_one_sector_is_no_cover_for_another(policy):
    reply = decide(THREE_SECTORS, mast(), policy=policy)
    assert (reply["config"]["asleep"], "shared_mast" in codes(reply)) == ([], True)
    assert decide(THREE_SECTORS, mast(limits={"sleep_on_shared_masts": True}), policy=policy)["sleep"]


@pytest.mark.parametrize("fields", [{}, {"measured_at": at(-9999)}])
def test_turning_a_knob_back_to_its_pin_has_a_reason(fields):
    reply = decide(THREE_SECTORS, mast(), current={"tdd_dl": 0.743}, **fields)
    assert (reply["config"]["tdd_dl"], codes(reply).count("knob_limit")) == (0.7, 1)


@pytest.mark.parametrize("fields", [{}, {"measured_at": at(-999)}])
def test_with_no_current_an_ru_that_reports_null_gets_a_wake_order(fields):
    assert decide({"ru_load": [None, None] + [0.9] * 8, "connected": 300}, **fields)["wake"] == ALL[:2]


def test_with_no_current_stuck_counters_give_every_ru_a_wake_order():
    assert decide({"ru_load": [0] * 10, "connected": 200})["wake"] == ALL


@pytest.mark.parametrize("proof", [{"ul_load": {"ru-0": 0.5}}, {"connected": [30] + [10] * 9}])
def test_a_sleeper_with_uplink_load_or_users_counts_as_awake(proof):
    reply = decide({"ru_load": [None] + [0.1] * 9, "connected": 120} | proof, current={"asleep": ["ru-0"]})
    assert "sleep_ignored" in codes(reply)
    assert "ru-0" not in reply["config"]["asleep"]
    assert reply["wake"] == ["ru-0"]  # in case it sleeps after all, behind a frozen counter


def test_nothing_sleeps_while_latency_is_at_the_timeout():
    crowded = {"ru_load": [0.15] * 10, "connected": 1500}
    reply = decide(crowded)
    assert (reply["config"]["asleep"], reply["sla_met"], "overload" in codes(reply)) == ([], False, True)


def test_a_site_with_no_compute_tasks_saves_energy_with_many_light_users():
    layers = mast(traffic={"tasks_per_s": 0}, limits={"sleep_on_shared_masts": True})
    reply = decide({"ru_load": [0.05] * 3, "connected": 450}, layers)
    assert (reply["sla_met"], bool(reply["sleep"])) == (True, True)


def test_an_energy_target_outlasts_a_knob_hold():
    intent = Intent(("p",), energy_target=EnergyTarget("p", 0.9))
    first = decide(QUIET, current={"split": "7.2"}, policy="baseline")
    reply = decide(QUIET, intent=intent, policy="threshold", state=first["state"], now=at(10))
    assert {"knob_hold", "energy_target_missed"} <= set(codes(reply))


def test_a1_weights_reach_a_policy_that_takes_none():
    intent = Intent(("p",), weights=Weights(latency=1))
    reply = decide(BUSY, intent=intent, policy="threshold")
    assert (reply["policy"], "a1_weights" in codes(reply)) == ("pchac", True)
    assert reply["config"] == decide(BUSY, weights={"latency": 1})["config"]


@pytest.mark.parametrize(
    ("fields", "mend"), [({"now": 1700000000}, "03:00:00Z"), ({"current": {"tdd_dl": 80}}, "no percentage")]
)
def test_times_and_ratios_are_refused_with_a_mend(fields, mend):
    with pytest.raises(InputError, match=mend):
        decide(BUSY, **fields)
