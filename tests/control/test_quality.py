"""The headline figures, on a few seeds. docs/controller.md has them on many."""

from itertools import islice

import numpy as np

from cran_xapp.control.controller import Controller
from cran_xapp.ran.site_file import reference_site, town_site
from cran_xapp.sim.loop import Loop
from cran_xapp.sim.measure import Player, in_process, play, summarise
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World
from deciding import controller

SITE = reference_site()


def pchac_in(worlds):
    return summarise(
        [play(world, {"pchac": Player("pchac", in_process(controller()))}) for world in worlds], "pchac"
    )


def test_a_day_is_near_the_oracle():
    day = pchac_in(World(SITE, make_scenario(), seed) for seed in range(5000, 5020))
    assert day.capture >= 0.92
    assert day.avoidable_misses <= 0.01
    assert day.prediction_error["p95_latency_ms"] < 1.5


def test_a_wrong_site_file_costs_little():
    mismatch = pchac_in(World(SITE, make_scenario("mismatch"), seed) for seed in range(5000, 5010))
    assert mismatch.capture >= 0.85
    assert mismatch.avoidable_misses <= 0.05


def test_a_site_file_that_is_wrong_in_every_way_at_once_costs_little():
    truth = SITE.with_settings(
        radio={"pathloss_intercept_db": 13.54 + 3},
        traffic={"demand_mbps": 0.95 * 1.26, "uplink_share": 0.15 * 1.47},
    )
    worst = pchac_in(World(truth, make_scenario(), seed) for seed in range(5000, 5010))
    assert worst.capture >= 0.85
    assert worst.avoidable_misses <= 0.05


def test_the_town_saves_more_than_the_layer_rule_with_little_harm():
    town, totals = town_site(), {"pchac": [], "threshold": [], "baseline": []}
    decide = in_process(Controller(town))
    for seed in range(5000, 5003):
        world = World(town, make_scenario(), seed)
        snapshots = list(islice(world, world.epochs))
        for policy, steps in totals.items():
            steps += map(Loop(world, policy, decide).step, snapshots)
    pchac_w, rule_w, baseline_w = (
        sum(step.outcome.kpis.power_w for step in steps) for steps in totals.values()
    )
    steps = totals["pchac"]
    harmed, uncovered = np.average(
        [step.outcome.kpis[-2:] for step in steps], 0, [step.users for step in steps]
    )
    assert baseline_w - pchac_w > baseline_w - rule_w > 0
    assert (harmed <= 0.005, uncovered <= 0.0001) == (True, True)
    assert sum(step.switches for step in steps) <= 4 * 3 * len(town.sleep_rule.candidates)
