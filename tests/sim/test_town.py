"""The simulator on sectored sites."""

from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
import pytest

from cran_xapp.control.reply import named
from cran_xapp.ran.gains import gains_from_rsrp
from cran_xapp.ran.site_file import make_site, town_site
from cran_xapp.ran.town import town_data
from cran_xapp.sim.loop import Loop
from cran_xapp.sim.scenario import make_scenario, uniform
from cran_xapp.sim.terrain import DENSE_RUS
from cran_xapp.sim.world import World

TOWN = town_site()
AWAKE = TOWN.baseline_config


def town(seed=0, site=TOWN, **settings):
    return World(site, make_scenario("day", uniform(100) | settings), seed)


def scripted(world, configs):
    replies = ({"config": named(world.site, each), "state": "", "valid_for_s": 900} for each in configs)
    return Loop(world, "scripted", lambda request: next(replies))


def test_a_decision_is_judged_on_the_interval_after_the_one_it_measured():
    world, asleep = town(), AWAKE._replace(asleep=frozenset(TOWN.sleep_rule.candidates[:9]))
    configs = [asleep, AWAKE, asleep]
    loop, snapshots = scripted(world, configs), list(islice(world, 3))
    steps = [loop.step(each) for each in snapshots]
    for step, snapshot, config in zip(steps, snapshots, configs, strict=True):
        assert step.outcome.kpis == world.network.evaluate(snapshot.links, config).kpis
        assert step.outcome.kpis != world.network.evaluate(snapshot.previous.links, config).kpis
    for before, step in pairwise(steps):
        assert step.request["connected"] == before.outcome.connected.tolist()
        assert step.request["ru_load"] == pytest.approx(np.minimum(before.outcome.dl_load, 1), abs=1e-6)


def test_a_request_tells_nothing_of_the_interval_that_it_is_judged_on():
    world = town()
    first, _, third = islice(world, 3)
    usual, other = (
        scripted(world, [AWAKE]).step(each) for each in (first, replace(first, links=third.links))
    )
    assert usual.request == other.request
    assert usual.outcome.kpis != other.outcome.kpis


def test_the_true_antennas_are_not_as_surveyed():
    built, again, other = (town(seed).network.site for seed in (0, 0, 1))
    turn_deg = (built.azimuths_deg - TOWN.azimuths_deg + 180) % 360 - 180
    assert 7 < turn_deg.std() < 13
    assert all(np.ptp(turn_deg[list(sector)]) < 1e-9 for sector in TOWN.layout.sector)
    for setting in ("tilt_deg", "tx_power_dbm"):
        assert (built.per_ru(setting) != TOWN.per_ru(setting)).all()
        assert np.array_equal(built.per_ru(setting), again.per_ru(setting))
        assert (built.per_ru(setting) != other.per_ru(setting)).all()
    assert town().site == make_site(town_data())


def test_the_same_users_load_other_cells_when_they_gather():
    def busiest_mast(**settings):
        world = town(**settings)
        outcome = world.network.evaluate(next(iter(world)).links, AWAKE)
        return np.bincount(TOWN.layout.mast, outcome.connected).max() / outcome.kpis.connected

    # The town has twelve masts.
    assert busiest_mast() < 2 / 12
    assert busiest_mast(hotspots=1, hotspot_share=1, hotspot_deviation_m=20) > 4 / 12


def test_with_every_cell_awake_few_are_congested_at_noon():
    loads = [
        world.network.evaluate(next(iter(world)).links, AWAKE).dl_load
        for world in (
            town(
                seed,
                **uniform(260),
            )
            for seed in range(3)
        )
    ]
    assert 0.1 < np.mean(loads) < 0.35
    assert np.mean(np.array(loads) > 0.8) < 0.05


@pytest.mark.parametrize("users", [0, 40])
def test_every_user_of_a_large_site_is_counted_once(users):
    site = make_site(town_data(7, 6))
    assert len(site.rus) > DENSE_RUS
    world = town(site=site, **uniform(users))
    snapshot = next(iter(world))
    assert snapshot.links.demand["users"].sum() == len(snapshot.users_m) == users * len(site.rus) / 20
    outcome = world.network.evaluate(snapshot.links, AWAKE)
    assert outcome.connected.sum() == pytest.approx(len(snapshot.users_m), rel=0.02)


def test_an_rsrp_map_is_the_truth():
    """Each half of the town hears one cell alone, from the far side of the town."""
    west, east = (TOWN.ru_index[name] for name in ("M4-A-L2100", "M1-A-L2100"))
    positions_m = np.array([[100.0, 500], [1800, 500]])
    rsrp_dbm = np.full((2, len(TOWN.rus)), np.nan)
    rsrp_dbm[0, west] = rsrp_dbm[1, east] = -70
    scenario = make_scenario("day", uniform(5))
    world = World(TOWN, scenario, 0, rsrp_map=gains_from_rsrp(TOWN, positions_m, rsrp_dbm))
    snapshot = next(iter(world))
    in_west = snapshot.users_m[:, 0] == 100
    assert 0 < in_west.mean() < 1
    servers = world.network.user_detail(snapshot.links, AWAKE).server
    assert servers.tolist() == np.where(in_west, west, east).tolist()
    kpis = world.network.evaluate(snapshot.links, AWAKE._replace(asleep=frozenset({west}))).kpis
    assert kpis.uncovered_share == kpis.harmed_share == pytest.approx(in_west.mean())
