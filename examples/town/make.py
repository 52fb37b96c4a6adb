"""Writes this folder's files again. Everything in them comes from the built-in simulator."""

import gzip
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from cran_xapp.ran.channel import snr_of_rsrp
from cran_xapp.ran.site_file import make_site
from cran_xapp.ran.town import town_data
from cran_xapp.sim.scenario import make_scenario
from cran_xapp.sim.world import World

HERE = Path(__file__).parent
DAY, HISTORY_DAYS = 96, 2  # in quarters of an hour
REPORTS, WEAKEST_DBM, REPORT_ERROR_DB = 2000, -130, 3
METER_ERROR = 0.02
WATTS = ("idle_w", "full_load_w", "sleep_w")

data, rng = town_data(2, 2), np.random.default_rng(0)
site = make_site(data)
world = World(site, make_scenario("day", {"start": datetime(2026, 3, 2, tzinfo=UTC)}), seed=0)
snapshots = list(islice(world, (HISTORY_DAYS + 1) * DAY))


def inventory():
    """Its watts are each carrier's round figures, as on a data sheet. The meters show each radio's own."""
    cells = pl.DataFrame([ru | data["carriers"][ru["carrier"]] for ru in data["rus"]])
    return cells.with_columns(pl.col(WATTS).mean().over("carrier").round_sig_figs(1).cast(int))


def counters(snapshot):
    shown = world.network.evaluate(snapshot.links, site.baseline_config)
    load, idle_w, full_w = shown.dl_load.clip(0, 1), site.per_ru("idle_w"), site.per_ru("full_load_w")
    power_w = (idle_w + (full_w - idle_w) * load) * rng.normal(1, METER_ERROR, len(load))
    columns = {
        "time": f"{snapshot.time:%Y-%m-%d %H:%M}",
        "cell": site.ru_ids,
        "RRU.PrbTotDl": (100 * load).round(1),
        "RRC.ConnMean": shown.connected.round().astype(int),
        "dl_mbps": shown.dl_mbps.round(1),
        "PEE.AvgPower": power_w.round().astype(int),
    }
    return pl.DataFrame(columns)


def heard_dbm(links):
    """Shape (users, cells), NaN for a cell on a band that the device lacks."""
    (tiles, width), slots = links.demand.shape, links.tiling.slots
    snr = np.full((tiles, width, len(site.rus)), np.nan)
    snr[slots["tile"], :, slots["ru"]] = links.snr
    at_0_dbm = np.array([snr_of_rsrp(0, carrier, site.radio) for carrier in site.carrier_list])
    return 10 * np.log10(snr.reshape(tiles * width, -1)[links.place] / at_0_dbm[site.carrier_of] + 1e-30)


def reports():
    dbm = rng.choice(np.vstack([heard_dbm(each.links) for each in snapshots[: HISTORY_DAYS * DAY]]), REPORTS)
    dbm = (dbm + rng.normal(0, REPORT_ERROR_DB, dbm.shape)).round().clip(None, -44)
    return (
        pl.DataFrame(np.where(dbm >= WEAKEST_DBM, dbm, np.nan), list(site.ru_ids))
        .fill_nan(None)
        .cast(pl.Int16)
    )


def write(name, table):
    text = ("# Simulated, by make.py. No real network is behind it.\n" + table.write_csv()).encode()
    (HERE / name).write_bytes(gzip.compress(text, mtime=0) if name.endswith(".gz") else text)


write("cells.csv", inventory())
write("counters.csv.gz", pl.concat(map(counters, snapshots)))
write("reports.csv.gz", reports())
