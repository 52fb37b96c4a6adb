"""Whether planning ahead pays: one learner with its discount and with none, where a wake takes an interval.

Both train from nothing on the same site and scenario, and are scored on the same unseen days. The interval
is over training seeds, so it holds the luck of training too.
"""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np
from scipy import stats

from cran_xapp.control.controller import Controller
from cran_xapp.ran.site_file import load_site
from cran_xapp.sim.loop import Loop
from cran_xapp.sim.measure import in_process, play, row_of, summarise
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World
from cran_xapp.training.courses import own_courses
from cran_xapp.training.run import TRAINERS, settings_for, train


def figures(site, policy, guard, worlds, yardsticks):
    decide = in_process(Controller(site, {"model": policy}, guard))
    runs = [
        run | {"model": [*map(row_of, map(Loop(world, "model", decide).step, islice(world, world.epochs)))]}
        for world, run in zip(worlds, yardsticks, strict=True)
    ]
    summary = summarise(runs, "model")
    return summary.capture, summary.avoidable_misses, summary.overruled


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--learner", choices=TRAINERS, default="dqn")
    parser.add_argument("--site", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=80)
    options = parser.parse_args()
    site, scenario = load_site(options.site), make_scenario("day", {"wake_delay_epochs": 1})
    worlds, courses = [World(site, scenario, seed) for seed in range(2000, 2005)], own_courses(site, scenario)
    yardsticks, gammas = [play(world, {}) for world in worlds], (settings_for(options.learner).gamma, 0)
    results = np.empty((2, len(gammas), options.seeds, 3))
    for at, seed in np.ndindex(results.shape[1:3]):
        settings = settings_for(options.learner, steps=options.steps, gamma=gammas[at])
        policy = train(options.learner, courses, settings, seed).policy(site)
        results[:, at, seed] = [figures(site, policy, guard, worlds, yardsticks) for guard in (True, False)]
    for label, own in zip(("guarded", "no guard"), results, strict=True):
        for gamma, (capture, misses, overruled) in zip(gammas, own.mean(axis=1), strict=True):
            shares = f"capture {capture:.1%}, misses {misses:.1%}, overruled {overruled:.1%}"
            print(f"{label}, discount {gamma}: {shares}")
        low, high = 100 * np.array(stats.ttest_rel(own[0, :, 0], own[1, :, 0]).confidence_interval())
        print(f"{label}: the discount adds {low:.1f} to {high:.1f} points of capture (95% interval)")


if __name__ == "__main__":
    main()
