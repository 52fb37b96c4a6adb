"""Requests and sites as real networks have them, far from the reference."""

import numpy as np
import pytest

from cran_xapp.control.controller import Controller
from cran_xapp.control.intent import EnergyTarget, Intent
from cran_xapp.control.messages import DecideRequest
from cran_xapp.control.reply import named
from cran_xapp.errors import InputError
from cran_xapp.ran.network import Network
from cran_xapp.ran.settings import Weights
from cran_xapp.ran.site import Config
from cran_xapp.ran.site_file import make_site
from deciding import BUSY, QUIET, at, codes, controller, decide

ALL = [f"ru-{ru}" for ru in range(10)]
THREE_SECTORS = {"ru_load": [0.1] * 3, "connected": 20}


def mast(**settings):
    stated = {"name": "mast", "epoch_s": 900, "radio": {"tx_power_dbm": 46}}
    power = {"idle_w": 300, "full_load_w": 650, "sleep_w": 90}
    rus = [{"id": name, "lat": 51.5, "lon": -0.1} for name in "abc"]
    return Controller(make_site(stated | {"power": power, "rus": rus} | settings))


def grid(**settings):
    """Nine RUs, 333 m apart."""
    rus = [{"id": f"r{at}", "x_m": 167 + 333 * (at % 3), "y_m": 167 + 333 * (at // 3)} for at in range(9)]
    return mast(rus=rus, **settings)


@pytest.mark.parametrize("policy", ["pchac", "threshold"])
@pytest.mark.parametrize("settings", [{}, {"limits": {"sleep_on_shared_masts": True}}])
def test_one_sector_is_no_cover_for_another(policy, settings):
    reply = decide(THREE_SECTORS, mast(**settings), policy=policy)
    assert (reply["config"]["asleep"], "nothing_may_sleep" in codes(reply)) == ([], True)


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


def test_a_sleep_is_not_free_while_latency_is_at_the_timeout():
    light, crowded = (decide({"ru_load": [load] * 10, "connected": 1500}) for load in (0.15, 0.6))
    assert (light["sla_met"], light["predicted"]["busiest_load"] < 0.5) == (False, True)
    assert crowded["config"]["asleep"] == []


def test_a_site_of_its_own_has_no_compute_queue_unless_it_states_one():
    many_light_users = {"ru_load": [0.17] * 9, "connected": 900}
    reply = decide(many_light_users, grid())
    assert (reply["sla_met"], bool(reply["sleep"]), reply["predicted"]["harmed_share"] < 0.005) == (
        True,
        True,
        True,
    )
    stated = decide(many_light_users, grid(traffic={"tasks_per_s": 5}, sla={"p95_latency_ms": 40}))
    assert (stated["sla_met"], stated["predicted"]["harmed_share"] < 0.005) == (False, True)


def test_full_load_draws_the_stated_watts():
    reply = decide({"ru_load": [1] * 3, "connected": 300}, mast())
    assert reply["predicted"]["power_w"] == pytest.approx(3 * 650)


@pytest.mark.parametrize("uplink", [0.95, 0.6])
@pytest.mark.parametrize("busy", range(10))
def test_an_ru_is_not_slept_because_its_uplink_is_busy(busy, uplink):
    ul_load = [uplink if ru == busy else 0.1 for ru in range(10)]
    reply = decide({"ru_load": [0.2] * 10, "connected": [15] * 10, "ul_load": ul_load})
    assert f"ru-{busy}" not in reply["sleep"]


def test_uplink_load_moves_with_the_users_of_a_sleeping_ru():
    def p95_ms_without_ru_3(uplink):
        loads = {"ru_load": [0.2] * 10, "ul_load": [uplink if ru == 3 else 0.1 for ru in range(10)]}
        situation = controller().read(DecideRequest(**loads, connected=150))
        _, goal, twin = controller().open_case(situation)
        return twin.appraise(situation.current._replace(asleep=frozenset({3})), goal).kpis.p95_latency_ms

    assert p95_ms_without_ru_3(0.7) > p95_ms_without_ru_3(0.1) + 0.1


@pytest.mark.parametrize("settings", [{}, {"extends": "reference", "power": {}}])
@pytest.mark.parametrize("deviation_m", [60, 150])
def test_a_steady_local_overload_does_not_make_rus_flap(settings, deviation_m):
    own, rng = grid(**settings), np.random.default_rng(deviation_m)
    network, config, state, switched = Network(own.site), own.site.baseline_config, None, []
    links = network.draw_links(rng.normal(500, deviation_m, (300, 2)), rng)
    for epoch in range(40):
        seen = network.evaluate(links, config)
        counters = {"ru_load": seen.dl_load.clip(max=1).tolist(), "connected": seen.kpis.connected}
        reply = decide(counters, own, now=at(900 * epoch), current=named(own.site, config), state=state)
        asleep = frozenset(map(own.site.ru_index.get, reply["config"]["asleep"]))
        config, state = Config(**reply["config"] | {"asleep": asleep}), reply["state"]
        switched += reply["wake"] + reply["sleep"]
    assert len(switched) <= 4


def test_an_sla_above_the_timeout_is_missed_in_overload():
    lenient = controller(sla={"p95_latency_ms": 150, "served_fraction": 0.1})
    assert decide({"ru_load": [1] * 10, "connected": 900}, lenient)["sla_met"] is False
    assert decide(BUSY, lenient)["sla_met"] is True


def test_an_energy_target_outlasts_a_knob_hold():
    intent = Intent(("p",), energy_targets=(EnergyTarget("p", 0.9),))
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
