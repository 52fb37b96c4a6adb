from datetime import UTC, datetime
from itertools import combinations, islice

import numpy as np
import pytest

from cran_xapp.errors import InputError
from cran_xapp.ran.site import Config
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.loop import Loop
from cran_xapp.sim.oracle import oracle
from cran_xapp.sim.random_site import random_site
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.trace import Trace
from cran_xapp.sim.world import World

SITE = reference_site()


def world(name="day", seed=0, **settings):
    return World(SITE, make_scenario(name, settings), seed)


def run(world, orders):
    """Each order is the RUs to have asleep, or None for no reply."""
    replies = (
        None
        if asleep is None
        else {
            "config": {
                "split": "7.2",
                "tdd_dl": 0.8,
                "mec_fraction": 0.6,
                "asleep": [f"ru-{n}" for n in asleep],
            },
            "state": "",
            "valid_for_s": 3 * world.epoch_s,
        }
        for asleep in orders
    )
    loop = Loop(world, "scripted", lambda request: next(replies))
    return [loop.step(snapshot) for snapshot in islice(world, len(orders))]


def test_a_day_follows_its_curve_and_replaces_30_percent():
    day = list(islice(world(), 96))
    users = np.array([len(snapshot.users_m) for snapshot in day])
    assert users == pytest.approx(25 + 235 * np.sin(np.pi * np.arange(96) / 96) ** 2, rel=0.1, abs=3)
    stayed = [np.isin(day[n].users_m[:, 0], day[n + 1].users_m[:, 0]).mean() for n in range(30, 60)]
    assert np.mean(stayed) == pytest.approx(0.7, abs=0.02)


def test_a_seed_repeats_and_other_settings_leave_the_users_alone():
    plain, noisy = (list(islice(each, 5))[-1] for each in (world(), world(counter_noise=0.2, burst_chance=1)))
    assert np.array_equal(plain.links.snr, noisy.links.snr)
    assert (plain.demand_scale, noisy.demand_scale) == (1, 1.5)


def test_users_walk_at_their_speed():
    before, after = islice(world("steady", speed_m_s=0.01), 2)
    moved_m = np.linalg.norm(before.users_m[:, None] - after.users_m, axis=2).min(axis=0)
    assert np.median(moved_m) == pytest.approx(9)


def test_a_flash_crowd_comes_and_goes():
    users = [
        len(each.users_m)
        for each in islice(world("steady", flash_users=50, flash_epoch=1, flash_epochs=2), 4)
    ]
    assert users == [100, 150, 150, 100]


def test_the_truth_differs_from_the_site_file_within_its_bounds():
    errors_db = [
        world("mismatch", seed).network.site.radio.pathloss_intercept_db - 13.54 for seed in range(20)
    ]
    assert -4 <= min(errors_db) < -2
    assert 2 < max(errors_db) <= 4


def test_a_trace_puts_users_in_each_rus_nearest_area():
    load = np.linspace(0, 0.9, 10)
    traced = World(
        SITE, make_scenario(), 0, Trace(datetime(2023, 1, 1, tzinfo=UTC), 3600, np.array([load[::-1], load]))
    )
    _, second = islice(traced, traced.epochs)
    nearest = np.linalg.norm(second.users_m[:, None] - SITE.positions_m, axis=2).argmin(axis=1)
    assert np.bincount(nearest).tolist() == [1, 7, 13, 19, 25, 31, 37, 43, 49, 55]


def test_telemetry_is_measured_under_the_configuration_in_force():
    first, second = run(world("uniform"), [[3], []])
    assert (first.request["current"]["asleep"], second.request["current"]["asleep"]) == ([], ["ru-3"])
    assert first.request["ru_load"][3] > 0 == second.request["ru_load"][3]


def test_every_ru_wakes_once_the_last_reply_expires():
    steps = run(world(), [[3], None, None, None, [4]])
    assert [sorted(step.config.asleep) for step in steps] == [[3], [3], [3], [], [4]]


def test_no_ru_sleeps_until_the_woken_ones_serve():
    steps = run(world(wake_delay_epochs=2), [[3], [4], [4], [4]])
    assert [sorted(step.config.asleep) for step in steps] == [[3], [3], [3], [4]]


def test_a_switch_costs_its_energy():
    (free,), (costly,) = (run(world(switch_wh=wh), [[3, 4]]) for wh in (0, 25))
    assert costly.outcome.kpis.power_w - free.outcome.kpis.power_w == pytest.approx(200)
    assert costly.outcome.score < free.outcome.score


def test_late_and_lost_counters():
    steps = run(world("late", missing_counters=1), [[], [], []])
    assert steps[2].request["measured_at"] == steps[1].request["now"]
    assert steps[2].request["ru_load"] == [None] * 10


def test_the_oracle_finds_the_best_of_all_configurations_of_a_small_site():
    small = World(random_site(3, 0), make_scenario("uniform", {"night_users": 80, "peak_users": 80}), 0)
    network, limits, snapshot = small.network, small.site.limits, next(iter(small))
    everything = [
        Config(split, tdd_dl, mec, frozenset(asleep))
        for split in limits.splits
        for tdd_dl in limits.tdd_dl
        for mec in limits.mec_fractions
        for count in range(3)
        for asleep in combinations(range(3), count)
    ]
    best = max(everything, key=lambda each: network.evaluate(snapshot.links, each).score)
    assert oracle(small, snapshot) == best


def test_a_misspelt_setting_is_named():
    with pytest.raises(InputError, match="did you mean counter_noise"):
        make_scenario("day", {"counter_nose": "0.05"})
