"""What a per-cell policy does with its network's outputs, on any site."""

import numpy as np
import pytest

import sectored
from cran_xapp.control.catalog import Catalog
from cran_xapp.control.controller import Controller
from cran_xapp.control.intent import Intent
from cran_xapp.control.memory import MemoryCodec
from cran_xapp.control.messages import DecideRequest
from cran_xapp.control.policies.cell_features import REST_EPOCHS, Plan, feature_names
from cran_xapp.control.policies.cell_policy import CellPolicy
from cran_xapp.control.policies.contract import CellContract
from cran_xapp.control.policies.models import ALGORITHMS
from cran_xapp.ran.site_file import make_site, reference_site
from cran_xapp.sim.random_site import random_site
from deciding import BUSY, QUIET, at, codes, decide

column = feature_names(preferences=False)[0].index


def steered(site, urge):
    """Its knobs' scores favour the last level of each."""

    def infer(cells, sites):
        return urge(cells).astype("f4"), np.tile(np.arange(11, dtype="f4"), (len(sites), 1))

    return Controller(site, {"own": CellPolicy(CellContract(), site, infer)}, guard=False)


def always(cells):
    return np.ones(len(cells))


def test_two_cells_that_count_on_each_other_do_not_both_sleep():
    rus = [{"id": name, "x_m": x_m, "y_m": 500} for name, x_m in (("a", 450), ("b", 550))]
    site = make_site({"name": "pair", "extends": "reference", "rus": rus})
    unless_alone = steered(site, lambda cells: 0.9 - cells[:, column("lost_share")])
    assert decide({"ru_load": [0.01, 0.01], "connected": 5}, unless_alone, policy="own")["sleep"] == ["a"]


def test_a_sleep_shows_as_load_on_the_cell_that_takes_its_users():
    rus = [{"id": name, "x_m": x_m, "y_m": 500} for name, x_m in (("a", 450), ("b", 550))]
    controller = Controller(make_site({"name": "pair", "extends": "reference", "rus": rus}))
    request = DecideRequest(ru_load=[0.1, 0.2], connected=[10, 20])
    plan = Plan(controller.read(request), preferences=False)
    before = plan.observe().cells
    assert before[0, [column("load"), column("taker_load")]] == pytest.approx([0.1 / 0.35, 0.2 / 0.7])
    plan.take_turns(np.array([1, -1], "f4"))
    after = plan.observe().cells
    assert after[1, column("users")] == pytest.approx(30 / 45)
    assert after[0, column("taker_load_asleep")] == pytest.approx(before[0, column("taker_load_asleep")])


def test_the_sites_limits_hold_with_no_guard():
    site = sectored.site(limits={"max_asleep": 4, "tdd_dl": [0.3, 0.75, 0.95]})
    controller = steered(site, always)
    config = decide(sectored.night(controller), controller, policy="own", unavailable=["1a-low"])["config"]
    assert (config["split"], config["tdd_dl"], config["mec_fraction"]) == ("2", 0.75, 0.4)
    assert [ru for ru in config["asleep"] if ru.startswith("1a") or ru.endswith("low")] == ["1a-low"]
    assert len(config["asleep"]) == 4 + 1


def test_a_cell_and_the_one_that_covers_it_never_both_sleep():
    site = sectored.site(rus=sectored.cells({"1a-top": {"covered_by": ["2a-mid"]}}))
    controller = steered(site, always)
    asleep = decide(sectored.night(controller), controller, policy="own")["sleep"]
    assert len({"1a-top", "2a-mid"}.intersection(asleep)) == 1


@pytest.mark.parametrize(
    ("urge", "cause"), [(lambda cells: np.nan * always(cells), "NaN"), (lambda cells: np.ones(2), "shapes")]
)
def test_pchac_decides_for_a_network_with_no_usable_output(urge, cause):
    reply = decide(BUSY, steered(reference_site(), urge), policy="own")
    assert (reply["policy"], codes(reply)[1]) == ("pchac", "model_fallback")
    assert cause in reply["reasons"][1]["message"]


def test_the_notes_damp_a_jump_and_forged_ones_are_dropped():
    seen = []
    controller = steered(site := sectored.site(), lambda cells: seen.append(cells) or -always(cells))
    state, codec = decide(sectored.night(controller), controller, policy="own")["state"], MemoryCodec(site)
    memory = codec.decode(state)
    forged = codec.encode(memory._replace(notes=b"\xff" * len(memory.notes)))
    for each in (None, state, forged):
        decide(sectored.night(controller, _1a_mid=0.1), controller, policy="own", now=at(900), state=each)
    fresh, damped, dropped = (cells[site.ru_index["1a-mid"], column("users")] for cells in seen[1:])
    assert 2 / 17 < damped < fresh == dropped == pytest.approx(6 / 21)


def test_a_sleep_that_the_guard_refused_is_not_proposed_again_at_once():
    site = sectored.site()
    policies = steered(site, always).policies
    guarded, bare = (Controller(site, {"own": policies["own"]}, guard) for guard in (True, False))
    keep = Intent(policy_ids=("p",), keep_awake=frozenset({site.ru_index["1a-top"]}))
    reply, asleep = decide(sectored.night(guarded), guarded, keep, policy="own"), []
    for epoch in range(1, REST_EPOCHS + 2):
        telemetry = sectored.night(bare, reply["config"]["asleep"])
        reply = decide(telemetry, bare, policy="own", now=at(900 * epoch), state=reply["state"])
        asleep.append("1a-top" in reply["config"]["asleep"])
    assert asleep == [False] * REST_EPOCHS + [True]


def test_the_order_of_the_cells_changes_no_decision():
    rus = [ru.model_dump(exclude_none=True) for ru in reference_site().rus]
    sites = [make_site({"name": "mine", "extends": "reference", "rus": rus[::step]}) for step in (1, -1)]
    controllers = [Catalog([site]).controller(None) for site in sites]
    telemetry = QUIET | {"ru_load": dict(zip(sites[0].ru_ids, QUIET["ru_load"], strict=True))}
    for name in ALGORITHMS:
        one, other = (decide(telemetry, each, policy=name) for each in controllers)
        assert (one["policy"], one["sleep"]) == (name, other["sleep"][::-1])
        assert one["sleep"]


@pytest.mark.parametrize("n_rus", [1, 3, 300])
def test_one_file_serves_a_site_of_any_size(n_rus):
    controller = Catalog([random_site(n_rus, 0)], guard=False).controller(None)
    reply = decide({"ru_load": [0.01] * n_rus, "connected": 2 * n_rus}, controller, policy="ppo")
    assert reply["policy"] == "ppo"
    assert n_rus // 3 <= len(reply["sleep"]) < n_rus


def test_a_batch_decides_as_single_requests_do():
    controller = Catalog([reference_site()], guard=False).controller(None)
    requests = [
        DecideRequest(ru_load=each["ru_load"], connected=float(each["connected"]), policy="morl")
        for each in (BUSY, QUIET)
    ]
    assert controller.decide_many(requests) == [controller.decide(request) for request in requests]
