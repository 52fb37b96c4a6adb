"""Histories and reports of the village, made from known constants."""

from datetime import UTC, datetime, timedelta

import numpy as np

import sectored
from cran_xapp.field.calibrate.history import History

SITE = sectored.site()
MONDAY = datetime(2026, 3, 2, tzinfo=UTC)
CAPACITY_MBPS = np.array([12.0, 30.0, 250.0])[SITE.carrier_of]
DEMAND_MBPS = 0.4
IDLE_W, RISE_W, SLEEP_W = (np.linspace(first, 2 * first, len(SITE.rus)) for first in (150, 200, 40))


def rush_hour(hours):
    """Users of each cell: few until 7:00, then many until 19:00."""
    return np.outer(np.where((hours % 24 >= 7) & (hours % 24 < 19), 14, 1.5), 1 + SITE.carrier_of)


def history(users=rush_hour, days=3, interval_s=3600, seed=None):
    """With a seed, users are drawn as counts."""
    hours = (np.arange(days * 86_400 // interval_s) + 0.5) * interval_s / 3600
    counts = users(hours) if seed is None else np.random.default_rng(seed).poisson(users(hours)) * 1.0
    dl_mbps = DEMAND_MBPS * counts
    load, sleep_share = np.minimum(dl_mbps / CAPACITY_MBPS, 1), np.full(counts.shape, np.nan)
    return History(interval_s, MONDAY.timestamp() + 3600 * hours, load, counts, dl_mbps, sleep_share, [])


def as_csv(recorded):
    """With a meter for each cell."""
    lines = ["time,cell,RRU.PrbTotDl,RRC.ConnMean,DL traffic (Mbit/s),PEE.AvgPower"]
    for at in range(len(recorded.load)):
        time = (MONDAY + timedelta(seconds=at * recorded.interval_s)).isoformat()
        load = recorded.load[at]
        columns = SITE.ru_ids, 100 * load, recorded.users[at], recorded.dl_mbps[at], IDLE_W + RISE_W * load
        lines += [",".join(map(str, (time, *row))) for row in zip(*columns, strict=True)]
    return "\n".join(lines) + "\n"


def rsrp_dbm(count=3000):
    """(points, RUs), from a plain slope and antenna pattern with walls of varied loss."""
    rng = np.random.default_rng(0)
    east_m, north_m = (rng.uniform(*SITE.bounds_m, (count, 1, 2)) - SITE.positions_m).transpose(2, 0, 1)
    off_deg = (np.degrees(np.arctan2(east_m, north_m)) - SITE.azimuths_deg + 180) % 360 - 180
    loss_db = 35 * np.log10(np.hypot(east_m, north_m) + 30) + np.minimum(12 * (off_deg / 65) ** 2, 20)
    return (10 - loss_db - rng.uniform(0, 35, (count, 1)) - 7 * SITE.carrier_of).round()


def wide_csv(table):
    rows = ([f"{dbm:.0f}" if dbm < 0 else "" for dbm in row] for row in table)
    return "\n".join(map(",".join, [SITE.ru_ids, *rows])) + "\n"
