import json
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cran_xapp.control.controller import Controller
from cran_xapp.control.messages import DecideRequest
from cran_xapp.ran.site_file import make_site, reference_site
from cran_xapp.sim.loop import Loop
from cran_xapp.sim.measure import Player, in_process, play, summarise
from cran_xapp.sim.random_site import random_site
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World
from deciding import BUSY, QUIET, at, controller, decide

IDS = reference_site().ru_ids
loads = st.lists(st.none() | st.sampled_from([0, 1, 1e-300]) | st.floats(0, 1), min_size=10, max_size=10)
requests = st.fixed_dictionaries(
    {
        "ru_load": loads,
        "connected": st.floats(0, 1e6) | st.lists(st.none() | st.floats(0, 500), min_size=10, max_size=10),
    },
    optional={
        "fh_load": loads,
        "ul_load": loads,
        "dl_mbps": st.lists(st.none() | st.floats(0, 1e6), min_size=10, max_size=10),
        "policy": st.sampled_from(["pchac", "threshold", "baseline"]),
        "current": st.fixed_dictionaries(
            {
                "split": st.sampled_from([2, 7.2]),
                "tdd_dl": st.floats(0.05, 0.95),
                "asleep": st.lists(st.sampled_from(IDS)),
            }
        ),
        "unavailable": st.lists(st.sampled_from(IDS)),
        "explain": st.booleans(),
    },
)


def steps(scenario, seed, **settings):
    world = World(reference_site(), make_scenario(scenario, settings), seed)
    loop = Loop(world, "pchac", in_process(controller()))
    return [loop.step(snapshot) for snapshot in islice(world, world.epochs)]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(requests)
def test_any_valid_request_gets_a_finite_repeatable_reply(request):
    reply = decide(request)
    assert json.loads(json.dumps(reply, allow_nan=False)) == decide(request)
    assert set(request.get("unavailable", ())) <= set(reply["config"]["asleep"])
    assert not set(reply["wake"]) & set(reply["config"]["asleep"])
    again = decide(request, now=at(10), state=reply["state"])
    assert "state_dropped" not in json.dumps(again, allow_nan=False)


def test_the_twin_reproduces_the_telemetry():
    own = controller()
    situation = own.read(DecideRequest(**BUSY))
    _, goal, twin = own.open_case(situation)
    fitted = twin.appraise(situation.current, goal)
    assert fitted.kpis.connected == pytest.approx(180, rel=0.01)
    assert fitted.kpis.power_w == pytest.approx(
        10 * 1010 + 1400 * 0.7 * sum(BUSY["ru_load"]) + 180 * 8.8, rel=0.002
    )


def test_the_order_of_rus_in_the_site_file_changes_no_decision():
    rus = [ru.model_dump() for ru in reversed(reference_site().rus)]
    keyed = BUSY | {"ru_load": dict(zip(IDS, BUSY["ru_load"], strict=True))}
    assert sorted(decide(keyed, controller(rus=rus))["config"]["asleep"]) == decide(BUSY)["config"]["asleep"]


def test_weights_change_the_trade_off():
    fast, thrifty = (decide(BUSY, weights={name: 1})["predicted"] for name in ("latency", "energy"))
    assert fast["p95_latency_ms"] < thrifty["p95_latency_ms"]
    assert fast["energy_usd_h"] > thrifty["energy_usd_h"]


def test_a_full_fronthaul_link_rules_out_split_7_2():
    assert decide(BUSY)["config"]["split"] == "7.2"
    assert decide(BUSY, fh_load=[0.9] * 10)["config"]["split"] == "2"


def test_a_busy_uplink_gets_more_slots():
    uplink = [3 * load for load in BUSY["ru_load"]]
    busy, quiet = (decide(BUSY, ul_load=each, current={"tdd_dl": 0.8}) for each in (uplink, [0.02] * 10))
    assert busy["config"]["tdd_dl"] < quiet["config"]["tdd_dl"]


def test_the_papers_rule_sleeps_the_three_least_loaded():
    reply = decide(QUIET, controller(pchac={"search": "paper"}))
    assert reply["config"]["asleep"] == ["ru-0", "ru-1", "ru-5"]


def test_explain_names_the_term_that_beat_each_runner_up():
    explanation = decide(BUSY, explain=True)["explain"]
    assert len(explanation["runners_up"]) == 5
    for rival in explanation["runners_up"]:
        gaps = {name: value - rival["terms"][name] for name, value in explanation["terms"].items()}
        assert rival["margin"] == pytest.approx(sum(gaps.values()))
        assert rival["lost_on"] == (max(gaps, key=gaps.get) if rival["margin"] >= 0 else "policy")


def test_a_site_large_enough_for_tiles_is_near_the_oracle():
    site = random_site(40, 0)
    world = World(site, make_scenario(settings={"epochs": 16}), 0)
    assert (
        summarise([play(world, {"pchac": Player("pchac", in_process(Controller(site)))})], "pchac").capture
        > 0.88
    )


@pytest.mark.parametrize("positions_m", [[(0, 0)], [(0, 0)] * 3, [(0, 0), (50_000, 0)]])
def test_odd_layouts_keep_an_ru_awake(positions_m):
    rus = [{"id": f"{n}", "x_m": x_m, "y_m": y_m} for n, (x_m, y_m) in enumerate(positions_m)]
    own = Controller(make_site({"name": "odd", "extends": "reference", "rus": rus}))
    reply = decide({"ru_load": [0.05] * len(rus), "connected": 5 * len(rus)}, own)
    assert len(reply["config"]["asleep"]) < len(rus)
    assert np.isfinite(list(reply["predicted"].values())).all()


@pytest.mark.parametrize("seed", range(4))
def test_no_ru_switches_twice_under_steady_traffic_and_noise(seed):
    switched = [ru for step in steps("steady", seed) for ru in step.reply["wake"] + step.reply["sleep"]]
    assert len(switched) == len(set(switched)) > 0


@pytest.mark.parametrize("seed", range(6))
def test_the_sla_is_back_soon_after_a_flash_crowd(seed):
    # The crowd comes in epoch 8, and an RU takes one epoch to wake.
    assert any(step.outcome.sla_met for step in steps("flash-crowd", seed, flash_users=80)[9:13])
