"""Decisions for masts, sectors and carriers."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cran_xapp.control.controller import Controller
from cran_xapp.ran.site_file import make_site
from cran_xapp.ran.town import town_data
from deciding import at, codes, decide
from sectored import cells, night, village

LAYERS = [ru for ru in village().site.ru_ids if not ru.endswith("low")]


class SleepAll:
    def propose(self, situation):
        return situation.site.baseline_config._replace(asleep=frozenset(range(len(situation.site.rus))))


def reckless(**settings):
    """With no limit on harm, so that only the sleep rule stands in the policy's way."""
    own = village(sla={"harmed_share": 1}, **settings)
    return Controller(own.site, {"all": SleepAll()}, twin=own.twin)


def order_of(reply, ru_id):
    return next(order for order in reply["orders"] if order["id"] == ru_id)


def test_a_quiet_night_sleeps_layers_and_says_what_each_saves():
    reply = decide(night(village()), village())
    assert set(reply["sleep"]) <= set(LAYERS)
    assert len(reply["sleep"]) >= 12
    assert [order["id"] for order in reply["orders"]] == reply["sleep"]
    order = order_of(reply, "1a-top")
    assert order["saved_w"] == pytest.approx(300 - 90, abs=25)
    assert order["users_go_to"][0].startswith("1a-")
    assert (
        order["message"]
        == f"It saves {order['saved_w']:.0f} W; its users go to {', '.join(order['users_go_to'])}."
    )
    assert reply["predicted"]["harmed_share"] < 0.002
    assert 0.03 < reply["predicted"]["busiest_load"] < 0.6


def test_no_policy_sleeps_a_coverage_cell_or_an_indoor_one():
    own = reckless(rus=[*cells(), {"id": "mall", "x_m": 90, "y_m": 90, "carrier": "top", "height_m": 0}])
    reply = decide(night(own), own, policy="all")
    assert (reply["config"]["asleep"], codes(reply)) == (LAYERS, ["coverage_cell", "indoor_cell"])


@pytest.mark.parametrize("policy", ["pchac", "threshold", "all"])
@pytest.mark.parametrize(
    ("loads", "fields", "code"),
    [
        ({"_2b_low": 0}, {"unavailable": ["2b-low"]}, "cover_unavailable"),
        ({"_2b_low": None}, {}, "cover_unmeasured"),
        ({"_2b_low": 0.85}, {}, "cover_congested"),
        ({}, {"ul_load": {"2b-low": 0.85}}, "cover_congested"),
    ],
)
def test_a_cover_in_trouble_wakes_its_sector_whatever_the_twin_believes(policy, loads, fields, code):
    own = reckless(pchac={"switch_cost": 1000})
    reply = decide(night(own, LAYERS, **loads), own, policy=policy, **fields)
    assert {"2b-mid", "2b-top"} <= set(reply["wake"])
    order = order_of(reply, "2b-top")
    assert (order["action"], order["code"], "(2b-low)" in order["message"]) == ("wake", code, True)


def test_a_carrier_does_not_stay_asleep_beside_a_full_one():
    own = village(pchac={"switch_cost": 1000})
    assert "3c-top" in decide(night(own, ["3c-top"], _3c_mid=1), own)["wake"]


def test_a_congested_cell_wakes_the_sleepers_around_it_on_its_carrier():
    own = village(pchac={"switch_cost": 1000})
    others = [ru for ru in LAYERS if ru.endswith("mid") and ru != "1a-mid"]
    assert order_of(decide(night(own, others, _1a_mid=0.9), own), "1b-mid")["code"] == "neighbour_congested"


def test_a_wide_carrier_whose_load_rounds_to_0_still_sleeps():
    counters = night(village(), _1a_top=0)
    counters["connected"]["1a-top"] = 8
    assert "1a-top" in decide(counters, village(), dl_mbps={"1a-top": 2})["sleep"]


def test_a_cover_that_falls_silent_keeps_a_layer_up_until_it_carries_again():
    own, asleep, state, layers_up = village(), LAYERS, None, []
    for epoch, load in enumerate([0.12, 0, 0, 0, 0, 0.03, 0.03]):
        reply = decide(night(own, asleep, _2b_low=load), own, now=at(900 * epoch), state=state)
        asleep, state = reply["config"]["asleep"], reply["state"]
        layers_up.append(not {"2b-mid", "2b-top"} <= set(asleep))
    assert layers_up == [False, True, True, True, True, False, False]


def test_a_layer_sleeps_only_once_its_cover_is_seen_to_be_up():
    reply = decide(night(village(), ["1a-low"]), village())
    assert (reply["wake"], [ru for ru in reply["sleep"] if ru.startswith("1a")]) == (["1a-low"], [])


def test_a_load_too_low_for_its_volume_is_no_measurement():
    reply = decide(night(village()), village(), dl_mbps={"1a-top": 200})
    assert ("not_measured" in codes(reply), "1a-top" in reply["sleep"]) == (True, False)


def test_a_rising_load_wakes_a_layer_before_its_cover_is_congested():
    reply = decide(night(village(), LAYERS, _1a_low=0.75), village())
    order = next(order for order in reply["orders"] if order["id"].startswith("1a-"))
    assert (
        order["action"],
        order["code"] in ("load", "sla"),
        "1a-low is at 75% load" in order["message"],
    ) == (
        "wake",
        True,
        True,
    )


@pytest.mark.parametrize("policy", ["pchac", "all"])
def test_cells_that_cover_each_other_never_both_sleep(policy):
    pair = [
        {"id": name, "x_m": x_m, "y_m": 200, "carrier": "low", "covered_by": other}
        for name, other, x_m in (("east", "west", 300), ("west", "east", 200))
    ]
    own = reckless(rus=[*cells(), *pair])
    both = {"east", "west"} & set(decide(night(own), own, policy=policy)["config"]["asleep"])
    assert len(both) == 1 if policy == "pchac" else len(both) < 2


def test_cells_wake_at_the_end_of_the_sleep_hours():
    own = village(time_zone="Asia/Tokyo", sleep_hours="08:00-10:00")
    first = decide(night(own), own)
    later = decide(night(own, first["sleep"]), own, now=at(3600), state=first["state"])
    assert later["wake"] == first["sleep"] != []
    assert {order["code"] for order in later["orders"]} == {"sleep_hours"}


def test_stale_counters_give_each_wake_its_reason():
    reply = decide(night(village(), ["1a-top"]), village(), measured_at=at(-1801))
    assert [(order["id"], order["code"]) for order in reply["orders"]] == [("1a-top", "stale_telemetry")]


def test_the_threshold_policy_is_the_layer_rule():
    own = village(sla={"harmed_share": 1})
    reply = decide(night(own, ["1a-top", "1b-top"], _1b_mid=0.55, _2a_top=0.1), own, policy="threshold")
    tops = {ru for ru in LAYERS if ru.endswith("top")}
    assert set(reply["config"]["asleep"]) == (tops - {"1b-top", "2a-top"}) | {"1a-mid"}


def test_a_higher_price_on_harm_sleeps_fewer_cells():
    busy = {
        name: 0.3 for ru in village().site.ru_ids if "top" not in ru for name in ["_" + ru.replace("-", "_")]
    }
    bold, careful = (
        decide(night(village(), **busy), village(sla={"harm_penalty": each})) for each in (1, 1000)
    )
    assert len(bold["sleep"]) > len(careful["sleep"])
    assert bold["predicted"]["harmed_share"] > careful["predicted"]["harmed_share"]


def test_volume_tells_heavy_users_from_a_weak_cell():
    """The same load on a layer: only if it carries much traffic does its sleep burden the others."""
    own = reckless()
    counters = night(own, _1a_mid=0.3) | {"policy": "all"}
    volumes = [{ru: mbps if ru == "1a-mid" else 0.8 for ru in own.site.ru_ids} for mbps in (2, 40)]
    light, heavy = (decide(counters, own, dl_mbps=each)["predicted"]["busiest_load"] for each in volumes)
    assert heavy > 1.5 * light


def test_a_site_where_nothing_may_sleep_says_what_would_change_that():
    own = village(rus=[ru for ru in cells() if ru["carrier"] == "low"])
    (told,) = decide(night(own), own)["reasons"]
    assert (told["code"], "9 stay awake" in told["message"], "covered_by" in told["message"]) == (
        "nothing_may_sleep",
        True,
        True,
    )


def counters_of(values):
    return st.lists(st.none() | st.sampled_from([0, 1, 1e-300]) | values, min_size=27, max_size=27)


loads, amounts = counters_of(st.floats(0, 1)), counters_of(st.floats(0, 1e6))
ru_ids = st.lists(st.sampled_from(village().site.ru_ids))
requests = st.fixed_dictionaries(
    {"ru_load": loads, "connected": st.floats(0, 1e7) | amounts},
    optional={
        "ul_load": loads,
        "dl_mbps": amounts,
        "policy": st.sampled_from(["pchac", "threshold"]),
        "current": st.fixed_dictionaries({"asleep": ru_ids}),
        "unavailable": ru_ids,
        "explain": st.booleans(),
    },
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(requests, min_size=2, max_size=3))
def test_no_run_of_requests_breaks_a_reply_or_sleeps_a_coverage_cell(run):
    state = None
    for epoch, request in enumerate(run):
        reply = decide(request, village(), now=at(900 * epoch), state=state)
        assert "state_dropped" not in json.dumps(reply, allow_nan=False)
        assert set(reply["config"]["asleep"]) <= {*LAYERS, *request.get("unavailable", ())}
        assert [order["id"] for order in reply["orders"]] == reply["wake"] + reply["sleep"]
        state = reply["state"]


def test_a_site_of_over_256_cells_remembers_and_explains():
    own = Controller(make_site(town_data(7, 6)))
    counters = {"ru_load": [0.02] * len(own.site.rus), "connected": [2] * len(own.site.rus)}
    first = decide(counters, own, explain=True)
    assert max(map(own.site.ru_index.get, first["sleep"])) > 256
    assert len(json.loads(json.dumps(first, allow_nan=False))["explain"]["runners_up"]) == 5
    again = decide(counters, own, now=at(900), current={}, state=first["state"])
    assert "state_dropped" not in codes(again)
    assert set(first["sleep"]) <= set(again["sleep"])
