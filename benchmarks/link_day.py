"""A simulated day of the town through `cran-xapp run` and each source, beside the same day in process.

Run `PYTHONPATH=tests python benchmarks/link_day.py [SEED...]`, with `prometheus` on the PATH.
The RAN's clock moves on when a round is done, so a busy machine gives the same figures.
"""

import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from commands import cran_sim
from links import CES, Link, Ran, prometheus_of

EPOCHS, EPOCH_S = 96, 900
NO_USERS = {"RRC.ConnMean": None}
# For each trial: its source, and the counters that the feed lacks.
TRIALS = {
    "records": ("records", {}),
    "prometheus": ("prometheus", {}),
    "folder": ("folder", {}),
    "records, no user count": ("records", NO_USERS),
    "records, load alone": ("records", NO_USERS | {"dl_mbps": None, "RRU.PrbTotUl": None}),
}


def day(seed: int, source: str, lacking: dict[str, None], folder: Path) -> str:
    with ExitStack() as running:
        ran = running.enter_context(Ran(folder, "--seed", seed, "--folder", folder / "pm"))
        ran.fail(counters={"*": lacking})
        feed = ["--records", f"{ran.url}/records"]
        if source == "folder":
            feed = ["--folder", folder / "pm", "--csv", "dl_mbps_unit=mbit"]
        elif source == "prometheus":
            feed = running.enter_context(prometheus_of(ran, folder))
        options = "--o1", ran.url + CES, "--clock", f"{ran.url}/clock", "--wake-s", 0, "--live"
        link = running.enter_context(Link(folder / "state", "--site", "town", *feed, *options))
        for epoch in range(EPOCHS):
            link.wait("applied", epoch + 1)
            ran.step(EPOCH_S)
        link.wait("applied", EPOCHS + 1)
        truth, estimate_kwh = ran.summary(), link.metric("saved_joules_total") / 3.6e6
        assert link.stop() == 0
        assert not ran.off()
        return (
            f"{truth['saved_kwh']:.1f} kWh, {truth['saved_kwh'] / truth['baseline_kwh']:.1%} saved, "
            f"{truth['harmed_share']:.2%} harmed; own estimate {estimate_kwh:.1f} kWh; "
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
        for name, (source, lacking) in TRIALS.items():
            with tempfile.TemporaryDirectory() as folder:
                print(f"seed {seed}, {name}: {day(seed, source, lacking, Path(folder))}", flush=True)


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [0])
