"""What a simulated network leaves on record with every cell awake: counters, meters and RSRP reports."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cran_xapp.ran.channel import snr_of_rsrp
from cran_xapp.ran.links import Links
from cran_xapp.ran.model import Floats
from cran_xapp.ran.site import Site
from cran_xapp.sim.world import Snapshot, World

WEAKEST_DBM, STRONGEST_DBM, REPORT_ERROR_DB = -130, -44, 3
METER_ERROR = 0.02


def counters_of(world: World, snapshots: Sequence[Snapshot], rng: np.random.Generator) -> pl.DataFrame:
    """A row for each interval and cell."""
    site, tables = world.site, []
    idle_w, full_w = site.per_ru("idle_w"), site.per_ru("full_load_w")
    for snapshot in snapshots:
        shown = world.network.evaluate(snapshot.links, site.baseline_config)
        load = shown.dl_load.clip(0, 1)
        power_w = (idle_w + (full_w - idle_w) * load) * rng.normal(1, METER_ERROR, len(load))
        columns = {
            "time": f"{snapshot.time:%Y-%m-%d %H:%M}",
            "cell": site.ru_ids,
            "RRU.PrbTotDl": (100 * load).round(1),
            "RRC.ConnMean": shown.connected.round().astype(int),
            "dl_mbps": shown.dl_mbps.round(1),
            "PEE.AvgPower": power_w.round().astype(int),
        }
        tables.append(pl.DataFrame(columns))
    return pl.concat(tables)


def reports_of(
    site: Site, snapshots: Sequence[Snapshot], count: int, rng: np.random.Generator
) -> pl.DataFrame:
    """From users picked at random, with a column for each cell."""
    dbm = rng.choice(np.vstack([_heard_dbm(site, each.links) for each in snapshots]), count)
    dbm = (dbm + rng.normal(0, REPORT_ERROR_DB, dbm.shape)).round().clip(None, STRONGEST_DBM)
    heard = pl.DataFrame(np.where(dbm >= WEAKEST_DBM, dbm, np.nan), list(site.ru_ids))
    return heard.fill_nan(None).cast(pl.Int16)


def _heard_dbm(site: Site, links: Links) -> Floats:
    """Shape (users, cells), NaN for a cell on a band that the device lacks."""
    (tiles, width), slots = links.demand.shape, links.tiling.slots
    snr = np.full((tiles, width, len(site.rus)), np.nan)
    snr[slots["tile"], :, slots["ru"]] = links.snr
    at_0_dbm = np.array([snr_of_rsrp(0, carrier, site.radio) for carrier in site.carrier_list])
    heard = snr.reshape(tiles * width, -1)[links.place] / at_0_dbm[site.carrier_of]
    return np.asarray(10 * np.log10(heard + 1e-30))
