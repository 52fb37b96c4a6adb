"""The kernel against answers from outside it: a separate float64 implementation, CRRM and the paper."""

import json
from pathlib import Path

import numpy as np
import pytest

from cran_xapp.ran.network import Network
from cran_xapp.ran.site import Config
from cran_xapp.ran.site_file import make_site, reference_site

GOLDEN = json.loads((Path(__file__).parents[1] / "data/golden.json").read_text())
SITE = reference_site()
NETWORK = Network(SITE)


def three_rus(**radio):
    rus = [{"id": f"ru-{at}", "x_m": x, "y_m": y} for at, (x, y) in enumerate([(0, 0), (500, 0), (250, 400)])]
    return Network(make_site({"name": "three", "extends": "reference", "rus": rus, "radio": radio}))


def baseline_means(network, n_users):
    rng = np.random.default_rng(n_users)
    snapshots = (network.draw_links(network.scatter_users(n_users, rng), rng) for _ in range(100))
    return np.mean([network.evaluate(links, SITE.baseline_config).kpis[:3] for links in snapshots], axis=0)


@pytest.mark.parametrize(("snapshot", "case"), [(each, case) for each in GOLDEN for case in each["cases"]])
def test_golden_kpis(snapshot, case):
    asleep = frozenset(SITE.ru_index[ru_id] for ru_id in case["config"]["asleep"])
    links = NETWORK.links_from_dbm(snapshot["rx_dbm"], snapshot["weights"])
    outcome = NETWORK.evaluate(links, Config(**case["config"] | {"asleep": asleep}))
    for name, expected in case["expected"].items():
        got = getattr(outcome.kpis if name in outcome.kpis._fields else outcome, name)
        assert got == pytest.approx(expected, rel=1e-3, abs=1e-5), name


def test_path_loss_matches_crrm():
    users_m = [(distance_m, 0) for distance_m in (10, 50, 100, 200, 500, 1000)]
    expected_db = [79.4150, 92.5108, 103.0375, 114.4620, 129.9158, 141.6660]
    assert three_rus().channel.pathloss_db(users_m)[0] == pytest.approx(expected_db, abs=0.01)


@pytest.mark.parametrize(
    ("asleep", "expected_db"), [((), [20.1350, -0.1008, 17.7190]), ((2,), [22.2880, 1.1188, 22.3688])]
)
def test_sinr_matches_crrm(asleep, expected_db):
    network = three_rus(shadowing_db=0, idle_activity=1)
    links = network.draw_links(np.array([(100, 0), (240, 50), (450, 100)]), np.random.default_rng(0))
    detail = network.user_detail(links, Config("2", 0.7, 0.4, frozenset(asleep)))
    assert detail.sinr_db == pytest.approx(expected_db, abs=0.01)
    assert detail.server.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("n_users", "profit_usd_h", "p95_latency_ms", "energy_usd_h"),
    [
        (50, -1.699, 28.30, 1.613),
        (100, 1.557, 32.17, 1.807),
        (150, 5.467, 35.90, 1.996),
        (200, 8.309, 40.25, 2.210),
        (250, 11.215, 46.64, 2.427),
        (300, 12.943, 51.83, 2.593),
    ],
)
def test_baseline_is_near_the_papers_tables_6_to_8(n_users, profit_usd_h, p95_latency_ms, energy_usd_h):
    profit, p95, energy = baseline_means(NETWORK, n_users)
    assert profit == pytest.approx(profit_usd_h, abs=1)
    assert p95 == pytest.approx(p95_latency_ms, rel=0.12)
    assert energy == pytest.approx(energy_usd_h, rel=0.12)


@pytest.mark.parametrize(
    ("mec_ms", "core_ms", "table_11_ms"), [(0.3, 10, 48.25), (1, 2, 40.95), (1, 20, 58.95), (5, 20, 62.95)]
)
def test_fixed_latencies_move_p95_as_in_table_11(mec_ms, core_ms, table_11_ms):
    slower = Network(SITE.with_settings(latency={"mec_ms": mec_ms, "core_ms": core_ms}))
    rise_ms = baseline_means(slower, 200)[1] - baseline_means(NETWORK, 200)[1]
    assert rise_ms == pytest.approx(table_11_ms - 40.25, abs=0.01)
