"""A whole snapshot, from new users to KPIs, beside the CRRM simulator in the same process.

pip install CRRM scipy
python benchmarks/kernel.py
"""

import time
from statistics import median

import CRRM
import numpy as np

from cran_xapp.ran.network import Network
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.random_site import random_site

ROUNDS, ROUND_S = 7, 0.5


def ours(site, n_users):
    network, rng = Network(site), np.random.default_rng(0)
    return lambda: network.evaluate(
        network.draw_links(network.scatter_users(n_users, rng), rng), site.baseline_config
    )


def crrm(site, n_users):
    """It stops at throughput: it has no load coupling, latency or money, and here no shadowing to draw."""
    network, rng = Network(site), np.random.default_rng(0)

    def users_m():
        return np.column_stack([network.scatter_users(n_users, rng), np.full(n_users, 1.5)])

    parameters = CRRM.Parameters(
        cell_locations=np.column_stack([site.positions_m, site.per_ru("height_m")]),
        ue_initial_locations=users_m(),
        pathloss_model_name="UMa",
        LOS=False,
        bw_MHz=100.0,
        p_W=40.0,
        smart_update=False,
    )
    simulator, everyone = CRRM.Simulator(parameters), np.arange(n_users)

    def snapshot():
        simulator.set_ue_locations(everyone, users_m())
        return simulator.get_UE_throughputs()

    return snapshot


def per_second(snapshot):
    count, started_s = 0, time.perf_counter()
    while (elapsed_s := time.perf_counter() - started_s) < ROUND_S:
        snapshot()
        count += 1
    return count / elapsed_s


for site, n_users in ((reference_site(), 200), (random_site(100, 0), 5000)):
    pair = ours(site, n_users), crrm(site, n_users)
    for snapshot in pair:
        snapshot()
    own, theirs = map(median, zip(*([per_second(each) for each in pair] for _ in range(ROUNDS)), strict=True))
    size = f"{len(site.rus)} RUs x {n_users} users"
    print(f"{size}: {own:,.0f} a second, CRRM {theirs:,.1f}, ratio {own / theirs:.1f}")
