"""Writes this folder's files again. Everything in them comes from the built-in simulator."""

import gzip
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from cran_xapp.ran.site_file import make_site
from cran_xapp.ran.town import town_data
from cran_xapp.sim.records import counters_of, reports_of
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World

HERE = Path(__file__).parent
DAY, HISTORY_DAYS = 96, 2  # in quarters of an hour
REPORTS = 2000
WATTS = ("idle_w", "full_load_w", "sleep_w")

data, rng = town_data(2, 2), np.random.default_rng(0)
site = make_site(data)
world = World(site, make_scenario("day", {"start": datetime(2026, 3, 2, tzinfo=UTC)}), seed=0)
snapshots = list(islice(world, (HISTORY_DAYS + 1) * DAY))


def inventory():
    """Its watts are each carrier's round figures, as on a data sheet. The meters show each radio's own."""
    cells = pl.DataFrame([ru | data["carriers"][ru["carrier"]] for ru in data["rus"]])
    return cells.with_columns(pl.col(WATTS).mean().over("carrier").round_sig_figs(1).cast(int))


def write(name, table):
    text = ("# Simulated, by make.py. No real network is behind it.\n" + table.write_csv()).encode()
    (HERE / name).write_bytes(gzip.compress(text, mtime=0) if name.endswith(".gz") else text)


write("cells.csv", inventory())
write("counters.csv.gz", counters_of(world, snapshots, rng))
write("reports.csv.gz", reports_of(site, snapshots[: HISTORY_DAYS * DAY], REPORTS, rng))
