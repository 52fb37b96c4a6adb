"""The models beside PCHAC, on runs and sites that they were not trained on."""

import argparse
from dataclasses import astuple
from pathlib import Path

import numpy as np
from rich.console import Console

from cran_xapp.control.policies.models import load_model, shipped_dir
from cran_xapp.ran.site_file import reference_site
from cran_xapp.sim.random_site import random_site
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World
from cran_xapp.training.courses import generated_town, town_run
from cran_xapp.training.scoring import Scores, score_policies, score_table

FIRST_SEED = 2000
OMNI_SIZES = (3, 6, 14, 19, 30)


def days(site, count):
    return site, [World(site, make_scenario(), FIRST_SEED + at) for at in range(count)]


def town(seed):
    rng = np.random.default_rng(seed)
    site = generated_town(rng)
    return site, [town_run(site, rng, 96)[0]]


def mean_scores(paths, cases):
    """Each site counts the same."""
    by_site = [
        score_policies(
            site, {path.stem: load_model(path, [site]).policies[site.name] for path in paths}, worlds
        )
        for site, worlds in cases
    ]
    means = {}
    for name in by_site[0]:
        columns = zip(*(astuple(each[name]) for each in by_site), strict=True)
        known = ([value for value in column if value is not None] for column in columns)
        means[name] = Scores(*(np.mean(values) if values else None for values in known))
    return means


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, default=shipped_dir())
    parser.add_argument("--days", type=int, default=20, help="on the reference site")
    parser.add_argument("--towns", type=int, default=12)
    options = parser.parse_args()
    groups = {
        "The reference site": [days(reference_site(), options.days)],
        "Random omni sites": [days(random_site(n_rus, FIRST_SEED), 2) for n_rus in OMNI_SIZES],
        "Generated towns": [town(FIRST_SEED + at) for at in range(options.towns)],
    }
    for title, cases in groups.items():
        if cases:
            Console().print(title, score_table(mean_scores(sorted(options.models.glob("*.onnx")), cases)))


if __name__ == "__main__":
    main()
