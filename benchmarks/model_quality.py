"""The shipped models on simulated days, beside PCHAC and the best constant action of their grid."""

import argparse
from itertools import islice

import numpy as np

from cran_xapp.control.policies.models import ALGORITHMS, load_model, shipped_dir
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.measure import play, summarise, unasked_row
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.survey import survey
from cran_xapp.sim.world import World
from cran_xapp.training.session import score_models


def best_constant(worlds, grid):
    """Chosen in hindsight, on the very days that it is scored on."""
    configs, totals = [grid.config(action) for action in range(grid.size)], np.zeros(grid.size)
    radios = configs[:: len(grid.mec_fractions)]
    for world in worlds:
        for snapshot in islice(world, world.epochs):
            totals += survey(world.network, snapshot.links, radios, grid.mec_fractions).score
    return configs[totals.argmax()]


def constant_capture(worlds, config):
    runs = [play(world, {}) for world in worlds]
    for world, run in zip(worlds, runs, strict=True):
        run["constant"] = [unasked_row(world, each, config, config) for each in islice(world, world.epochs)]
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
