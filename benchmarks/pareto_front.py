"""How near `POST /pareto` comes to the exhaustive front, and how MORL's choices follow its weights.

The exhaustive front is over all 40,920 configurations of the reference site that leave an RU awake, of those
that keep the area covered and meet the SLA, each priced by the twin as the reply's points are.
"""

import argparse
from itertools import islice, product

import numpy as np

from cran_xapp.control.catalog import Catalog
from cran_xapp.control.pareto import MODEL_STEPS, ParetoRequest, non_dominated, pareto_front, preferences
from cran_xapp.ran.score import goal_of
from cran_xapp.ran.site import Config
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.loop import Loop
from cran_xapp.sim.measure import in_process
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World

KPIS = {"profit_usd_h": 1, "p95_latency_ms": -1, "energy_usd_h": -1, "fronthaul_usd_h": -1}
# The reference point lies this share of the exhaustive front's range beyond its worst values.
MARGIN = 0.1


def hypervolume(points):
    """The volume between the origin and points, more being better, by slicing along the last axis."""
    points = points[(points > 0).all(axis=1)]
    if not len(points):
        return 0.0
    points = points[non_dominated(points)]
    points = points[np.argsort(-points[:, -1])]
    depths = points[:, -1] - np.append(points[1:, -1], 0)
    if points.shape[1] == 2:
        return float(depths @ points[:, 0])
    return sum(depth * hypervolume(points[: at + 1, :-1]) for at, depth in enumerate(depths) if depth)


def signed(predictions):
    return np.array([[sign * each[name] for name, sign in KPIS.items()] for each in predictions]).reshape(
        -1, 4
    )


def feasible(controller, situation, configs):
    priced = controller.twin.appraise(situation, configs, goal_of(controller.site))
    return signed(each.predicted() for each in priced if each.sla_met and each.covers_area)


def front_shares(controller, snapshot):
    """Of the exhaustive hypervolume: the reply's share, and that of MORL's proposals alone."""
    site, request = controller.site, ParetoRequest(**snapshot)
    limits, rus = site.limits, range(len(site.rus))
    sleep_sets = [frozenset(ru for ru in rus if mask >> ru & 1) for mask in range(2 ** len(rus) - 1)]
    everything = [
        Config(*each) for each in product(limits.splits, limits.tdd_dl, limits.mec_fractions, sleep_sets)
    ]
    exhaustive = feasible(controller, controller.read(request), everything)
    exhaustive = exhaustive[non_dominated(exhaustive)]
    origin = exhaustive.min(axis=0) - MARGIN * np.ptp(exhaustive, axis=0) - 1e-9
    served = signed(point["predicted"] for point in pareto_front(controller, request)["front"])
    sweep = [controller.read(ParetoRequest(**snapshot, weights=each)) for each in preferences(MODEL_STEPS)]
    alone = feasible(controller, sweep[0], list(set(controller.policies["morl"].propose_many(sweep))))
    return [hypervolume(points - origin) / hypervolume(exhaustive - origin) for points in (served, alone)]


def snapshots(controller, seed, every):
    """Telemetry from a day under MORL."""
    world = World(controller.site, make_scenario(), seed)
    loop = Loop(world, "morl", in_process(controller))
    requests = [loop.step(snapshot).request for snapshot in islice(world, world.epochs)]
    return [
        {key: each[key] for key in ("ru_load", "connected", "current")}
        for each in requests[seed % every :: every]
    ]


def true_mean(controller, seeds, objective, weight, kpi):
    """A KPI in closed loop, with the other three objectives sharing the rest of the weight equally."""
    weights = dict.fromkeys(("profit", "latency", "energy", "fronthaul"), (1 - weight) / 3) | {
        objective: weight
    }
    decide, values = in_process(controller), []
    for seed in seeds:
        world = World(controller.site, make_scenario(), seed)
        loop = Loop(world, "morl", lambda request: decide(request | {"weights": weights}))
        values += [getattr(loop.step(each).outcome.kpis, kpi) for each in islice(world, world.epochs)]
    return np.mean(values)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=4)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    guarded, unguarded = (
        Catalog([reference_site()], guard=guard).controller(None) for guard in (True, False)
    )
    shares = np.array(
        [front_shares(guarded, each) for seed in seeds for each in snapshots(guarded, seed, 16)]
    )
    for label, column in zip(("/pareto", "MORL's proposals alone"), shares.T, strict=True):
        print(f"{label}: mean {column.mean():.1%}, least {column.min():.1%} of {len(column)} snapshots")
    for objective, kpi in (("latency", "p95_latency_ms"), ("energy", "energy_usd_h")):
        means = {w: true_mean(unguarded, seeds, objective, w, kpi) for w in (0.05, 0.25, 0.5, 0.75, 0.95)}
        print(f"{kpi} by {objective} weight:", ", ".join(f"{w}: {mean:.3f}" for w, mean in means.items()))


if __name__ == "__main__":
    main()
