"""The shipped models' decisions and MORL's front."""

import runpy
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import sectored
from cran_xapp.control.catalog import Catalog
from cran_xapp.control.controller import Controller
from cran_xapp.control.intent import Intent
from cran_xapp.control.pareto import ParetoRequest, non_dominated, pareto_front
from cran_xapp.control.policies.models import ALGORITHMS
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.random_site import random_site
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World
from cran_xapp.training.scoring import score_policies
from servers import SNAPSHOT

front = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/pareto_front.py")))


def controller(guard=True):
    return Catalog([reference_site()], guard=guard).controller(None)


def scores_on(site, worlds):
    policies = Catalog([site]).controller(None).policies
    return score_policies(site, {name: policies[name] for name in ALGORITHMS}, worlds)


def test_each_model_captures_most_of_the_oracles_gain_on_unseen_days():
    site = reference_site()
    scores = scores_on(site, [World(site, make_scenario(), seed) for seed in range(3000, 3010)])
    for name in ALGORITHMS:
        assert scores[name].capture_no_guard >= 0.80, name
        assert scores[name].capture >= 0.90, name
        assert scores[name].avoidable_misses <= 0.02, name
        assert scores[name].overruled <= 0.10, name
        assert 0 < scores[name].switches_changed < 1, name


def test_each_model_saves_on_a_sectored_site_that_it_never_saw():
    site = sectored.site(traffic={"demand_mbps": 0.4})
    scores = scores_on(site, [World(site, make_scenario(), 3000)])
    for name in ALGORITHMS:
        assert scores[name].energy_saved >= 0.8 * scores["pchac"].energy_saved > 0.1, name
        assert scores[name].harmed_share <= 0.01, name


@pytest.mark.parametrize(("objective", "kpi"), [("latency", "p95_latency_ms"), ("energy", "energy_usd_h")])
def test_morl_improves_a_kpi_as_its_weight_rises(objective, kpi):
    means = [front.true_mean(controller(False), [3000, 3001], objective, w, kpi) for w in (0.05, 0.5, 0.95)]
    assert all(before > after for before, after in pairwise(means))


def test_non_dominated_keeps_one_of_equal_rows():
    assert non_dominated([[1, 3], [2, 2], [1, 2], [2, 2], [3, 0], [3, -1]]).tolist() == [1, 1, 0, 0, 1, 0]


def test_hypervolume_of_two_overlapping_boxes():
    assert front.hypervolume(np.array([[2.0, 1, 1, 3], [1, 2, 1, 1], [1, 1, 1, 1]])) == 6 + 2 - 1


def test_the_front_has_nearly_all_of_the_exhaustive_hypervolume():
    guarded = controller()
    for telemetry, pricings in front.snapshots(guarded, 3020, 50):
        served, _ = front.fronts(guarded, telemetry)
        # The twin settles each configuration from the one before, so two walks agree only closely.
        assert 0.95 <= front.shares_of_exhaustive(pricings["twin"], guarded.site, served)[0] <= 1.002


def test_pareto_returns_non_dominated_points_with_the_best_first(xapp):
    reply = xapp.client.post("/pareto", json=SNAPSHOT | {"weights": {"fronthaul": 1}}).json()
    assert (reply["policy"], reply["site"]) == ("morl", "reference")
    assert len(reply["front"]) > 5
    assert all(point["sla_met"] for point in reply["front"])
    values = front.signed(point["predicted"] for point in reply["front"])
    assert (values[:, None] >= values).all(axis=2).sum() == len(values)
    assert reply["front"][0]["config"]["split"] == "2"


def test_pareto_refuses_a_policy_without_weights_and_distrusts_stale_telemetry(xapp):
    refused = xapp.client.post("/pareto", json=SNAPSHOT | {"policy": "dqn"})
    assert (refused.status_code, "use morl or pchac" in refused.text) == (422, True)
    stale = xapp.client.post("/pareto", json=SNAPSHOT | {"measured_at": "2026-03-01T11:00:00Z"}).json()
    assert (stale["front"], stale["reasons"][-1]["code"]) == ([], "stale_telemetry")


@pytest.mark.parametrize("policy", ["morl", "pchac"])
def test_the_front_keeps_to_the_bounds_with_a_model_and_without(policy):
    site = random_site(6, 0)
    other = Catalog([site]).controller(None) if policy == "morl" else Controller(site)
    request = ParetoRequest(ru_load=[0.03] * 5 + [None], connected=20.0, unavailable=["ru-5"])
    reply = pareto_front(other, request, Intent(policy_ids=("p",), keep_awake=frozenset({0})))
    assert reply["policy"] == policy
    sleepers = [set(point["config"]["asleep"]) for point in reply["front"]]
    assert max(map(len, sleepers)) > 1
    assert all("ru-5" in each and "ru-0" not in each for each in sleepers)
