"""The values that the paper prints. printed.csv holds its Tables 4 to 11."""

import csv
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from cran_sim_agent.evaluation.stats import Estimate

TITLE = (
    "Techno-Economic and SLA-Aware Control of 5G Cloud-RAN via Multi-Objective and "
    "Penalty-Constrained Reinforcement Learning"
)
METHODS = ("baseline", "morl", "pchac", "dqn", "ppo", "ddpg")
PERCENTILES = (50, 75, 90, 95, 99)
SINR_THRESHOLDS_DB = (0, 5, 10)
# Figure 12 has no table. These are the shares that its text gives.
SINR_COVERAGE = {
    ("pchac", 0): 0.955,
    ("pchac", 5): 0.859,
    ("pchac", 10): 0.677,
    ("dqn", 0): 0.45,
    ("dqn", 5): 0.23,
}


class Setting(NamedTuple):
    users: int = 200
    mec_ms: float = 0.3
    core_ms: float = 2
    sweep: bool = True  # or the main run, which trains DDPG for longer


MAIN = Setting(sweep=False)
SWEEP = tuple(Setting(users) for users in range(50, 301, 50))
SENSITIVITY = tuple(Setting(200, mec_ms, core_ms) for mec_ms in (0.3, 1, 5) for core_ms in (2, 10, 20))


def printed(table: int, measure: str, setting: Setting, method: str) -> Estimate:
    row = _rows()[table, measure, setting._replace(sweep=True)]
    return Estimate(float(row[method]), float(row[f"{method}_ci95"]))


@cache
def _rows() -> dict[tuple[int, str, Setting], dict[str, str]]:
    rows = csv.DictReader(files(__package__).joinpath("printed.csv").read_text("utf-8").splitlines())
    return {
        (
            int(row["table"]),
            row["measure"],
            Setting(int(row["users"]), float(row["mec_ms"]), float(row["core_ms"])),
        ): row
        for row in rows
    }
