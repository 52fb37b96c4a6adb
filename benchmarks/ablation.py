"""What each tuned mechanism of the twin earns: PCHAC with one of them turned off at a time.

    python benchmarks/ablation.py [--seeds 20] [--first-seed 5000] [NAME ...]

All figures are simulated. It takes some minutes on one core.
"""

import argparse
from dataclasses import replace
from itertools import islice

import numpy as np

from cran_xapp.control.controller import Controller
from cran_xapp.ran.site_file import make_site, reference_site, town_site
from cran_xapp.sim.loop import Loop
from cran_xapp.sim.measure import in_process
from cran_xapp.sim.oracle import oracle
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World
from cran_xapp.twin.tuning import tuning_for
from cran_xapp.twin.twin import Twin

OFF = {
    "nothing": {},
    "edge_bias": {"edge_bias": 0},
    "spill": {"spill": 0},
    "max_lean": {"max_lean": 0},
    "density_spread": {"density_spread": 0},
    "capacity_gain": {"capacity_gain": 0},
    "user_gain, airtime_gain": {"user_gain": 1, "airtime_gain": 1},
    "drift": {"drift": 0},
    "ramp": {"ramp": 0},
    "late_drift": {"late_drift": 0},
    "moved_doubt, moved_lumps": {"moved_doubt": 0, "moved_lumps": 0},
    "turnover_lumps": {"turnover_lumps": 0},
    "unrest_gain": {"unrest_gain": 0},
    "uplink_doubt, uplink_distrust": {"uplink_doubt": 0, "uplink_distrust": 0},
    "hole_weight": {"hole_weight": 0},
    "tolerance": {"tolerance": 0.001},
    "woken_neighbours": {"woken_neighbours": 0},
    "miss_doubt": {"miss_doubt": 0},
    "same_traffic": {"same_traffic": -1},
    "settled_factor": {"settled_factor": 1},
}


class Trial:
    """Worlds whose snapshots, baseline and oracle are worked out once, for every variant."""

    def __init__(self, site, scenario, seeds, settings=None, truth=None, with_oracle=False):
        self.site, self.runs, self._figures = site, [], {}
        for seed in seeds:
            world = World(truth or site, make_scenario(scenario, settings), seed)
            snapshots = list(islice(world, world.epochs))
            baseline = [
                world.network.evaluate(s.links, site.baseline_config, s.demand_scale) for s in snapshots
            ]
            best = [
                world.network.evaluate(s.links, oracle(world, s), s.demand_scale)
                for s in snapshots
                if with_oracle
            ]
            self.runs.append((world, snapshots, baseline, best))

    def figures(self, changes):
        tuning = replace(tuning_for(self.site), **changes)
        if tuning not in self._figures:
            self._figures[tuning] = self._play(
                in_process(Controller(self.site, twin=Twin(self.site, tuning)))
            )
        return self._figures[tuning]

    def _play(self, decide):
        steps = [
            step
            for world, snapshots, *_ in self.runs
            for step in map(Loop(world, "pchac", decide).step, snapshots)
        ]
        own = [step.outcome for step in steps]
        baseline, best = ([each for run in self.runs for each in run[at]] for at in (2, 3))
        users = [step.users for step in steps]
        found = {
            "saved": 1 - sum(each.kpis.power_w for each in own) / sum(each.kpis.power_w for each in baseline),
            "harmed": np.average([each.kpis.harmed_share for each in own], weights=users),
            "uncovered": np.average([each.kpis.uncovered_share for each in own], weights=users),
            "switches": sum(step.switches for step in steps)
            / len(self.runs)
            / len(self.site.sleep_rule.candidates),
        }
        if best:
            score, floor, ceiling = (np.mean([each.score for each in rows]) for rows in (own, baseline, best))
            found["capture"] = (score - floor) / (ceiling - floor)
            found["misses"] = np.mean(
                [top.sla_met > each.sla_met for each, top in zip(own, best, strict=True)]
            )
        return found


def trials(seeds):
    reference, few = reference_site(), seeds[: max(len(seeds) // 2, 1)]
    wrong = reference.with_settings(
        radio={"pathloss_intercept_db": 16.54},
        traffic={"demand_mbps": 0.95 * 1.26, "uplink_share": 0.15 * 1.47},
    )
    stated = {"name": "omni", "epoch_s": 900, "radio": {"tx_power_dbm": 46}}
    power = {"idle_w": 860, "full_load_w": 2260, "sleep_w": 490}
    omni = make_site(stated | {"power": power, "rus": [ru.model_dump() for ru in reference.rus]})
    crowded = {"night_users": 300, "peak_users": 300, "hotspot_share": 0.6, "epochs": 40}
    return {
        "day": (Trial(reference, "day", seeds, with_oracle=True), "capture", "misses"),
        "wrong": (Trial(reference, "day", few, truth=wrong, with_oracle=True), "capture", "misses"),
        "late": (Trial(reference, "late", few, with_oracle=True), "misses"),
        "steady": (Trial(reference, "steady", few), "switches"),
        "crowded": (Trial(reference, "steady", few, crowded), "switches"),
        "town": (Trial(town_site(), "day", few), "saved", "harmed", "switches"),
        "hourly": (Trial(town_site(), "day", few, {"epoch_s": 3600, "epochs": 24}), "saved", "harmed"),
        "omni": (Trial(omni, "day", few), "saved", "harmed", "uncovered"),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", default=list(OFF), help="the mechanisms to turn off")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=5000)
    args = parser.parse_args()
    all_trials = trials(range(args.first_seed, args.first_seed + args.seeds))
    formats = {"switches": ".2f", "harmed": ".2%", "uncovered": ".3%"}
    print(
        "| Turned off |",
        " | ".join(f"{name} {key}" for name, (_, *keys) in all_trials.items() for key in keys),
        "|",
    )
    for name in args.names:
        cells = (
            format(trial.figures(OFF[name])[key], formats.get(key, ".1%"))
            for trial, *keys in all_trials.values()
            for key in keys
        )
        print(f"| {name} |", " | ".join(cells), "|", flush=True)
