"""Properties of the kernel, and its per-user detail against a plain formula."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cran_xapp.ran.network import Network
from cran_xapp.ran.site import Config
from cran_xapp.ran.site_file import make_site, reference_site

SITE = reference_site()
NETWORK = Network(SITE)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
configs = st.builds(
    Config,
    st.sampled_from(["2", "7.2"]),
    st.floats(0.05, 0.95),
    st.floats(0, 1),
    st.frozensets(st.integers(0, 9)),
)


def draw(n_users, seed, network=NETWORK):
    rng = np.random.default_rng(seed)
    return network.draw_links(network.scatter_users(n_users, rng), rng)


@seeded
@given(configs, st.integers(0, 600), st.sampled_from([0, 1e-9, 1, 1e4]), st.sampled_from([0, 1, 50]))
def test_kpis_are_finite_and_in_range(config, n_users, weight, demand_scale):
    rng = np.random.default_rng(n_users)
    links = NETWORK.links_from_dbm(rng.uniform(-160, 0, (n_users, 10)), weight * rng.random(n_users))
    outcome = NETWORK.evaluate(links, config, demand_scale)
    assert np.isfinite([*outcome.kpis, outcome.score, *outcome.dl_load, *outcome.fronthaul_gbps]).all()
    assert 0 <= outcome.kpis.p95_latency_ms <= 100
    assert 0 <= outcome.kpis.served_fraction <= 1
    assert outcome.kpis.connected <= links.demand["users"].sum() * (1 + 1e-9)


@seeded
@given(configs, st.permutations(range(10)), st.integers(0, 300))
def test_reordering_rus_changes_only_the_order(config, order, n_users):
    rus = [SITE.rus[at].model_dump() for at in order]
    other = Network(make_site({"name": "shuffled", "extends": "reference", "rus": rus}))
    # Whole decibels make ties, which must still go to the smallest id.
    rx_dbm = np.random.default_rng(n_users).integers(-100, -70, (n_users, 10))
    moved = config._replace(asleep=frozenset(order.index(ru) for ru in config.asleep))
    before = NETWORK.evaluate(NETWORK.links_from_dbm(rx_dbm), config)
    after = other.evaluate(other.links_from_dbm(rx_dbm[:, order]), moved)
    assert after.kpis == pytest.approx(before.kpis, rel=1e-12)
    assert after.dl_load == pytest.approx(before.dl_load[list(order)], rel=1e-12)


@seeded
@given(configs, st.integers(1, 400))
def test_p95_and_served_fraction_follow_from_the_users(config, n_users):
    links = draw(n_users, n_users)
    kpis, users = NETWORK.evaluate(links, config).kpis, NETWORK.user_detail(links, config)
    assert kpis.p95_latency_ms == pytest.approx(np.percentile(users.latency_ms, 95, method="inverted_cdf"))
    assert kpis.served_fraction == pytest.approx(users.rate_mbps.mean() / 0.95)
    assert kpis.connected == (users.cqi > 0).sum()


def test_an_empty_network_costs_its_idle_power():
    kpis = NETWORK.evaluate(draw(0, 0), SITE.baseline_config).kpis
    assert kpis == pytest.approx((-4.7, 0, 1.515, 0, 1, 0, 10_100, 0, 0))


def test_with_every_ru_asleep_nobody_is_connected():
    config = Config("2", 0.7, 0.4, frozenset(range(10)))
    assert NETWORK.evaluate(draw(30, 0), config).kpis[1:6] == pytest.approx((100, 0.735, 0, 0, 0))
    assert set(NETWORK.user_detail(draw(30, 0), config).server) == {-1}


def test_a_tie_goes_to_the_smallest_id_by_number():
    rus = [{"id": name, "x_m": 0, "y_m": 0} for name in ("ru-10", "ru-2")]
    network = Network(make_site({"name": "tie", "extends": "reference", "rus": rus}))
    assert network.user_detail(network.links_from_dbm([[-60, -60]]), SITE.baseline_config).server == [1]


def test_user_detail_by_hand():
    network = Network(make_site({"name": "one", "extends": "reference", "rus": [SITE.rus[0].model_dump()]}))
    users = network.user_detail(network.links_from_dbm([[-57], [-86], [-95]]), SITE.baseline_config)
    assert users.sinr_db == pytest.approx([30, 1, -8], abs=1e-4)
    assert users.cqi.tolist() == [15, 4, 0]
    assert users.rate_mbps == pytest.approx([0.95, 0.95, 0])
    assert users.latency_ms[2] == 100
    assert users.jain == pytest.approx([(5.5547 + 0.6016) ** 2 / (2 * (5.5547**2 + 0.6016**2))])


def test_shadowing_has_the_sites_deviation():
    shadowing_db = NETWORK.channel.draw_shadowing_db(5000, np.random.default_rng(0))
    assert (shadowing_db.mean(), shadowing_db.std()) == pytest.approx((0, 6), abs=0.1)
