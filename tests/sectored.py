"""A small network of three-sector, three-band masts, and its counters."""

import json
from functools import cache

from cran_xapp.control.controller import Controller
from cran_xapp.ran.site_file import make_site

CARRIERS = {
    "low": {"frequency_mhz": 800, "bandwidth_mhz": 10, "duplex": "fdd"},
    "mid": {"frequency_mhz": 1800, "bandwidth_mhz": 20, "duplex": "fdd"},
    "top": {"frequency_mhz": 3500, "bandwidth_mhz": 100, "duplex": "tdd"},
}
MASTS_M = {"1": (0, 0), "2": (500, 0), "3": (250, 430)}
STATED = {
    "version": 2,
    "name": "village",
    "epoch_s": 900,
    "radio": {"tx_power_dbm": 46},
    "power": {"idle_w": 300, "full_load_w": 650, "sleep_w": 90},
    "carriers": CARRIERS,
}


def cells(changes=None):
    """Named as in `1a-low`. `changes` adds keys to some of them."""
    rus = [
        {
            "id": f"{mast}{letter}-{carrier}",
            "x_m": x_m,
            "y_m": y_m,
            "azimuth_deg": azimuth,
            "carrier": carrier,
        }
        for mast, (x_m, y_m) in MASTS_M.items()
        for letter, azimuth in zip("abc", (30, 150, 270), strict=True)
        for carrier in CARRIERS
    ]
    return [ru | (changes or {}).get(ru["id"], {}) for ru in rus]


def site(**settings):
    return make_site(STATED | {"rus": cells()} | settings)


def village(**settings):
    return _controller(json.dumps(settings))


@cache
def _controller(settings):
    return Controller(site(**json.loads(settings)))


def night(on, asleep=(), **loads):
    """Quiet counters, but for the loads given as in `_1a_low=0.9`, which have 60 users for each unit."""
    load = {ru: 0.0 if ru in asleep else 0.005 if ru.endswith("top") else 0.03 for ru in on.site.ru_ids}
    users = {ru: 0 if ru in asleep else 2 for ru in load}
    for name, value in loads.items():
        ru = name[1:].replace("_", "-")
        load[ru], users[ru] = value, None if value is None else 60 * value
    return {"ru_load": load, "connected": users, "current": {"asleep": list(asleep)}}
