"""A simulated day of the town through `cran-xapp run` and each source, beside the same day in process.

Run `PYTHONPATH=tests python benchmarks/link_day.py [SEED...]`, with `prometheus` on the PATH.
The RAN's clock moves on when a round is done, so a busy machine gives the same figures.
"""

import json
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from commands import cran_sim, cran_xapp
from links import CES, Link, Ran, prometheus_of

EPOCHS, EPOCH_S = 96, 900
# For each trial: its source, and the practice RAN's faults.
TRIALS = {
    "records": ("records", {}),
    "prometheus": ("prometheus", {}),
    "folder": ("folder", {}),
    "3 minutes late": ("records", {"feed_delay_s": 180}),
    "no user count": ("records", {"counters": {"*": {"RRC.ConnMean": None}}}),
    "load alone": (
        "records",
        {"counters": {"*": dict.fromkeys(("RRC.ConnMean", "dl_mbps", "RRU.PrbTotUl"))}},
    ),
}


def day(seed: int, source: str, faults: dict, folder: Path) -> str:
    with ExitStack() as running:
        ran = running.enter_context(Ran(folder, "--seed", seed, "--folder", folder / "pm"))
        ran.fail(**faults)
        feed = ["--records", f"{ran.url}/records"]
        if source == "folder":
            feed = ["--folder", folder / "pm", "--csv", "dl_mbps_unit=mbit"]
        elif source == "prometheus":
            feed = running.enter_context(prometheus_of(ran, folder))
        options = "--o1", ran.url + CES, "--clock", f"{ran.url}/clock", "--wake-s", 0, "--live"
        link = running.enter_context(Link(folder / "state", "--site", "town", *feed, *options))
        for epoch in range(EPOCHS):
            link.wait("applied", epoch + 1)
            ran.step(EPOCH_S + faults.get("feed_delay_s", 0) * (epoch == 0))
        link.wait("applied", EPOCHS + 1)
        truth, estimate_kwh = ran.summary(), link.metric("saved_joules_total") / 3.6e6
        assert link.stop() == 0
        assert not ran.off()
        report = json.loads(
            cran_xapp("replay", link.state / "record.jsonl", "--site", "town", "--json").stdout
        )
        return (
            f"{truth['saved_kwh']:.1f} kWh, {truth['saved_kwh'] / truth['baseline_kwh']:.1%} saved, "
            f"{truth['harmed_share']:.2%} harmed; metric {estimate_kwh:.1f} kWh; "
            f"report {report['summary']['saved_kwh']:.1f} kWh, {report['summary']['harmed_share']:.2%}; "
            f"{len(link.events('rollback'))} rollbacks, {len(link.events('fault'))} faults"
        )


def main(seeds: list[int]) -> None:
    for seed in seeds:
        world = "--site", "town", "--set", "counters=full", "--first-seed", seed, "--seeds", 1
        table = cran_sim("evaluate", *world, "--policy", "pchac", "--no-report").stdout
        print(
            f"seed {seed}, evaluate:",
            *[line for line in table.splitlines() if line.startswith("pchac")][:2],
            sep="\n  ",
        )
        for name, (source, faults) in TRIALS.items():
            with tempfile.TemporaryDirectory() as folder:
                print(f"seed {seed}, {name}: {day(seed, source, faults, Path(folder))}", flush=True)


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [0])
