"""How near `POST /pareto` comes to the exhaustive front, and how MORL's choices follow its weights.

The exhaustive front is over all 40,920 configurations of the reference site that leave an RU awake. It is
taken twice: on the twin, among those that meet the SLA and keep the area covered, as the reply's points do;
and on the simulator's true users, which no service sees, among those that meet the SLA.
"""

import argparse
from collections import defaultdict
from functools import partial
from itertools import islice, product

import numpy as np

from cran_xapp.control.catalog import Catalog
from cran_xapp.control.pareto import FINE_STEPS, ParetoRequest, non_dominated, pareto_front, preferences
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


def on_twin(controller, situation, configs):
    _, goal, twin = controller.open_case(situation)
    priced = (twin.appraise(config, goal) for config in configs)
    return signed(each.kpis._asdict() for each in priced if each.sla_met and each.covers_area)


def on_true_users(network, links, configs):
    outcomes = (network.evaluate(links, config) for config in configs)
    return signed(each.kpis._asdict() for each in outcomes if each.sla_met)


def shares_of_exhaustive(price, site, *fronts):
    """Of its hypervolume, for each list of configurations. None if no configuration meets the SLA."""
    limits, rus = site.limits, range(len(site.rus))
    sleep_sets = [frozenset(ru for ru in rus if mask >> ru & 1) for mask in range(2 ** len(rus) - 1)]
    everything = product(limits.splits, limits.tdd_dl, limits.mec_fractions, sleep_sets)
    exhaustive = price([Config(*each) for each in everything])
    if not len(exhaustive):
        return None
    exhaustive = exhaustive[non_dominated(exhaustive)]
    origin = exhaustive.min(axis=0) - MARGIN * np.ptp(exhaustive, axis=0) - 1e-9
    return [hypervolume(price(front) - origin) / hypervolume(exhaustive - origin) for front in fronts]


def fronts(controller, telemetry):
    """The reply's configurations, and those that MORL proposed before the search."""
    site, points = controller.site, pareto_front(controller, ParetoRequest(**telemetry))["front"]
    served = [
        Config(**point["config"] | {"asleep": frozenset(map(site.ru_index.get, point["config"]["asleep"]))})
        for point in points
    ]
    sweep = [controller.read(ParetoRequest(**telemetry, weights=each)) for each in preferences(FINE_STEPS)]
    return served, list(set(controller.policies["morl"].propose_many(sweep)))


def snapshots(controller, seed, every):
    """Telemetry from a day under MORL, with a way to price configurations on the twin and on the truth."""
    world = World(controller.site, make_scenario(), seed)
    loop = Loop(world, "morl", in_process(controller))
    for snapshot in islice(world, world.epochs):
        request = loop.step(snapshot).request
        if snapshot.epoch % every == seed % every:
            telemetry = {key: request[key] for key in ("ru_load", "connected", "current")}
            twin = partial(on_twin, controller, controller.read(ParetoRequest(**telemetry)))
            yield (
                telemetry,
                {"twin": twin, "true users": partial(on_true_users, world.network, snapshot.links)},
            )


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
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    guarded, unguarded = (
        Catalog([reference_site()], guard=guard).controller(None) for guard in (True, False)
    )
    shares = defaultdict(list)
    for telemetry, pricings in (each for seed in seeds for each in snapshots(guarded, seed, 16)):
        found = fronts(guarded, telemetry)
        for pricing, price in pricings.items():
            if pair := shares_of_exhaustive(price, guarded.site, *found):
                shares[f"/pareto on the {pricing}"].append(pair[0])
                shares[f"MORL's proposals alone on the {pricing}"].append(pair[1])
    for label, values in shares.items():
        print(f"{label}: mean {np.mean(values):.1%}, least {min(values):.1%} of {len(values)} snapshots")
    for objective, kpi in (("latency", "p95_latency_ms"), ("energy", "energy_usd_h")):
        means = {w: true_mean(unguarded, seeds, objective, w, kpi) for w in (0.05, 0.25, 0.5, 0.75, 0.95)}
        print(f"{kpi} by {objective} weight:", ", ".join(f"{w}: {mean:.3f}" for w, mean in means.items()))


if __name__ == "__main__":
    main()
