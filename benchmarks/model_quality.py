"""The shipped models on simulated days, beside PCHAC and the best constant action of their grid."""

import argparse
from itertools import islice

import numpy as np

from cran_xapp.control.policies.models import ALGORITHMS, load_model, shipped_dir
from cran_xapp.ran.network import awake_flags
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.measure import play, summarise, unasked_row
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World
from cran_xapp.training.batch import OBJECTIVES, PENALTY, RESULT_COLUMNS, evaluate_crowds
from cran_xapp.training.session import score_models


def best_constant(worlds, grid):
    """Chosen in hindsight, on the very days that it is scored on."""
    configs, n_rus = [grid.config(action) for action in range(grid.size)], len(worlds[0].site.rus)
    awake = np.array([awake_flags(n_rus, each.asleep) for each in configs])
    knobs = np.array([(each.split == "7.2", each.tdd_dl, each.mec_fraction) for each in configs])
    results, loads = np.empty((grid.size, RESULT_COLUMNS)), np.empty((grid.size, 2, n_rus))
    totals = np.zeros(grid.size)
    for world in worlds:
        model, goal = world.network.model, world.network.goal
        for snapshot in islice(world, world.epochs):
            links = snapshot.links
            spans = np.tile(np.int32([0, len(snapshot.users_m)]), (grid.size, 1))
            evaluate_crowds(model, goal, links.ru, links.snr[0], spans, awake, knobs, results, loads)
            totals += results[:, OBJECTIVES] @ goal[:4] - results[:, PENALTY]
    return configs[totals.argmax()]


def constant_capture(worlds, config):
    runs = [play(world, {}) for world in worlds]
    for world, run in zip(worlds, runs, strict=True):
        outcomes = (world.network.evaluate(each.links, config) for each in islice(world, world.epochs))
        run["constant"] = [unasked_row(outcome, config, config) for outcome in outcomes]
    return summarise(runs, "constant").capture


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=20)
    options, site = parser.parse_args(), reference_site()
    worlds = [World(site, make_scenario(), options.first_seed + at) for at in range(options.seeds)]
    paths = [shipped_dir() / f"{name}.onnx" for name in ALGORITHMS]
    for name, figures in score_models(site, paths, worlds).items():
        print(f"{name:6}", ", ".join(f"{key} {value:.1%}" for key, value in figures.items()), flush=True)
    config = best_constant(worlds, load_model(paths[0], [site]).policies[site.name].contract.grid)
    print(f"best constant: capture {constant_capture(worlds, config):.1%} with {config}")


if __name__ == "__main__":
    main()
