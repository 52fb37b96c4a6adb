"""Masts, sectors and carriers: who covers whom, and the radio that goes with it."""

import math
import re
from datetime import datetime

import numpy as np
import pytest

from cran_xapp.errors import InputError
from cran_xapp.ran.channel import Channel, wall_loss_db
from cran_xapp.ran.gains import LISTED, gains_by_formula
from cran_xapp.ran.masts import Role
from cran_xapp.ran.network import Network
from cran_xapp.ran.site_file import make_site
from cran_xapp.ran.town import town_data
from sectored import CARRIERS, STATED, cells, site


def of(*rus, **settings):
    return site(
        rus=[{"id": f"c{at}", "x_m": 0, "y_m": 0, "carrier": "low"} | ru for at, ru in enumerate(rus)],
        **settings,
    )


def asleep(network, *ru_ids):
    return network.site.baseline_config._replace(asleep=frozenset(map(network.site.ru_index.get, ru_ids)))


def test_only_the_higher_carriers_of_a_sector_may_sleep():
    village = site()
    assert village.names(village.sleep_rule.candidates) == [ru for ru in village.ru_ids if "low" not in ru]
    assert village.names(village.layout.cover[village.ru_index["2b-top"]]) == ["2b-low"]


@pytest.mark.parametrize(
    ("rus", "roles"),
    [
        ([{}, {"x_m": 1.8}], "coverage coverage"),
        ([{}, {"x_m": 100}], "lone lone"),
        ([{"mast": "a"}, {"mast": "b", "x_m": 5}], "lone lone"),
        ([{"mast": "a"}, {"mast": "a", "x_m": 100, "carrier": "top"}], "coverage capacity"),
        ([{"mast": "a"}, {"mast": "a", "x_m": 2000, "carrier": "top"}], "coverage coverage"),
        ([{"azimuth_deg": 355}, {"azimuth_deg": 10, "x_m": 4, "carrier": "mid"}], "coverage capacity"),
        ([{"azimuth_deg": 0}, {"azimuth_deg": 120, "carrier": "mid"}], "coverage coverage"),
        ([{"azimuth_deg": 0}, {"azimuth_deg": 0, "x_m": 300, "carrier": "mid"}], "coverage coverage"),
        ([{"azimuth_deg": 0}, {"azimuth_deg": 0, "height_m": 0, "carrier": "mid"}], "coverage indoor"),
        ([{"indoor": True}, {"azimuth_deg": 0, "carrier": "mid"}], "indoor coverage"),
        ([{"azimuth_deg": 0}, {"indoor": True, "carrier": "top", "covered_by": "c0"}], "coverage capacity"),
    ],
)
def test_a_cells_role_follows_from_its_mast_direction_and_carrier(rus, roles):
    assert of(*rus).layout.role == tuple(map(Role, roles.split()))


@pytest.mark.parametrize(
    ("start", "length_s", "allowed"),
    [
        ("2026-01-10T22:00:00Z", 900, True),
        ("2026-01-10T21:45:00Z", 900, False),
        ("2026-01-11T04:45:03Z", 900, True),
        ("2026-01-11T04:47:00Z", 900, False),
        ("2026-01-11T04:30:00Z", 3600, False),
        ("2026-07-10T21:00:00Z", 900, True),
        ("2026-03-29T03:45:00Z", 900, True),  # the night that the clocks go forward
        ("2026-03-29T04:00:00Z", 900, False),
    ],
)
def test_sleep_hours_are_local_and_hold_for_the_whole_interval(start, length_s, allowed):
    village = site(time_zone="Europe/Berlin", sleep_hours="23:00-06:00")
    awake = village.sleep_rule.must_wake((datetime.fromisoformat(start).timestamp(), length_s))
    assert ("sleep_hours" not in awake.values()) == allowed


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sleep_hours": "1-5"}, "add a time_zone"),
        ({"sleep_hours": [23, 6], "time_zone": "UTC"}, "sleep_hours"),
        ({"sleep_hours": "night", "time_zone": "UTC"}, '"23:00-06:00"'),
        ({"time_zone": "Berlin"}, "IANA name"),
        ({"rus": cells({"1a-low": {"carrier": "lo"}})}, "unknown carrier 'lo'; did you mean low?"),
        ({"rus": cells({"1a-low": {"carrier": None}})}, "1a-low names no carrier"),
        ({"rus": cells({"1a-low": {"covered_by": ["9z"]}})}, "covered_by the unknown RU '9z'"),
        ({"rus": cells({"1a-low": {"covered_by": ["1a-low"]}})}, "covered_by itself"),
        ({"rus": cells({"1a-low": {"eci": 7}, "1a-mid": {"eci": 7}})}, "the eci 7 is used twice"),
        ({"carriers": {}, "rus": [{"id": "a", "x_m": 0, "y_m": 0}]}, "the site has no carrier"),
    ],
)
def test_a_wrong_description_is_refused_by_name(settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        site(**settings)


def test_the_antenna_pattern_is_3_db_down_at_half_the_beamwidth():
    channel = Channel(of({"azimuth_deg": 90, "tilt_deg": 5, "height_m": 31.5}))
    reach_m = 30 / math.tan(math.radians(5))
    users_m = [
        (reach_m * math.sin(angle), reach_m * math.cos(angle)) for angle in np.radians([90, 122.5, 270])
    ]
    users_m.append((30 / math.tan(math.radians(15)), 0))
    assert channel.antenna_gain_db(users_m)[0] == pytest.approx([17, 14, -13, 14], abs=0.01)


def test_a_mast_shares_its_shadowing_and_most_users_are_behind_a_wall():
    channel = Channel(of({"azimuth_deg": 0}, {"azimuth_deg": 120}, {"azimuth_deg": 0, "x_m": 400}))
    first, second, other = channel.draw_shadowing_db(20_000, np.random.default_rng(0))
    assert wall_loss_db(0.8) == pytest.approx(5 + 5.4 + 4, abs=0.01)
    assert np.array_equal(first, second)
    assert (first.mean(), (first - other).std()) == pytest.approx((-0.8 * 14.4, 6 * 2**0.5), abs=0.2)


def test_a_user_takes_the_highest_carrier_in_reach_and_only_that_carrier_interferes():
    network = Network(
        of(
            {},
            {"carrier": "top"},
            {"carrier": "top", "x_m": 500},
            radio={"tx_power_dbm": 46, "idle_activity": 1},
        )
    )
    # Noise is -97 dBm on `low` and -87 dBm on `top`, whose reach of -100 dBm RSRP is -64.8 dBm in all.
    links = network.links_from_dbm([[-50, -57, -87], [-62, -66, -120], [-110, -90, -120]])
    users = network.user_detail(links, asleep(network))
    assert users.server.tolist() == [1, 0, 1]
    assert users.sinr_db == pytest.approx([30 - 3.01, 35, -3], abs=0.01)
    assert network.user_detail(links, asleep(network, "c1")).server.tolist() == [0, 0, 0]


def test_an_fdd_carrier_has_every_slot_and_full_load_draws_the_stated_watts():
    network = Network(of({}, {"carrier": "top"}))
    one = network.evaluate(network.links_from_dbm([[-40, -200], [-200, -40]]), asleep(network))
    peak_mbps = 5.5547 * 0.789 * 0.9
    assert one.dl_load == pytest.approx([0.95 / (10 * peak_mbps), 0.95 / (100 * 0.7 * peak_mbps)])
    crowded = network.links_from_dbm([[-40, -200], [-200, -40]], [1000, 1000])
    assert network.evaluate(crowded, asleep(network)).kpis.power_w == pytest.approx(2 * 650)


def test_harm_counts_only_what_a_sleep_adds():
    network = Network(of({}, {"carrier": "top"}, {"x_m": 5000}))
    on_top, on_low, top_only, far, nowhere = (
        [-40, -40, -200],
        [-40, -200, -200],
        [-200, -40, -200],
        [-200, -200, -40],
        [-200] * 3,
    )
    # Each takes 2.4% of `low`. The far cell is congested and one user is uncovered, whatever sleeps.
    links = network.links_from_dbm([on_top, on_low, top_only, far, nowhere], [30, 10, 4, 55, 1])
    assert network.evaluate(links, asleep(network)).kpis[-2:] == (0, 0)
    assert network.evaluate(links, asleep(network, "c1")).kpis[-2:] == pytest.approx((0.44, 0.04))


def test_the_gains_table_tiles_the_area_and_lists_only_nearby_cells():
    city = make_site(town_data(8, 8))
    gains = gains_by_formula(city, 5000, np.random.default_rng(0))
    assert gains.area_m2.sum() == pytest.approx(np.prod(city.area_m))
    assert gains.snr.shape[1] == LISTED < len(city.rus) / 5


def test_more_cells_than_the_limit_are_refused():
    with pytest.raises(InputError, match="at most 20000"):
        make_site(
            STATED | {"carriers": {"low": CARRIERS["low"]}, "rus": [{"id": "a", "x_m": 0, "y_m": 0}] * 20_001}
        )
