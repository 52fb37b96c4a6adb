"""What each tuned mechanism of the twin earns: PCHAC with one of them turned off at a time.

    python benchmarks/ablation.py [--seeds 20] [--first-seed 5000] [--calibrated] [NAME ...]

With --calibrated, the built-in town is calibrated on two days and judged on the third.
All figures are simulated. It takes some minutes on one core.
"""

import argparse
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.sparse import csr_array

from cran_sim_agent.evaluation.entrants import unguarded
from cran_sim_agent.evaluation.savings.tuned_rule import MAX_HARMED_SHARE
from cran_xapp.control.controller import Controller
from cran_xapp.control.rule_grid import layer_rule, pair_name, threshold_pairs
from cran_xapp.field.calibrate.fit import calibrate
from cran_xapp.field.calibrate.history import history_of
from cran_xapp.files.reports import read_reports
from cran_xapp.files.series import read_series
from cran_xapp.ran.site_file import make_site, reference_site, town_site
from cran_xapp.ran.town import town_data
from cran_xapp.sim.loop import Loop
from cran_xapp.sim.measure import Player, in_process
from cran_xapp.sim.oracle import oracle
from cran_xapp.sim.records import counters_of, reports_of
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World
from cran_xapp.twin.calibration import load_calibration, save_calibration
from cran_xapp.twin.tuning import Tuning, tuning_for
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
# For the calibrated trial. `calibration` is a key of `calibrations`, and a tuning goes back to its default.
CALIBRATED_OFF = {
    "nothing": {},
    "profile": {"calibration": "no profile"},
    "reports": {"calibration": "no reports"},
    "gap filling": {"calibration": "unfilled"},
    "long lists": {"calibration": "short lists"},
    "long lists, gap filling": {"calibration": "short lists, unfilled"},
    "spread_weight": {"spread_weight": 0},
    "moved_doubt": {"moved_doubt": Tuning.moved_doubt},
    "appetite_users": {"appetite_users": Tuning.appetite_users},
    "calibration": {"calibration": None},
    "the twin (layer rule)": {"layer_rule": True},
}
DAY, HISTORY_DAYS, REPORTS = 96, 2, 6000
SHORT_LIST = 3  # cells of each carrier, as a device may report


def pchac(site, tuning):
    return Player("pchac", in_process(Controller(site, twin=Twin(site, tuning))))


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
            self._figures[tuning] = self._play([pchac(self.site, tuning)] * len(self.runs))
        return self._figures[tuning]

    def _play(self, players):
        """One for each run."""
        steps = [
            step
            for (world, snapshots, *_), player in zip(self.runs, players, strict=True)
            for step in map(Loop(world, *player).step, snapshots)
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


class CalibratedTrial(Trial):
    """Each world's records and calibrations are made once, for every variant."""

    def __init__(self, seeds):
        super().__init__(town_site(), "day", seeds, {"epochs": (HISTORY_DAYS + 1) * DAY})
        self._folder, self._sites, past = TemporaryDirectory(), [], HISTORY_DAYS * DAY
        for seed, (world, snapshots, baseline, _) in zip(seeds, self.runs, strict=True):
            (folder := Path(self._folder.name, str(seed))).mkdir()
            rng = np.random.default_rng(seed)
            counters_of(world, snapshots[:past], rng).write_csv(folder / "counters.csv")
            reports_of(self.site, snapshots[:past], REPORTS, rng).write_csv(folder / "reports.csv")
            del snapshots[:past], baseline[:past]
            self._sites.append({None: self.site})
            for name, calibration in calibrations(self.site, folder).items():
                with (path := folder / f"{name}.npz").open("wb") as file:
                    save_calibration(calibration, self.site, file)
                self._sites[-1][name] = make_site(town_data() | {"calibration": path})

    def figures(self, changes):
        if "layer_rule" in changes:
            return self._best_rule()
        changes = dict(changes)
        name = changes.pop("calibration", "whole")
        sites = [each[name] for each in self._sites]
        return self._play(
            [pchac(site, replace(tuning_for(site, load_calibration(site)), **changes)) for site in sites]
        )

    def _best_rule(self):
        """With no guard, and its thresholds picked in hindsight."""
        rules = {pair_name(pair): layer_rule(self.site, pair) for pair in threshold_pairs(self.site)}
        decide = unguarded(Controller(self.site, rules, guard=False))
        tried = [self._play([Player(name, decide)] * len(self.runs)) for name in rules]
        return max(tried, key=lambda each: (each["harmed"] <= MAX_HARMED_SHARE, each["saved"]))


def calibrations(site, folder):
    history = history_of(read_series(folder / "counters.csv", {}, site), site, [], pair_cells=False)
    reports = read_reports([folder / "reports.csv"], site, {}, [])
    whole = calibrate(site, history, reports, "UTC").calibration
    short = reports.toarray()
    for carrier in range(len(site.carrier_list)):
        own = np.where((site.carrier_of == carrier) & (short < 0), short, -np.inf)
        short[np.isfinite(own) & ((-own).argsort(kind="stable").argsort() >= SHORT_LIST)] = 0

    def unfilled(table):
        as_given = replace(whole, rsrp_dbm=table, point_weights=np.ones(table.shape[0]))
        return calibrate(site, history, None, "UTC", as_given).calibration

    no_spread = whole.cells.copy()
    no_spread["spread"] = np.nan
    return {
        "whole": whole,
        "no profile": replace(whole, cells=no_spread, users_by_time=whole.users_by_time * np.nan),
        "no reports": calibrate(site, history, None, "UTC").calibration,
        "unfilled": unfilled(reports),
        "short lists": calibrate(site, history, csr_array(short), "UTC").calibration,
        "short lists, unfilled": unfilled(csr_array(short)),
    }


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
    parser.add_argument("names", nargs="*", help="the mechanisms to turn off")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=5000)
    parser.add_argument("--calibrated", action="store_true", help="run the calibrated trial, with its rows")
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    if args.calibrated:
        rows, all_trials = CALIBRATED_OFF, {"town": (CalibratedTrial(seeds), "saved", "harmed", "switches")}
    else:
        rows, all_trials = OFF, trials(seeds)
    formats = {"switches": ".2f", "harmed": ".2%", "uncovered": ".3%"}
    print(
        "| Turned off |",
        " | ".join(f"{name} {key}" for name, (_, *keys) in all_trials.items() for key in keys),
        "|",
    )
    for name in args.names or rows:
        cells = (
            format(found[key], formats.get(key, ".1%"))
            for trial, *keys in all_trials.values()
            for found in [trial.figures(rows[name])]
            for key in keys
        )
        print(f"| {name} |", " | ".join(cells), "|", flush=True)
